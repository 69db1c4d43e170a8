/* Looking for any of a few 32-bit values in raw bytes, at the speed of memory. */
#ifndef DWARF_INDEX_NEEDLES_H
#define DWARF_INDEX_NEEDLES_H

#include "base/cursor.h"

/* Each one adds a thirtieth of the time that the whole index takes. */
enum { MAX_NEEDLES = 16 };

struct needles {
	uint32_t values[MAX_NEEDLES];
	size_t count; /* it goes on past MAX_NEEDLES, and they are then not to be sought */
};

static inline void needles_add(struct needles *needles, uint32_t value)
{
	if (needles->count < MAX_NEEDLES)
		needles->values[needles->count] = value;
	needles->count++;
}

/* At any alignment. */
bool needles_occur(const struct needles *needles, struct cursor haystack);

#endif
