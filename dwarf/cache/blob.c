#include "dwarf/cache/blob.h"

#include <fcntl.h>

#include "dwarf/binary.h"

static struct sonde_error *store(struct blob *blob)
{
	AUTO_CLOSE int folder = -1;

	TRY(cache_folder_open(blob->recipe.search->cache_dir, &folder));
	return cache_store(folder, &blob->recipe.key, &blob->built);
}

static struct sonde_error *build_and_store(struct blob *blob)
{
	AUTO_TEXT struct text bytes = { 0 };

	TRY(blob->recipe.build(blob->recipe.context, &bytes));
	TRY_ALLOC(text_reserve(&bytes, 0));
	TRY(text_check(&bytes));
	text_free(&blob->built);
	blob->built = bytes;
	bytes = (struct text){ 0 };
	if (blob->recipe.key.kind && !blob->is_transient) {
		struct sonde_error *error = store(blob);

		TRY(blob->recipe.search->must_cache ? error : error_tolerate(error));
	}
	blob->bytes = (uint8_t *)blob->built.bytes;
	blob->size = blob->built.length;
	return NULL;
}

/* Returns the folder, or -1 if the blob cannot be in one. */
static int locate(const struct blob_recipe *recipe, char name[static MAX_CACHE_NAME])
{
	int folder = -1;

	if (recipe->key.kind) {
		sonde_error_free(cache_folder_open(recipe->search->cache_dir, &folder));
		cache_name(&recipe->key, name);
	}
	return folder;
}

static bool map_entry(struct blob *blob)
{
	char name[MAX_CACHE_NAME];
	AUTO_CLOSE int folder = locate(&blob->recipe, name);

	return folder >= 0 && cache_entry_open(folder, name, &blob->entry);
}

bool blob_is_stored(const struct blob_recipe *recipe)
{
	char name[MAX_CACHE_NAME];
	AUTO_CLOSE int folder = locate(recipe, name);

	return folder >= 0 && faccessat(folder, name, F_OK, 0) == 0;
}

struct sonde_error *blob_load(struct blob *blob, const struct blob_recipe *recipe)
{
	bool is_lazy = recipe->is_lazy && !recipe->search->must_cache;

	blob->recipe = *recipe;
	if (!map_entry(blob) ||
	    !(is_lazy || cache_entry_check(&blob->entry, 0, blob->entry.size))) {
		cache_entry_close(&blob->entry);
		return build_and_store(blob);
	}
	blob->bytes = blob->entry.payload;
	blob->size = blob->entry.size;
	return NULL;
}

/* The old mapping stays, for the pointers into its sound blocks that have been handed out. */
static void repair(struct blob *blob)
{
	struct sonde_error *error = build_and_store(blob);

	blob->is_lost = error || blob->size != blob->entry.size;
	sonde_error_free(error);
}

const void *blob_read(struct blob *blob, size_t offset, size_t size)
{
	if (blob->is_lost || offset > blob->size || size > blob->size - offset)
		return NULL;
	if (blob->bytes == blob->entry.payload && !cache_entry_check(&blob->entry, offset, size))
		repair(blob);
	return blob->is_lost ? NULL : blob->bytes + offset;
}

struct sonde_error *blob_check(const struct blob *blob)
{
	if (!blob->is_lost)
		return NULL;
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_CORRUPT,
				"the cached %s of %s is damaged, and could not be built again",
				blob->recipe.key.kind, blob->recipe.key.path),
		"run 'sonde cache prune', and then this command again");
}

void blob_free(struct blob *blob)
{
	cache_entry_close(&blob->entry);
	text_free(&blob->built);
	*blob = (struct blob){ 0 };
}
