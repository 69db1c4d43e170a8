#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/digits.h"

enum { FIRST_CAPACITY = 128, LONGEST_NUMBER = 20 };

bool text_grow(struct text *text, size_t extra)
{
	size_t capacity = MAX(MAX(text->capacity * 2, FIRST_CAPACITY), text->length + extra + 1);
	char *bytes =
		text->failed || extra > SIZE_MAX / 4 ? nullptr : realloc(text->bytes, capacity);

	if (!bytes) {
		text->failed = true;
		return false;
	}
	text->bytes = bytes;
	text->capacity = capacity;
	return true;
}

void text_add_repeated(struct text *text, char character, size_t count)
{
	char *end = text_reserve(text, count);

	if (end) {
		memset(end, character, count);
		text->length += count;
	}
}

void text_printf(struct text *text, const char *format, ...)
{
	size_t needed = 0;

	for (char *end; (end = text_reserve(text, needed));) {
		size_t room = text->capacity - text->length;
		va_list list;

		va_start(list, format);
		int length = vsnprintf(end, room, format, list);
		va_end(list);
		needed = length < 0 ? SIZE_MAX : (size_t)length;
		if (needed < room) {
			text->length += needed;
			return;
		}
	}
}

void text_add_unsigned(struct text *text, uint64_t value)
{
	char *next = text_reserve(text, DIGITS_ROOM);

	if (next)
		text_end_at(text, put_decimal(next, value));
}

void text_add_padded(struct text *text, uint64_t value, size_t width, char padding)
{
	size_t digits = 1;

	for (uint64_t limit = 10; digits < LONGEST_NUMBER && value >= limit; limit *= 10)
		digits++;
	if (width > digits)
		text_add_repeated(text, padding, width - digits);
	text_add_unsigned(text, value);
}

void text_add_signed(struct text *text, int64_t value)
{
	if (value < 0)
		text_add_char(text, '-');
	text_add_unsigned(text, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void text_add_hex(struct text *text, uint64_t value)
{
	char *next = text_reserve(text, DIGITS_ROOM);

	if (next)
		text_end_at(text, put_hex(next, value));
}

void text_add_duration(struct text *text, uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	uint64_t whole = ns, thousandths = 0;
	size_t unit = 0;

	for (; whole >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++) {
		thousandths = whole % 1000;
		whole /= 1000;
	}
	text_add_unsigned(text, whole);
	if (unit && whole < 100) {
		text_add_char(text, '.');
		text_add_padded(text, thousandths / (whole < 10 ? 10 : 100), whole < 10 ? 2 : 1,
				'0');
	}
	text_add(text, units[unit]);
}

const char *text_string(struct text *text)
{
	if (!text->bytes)
		return "";
	text->bytes[text->length] = '\0';
	return text->bytes;
}

struct sonde_error *text_check(const struct text *text)
{
	return text->failed ? sonde_error_no_memory() : nullptr;
}

const char *text_keep(struct text *text, struct arena *arena)
{
	return text->failed ? nullptr : arena_copy(arena, text_string(text), text->length + 1);
}

struct sonde_error *text_flush(struct text *text, const struct sonde_writer *writer)
{
	size_t length = text->length;

	TRY(text_check(text));
	text->length = 0;
	return length ? writer->write(writer->context, text->bytes, length) : nullptr;
}

void text_free(struct text *text)
{
	free(text->bytes);
	*text = (struct text){};
}

void text_add_hex_bytes(struct text *text, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		text_printf(text, "%02x", ((const uint8_t *)bytes)[i]);
}
