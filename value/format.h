/* Values as text and as JSON. These run for every hit. */
#ifndef VALUE_FORMAT_H
#define VALUE_FORMAT_H

#include <sonde/hit.h>

#include "base/text.h"

/* Most values are this, and are written alike in both forms. False, with nothing added, if not. */
static inline bool value_format_integer(const struct sonde_value *value, struct text *text)
{
	if (value->display != SONDE_DISPLAY_NATURAL || value->text || value->truncated)
		return false;
	if (value->kind == SONDE_VALUE_SIGNED && value->as.integer < 0)
		text_add_signed(text, value->as.integer);
	else if (value->kind == SONDE_VALUE_SIGNED || value->kind == SONDE_VALUE_UNSIGNED)
		text_add_unsigned(text, value->as.bits);
	else
		return false;
	return true;
}

void value_format_unusual_text(const struct sonde_value *value, struct text *text);
void value_format_unusual_json(const struct sonde_value *value, struct text *text);

/* -2 (ENOENT), "text", NULL, {a=1, b={2, 3}}, <optimized out> */
static inline void value_format_text(const struct sonde_value *value, struct text *text)
{
	if (!value_format_integer(value, text))
		value_format_unusual_text(value, text);
}

static inline void value_format_json(const struct sonde_value *value, struct text *text)
{
	if (!value_format_integer(value, text))
		value_format_unusual_json(value, text);
}

#endif
