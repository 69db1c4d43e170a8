#include "dwarf/cache/blob.h"

#include <fcntl.h>

#include "dwarf/binary.h"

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

	if (folder < 0 || !cache_entry_open(folder, name, &blob->entry))
		return false;
	blob->bytes = blob->entry.payload;
	blob->size = blob->entry.size;
	return true;
}

static void payload_free(struct payload *payload)
{
	for (size_t i = 0; i < MAX_PAYLOAD_PARTS; i++)
		text_free(&payload->parts[i]);
}

static struct sonde_error *store(const struct blob *blob, const struct payload *payload)
{
	AUTO_CLOSE int folder = -1;

	TRY(cache_folder_open(blob->recipe.search->cache_dir, &folder));
	return cache_store(folder, &blob->recipe.key, payload);
}

static struct sonde_error *keep_joined(struct blob *blob, struct payload *payload)
{
	struct text *whole = &payload->parts[0];

	TRY_ALLOC(text_reserve(whole, payload_size(payload) - whole->length));
	for (size_t i = 1; i < MAX_PAYLOAD_PARTS; i++) {
		text_add_bytes(whole, payload->parts[i].bytes, payload->parts[i].length);
		text_free(&payload->parts[i]);
	}
	text_free(&blob->built);
	blob->built = *whole;
	*whole = (struct text){};
	blob->bytes = (uint8_t *)blob->built.bytes;
	blob->size = blob->built.length;
	return nullptr;
}

static struct sonde_error *build_and_store(struct blob *blob)
{
	const struct blob_recipe *recipe = &blob->recipe;
	AUTO(payload_free) struct payload payload = {};

	TRY(recipe->build_parts ? recipe->build_parts(recipe->context, &payload)
				: recipe->build(recipe->context, &payload.parts[0]));
	for (size_t i = 0; i < MAX_PAYLOAD_PARTS; i++)
		TRY(text_check(&payload.parts[i]));
	if (recipe->key.kind && !blob->is_transient) {
		struct sonde_error *error = store(blob, &payload);

		if (!error && recipe->build_parts && !blob->entry.payload && map_entry(blob))
			return nullptr;
		TRY(recipe->search->must_cache ? error : error_tolerate(error));
	}
	return keep_joined(blob, &payload);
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
	if (map_entry(blob) && (is_lazy || cache_entry_check(&blob->entry, 0, blob->size)))
		return nullptr;
	cache_entry_close(&blob->entry);
	blob->bytes = nullptr;
	blob->size = 0;
	blob->is_new = true;
	return build_and_store(blob);
}

/* The old mapping stays, for the pointers into its sound blocks that have been handed out. */
static void repair(struct blob *blob)
{
	struct sonde_error *error = build_and_store(blob);

	blob->is_lost = error || blob->size != blob->entry.size;
	sonde_error_free(error);
}

void blob_check_part(struct blob *blob, size_t offset, size_t size)
{
	if (!blob->is_lost && blob->bytes == blob->entry.payload &&
	    !cache_entry_check(&blob->entry, offset, size))
		repair(blob);
}

struct sonde_error *blob_check(const struct blob *blob)
{
	if (!blob->is_lost)
		return nullptr;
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
	*blob = (struct blob){};
}
