/*
 * libtraceevent says where the fields are. What they hold is worked out here, as it gives a probe's
 * arrays no length and takes any array of bytes for text. A probe's fields are all declared as
 * plain integers: only its print fmt tells which were asked for as hex or as a symbol.
 */
#include "record/trace_format.h"

#include "base/cursor.h"
#include "base/vec.h"
#include "record/tracepoint/library.h"
#include "value/recipe.h"

/* The library loses a field of the first type that is an array, so it gets the second. */
#define STRING_TYPE "__data_loc char[] "
#define STRING_ARRAY_TYPE "string_locator    "

enum { MAX_FIELDS = 1024, LOCATOR_SIZE = 4 };

struct field_vec VEC_OF(struct trace_field);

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

/* type is without any brackets. */
static void classify(struct trace_field *field, const char *type,
		     const struct tep_format_field *parsed)
{
	bool holds_strings = starts_with(type, "string_locator");
	bool is_text = strstr(type, "char") && !strstr(type, "unsigned") && !strchr(type, '*');
	bool is_located = holds_strings || parsed->flags & TEP_FIELD_IS_DYNAMIC;
	bool has_brackets = parsed->flags & TEP_FIELD_IS_ARRAY;
	unsigned int length = parsed->arraylen;

	if (is_located)
		field->place =
			parsed->flags & TEP_FIELD_IS_RELATIVE ? FIELD_RELATIVE : FIELD_LOCATED;
	field->kind = number_kind(type, parsed->flags & TEP_FIELD_IS_SIGNED);
	field->element_size = field->layout.size;
	if (holds_strings || (is_text && (is_located || has_brackets))) {
		field->kind = SONDE_VALUE_STRING;
		field->is_array = holds_strings;
		field->element_size = LOCATOR_SIZE;
	} else if (is_located || has_brackets || !is_integer_size(field->layout.size)) {
		uint64_t size =
			length && !is_located ? field->layout.size / length : size_of_type(type);

		field->is_array = true;
		field->element_size = is_integer_size(size) ? (uint32_t)size : 1;
	} else {
		field->is_plain_number = field->layout.offset >= sizeof(uint64_t);
	}
}

static struct sonde_error *add_fields(const struct tep_format_field *parsed, struct arena *arena,
				      struct field_vec *fields)
{
	for (; parsed; parsed = parsed->next) {
		struct trace_field field = { .name = arena_strdup(arena, parsed->name),
					     .layout = { (uint32_t)parsed->offset,
							 (uint32_t)parsed->size } };
		const char *type = arena_strndup(arena, parsed->type, strcspn(parsed->type, "["));

		TRY_ALLOC(field.name && type);
		if (fields->count == MAX_FIELDS)
			return sonde_error_new(SONDE_ERROR_LIMIT, "it has more than %d fields",
					       MAX_FIELDS);
		classify(&field, type, parsed);
		TRY(VEC_PUSH(fields, field));
	}
	return nullptr;
}

#define WORD "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* Steps over prefix and the one or more characters that follow it. NULL if they are not there. */
static const char *skip(const char *text, const char *prefix, const char *characters)
{
	if (!text || !starts_with(text, prefix))
		return nullptr;
	text += strlen(prefix);
	size_t length = strspn(text, characters);
	return length ? text + length : nullptr;
}

static const char *skip_plain_field(const char *line)
{
	line = skip(skip(line, "\tfield:", WORD), " ", WORD " *");
	if (line && starts_with(line, "[] "))
		line = skip(line, "[] ", WORD);
	else if (line && *line == '[' && line[1 + strspn(line + 1, WORD)] == ']')
		line = strchr(line, ']') + 1;
	line = skip(skip(skip(line, ";\toffset:", WORD), ";\tsize:", WORD), ";\tsigned:", "01");
	return skip(line, ";", "\n");
}

/* Nearly all of the kernel's are this plain. Any other may crash the library. */
static bool has_plain_fields(const char *text)
{
	text = skip(skip(skip(text, "name: ", WORD), "\nID: ", WORD), "\nformat:", "\n");
	while (text && !starts_with(text, "print fmt:"))
		text = skip_plain_field(text);
	return text != nullptr;
}

/* The library gets the first length bytes only, and not the print fmt, which may crash it. */
static struct sonde_error *read_fields(const char *text, size_t length, struct arena *arena,
				       struct field_vec *fields)
{
	AUTO(parsed_format_free) struct parsed_format parsed = {};
	AUTO_TEXT struct text head = {};

	text_add_bytes(&head, text, length);
	text_add(&head, "print fmt: \"\"\n");
	TRY(text_check(&head));
	text_string(&head);
	for (char *type = head.bytes; (type = strstr(type, STRING_TYPE)); type++) {
		const char *name = type + strlen(STRING_TYPE);

		if (name[strcspn(name, "[;")] == '[')
			memcpy(type, STRING_ARRAY_TYPE, sizeof(STRING_ARRAY_TYPE) - 1);
	}
	if (has_plain_fields(text) || library_can_parse(head.bytes))
		TRY(library_parse(head.bytes, &parsed));
	if (!parsed.event)
		return sonde_error_new(SONDE_ERROR_CORRUPT, "its format cannot be understood");
	TRY(add_fields(parsed.event->format.common_fields, arena, fields));
	return add_fields(parsed.event->format.fields, arena, fields);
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
	AUTO_VEC struct field_vec fields = {};
	const char *print_format = strstr(text, "print fmt:");

	TRY_ALLOC(parsed);
	if (!print_format)
		return sonde_error_new(SONDE_ERROR_CORRUPT, "its format has no print fmt");
	TRY(read_fields(text, (size_t)(print_format - text), arena, &fields));
	VEC_FOR_EACH(field, &fields)
		parsed->fixed_size = MAX(parsed->fixed_size,
					 (uint64_t)field->layout.offset + field->layout.size);

	struct trace_field *kept = VEC_COPY_TO(arena, &fields);
	TRY_ALLOC(parsed->fields = kept);
	parsed->field_count = fields.count;
	find_arguments(parsed);
	if (parsed->probe_address)
		read_displays(kept + (parsed->arguments - kept), parsed->argument_count,
			      print_format);
	*format = parsed;
	return nullptr;
}

const struct trace_field *trace_format_field(const struct trace_format *format, const char *name)
{
	for (size_t i = 0; i < format->field_count; i++)
		if (!strcmp(format->fields[i].name, name))
			return &format->fields[i];
	return nullptr;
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
	return cursor.overrun ? nullptr : bytes;
}

const uint8_t *trace_field_bytes(const struct trace_field *field, const uint8_t *raw,
				 size_t raw_size, size_t *size)
{
	return bytes_at(field, field->layout.offset, raw, raw_size, size);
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
	return nullptr;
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
	return nullptr;
}
