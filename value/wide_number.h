/* Numbers that need more than an integer's 64 bits, or a double's, to be shown exactly. */
#ifndef VALUE_WIDE_NUMBER_H
#define VALUE_WIDE_NUMBER_H

#include <sonde/hit.h>

#include "base/text.h"

struct wide_bits {
	uint64_t low;
	uint64_t high;
};

bool is_float_size(uint64_t bits);

/* Both set value's kind and number and, where a double would round it, its text. */
struct sonde_error *value_from_float(struct wide_bits bits, unsigned int bit_size,
				     struct arena *scratch, struct sonde_value *value);
struct sonde_error *value_from_wide_integer(struct wide_bits bits, unsigned int bit_size,
					    bool is_signed, struct arena *scratch,
					    struct sonde_value *value);

/* The fewest digits that read back as the same number of size bytes. It must be finite. */
void text_add_real(struct text *text, long double real, size_t size);

#endif
