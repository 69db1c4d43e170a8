/* A tracepoint's format file: where its fields are, and what they hold. */
#ifndef RECORD_TRACE_FORMAT_H
#define RECORD_TRACE_FORMAT_H

#include "value/recipe.h"

enum field_place {
	FIELD_INLINE,
	FIELD_LOCATED,	/* __data_loc: a length, and an offset from the start of the record */
	FIELD_RELATIVE, /* __rel_loc: the same, from the end of the locator */
};

struct trace_field {
	const char *name;
	struct field_layout layout;
	enum field_place place;
	/* Of the field, or of its elements if it is an array. A string is not an array. */
	enum sonde_value_kind kind;
	enum sonde_display display;
	uint32_t element_size;
	bool is_array;
	/* One number, after the common fields: the word that ends with it is within the record. */
	bool is_plain_number;
};

struct trace_format {
	const struct trace_field *fields;
	size_t field_count;
	uint64_t fixed_size; /* where the last field ends */
	/* The fields after the common ones and a probe's addresses. */
	const struct trace_field *arguments;
	size_t argument_count;
	/* Of a probe: its address. Of a return probe: the function's, and where it returns to. */
	const struct trace_field *probe_address;
	const struct trace_field *return_address;
};

struct sonde_error *trace_format_parse(const char *text, struct arena *arena,
				       struct trace_format **format);

/* NULL if there is none. */
const struct trace_field *trace_format_field(const struct trace_format *format, const char *name);

/* The bytes that a field holds or locates; NULL if they are not within the record. */
const uint8_t *trace_field_bytes(const struct trace_field *field, const uint8_t *raw,
				 size_t raw_size, size_t *size);

/* trace_field_value() without its shortcut. */
struct sonde_error *trace_field_decode(const struct trace_field *field, const uint8_t *raw,
				       size_t raw_size, struct arena *scratch,
				       struct sonde_value *value);

/* Of a field that is_plain_number, in a record that holds it. */
static inline uint64_t trace_field_number(const struct trace_field *field, const uint8_t *raw)
{
	unsigned int shift = 64 - 8 * field->layout.size;
	uint64_t word;

	memcpy(&word, raw + field->layout.offset + field->layout.size - sizeof(word), sizeof(word));
	return field->kind == SONDE_VALUE_SIGNED ? (uint64_t)((int64_t)word >> shift)
						 : word >> shift;
}

static inline bool is_plain_number_in(const struct trace_field *field, size_t raw_size)
{
	return field->is_plain_number &&
	       (size_t)field->layout.offset + field->layout.size <= raw_size;
}

/* Sets all of value. What it points to is in raw or scratch. */
static inline struct sonde_error *trace_field_value(const struct trace_field *field,
						    const uint8_t *raw, size_t raw_size,
						    struct arena *scratch,
						    struct sonde_value *value)
{
	if (!is_plain_number_in(field, raw_size))
		return trace_field_decode(field, raw, raw_size, scratch, value);
	*value = (struct sonde_value){ .name = field->name,
				       .kind = field->kind,
				       .display = field->display,
				       .as.bits = trace_field_number(field, raw),
				       .size = field->element_size };
	return nullptr;
}

#endif
