#include "base/digits.h"

char *put_long_decimal(char *next, uint64_t value)
{
	next = put_decimal(next, value / LEAST_OF_NINE_DIGITS);
	return put_last(next, decimal_characters((uint32_t)(value % LEAST_OF_NINE_DIGITS)),
			DIGITS_A_WORD);
}
