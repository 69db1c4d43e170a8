#include "dwarf/index/needles.h"

#include "base/util.h"

enum { BLOCK = 512, OVERLAP = sizeof(uint32_t) - 1 };

typedef uint16_t pairs __attribute__((vector_size(16)));

/* Wherever a needle lies, its first two bytes or its middle two are at an even offset. */
static bool may_hold(const uint8_t block[static BLOCK], uint32_t needle)
{
	pairs found = {}, next;
	uint64_t halves[2];

#pragma GCC unroll 8
	for (size_t offset = 0; offset < BLOCK; offset += sizeof(next)) {
		memcpy(&next, block + offset, sizeof(next));
		found |= (pairs)((next == (uint16_t)needle) | (next == (uint16_t)(needle >> 8)));
	}
	memcpy(halves, &found, sizeof(halves));
	return halves[0] | halves[1];
}

bool needles_occur(const struct needles *needles, struct cursor haystack)
{
	const uint8_t *bytes = haystack.next;
	size_t size = cursor_left(&haystack);

	for (size_t block = 0; block < size; block += BLOCK) {
		size_t start = block ? block - 1 : 0, end = MIN(block + BLOCK + OVERLAP, size);

		for (size_t i = 0; i < needles->count; i++)
			if ((size - block < BLOCK || may_hold(bytes + block, needles->values[i])) &&
			    memmem(bytes + start, end - start, &needles->values[i],
				   sizeof(uint32_t)))
				return true;
	}
	return false;
}
