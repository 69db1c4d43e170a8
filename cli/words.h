/* Lists of words from the command line or from a file. */
#ifndef CLI_WORDS_H
#define CLI_WORDS_H

#include <sonde/error.h>

struct word_list {
	char **items; /* copies; they end with NULL */
	size_t count;
};

struct sonde_error *word_list_add(struct word_list *list, const char *word);

/* Adds each part of "a,b,c". */
struct sonde_error *word_list_split(struct word_list *list, const char *words);

/* Adds each line of a file, or of stdin for "-", less comments and the space around it. */
struct sonde_error *word_list_read(struct word_list *list, const char *path);

/* The caller frees *joined. */
struct sonde_error *word_list_join(const struct word_list *list, const char *separator,
				   char **joined);

/* Sorts the words and drops those that repeat. */
void word_list_sort(struct word_list *list);

void word_list_free(struct word_list *list);

#endif
