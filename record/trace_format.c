/*
 * The fields are read here and not by libtraceevent, which loses a probe's arrays of strings, gives
 * its other arrays no length, and takes any array of bytes for text. A probe's fields are all
 * declared as plain integers: only its print fmt tells which were asked for as hex or as a symbol.
 */
#include "record/trace_format.h"

#include <ctype.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/vec.h"

enum { MAX_FIELDS = 1024, LOCATOR_SIZE = 4 };

struct field_vec VEC_OF(struct trace_field);

static uint32_t number_after(const char *line, const char *label)
{
	const char *found = strstr(line, label);
	unsigned long number = found ? strtoul(found + strlen(label), NULL, 10) : 0;

	return (uint32_t)MIN(number, UINT32_MAX);
}

static bool is_integer_size(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* For an array whose length is not given. One of an unknown type is taken as bytes. */
static uint32_t size_of_type(const char *type)
{
	static const struct {
		const char *word;
		uint32_t size;
	} sizes[] = { { "*", 8 },  { "64", 8 },	   { "long", 8 }, { "32", 4 },
		      { "16", 2 }, { "short", 2 }, { "int8", 1 }, { "int", 4 } };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		if (strstr(type, sizes[i].word))
			return sizes[i].size;
	return 1;
}

static enum sonde_value_kind number_kind(const char *type, bool is_signed)
{
	if (strchr(type, '*'))
		return SONDE_VALUE_POINTER;
	if (starts_with(type, "bool"))
		return SONDE_VALUE_BOOL;
	return is_signed ? SONDE_VALUE_SIGNED : SONDE_VALUE_UNSIGNED;
}

/* dimension is what follows the [ after the field's name, or NULL. */
static void classify(struct trace_field *field, const char *type, const char *dimension,
		     bool is_signed)
{
	bool is_text = strstr(type, "char") && !strstr(type, "unsigned") && !strchr(type, '*');
	unsigned long length = dimension ? strtoul(dimension, NULL, 10) : 0;

	field->place = starts_with(type, "__data_loc")	? FIELD_LOCATED
		       : starts_with(type, "__rel_loc") ? FIELD_RELATIVE
							: FIELD_INLINE;
	bool is_located = field->place != FIELD_INLINE;
	field->kind = number_kind(type, is_signed);
	field->element_size = field->layout.size;
	if (is_text && (is_located || dimension)) {
		field->kind = SONDE_VALUE_STRING;
		field->is_array = is_located && dimension;
		field->element_size = LOCATOR_SIZE;
	} else if (is_located || dimension || !is_integer_size(field->layout.size)) {
		uint64_t size =
			length && !is_located ? field->layout.size / length : size_of_type(type);

		field->is_array = true;
		field->element_size = is_integer_size(size) ? (uint32_t)size : 1;
	} else {
		field->is_plain_number = field->layout.offset >= sizeof(uint64_t);
	}
}

/* "TYPE NAME[N];	offset:8;	size:4;	signed:1;", which it cuts up. */
static bool parse_field(char *line, struct trace_field *field)
{
	char *end = strchr(line, ';'), *dimension = NULL;

	if (!end || end == line || !strstr(end, "offset:"))
		return false;
	*field = (struct trace_field){
		.layout = { number_after(end, "offset:"), number_after(end, "size:") },
	};
	bool is_signed = number_after(end, "signed:");
	*end = '\0';
	if (end[-1] == ']' && (end = strrchr(line, '['))) {
		dimension = end + 1;
		*end = '\0';
	}
	char *name = line + strlen(line);
	while (name > line && (isalnum((unsigned char)name[-1]) || name[-1] == '_'))
		name--;
	if (name == line || !*name)
		return false;
	if (name[-1] != '*')
		name[-1] = '\0';
	field->name = name;
	classify(field, line, dimension, is_signed);
	return true;
}

/* A probe prints its arguments in order, each as " NAME=CONVERSION" or " NAME={CONVERSION,...}". */
static void read_displays(struct trace_field *fields, size_t count, const char *print_format)
{
	for (size_t i = 0; i < count && (print_format = strchr(print_format, '=')); i++) {
		print_format += strspn(print_format, "={");
		if (starts_with(print_format, "0x"))
			fields[i].display = SONDE_DISPLAY_HEX;
		else if (starts_with(print_format, "'%c"))
			fields[i].display = SONDE_DISPLAY_CHAR;
		else if (starts_with(print_format, "%pS"))
			fields[i].display = SONDE_DISPLAY_SYMBOL;
	}
}

static void find_arguments(struct trace_format *format)
{
	format->arguments = format->fields;
	format->argument_count = format->field_count;
	for (; format->argument_count; format->arguments++, format->argument_count--) {
		const struct trace_field *field = format->arguments;

		if (!strcmp(field->name, "__probe_ip") || !strcmp(field->name, "__probe_func"))
			format->probe_address = field;
		else if (!strcmp(field->name, "__probe_ret_ip"))
			format->return_address = field;
		else if (format->probe_address || !starts_with(field->name, "common_"))
			break;
	}
}

struct sonde_error *trace_format_parse(const char *text, struct arena *arena,
				       struct trace_format **format)
{
	struct trace_format *parsed = ARENA_NEW(arena, struct trace_format);
	AUTO_VEC struct field_vec fields = { 0 };
	char *rest = arena_strdup(arena, text);
	const char *print_format = "";

	TRY_ALLOC(parsed && rest);
	for (char *line; !*print_format && (line = next_line(&rest));) {
		struct trace_field field;

		line += strspn(line, " \t");
		if (starts_with(line, "print fmt:"))
			print_format = strstr(text, "print fmt:") + strlen("print fmt:");
		if (!starts_with(line, "field:"))
			continue;
		if (fields.count == MAX_FIELDS || !parse_field(line + strlen("field:"), &field))
			return sonde_error_new(SONDE_ERROR_CORRUPT,
					       "field %zu of its format cannot be understood",
					       fields.count + 1);
		TRY(VEC_PUSH(&fields, field));
		parsed->fixed_size =
			MAX(parsed->fixed_size, (uint64_t)field.layout.offset + field.layout.size);
	}

	struct trace_field *kept = VEC_COPY_TO(arena, &fields);
	TRY_ALLOC(parsed->fields = kept);
	parsed->field_count = fields.count;
	parsed->print_format = print_format;
	find_arguments(parsed);
	if (parsed->probe_address)
		read_displays(kept + (parsed->arguments - kept), parsed->argument_count,
			      print_format);
	*format = parsed;
	return NULL;
}

const struct trace_field *trace_format_field(const struct trace_format *format, const char *name)
{
	for (size_t i = 0; i < format->field_count; i++)
		if (!strcmp(format->fields[i].name, name))
			return &format->fields[i];
	return NULL;
}

static inline const uint8_t *bytes_at(const struct trace_field *field, uint64_t offset,
				      const uint8_t *raw, size_t raw_size, size_t *size)
{
	struct cursor cursor = cursor_over(raw, raw_size);

	cursor_seek(&cursor, offset);
	if (field->place == FIELD_INLINE) {
		/* An array of no size takes the rest of the record. */
		*size = field->layout.size ? field->layout.size : cursor_left(&cursor);
	} else {
		uint32_t locator = cursor_u32(&cursor);
		size_t base = field->place == FIELD_RELATIVE ? cursor_offset(&cursor) : 0;

		*size = locator >> 16;
		cursor_seek(&cursor, base + (locator & 0xffff));
	}
	const uint8_t *bytes = cursor_bytes(&cursor, *size);
	return cursor.overrun ? NULL : bytes;
}

const uint8_t *trace_field_bytes(const struct trace_field *field, const uint8_t *raw,
				 size_t raw_size, size_t *size)
{
	return bytes_at(field, field->layout.offset, raw, raw_size, size);
}

static void set_unavailable(struct sonde_value *value, const char *reason)
{
	value->kind = SONDE_VALUE_UNAVAILABLE;
	value->text = reason;
	value->length = strlen(reason);
}

static inline void set_number(const struct trace_field *field, const uint8_t *bytes,
			      struct sonde_value *value)
{
	struct cursor cursor = cursor_over(bytes, field->element_size);

	value->kind = field->kind;
	value->display = field->display;
	value->size = field->element_size;
	value->as.bits = cursor_unsigned(&cursor, value->size);
	if (field->kind == SONDE_VALUE_SIGNED)
		value->as.integer = sign_extend(value->as.bits, 8 * value->size);
}

/* Even an empty string has its terminator: one of no size is one that the kernel could not read. */
static inline void set_string(const uint8_t *bytes, size_t size, struct sonde_value *value)
{
	if (!bytes || !size) {
		set_unavailable(value, "fault");
		return;
	}
	value->kind = SONDE_VALUE_STRING;
	value->text = (const char *)bytes;
	value->length = strnlen(value->text, size);
}

static struct sonde_error *set_array(const struct trace_field *field, const uint8_t *bytes,
				     size_t count, const struct raw_record *record,
				     struct arena *scratch, struct sonde_value *value)
{
	struct sonde_value *elements = ARENA_ARRAY(scratch, struct sonde_value, count);

	TRY_ALLOC(elements);
	for (size_t i = 0, size; i < count; i++) {
		if (field->kind != SONDE_VALUE_STRING) {
			set_number(field, bytes + i * field->element_size, &elements[i]);
			continue;
		}
		const uint8_t *string = bytes_at(field, field->layout.offset + i * LOCATOR_SIZE,
						 record->bytes, record->size, &size);
		set_string(string, size, &elements[i]);
	}
	value->kind = SONDE_VALUE_ARRAY;
	value->as.members = elements;
	value->length = count;
	return NULL;
}

struct sonde_error *trace_field_decode(const struct trace_field *field, const uint8_t *raw,
				       size_t raw_size, struct arena *scratch,
				       struct sonde_value *value)
{
	size_t size;
	const uint8_t *bytes = bytes_at(field, field->layout.offset, raw, raw_size, &size);
	bool holds_strings = field->is_array && field->kind == SONDE_VALUE_STRING;

	*value = (struct sonde_value){ .name = field->name };
	if (holds_strings ? field->layout.size > raw_size : !bytes)
		set_unavailable(value, "the record is too short");
	else if (field->is_array)
		return set_array(field, bytes,
				 (holds_strings ? field->layout.size : size) / field->element_size,
				 &(struct raw_record){ .bytes = raw, .size = raw_size }, scratch,
				 value);
	else if (field->kind == SONDE_VALUE_STRING)
		set_string(bytes, size, value);
	else
		set_number(field, bytes, value);
	return NULL;
}
