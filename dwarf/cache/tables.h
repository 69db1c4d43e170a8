/*
 * A blob that holds arrays without pointers. Table 0 is the strings, which items name by offset.
 * No read leaves its table: past the end, an item is all zeros and a string is empty.
 */
#ifndef DWARF_CACHE_TABLES_H
#define DWARF_CACHE_TABLES_H

#include "dwarf/cache/blob.h"
#include "dwarf/sort.h"

enum { STRING_TABLE, MAX_TABLES = 16, MAX_ITEM_SIZE = 64 };

struct table_extent {
	uint64_t offset;
	uint64_t size;
};

struct tables {
	struct blob blob;
	struct table_extent extents[MAX_TABLES];
};

struct sonde_error *tables_load(struct tables *tables, const struct blob_recipe *recipe);

const void *tables_item(struct tables *tables, unsigned int table, size_t number, size_t item_size);
#define TABLE_ITEM(tables, table, type, number) \
	((const type *)tables_item(tables, table, number, sizeof(type)))
#define TABLE_COUNT(tables, table, type) ((size_t)(tables)->extents[table].size / sizeof(type))

/* NULL for offset 0. */
const char *tables_string(struct tables *tables, uint32_t offset);

/* In a table whose items start with a uint64_t and are sorted by it: how many have at most key. */
size_t tables_count_up_to(struct tables *tables, unsigned int table, size_t item_size, uint64_t key);

/* A map gives the numbers that were filed under a name's hash, and so those of a few other names. */
struct map_search {
	struct tables *tables;
	unsigned int table;
	uint32_t hash;
	size_t position;
};
struct map_search map_search(struct tables *tables, unsigned int table, const char *name,
			     size_t length);
bool map_next(struct map_search *search, uint32_t *number);

/* Tables while they are written. Like a text, it tells of a failure once, at the end. */
struct tables_writer {
	struct text tables[MAX_TABLES];
};

#define TABLE_ADD(writer, table, item) text_add_bytes(&(writer)->tables[table], item, sizeof(*(item)))

/* Returns its offset; 0 for NULL. */
uint32_t tables_add_string(struct tables_writer *writer, const char *string);

struct sonde_error *map_add(struct keyed_vec *map, const char *name, size_t length, size_t number);
/* Searches give numbers in the order in which they were added. */
struct sonde_error *tables_add_map(struct tables_writer *writer, unsigned int table,
				   struct keyed_vec *map);

struct sonde_error *tables_finish(struct tables_writer *writer, struct text *bytes);
void tables_writer_free(struct tables_writer *writer);

#endif
