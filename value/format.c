#include "value/format.h"

#include <math.h>

#include "base/escape.h"
#include "value/errno_names.h"
#include "value/wide_number.h"

static void add_hex(struct text *text, uint64_t bits)
{
	text_add(text, "0x");
	text_add_hex(text, bits);
}

static void add_decimal(const struct sonde_value *value, struct text *text)
{
	if (value->kind == SONDE_VALUE_UNSIGNED)
		text_add_unsigned(text, value->as.bits);
	else
		text_add_signed(text, value->as.integer);
}

static unsigned int width_of(const struct sonde_value *value)
{
	return value->size && value->size < 8 ? value->size * 8 : 64;
}

static bool has_symbol(const struct sonde_value *value)
{
	return value->display == SONDE_DISPLAY_SYMBOL && value->text;
}

/* JSON has no number for these, so there they go between quotes. */
static void add_float(const struct sonde_value *value, const char *quote, struct text *text)
{
	double real = value->as.real;

	if (value->text)
		text_add_bytes(text, value->text, value->length);
	else if (isfinite(real))
		text_add_real(text, real,
			      value->size == sizeof(float) ? sizeof(float) : sizeof(real));
	else
		text_printf(text, "%s%s%s", quote,
			    isnan(real) ? "nan"
			    : real < 0	? "-inf"
					: "inf",
			    quote);
}

static void add_errno_name(uint64_t word, struct text *text)
{
	const char *name = is_error_pointer(word) ? errno_name((int)-word) : nullptr;

	if (name) {
		text_add(text, " (");
		text_add(text, name);
		text_add_char(text, ')');
	}
}

static void add_character(uint64_t code, struct text *text)
{
	if (code < ' ' || code > '~')
		return;
	char quoted[] = { ' ', '\'', (char)code, '\'' };

	text_add_bytes(text, quoted, sizeof(quoted));
}

static void add_number(const struct sonde_value *value, struct text *text)
{
	bool is_pointer = value->kind == SONDE_VALUE_POINTER;

	if (has_symbol(value))
		text_add_printable(text, value->text, value->length);
	else if (is_pointer && !value->as.bits && value->display != SONDE_DISPLAY_HEX)
		text_add(text, "NULL");
	else if (is_pointer || value->display == SONDE_DISPLAY_HEX ||
		 value->display == SONDE_DISPLAY_SYMBOL)
		add_hex(text, low_bits(value->as.bits, width_of(value)));
	else
		add_decimal(value, text);

	if (value->display == SONDE_DISPLAY_ERRNO)
		add_errno_name((uint64_t)sign_extend(value->as.bits, width_of(value)), text);
	else if (value->display == SONDE_DISPLAY_CHAR)
		add_character(value->as.bits, text);
}

static void add_string(const struct sonde_value *value, struct text *text)
{
	if (!value->text)
		text_add(text, "NULL");
	else if (value->display == SONDE_DISPLAY_ADDRESS)
		text_add_printable(text, value->text, value->length);
	else
		text_add_quoted(text, value->text, value->length);
	if (value->truncated)
		text_add(text, "...");
}

static void add_parts(const struct sonde_value *value, struct text *text)
{
	text_add_char(text, '{');
	for (size_t i = 0; i < value->length; i++) {
		const struct sonde_value *part = &value->as.members[i];

		if (i)
			text_add(text, ", ");
		if (part->name) {
			text_add_printable(text, part->name, strlen(part->name));
			text_add_char(text, '=');
		}
		value_format_text(part, text);
	}
	if (value->truncated)
		text_add(text, value->length ? ", ..." : "...");
	text_add_char(text, '}');
}

