#include "dwarf/cache/tables.h"

#include "dwarf/prefault.h"

struct sonde_error *tables_load(struct tables *tables, const struct blob_recipe *recipe)
{
	TRY(blob_load(&tables->blob, recipe));
	const struct table_extent *extents = blob_read(&tables->blob, 0, sizeof(tables->extents));
	size_t size = tables->blob.size;

	for (size_t i = 0; extents && i < MAX_TABLES; i++)
		if (extents[i].offset <= size && extents[i].size <= size - extents[i].offset &&
		    extents[i].offset % TABLE_ALIGNMENT == 0)
			tables->extents[i] = extents[i];
	return blob_check(&tables->blob);
}

const char *tables_string(struct tables *tables, uint32_t offset)
{
	struct table_extent extent = tables->extents[STRING_TABLE];
	size_t start = extent.offset + offset, end = extent.offset + extent.size;

	if (!offset)
		return nullptr;
	/* Each string of a new table has its end. */
	if (tables->blob.is_new && start < end)
		return (const char *)tables->blob.bytes + start;
	/* Block by block, as its end is known only from bytes that have been checked. */
	for (size_t next = start, size; next < end; next += size) {
		size = MIN(end - next, CACHE_BLOCK_SIZE - next % CACHE_BLOCK_SIZE);
		const char *part = blob_read(&tables->blob, next, size);

		if (!part)
			break;
		if (memchr(part, '\0', size))
			return part - (next - start);
	}
	return "";
}

size_t tables_count_up_to(struct tables *tables, unsigned int table, size_t item_size, uint64_t key)
{
	size_t low = 0, high = tables->extents[table].size / item_size;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const uint64_t *)tables_item(tables, table, middle, item_size) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* For n items a map has n chains' first items, then n items' successors, like map_search.next. */
static size_t chain_of(uint64_t hash, size_t item_count)
{
	return (size_t)((hash >> 32) * item_count >> 32);
}

struct map_search map_search(struct tables *tables, unsigned int table, uint64_t hash)
{
	size_t item_count = TABLE_COUNT(tables, table, uint32_t) / 2;

	return (struct map_search){ tables, table, item_count,
				    *TABLE_ITEM(tables, table, uint32_t,
						chain_of(hash, item_count)) };
}

bool map_next(struct map_search *search, uint32_t *number)
{
	if (!search->next)
		return false;
	*number = search->next - 1;
	uint32_t next =
		*TABLE_ITEM(search->tables, search->table, uint32_t, search->item_count + *number);
	search->next = next > search->next ? next : 0;
	return true;
}

uint32_t tables_add_string(struct tables_writer *writer, const char *string)
{
	struct text *strings = &writer->tables[STRING_TABLE];

	if (!string)
		return 0;
	if (!strings->length)
		text_add_char(strings, '\0');
	size_t offset = strings->length;
	text_add_bytes(strings, string, strlen(string) + 1);
	return (uint32_t)offset;
}

void *tables_allot(struct tables_writer *writer, unsigned int table, size_t size)
{
	char *room = text_reserve(&writer->tables[table], size);

	if (!room)
		return nullptr;
	prefault(room, size);
	writer->tables[table].length = size;
	return room;
}

struct sonde_error *tables_add_map(struct tables_writer *writer, unsigned int table,
				   const struct address_vec *hashes)
{
	size_t count = hashes->count;
	uint32_t *map = tables_allot(writer, table, 2 * count * sizeof(*map));

	TRY_ALLOC(map);
	memset(map, 0, count * sizeof(*map));
	for (size_t i = count; i--;) {
		uint32_t *first = &map[chain_of(hashes->items[i], count)];

		map[count + i] = *first;
		*first = (uint32_t)i + 1;
	}
	return nullptr;
}

struct sonde_error *tables_finish(struct tables_writer *writer, struct payload *payload)
{
	struct table_extent extents[MAX_TABLES];
	size_t size = sizeof(extents);

	for (size_t i = 0; i < MAX_TABLES; i++) {
		if (writer->tables[i].length > UINT32_MAX)
			return sonde_error_new(SONDE_ERROR_LIMIT,
					       "a table of the index is over the limit of 4 GiB");
		extents[i] = (struct table_extent){ size, writer->tables[i].length };
		text_add_repeated(&writer->tables[i], '\0', -extents[i].size % TABLE_ALIGNMENT);
		size += writer->tables[i].length;
		payload->parts[i + 1] = writer->tables[i];
		writer->tables[i] = (struct text){};
	}
	text_add_bytes(&payload->parts[0], extents, sizeof(extents));
	return nullptr;
}

void tables_writer_free(struct tables_writer *writer)
{
	for (size_t i = 0; i < MAX_TABLES; i++)
		text_free(&writer->tables[i]);
}
