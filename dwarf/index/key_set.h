/*
 * Numbers distinct keys of 128 bits from 1 up. Indexing a kernel makes millions of lookups;
 * uthash's chains and its handle in each item would take most of the time.
 */
#ifndef DWARF_INDEX_KEY_SET_H
#define DWARF_INDEX_KEY_SET_H

#include "base/vec.h"

struct key {
	uint64_t first;
	uint64_t second;
};

/* A zeroed one is empty. */
struct key_set {
	struct VEC_OF(struct key) keys;
	struct key_slot *slots;
	size_t slot_count;
};

/* All bits of the result depend on all bits of both. */
static inline uint64_t mix_key(struct key key)
{
	__uint128_t product = (__uint128_t)(key.first ^ UINT64_C(0xa0761d6478bd642f)) *
			      (key.second ^ UINT64_C(0xe7037ed1a0b428db));

	return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

/* A key that was not there gets the number after the last, and makes *is_new true. */
struct sonde_error *key_set_add(struct key_set *set, struct key key, uint32_t *number,
				bool *is_new);

/* Lookups miss the processor's cache. Announcing them some way ahead lets the misses overlap. */
enum { KEYS_AHEAD = 12 };
void key_set_prefetch(const struct key_set *set, struct key key);

void key_set_free(struct key_set *set);

#endif
