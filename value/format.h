/* Values as text and as JSON. These run for every hit. */
#ifndef VALUE_FORMAT_H
#define VALUE_FORMAT_H

#include <sonde/hit.h>

#include "base/text.h"

/* -2 (ENOENT), "text", NULL, {a=1, b={2, 3}}, <optimized out> */
void value_format_text(const struct sonde_value *value, struct text *text);
void value_format_json(const struct sonde_value *value, struct text *text);

#endif
