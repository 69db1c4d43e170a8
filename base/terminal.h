/* Laying out text that is already printable: valid UTF-8 with no control characters. */
#ifndef BASE_TERMINAL_H
#define BASE_TERMINAL_H

#include "base/text.h"

#define COLOUR_PLAIN "\033[0m"
#define COLOUR_BOLD "\033[1m"
#define COLOUR_DIM "\033[2m"
#define COLOUR_RED "\033[31m"
#define COLOUR_YELLOW "\033[33m"
#define COLOUR_CYAN "\033[36m"

size_t columns_of_text(const char *bytes, size_t length);

/* Appends what fits in width columns, with an ellipsis if that is not all. Returns its columns. */
size_t text_add_fitted(struct text *text, const char *bytes, size_t length, size_t width);

#endif
