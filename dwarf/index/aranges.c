/* libdw's reader would touch the header of every unit, which is the cost that this one avoids. */
#include "dwarf/index/aranges.h"

#include "dwarf/index/form.h"

struct lookup {
	const struct address_vec *addresses;
	bool *is_covered; /* for each of addresses */
	size_t covered_count;
};

/* Returns whether the range has any of the addresses. */
static bool cover(struct lookup *lookup, struct address_range range)
{
	const struct address_vec *addresses = lookup->addresses;
	size_t end = count_keys_up_to(addresses->items, addresses->count, sizeof(uint64_t), 0,
				      range.end - 1);
	bool has_any = end && range_contains(range, addresses->items[end - 1]);

	for (; has_any && end && addresses->items[end - 1] >= range.start &&
	       !lookup->is_covered[end - 1];
	     end--) {
		lookup->is_covered[end - 1] = true;
		lookup->covered_count++;
	}
	return has_any;
}

static struct sonde_error *read_set(struct cursor *section, struct lookup *lookup,
				    struct address_vec *units)
{
	size_t start = cursor_offset(section);
	uint8_t offset_size;
	uint64_t length = read_initial_length(section, &offset_size);
	size_t length_size = cursor_offset(section) - start;
	struct cursor set = cursor_slice(section, length);
	uint16_t version = cursor_u16(&set);
	uint64_t unit = cursor_unsigned(&set, offset_size);
	size_t address_size = cursor_u8(&set), segment_size = cursor_u8(&set);
	bool is_wanted = false;

	if (version != 2 || address_size != sizeof(uint64_t) || segment_size)
		return nullptr;
	(void)cursor_bytes(&set, -(length_size + cursor_offset(&set)) % (2 * address_size));
	while (cursor_left(&set)) {
		uint64_t first = cursor_u64(&set), size = cursor_u64(&set);

		is_wanted |= cover(lookup, (struct address_range){ first, first + size });
	}
	return is_wanted ? VEC_PUSH(units, unit) : nullptr;
}

struct sonde_error *aranges_find_units(struct cursor section, const struct address_vec *addresses,
				       struct address_vec *units)
{
	AUTO_FREE bool *is_covered = calloc(addresses->count + 1, sizeof(*is_covered));
	struct lookup lookup = { .addresses = addresses, .is_covered = is_covered };

	TRY_ALLOC(is_covered);
	while (cursor_left(&section))
		TRY(read_set(&section, &lookup, units));
	if (lookup.covered_count < addresses->count)
		units->count = 0;
	VEC_SORT_UNIQUE(units, compare_addresses);
	return nullptr;
}
