/*
 * A blob that holds arrays without pointers. Table 0 is the strings, which items name by offset.
 * No read leaves its table: past the end, an item is all zeros and a string is empty.
 */
#ifndef DWARF_CACHE_TABLES_H
#define DWARF_CACHE_TABLES_H

#include "dwarf/cache/blob.h"

enum { STRING_TABLE, MAX_TABLES = MAX_PAYLOAD_PARTS - 1, MAX_ITEM_SIZE = 64 };
enum { TABLE_ALIGNMENT = 8 };

struct table_extent {
	uint64_t offset;
	uint64_t size;
};

struct tables {
	struct blob blob;
	struct table_extent extents[MAX_TABLES];
};

struct sonde_error *tables_load(struct tables *tables, const struct blob_recipe *recipe);

static inline const void *tables_item(struct tables *tables, unsigned int table, size_t number,
				      size_t item_size)
{
	static const alignas(TABLE_ALIGNMENT) uint8_t zeros[MAX_ITEM_SIZE];
	struct table_extent extent = tables->extents[table];
	const void *item = nullptr;

	if (number < extent.size && (number + 1) * item_size <= extent.size)
		item = blob_read(&tables->blob, extent.offset + number * item_size, item_size);
	return item ? item : zeros;
}

#define TABLE_ITEM(tables, table, type, number) \
	((const type *)tables_item(tables, table, number, sizeof(type)))
#define TABLE_COUNT(tables, table, type) ((size_t)(tables)->extents[table].size / sizeof(type))

/* NULL for offset 0. */
const char *tables_string(struct tables *tables, uint32_t offset);

/* In a table whose items start with a uint64_t and are sorted by it: how many have at most key. */
size_t tables_count_up_to(struct tables *tables, unsigned int table, size_t item_size,
			  uint64_t key);

/*
 * A map is a hash table over the items of another table. A search gives, in rising order, the
 * numbers of the items with a hash, and of a few others.
 */
struct map_search {
	struct tables *tables;
	unsigned int table;
	size_t item_count;
	uint32_t next; /* one more than its number, or 0 */
};
struct map_search map_search(struct tables *tables, unsigned int table, uint64_t hash);
bool map_next(struct map_search *search, uint32_t *number);

/* Tables while they are written. Like a text, it tells of a failure once, at the end. */
struct tables_writer {
	struct text tables[MAX_TABLES];
};

#define TABLE_ADD(writer, table, item) \
	text_add_bytes(&(writer)->tables[table], item, sizeof(*(item)))

/* Returns its offset; 0 for NULL. */
uint32_t tables_add_string(struct tables_writer *writer, const char *string);

/* Makes a table size bytes long, to be filled in any order. NULL if memory ran out. */
void *tables_allot(struct tables_writer *writer, unsigned int table, size_t size);

/* hashes has that of each item of the table that the map is for. */
struct sonde_error *tables_add_map(struct tables_writer *writer, unsigned int table,
				   const struct address_vec *hashes);

struct sonde_error *tables_finish(struct tables_writer *writer, struct payload *payload);
void tables_writer_free(struct tables_writer *writer);

#endif
