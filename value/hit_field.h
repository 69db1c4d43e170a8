/* What a filter or a report calls a value of a hit: an argument, a part of one, or a built-in. */
#ifndef VALUE_HIT_FIELD_H
#define VALUE_HIT_FIELD_H

#include <sonde/hit.h>

#include "base/text.h"

enum builtin_field {
	BUILTIN_NONE,
	BUILTIN_COMM,
	BUILTIN_PID,
	BUILTIN_TID,
	BUILTIN_CPU,
	BUILTIN_DURATION,
	BUILTIN_EVENT,
	BUILTIN_FUNCTION,
	BUILTIN_LINE,
};

struct hit_field {
	const char *name; /* "count", "req.ids[2]", "pid"; "$pid" if an argument has that name */
	enum builtin_field builtin;
	bool is_argument; /* some event has it, which hides the built-in of that name */
};

struct hit_field hit_field_named(const char *name);

/* Whether field is in this argument of some event. Tell each field of every argument. */
bool hit_field_claim(struct hit_field *field, const char *argument);

static inline bool hit_field_is_known(const struct hit_field *field)
{
	return field->is_argument || field->builtin != BUILTIN_NONE;
}

static inline bool hit_field_is_duration(const struct hit_field *field)
{
	return !field->is_argument && field->builtin == BUILTIN_DURATION;
}

/* The error for a field that is not known. arguments is a list for the hint; it may be "". */
struct sonde_error *hit_field_unknown(const struct hit_field *field, const char *arguments);

/* The error for a duration where no hit is a call. */
struct sonde_error *hit_field_no_duration(void);

/* Adds argument to such a list, unless it is there or the list is long. */
void argument_list_add(struct text *arguments, const char *argument);

/* NULL if the hit has no such value. A built-in one is put in *spare. */
const struct sonde_value *hit_field_read(const struct hit_field *field, const struct sonde_hit *hit,
					 struct sonde_value *spare);

/* Of a value that has text. */
static inline size_t value_text_length(const struct sonde_value *value)
{
	return value->kind == SONDE_VALUE_STRING || value->length ? value->length
								  : strlen(value->text);
}

/* Any 64-bit integer fits in a long double. A pointer that holds an errno is that negative number.
 */
bool value_as_number(const struct sonde_value *value, long double *number);

#endif
