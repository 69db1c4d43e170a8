/*
 * The distinct files, functions and types that have been seen. Each goes by a number from 1 up,
 * and is told from the others by two hashes: one of its name, and one of all else about it.
 */
#ifndef DWARF_INDEX_INVENTORY_H
#define DWARF_INDEX_INVENTORY_H

#include "dwarf/index/key_set.h"
#include "dwarf/point.h"

/* Strings are in the debug sections, or in a scanner's arena. */
struct found_function {
	const char *name;
	const char *qualified_name;
	const char *linkage_name; /* or NULL */
	uint32_t file;		  /* or 0 */
	uint32_t line;
	die_ref first_copy;
};

/* A linkage name that only some copies of a function have. */
struct found_alias {
	const char *name;
	uint32_t function;
};

struct number_vec VEC_OF(uint32_t);

/* Each set has the keys of the array after it, in the same order. */
struct inventory {
	struct key_set file_keys;
	struct string_vec files;
	struct key_set function_keys;
	struct VEC_OF(struct found_function) functions;
	struct key_set alias_keys;
	struct VEC_OF(struct found_alias) aliases;
	struct key_set type_keys;
	struct address_vec types; /* the first DIE of each */
};

/* Keeps a copy of path in arena if it is new. */
struct sonde_error *inventory_add_file(struct inventory *inventory, const char *path,
				       struct arena *arena, uint32_t *file);
struct sonde_error *inventory_add_alias(struct inventory *inventory, struct found_alias alias);
struct sonde_error *inventory_add_type(struct inventory *inventory, struct key key, die_ref die);

/* The same for a file in every inventory, as its number is not; 0 for file 0. */
static inline uint64_t inventory_file_hash(const struct inventory *inventory, uint32_t file)
{
	return file ? inventory->file_keys.keys.items[file - 1].first : 0;
}

/* What the numbers of one inventory have become in another, 0 included. */
struct renumbering {
	struct number_vec files;
	struct number_vec functions;
};

struct sonde_error *inventory_merge(struct inventory *to, const struct inventory *from,
				    struct arena *arena, struct renumbering *renumbering);
void renumbering_free(struct renumbering *renumbering);

void inventory_free(struct inventory *inventory);

#endif
