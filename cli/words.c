#include "words.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_LINE = 64 * 1024, LARGEST_FILE = 16 << 20 };

static struct sonde_error *add_bytes(struct word_list *list, const char *word, size_t length)
{
	/* The array doubles whenever the count is a power of two. */
	if (!(list->count & (list->count - 1))) {
		char **items = reallocarray(list->items, 2 * list->count + 2, sizeof(*items));

		if (!items)
			return sonde_error_no_memory();
		list->items = items;
	}
	list->items[list->count] = strndup(word, length);
	if (!list->items[list->count])
		return sonde_error_no_memory();
	list->items[++list->count] = nullptr;
	return nullptr;
}

struct sonde_error *word_list_add(struct word_list *list, const char *word)
{
	return add_bytes(list, word, strlen(word));
}

struct sonde_error *word_list_split(struct word_list *list, const char *words)
{
	do {
		words += strspn(words, " ");
		size_t length = strcspn(words, ",");

		SONDE_TRY(add_bytes(list, words, length));
		words += length;
	} while (*words++);
	return nullptr;
}

static bool is_blank(char character)
{
	return character == ' ' || character == '\t';
}

static struct sonde_error *add_line(struct word_list *list, const char *line, size_t length)
{
	size_t start = length >= 3 && !memcmp(line, "\xef\xbb\xbf", 3) ? 3 : 0, end;

	while (start < length && is_blank(line[start]))
		start++;
	/* Inside a word, # belongs to a name such as {closure#0}. */
	for (end = start; end < length; end++)
		if (line[end] == '#' && (end == start || is_blank(line[end - 1])))
			break;
	while (end > start && is_blank(line[end - 1]))
		end--;
	return end > start ? add_bytes(list, line + start, end - start) : nullptr;
}

static struct sonde_error *read_lines(struct word_list *list, FILE *file, const char *path)
{
	char line[LONGEST_LINE];
	size_t length = 0, total = 0;

	for (int byte; (byte = getc(file)) != EOF;) {
		if (++total > LARGEST_FILE)
			return sonde_error_new(SONDE_ERROR_LIMIT, "%s is larger than %d MB", path,
					       LARGEST_FILE >> 20);
		if (byte == '\0')
			return sonde_error_with_hint(
				sonde_error_new(SONDE_ERROR_USAGE,
						"%s holds NUL bytes: it is UTF-16, or not text",
						path),
				"save it as UTF-8");
		if (byte == '\n' || byte == '\r') {
			SONDE_TRY(add_line(list, line, length));
			length = 0;
		} else if (length < sizeof(line)) {
			line[length++] = (char)byte;
		} else {
			return sonde_error_new(SONDE_ERROR_LIMIT,
					       "%s has a line longer than %d bytes", path,
					       LONGEST_LINE);
		}
	}
	if (ferror(file))
		return sonde_error_from_errno(errno, "cannot read %s", path);
	return add_line(list, line, length);
}

struct sonde_error *word_list_read(struct word_list *list, const char *path)
{
	if (!strcmp(path, "-"))
		return read_lines(list, stdin, "the input");
	FILE *file = fopen(path, "re");
	if (!file)
		return sonde_error_from_errno(errno, "cannot open %s", path);
	struct sonde_error *error = read_lines(list, file, path);
	fclose(file);
	return error;
}

struct sonde_error *word_list_join(const struct word_list *list, const char *separator,
				   char **joined)
{
	size_t size = 1;

	for (size_t i = 0; i < list->count; i++)
		size += strlen(list->items[i]) + strlen(separator);
	char *end = *joined = calloc(size, 1);
	if (!end)
		return sonde_error_no_memory();
	for (size_t i = 0; i < list->count; i++)
		end = stpcpy(stpcpy(end, i ? separator : ""), list->items[i]);
	return nullptr;
}

static int compare_words(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void word_list_sort(struct word_list *list)
{
	size_t kept = 1;

	if (!list->count)
		return;
	qsort(list->items, list->count, sizeof(*list->items), compare_words);
	for (size_t i = 1; i < list->count; i++) {
		if (strcmp(list->items[i], list->items[kept - 1]))
			list->items[kept++] = list->items[i];
		else
			free(list->items[i]);
	}
	list->items[kept] = nullptr;
	list->count = kept;
}

void word_list_free(struct word_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct word_list){};
}
