#include "record/maps.h"

static size_t count_starts_up_to(const struct maps *maps, uint64_t address)
{
	return COUNT_UP_TO(maps->sorted.items, maps->sorted.count, start, address);
}

struct sonde_error *maps_add(struct maps *maps, struct mapping added)
{
	struct mapping pieces[3];
	size_t piece_count = 0;

	if (added.end <= added.start)
		return nullptr;
	TRY(VEC_RESERVE(&maps->sorted, ARRAY_SIZE(pieces)));

	struct mapping *items = maps->sorted.items;
	size_t first = count_starts_up_to(maps, added.start);
	size_t after = count_starts_up_to(maps, added.end - 1);

	if (first && items[first - 1].end > added.start)
		first--;
	if (first < after && items[first].start < added.start) {
		pieces[piece_count] = items[first];
		pieces[piece_count++].end = added.start;
	}
	pieces[piece_count++] = added;
	if (first < after && items[after - 1].end > added.end) {
		struct mapping rest = items[after - 1];

		rest.file_offset += added.end - rest.start;
		rest.start = added.end;
		pieces[piece_count++] = rest;
	}
	memmove(items + first + piece_count, items + after,
		(maps->sorted.count - after) * sizeof(*items));
	memcpy(items + first, pieces, piece_count * sizeof(*items));
	maps->sorted.count = maps->sorted.count + piece_count - (after - first);
	maps->replacements += first < after;
	return nullptr;
}

const struct mapping *maps_find(const struct maps *maps, uint64_t address)
{
	size_t count = count_starts_up_to(maps, address);
	const struct mapping *mapping = count ? &maps->sorted.items[count - 1] : nullptr;

	return mapping && address < mapping->end ? mapping : nullptr;
}
