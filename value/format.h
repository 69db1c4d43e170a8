/* Values as text and as JSON. These run for every hit. */
#ifndef VALUE_FORMAT_H
#define VALUE_FORMAT_H

#include <sonde/hit.h>

#include "base/digits.h"
#include "base/text.h"

enum { USUAL_VALUE_ROOM = DIGITS_ROOM + sizeof("\"0x\"") };

/*
 * Most values are integers or pointers with nothing to explain. This writes one into
 * USUAL_VALUE_ROOM bytes and returns its end; for any other value it returns NULL.
 */
static inline __attribute__((always_inline)) char *
put_usual_value(char *next, const struct sonde_value *value, enum sonde_value_notation notation)
{
	bool is_json = notation == SONDE_NOTATION_JSON;
	uint64_t bits = value->as.bits;

	if (value->display != SONDE_DISPLAY_NATURAL || value->text || value->truncated)
		return nullptr;
	if (value->kind == SONDE_VALUE_SIGNED && value->as.integer < 0) {
		*next++ = '-';
		bits = -bits;
	}
	if (value->kind == SONDE_VALUE_SIGNED || value->kind == SONDE_VALUE_UNSIGNED)
		return put_decimal(next, bits);
	if (value->kind != SONDE_VALUE_POINTER || !bits || value->size != sizeof(bits))
		return nullptr;
	next = put_hex(is_json ? mempcpy(next, "\"0x", 3) : mempcpy(next, "0x", 2), bits);
	*next = '"';
	return next + is_json;
}

void value_format_unusual(const struct sonde_value *value, enum sonde_value_notation notation,
			  struct text *text);

/* -2 (ENOENT), "text", NULL, {a=1, b={2, 3}}, <optimized out> */
void value_format_text(const struct sonde_value *value, struct text *text);
void value_format_json(const struct sonde_value *value, struct text *text);

#endif
