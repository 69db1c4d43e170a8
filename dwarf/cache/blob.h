/*
 * Bytes derived from files: mapped from the cache if they are there, else built and stored.
 *
 * Damage may show only in the middle of a query. The blob is then built again and reading goes on
 * in the new bytes, so a builder must give the same bytes for the same files, every time.
 */
#ifndef DWARF_CACHE_BLOB_H
#define DWARF_CACHE_BLOB_H

#include "dwarf/cache/cache.h"

struct blob_recipe {
	/* Its strings must outlive the blob. Without a kind, nothing is stored. */
	struct cache_key key;
	const struct search_paths *search;
	struct sonde_error *(*build)(void *context, struct text *bytes);
	/* In place of build. Parts that can be stored are never joined. */
	struct sonde_error *(*build_parts)(void *context, struct payload *payload);
	void *context;
	/* Bytes are checked only as blob_read() gives them. context must outlive the blob. */
	bool is_lazy;
};

struct blob {
	struct blob_recipe recipe;
	uint8_t *bytes; /* NULL until it is loaded; writes to it stay in this process */
	size_t size;
	struct cache_entry entry;
	struct text built;
	bool is_new; /* it was built, not found, and so needs no check */
	/* A builder sets this if what it gives may be better next time. */
	bool is_transient;
	/* The entry is damaged, and building it again has failed. */
	bool is_lost;
};

struct sonde_error *blob_load(struct blob *blob, const struct blob_recipe *recipe);

/* Whether there is an entry for it, sound or not. */
bool blob_is_stored(const struct blob_recipe *recipe);

/* For blob_read(). Damage makes it build the blob again. */
void blob_check_part(struct blob *blob, size_t offset, size_t size);

/* NULL for what lies outside the blob, or is lost. */
static inline const void *blob_read(struct blob *blob, size_t offset, size_t size)
{
	if (offset > blob->size || size > blob->size - offset)
		return nullptr;
	if (!blob->is_new && !cache_entry_was_checked(&blob->entry, offset, size))
		blob_check_part(blob, offset, size);
	return blob->is_lost ? nullptr : blob->bytes + offset;
}

/* Fails if any read has met damage that could not be repaired. */
struct sonde_error *blob_check(const struct blob *blob);

void blob_free(struct blob *blob);

#endif
