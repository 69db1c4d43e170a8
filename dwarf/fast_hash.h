/* XXH3, for checksums and for tables of millions of keys. It is the same on every machine. */
#ifndef DWARF_FAST_HASH_H
#define DWARF_FAST_HASH_H

#include <stdint.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static inline uint64_t fast_hash(const void *bytes, size_t size)
{
	return XXH3_64bits(bytes, size);
}

/* 0 for NULL. */
static inline uint64_t hash_string(const char *string)
{
	return string ? fast_hash(string, strlen(string)) : 0;
}

/* Goes on from the hash of what came before. */
static inline uint64_t fast_hash_more(uint64_t hash, const void *bytes, size_t size)
{
	return XXH3_64bits_withSeed(bytes, size, hash);
}

#endif