static void add_text(const struct sonde_value *value, struct text *text)
{
	switch (value->kind) {
	case SONDE_VALUE_UNAVAILABLE:
		text_add_char(text, '<');
		text_add_printable(text, value->text, strlen(value->text));
		text_add_char(text, '>');
		break;
	case SONDE_VALUE_BOOL:
		text_add(text, value->as.bits ? "true" : "false");
		break;
	case SONDE_VALUE_FLOAT:
		add_float(value, "", text);
		break;
	case SONDE_VALUE_ENUM:
		if (value->text)
			text_add_printable(text, value->text, value->length);
		else
			add_decimal(value, text);
		break;
	case SONDE_VALUE_STRING:
		add_string(value, text);
		break;
	case SONDE_VALUE_STRUCT:
	case SONDE_VALUE_ARRAY:
		add_parts(value, text);
		break;
	default:
		add_number(value, text);
	}
}

static void add_json_parts(const struct sonde_value *value, struct text *text)
{
	bool is_struct = value->kind == SONDE_VALUE_STRUCT;

	text_add_char(text, is_struct ? '{' : '[');
	for (size_t i = 0; i < value->length; i++) {
		const struct sonde_value *part = &value->as.members[i];
		const char *name = part->name ? part->name : "";

		if (i)
			text_add_char(text, ',');
		if (is_struct) {
			text_add_json_string(text, name, strlen(name));
			text_add_char(text, ':');
		}
		value_format_json(part, text);
	}
	text_add_char(text, is_struct ? '}' : ']');
}

static void add_json_number(const struct sonde_value *value, struct text *text)
{
	if (has_symbol(value) || (value->kind == SONDE_VALUE_ENUM && value->text)) {
		text_add_json_string(text, value->text, value->length);
	} else if (value->kind == SONDE_VALUE_POINTER) {
		text_add_char(text, '"');
		add_hex(text, value->as.bits);
		text_add_char(text, '"');
	} else {
		add_decimal(value, text);
	}
}

static void add_json(const struct sonde_value *value, struct text *text)
{
	switch (value->kind) {
	case SONDE_VALUE_UNAVAILABLE:
		text_add(text, "{\"unavailable\":");
		text_add_json_string(text, value->text, strlen(value->text));
		text_add_char(text, '}');
		break;
	case SONDE_VALUE_BOOL:
		text_add(text, value->as.bits ? "true" : "false");
		break;
	case SONDE_VALUE_FLOAT:
		add_float(value, "\"", text);
		break;
	case SONDE_VALUE_STRING:
		if (value->text)
			text_add_json_string(text, value->text, value->length);
		else
			text_add(text, "null");
		break;
	case SONDE_VALUE_STRUCT:
	case SONDE_VALUE_ARRAY:
		add_json_parts(value, text);
		break;
	default:
		add_json_number(value, text);
	}
}

void value_format_unusual(const struct sonde_value *value, enum sonde_value_notation notation,
			  struct text *text)
{
	if (notation != SONDE_NOTATION_JSON) {
		add_text(value, text);
	} else if (value->truncated) {
		text_add(text, "{\"truncated\":");
		add_json(value, text);
		text_add_char(text, '}');
	} else {
		add_json(value, text);
	}
}

static inline void format(const struct sonde_value *value, enum sonde_value_notation notation,
			  struct text *text)
{
	char *next = text_reserve(text, USUAL_VALUE_ROOM);

	if (next && (next = put_usual_value(next, value, notation)))
		text_end_at(text, next);
	else
		value_format_unusual(value, notation, text);
}

void value_format_text(const struct sonde_value *value, struct text *text)
{
	format(value, SONDE_NOTATION_TEXT, text);
}

void value_format_json(const struct sonde_value *value, struct text *text)
{
	format(value, SONDE_NOTATION_JSON, text);
}

struct sonde_error *sonde_value_write(const struct sonde_value *value,
				      enum sonde_value_notation notation,
				      const struct sonde_writer *writer)
{
	AUTO_TEXT struct text text = {};

	format(value, notation, &text);
	return text_flush(&text, writer);
}

const struct sonde_value *sonde_hit_arg(const struct sonde_hit *hit, const char *name)
{
	for (size_t i = 0; i < hit->arg_count; i++)
		if (string_equals(hit->args[i].name, name))
			return &hit->args[i];
	return nullptr;
}
