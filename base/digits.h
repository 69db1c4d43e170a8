/*
 * Numbers are most of what a hit prints. Eight digits at a time are worked out side by side in the
 * bytes of one word, the first in the lowest, and stored at once: there is no loop to mispredict.
 * Each call needs DIGITS_ROOM bytes at next, and returns the end of the number.
 */
#ifndef BASE_DIGITS_H
#define BASE_DIGITS_H

#include <endian.h>

#include "base/util.h"

enum { DIGITS_A_WORD = sizeof(uint64_t), DIGITS_ROOM = 3 * DIGITS_A_WORD };

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))
static constexpr uint64_t LEAST_OF_NINE_DIGITS = 100000000;

/* value is below 10^8. The multiplications divide each lane by 100 and by 10. */
static inline uint64_t decimal_characters(uint32_t value)
{
	uint64_t lanes = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t high = (lanes * 10486 >> 20) & UINT64_C(0x0000007f0000007f);

	lanes = high | (lanes - 100 * high) << 16;
	high = (lanes * 103 >> 10) & UINT64_C(0x000f000f000f000f);
	return (high | (lanes - 10 * high) << 8) + EACH_BYTE('0');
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
	characters = htole64(characters >> 8 * (DIGITS_A_WORD - count));
	memcpy(next, &characters, sizeof(characters));
	return next + count;
}

/* The count does not come from the digits, so that what follows need not wait for them. */
static inline char *put_short_decimal(char *next, uint32_t value)
{
	if (value < 10) {
		*next = (char)('0' + value);
		return next + 1;
	}

	size_t count = value < 10000	 ? 2U + (value >= 100) + (value >= 1000)
		       : value < 1000000 ? 5U + (value >= 100000)
					 : 7U + (value >= 10000000);
	return put_last(next, decimal_characters(value), count);
}

char *put_long_decimal(char *next, uint64_t value);

static inline char *put_decimal(char *next, uint64_t value)
{
	return value < LEAST_OF_NINE_DIGITS ? put_short_decimal(next, (uint32_t)value)
					    : put_long_decimal(next, value);
}

static inline char *put_hex(char *next, uint64_t value)
{
	size_t digits = (size_t)(67 - __builtin_clzll(value | 1)) / 4;

	if (digits > DIGITS_A_WORD)
		next = put_last(next, hex_characters((uint32_t)(value >> 32)),
				digits - DIGITS_A_WORD);
	return put_last(next, hex_characters((uint32_t)value), MIN(digits, DIGITS_A_WORD));
}

#endif
