/* uthash, set up so that running out of memory is an error and not an exit. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include <stdint.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* After HASH_ADD: false if memory ran out, and the item was left out of the table. */
#define HASH_WAS_ADDED(item) ((item)->hh.tbl != nullptr)

/* FNV-1a. Event names and cache entries depend on it, so it is the same on every machine. */
static inline uint64_t hash_bytes(const void *bytes, size_t length)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (size_t i = 0; i < length; i++)
		hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
	return hash;
}

/* For a table whose keys are addresses, where uthash's own function would take most of the time. */
static inline unsigned int hash_word(uint64_t word)
{
	return (unsigned int)(word * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

#endif
