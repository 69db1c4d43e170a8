/* Text from users and targets stays text, wherever it is written. */
#ifndef BASE_ESCAPE_H
#define BASE_ESCAPE_H

#include "base/text.h"

/* For a terminal: control characters and invalid UTF-8 become \n, \t or \xNN. */
void text_add_printable(struct text *text, const char *bytes, size_t length);

static inline void text_add_name(struct text *text, const char *name)
{
	text_add_printable(text, name, strlen(name));
}

/* The same between double quotes, with quotes and backslashes escaped. */
void text_add_quoted(struct text *text, const char *bytes, size_t length);

/* A JSON string with its quotes. A byte that is not UTF-8 becomes U+FFFD. */
void text_add_json_string(struct text *text, const char *bytes, size_t length);

#endif
