#include "dwarf/index/inventory.h"

#include "dwarf/fast_hash.h"

struct sonde_error *inventory_add_file(struct inventory *inventory, const char *path,
				       struct arena *arena, uint32_t *file)
{
	size_t length = strlen(path);
	struct key key = { fast_hash(path, length), fast_hash_more(length, path, length) };
	bool is_new;

	TRY(key_set_add(&inventory->file_keys, key, file, &is_new));
	if (!is_new)
		return nullptr;
	path = arena_strdup(arena, path);
	TRY_ALLOC(path);
	return VEC_PUSH(&inventory->files, path);
}

struct sonde_error *inventory_add_alias(struct inventory *inventory, struct found_alias alias)
{
	struct key key = { hash_string(alias.name), alias.function };
	uint32_t number;
	bool is_new;

	TRY(key_set_add(&inventory->alias_keys, key, &number, &is_new));
	return is_new ? VEC_PUSH(&inventory->aliases, alias) : nullptr;
}

struct sonde_error *inventory_add_type(struct inventory *inventory, struct key key, die_ref die)
{
	uint32_t number;
	bool is_new;

	TRY(key_set_add(&inventory->type_keys, key, &number, &is_new));
	if (is_new)
		return VEC_PUSH(&inventory->types, die);
	inventory->types.items[number - 1] = MIN(inventory->types.items[number - 1], die);
	return nullptr;
}

static struct sonde_error *merge_functions(struct inventory *to, const struct inventory *from,
					   struct renumbering *renumbering)
{
	TRY(VEC_PUSH(&renumbering->functions, 0));
	for (size_t i = 0; i < from->functions.count; i++) {
		struct found_function function = from->functions.items[i];
		uint32_t number;
		bool is_new;

		if (i + KEYS_AHEAD < from->functions.count)
			key_set_prefetch(&to->function_keys,
					 from->function_keys.keys.items[i + KEYS_AHEAD]);
		function.file = renumbering->files.items[function.file];
		TRY(key_set_add(&to->function_keys, from->function_keys.keys.items[i], &number,
				&is_new));
		if (is_new)
			TRY(VEC_PUSH(&to->functions, function));
		struct found_function *kept = &to->functions.items[number - 1];
		kept->first_copy = MIN(kept->first_copy, function.first_copy);
		TRY(VEC_PUSH(&renumbering->functions, number));
	}
	return nullptr;
}

struct sonde_error *inventory_merge(struct inventory *to, const struct inventory *from,
				    struct arena *arena, struct renumbering *renumbering)
{
	uint32_t file = 0;

	TRY(VEC_PUSH(&renumbering->files, file));
	VEC_FOR_EACH(path, &from->files) {
		TRY(inventory_add_file(to, *path, arena, &file));
		TRY(VEC_PUSH(&renumbering->files, file));
	}
	TRY(merge_functions(to, from, renumbering));
	VEC_FOR_EACH(alias, &from->aliases) {
		uint32_t function = renumbering->functions.items[alias->function];

		TRY(inventory_add_alias(to, (struct found_alias){ alias->name, function }));
	}
	for (size_t i = 0; i < from->types.count; i++)
		TRY(inventory_add_type(to, from->type_keys.keys.items[i], from->types.items[i]));
	return nullptr;
}

void renumbering_free(struct renumbering *renumbering)
{
	vec_free(&renumbering->files);
	vec_free(&renumbering->functions);
}

void inventory_free(struct inventory *inventory)
{
	key_set_free(&inventory->file_keys);
	key_set_free(&inventory->function_keys);
	key_set_free(&inventory->alias_keys);
	key_set_free(&inventory->type_keys);
	vec_free(&inventory->files);
	vec_free(&inventory->functions);
	vec_free(&inventory->aliases);
	vec_free(&inventory->types);
}
