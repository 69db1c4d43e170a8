/*
 * The cache folder: one file for each blob that is derived from a binary.
 *
 * An entry is its payload, a checksum for each block of that, a label, and a footer. Its name holds
 * a stamp of the files that it was derived from, so a stale entry is never looked at. Blocks are
 * checked when they are first read, so a query pays only for what it touches.
 */
#ifndef DWARF_CACHE_CACHE_H
#define DWARF_CACHE_CACHE_H

#include <sonde/cache.h>

#include "base/text.h"
#include "base/vec.h"

#define CACHE_SUFFIX ".sonde"

enum { CACHE_BLOCK_SIZE = 4096, MAX_CACHE_NAME = 208, MAX_PAYLOAD_PARTS = 17 };

struct cache_key {
	const char *build_id; /* or NULL */
	uint64_t stamp;
	const char *kind; /* lower-case letters */
	uint32_t version; /* of the payload's format */
	const char *path; /* of the binary, only for listings */
};

/* Bytes to store, one part after another. */
struct payload {
	struct text parts[MAX_PAYLOAD_PARTS];
};

size_t payload_size(const struct payload *payload);

struct cache_entry {
	uint8_t *payload; /* a private mapping of the whole file */
	size_t size;
	size_t file_size;
	const uint8_t *checksums;
	uint64_t *checked_blocks;
	const char *path;
};

/* NULL is the default folder. One that another user could write to is refused. */
struct sonde_error *cache_folder_open(const char *folder, int *fd);
struct sonde_error *cache_folder_path(const char *folder, struct text *path);

void cache_name(const struct cache_key *key, char name[static MAX_CACHE_NAME]);

/* False unless there is a whole entry that can be trusted. Its payload is not checked yet. */
bool cache_entry_open(int folder, const char *name, struct cache_entry *entry);
void cache_entry_close(struct cache_entry *entry);

/* Whether these bytes of the payload, which must lie within it, are as they were written. */
bool cache_entry_check(struct cache_entry *entry, size_t offset, size_t size);

/* A quick test for bytes within one block, of which cache_entry_check() has already said so. */
static inline bool cache_entry_was_checked(const struct cache_entry *entry, size_t offset,
					   size_t size)
{
	size_t block = offset / CACHE_BLOCK_SIZE;

	return size && offset % CACHE_BLOCK_SIZE + size <= CACHE_BLOCK_SIZE &&
	       entry->checked_blocks[block / 64] >> (block % 64) & 1;
}

/* Stores payload, and makes room for it. */
struct sonde_error *cache_store(int folder, const struct cache_key *key,
				const struct payload *payload);

/* The most that the entries may take up together: $SONDE_CACHE_SIZE, or the default. */
struct sonde_error *cache_size_limit(uint64_t *limit);

/* Removes abandoned files, and the least recently used entries beyond limit bytes. */
struct sonde_error *cache_shrink(int folder, uint64_t limit, struct sonde_cache_totals *removed);

#endif
