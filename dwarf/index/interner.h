/*
 * Gives each distinct run of bytes a number, from 1 up. Indexing a kernel makes millions of
 * lookups; uthash's chains and its handle in each item would take most of the time.
 */
#ifndef DWARF_INDEX_INTERNER_H
#define DWARF_INDEX_INTERNER_H

#include "base/text.h"
#include "base/vec.h"

struct interned {
	uint32_t offset;
	uint32_t length;
	uint64_t value; /* the caller's; 0 at first */
};

/* A zeroed one is empty. */
struct interner {
	struct VEC_OF(struct interned) entries;
	struct text keys;
	struct interner_slot *slots;
	size_t slot_count;
};

/* The entry for key, which is valid until the next one is added; NULL if memory ran out. */
struct interned *intern(struct interner *interner, const void *key, size_t length);

/* string may be NULL, and is then number 0. */
struct sonde_error *intern_string(struct interner *interner, const char *string, uint32_t *number);

static inline uint32_t interned_number(const struct interner *interner, const struct interned *entry)
{
	return (uint32_t)(entry - interner->entries.items) + 1;
}

/* The key of a number: terminated, aligned for uint32_t, and valid as an entry is. NULL for 0. */
static inline const void *interned_key(const struct interner *interner, uint32_t number)
{
	return number ? interner->keys.bytes + interner->entries.items[number - 1].offset : NULL;
}

void interner_free(struct interner *interner);

#endif
