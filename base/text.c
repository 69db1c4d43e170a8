#include "base/text.h"

#include <endian.h>
#include <stdarg.h>
#include <stdio.h>

enum { FIRST_CAPACITY = 128, LONGEST_NUMBER = 20, WORD = sizeof(uint64_t) };

bool text_grow(struct text *text, size_t extra)
{
	size_t capacity = MAX(MAX(text->capacity * 2, FIRST_CAPACITY), text->length + extra + 1);
	char *bytes = text->failed || extra > SIZE_MAX / 4 ? NULL : realloc(text->bytes, capacity);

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

/*
 * Numbers are most of what a hit prints. Eight digits at a time are worked out side by side in the
 * bytes of one word, the first in the lowest, and stored at once: there is no loop to mispredict.
 */
#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

/* value is below 10^8. The multiplications divide each lane by 100 and by 10. */
static inline uint64_t decimal_digits(uint64_t value)
{
	uint64_t lanes = value / 10000 | value % 10000 << 32;
	uint64_t high = (lanes * 10486 >> 20) & UINT64_C(0x0000007f0000007f);

	lanes = high | (lanes - 100 * high) << 16;
	high = (lanes * 103 >> 10) & UINT64_C(0x000f000f000f000f);
	return high | (lanes - 10 * high) << 8;
}

static inline uint64_t hex_characters(uint32_t value)
{
	uint64_t lanes = value >> 16 | (uint64_t)(value & 0xffff) << 32;

	lanes = (lanes >> 8 | lanes << 16) & UINT64_C(0x00ff00ff00ff00ff);
	lanes = (lanes >> 4 | lanes << 8) & EACH_BYTE(0x0f);
	return lanes + EACH_BYTE('0') +
	       ((lanes + EACH_BYTE(6)) >> 4 & EACH_BYTE(1)) * ('a' - '0' - 10);
}

/* Stores a whole word at next, and returns the end of its last count characters. */
static inline char *put_last(char *next, uint64_t characters, size_t count)
{
	characters = htole64(characters >> 8 * (WORD - count));
	memcpy(next, &characters, WORD);
	return next + count;
}

static inline char *put_decimal(char *next, uint64_t value)
{
	uint64_t digits = decimal_digits(value);
	size_t zeros = (size_t)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;

	return put_last(next, digits + EACH_BYTE('0'), WORD - zeros);
}

void text_add_unsigned(struct text *text, uint64_t value)
{
	const uint64_t eight_digits = 100000000, sixteen_digits = eight_digits * eight_digits;
	char *next = text_reserve(text, 3 * WORD);

	if (!next)
		return;
	if (value < 10) {
		*next = (char)('0' + value);
		text->length++;
		return;
	}
	if (value >= sixteen_digits)
		next = put_last(
			put_decimal(next, value / sixteen_digits),
			decimal_digits(value / eight_digits % eight_digits) + EACH_BYTE('0'), WORD);
	else
		next = put_decimal(next, value < eight_digits ? value : value / eight_digits);
	if (value >= eight_digits)
		next = put_last(next, decimal_digits(value % eight_digits) + EACH_BYTE('0'), WORD);
	text->length = (size_t)(next - text->bytes);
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
	size_t digits = (size_t)(67 - __builtin_clzll(value | 1)) / 4;
	char *next = text_reserve(text, 2 * WORD);

	if (!next)
		return;
	text->length += digits;
	if (digits > WORD)
		next = put_last(next, hex_characters((uint32_t)(value >> 32)), digits - WORD);
	put_last(next, hex_characters((uint32_t)value), MIN(digits, WORD));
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
	return text->failed ? sonde_error_no_memory() : NULL;
}

const char *text_keep(struct text *text, struct arena *arena)
{
	return text->failed ? NULL : arena_copy(arena, text_string(text), text->length + 1);
}

struct sonde_error *text_flush(struct text *text, const struct sonde_writer *writer)
{
	size_t length = text->length;

	TRY(text_check(text));
	text->length = 0;
	return length ? writer->write(writer->context, text->bytes, length) : NULL;
}

void text_free(struct text *text)
{
	free(text->bytes);
	*text = (struct text){ 0 };
}

void text_add_hex_bytes(struct text *text, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		text_printf(text, "%02x", ((const uint8_t *)bytes)[i]);
}
