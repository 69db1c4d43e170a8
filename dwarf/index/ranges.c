/* The addresses of a DIE's code, from its attributes and the range lists. */
#include <dwarf.h>

#include "dwarf/index/unit.h"

static struct sonde_error *add_range(struct range_vec *ranges, uint64_t start, uint64_t end)
{
	return start < end ? VEC_PUSH(ranges, (struct address_range){ start, end }) : nullptr;
}

/* .debug_ranges, before DWARF 5. */
static struct sonde_error *read_pairs(const struct unit_reader *reader, uint64_t offset,
				      struct range_vec *ranges)
{
	struct cursor list = reader->facts.linked_file->ranges;
	uint64_t base = reader->facts.base_address;
	uint8_t size = reader->unit->sizes.address;

	cursor_seek(&list, offset + (reader->unit->skeleton ? reader->facts.ranges_base : 0));
	for (;;) {
		uint64_t start = cursor_unsigned(&list, size), end = cursor_unsigned(&list, size);

		if (!start && !end)
			return nullptr;
		if (start == low_bits(UINT64_MAX, size * 8U))
			base = end;
		else
			TRY(add_range(ranges, base + start, base + end));
	}
}

static struct sonde_error *read_list(const struct unit_reader *reader, uint64_t offset,
				     struct range_vec *ranges)
{
	struct cursor list = reader->unit->file->rnglists;
	uint64_t base = reader->facts.base_address;
	uint8_t size = reader->unit->sizes.address;

	cursor_seek(&list, offset);
	for (;;) {
		uint64_t start = 0, end = 0;

		switch (cursor_u8(&list)) {
		case DW_RLE_base_addressx:
			base = indexed_address(reader, read_uleb(&list));
			break;
		case DW_RLE_base_address:
			base = cursor_unsigned(&list, size);
			break;
		case DW_RLE_startx_endx:
			start = indexed_address(reader, read_uleb(&list));
			end = indexed_address(reader, read_uleb(&list));
			break;
		case DW_RLE_startx_length:
			start = indexed_address(reader, read_uleb(&list));
			end = start + read_uleb(&list);
			break;
		case DW_RLE_offset_pair:
			start = base + read_uleb(&list);
			end = base + read_uleb(&list);
			break;
		case DW_RLE_start_end:
			start = cursor_unsigned(&list, size);
			end = cursor_unsigned(&list, size);
			break;
		case DW_RLE_start_length:
			start = cursor_unsigned(&list, size);
			end = start + read_uleb(&list);
			break;
		default:
			return nullptr;
		}
		TRY(add_range(ranges, start, end));
	}
}

struct sonde_error *die_ranges(const struct unit_reader *reader, const struct raw_die *die,
			       struct range_vec *ranges)
{
	const struct unit *unit = reader->unit;
	uint64_t offset = die_number(die, SLOT_RANGES), base = reader->facts.rnglists_base;

	if (!die_has(die, SLOT_RANGES)) {
		uint64_t start = die_address(reader, die, SLOT_LOW_PC);
		uint64_t end = die_address(reader, die, SLOT_HIGH_PC);

		return add_range(ranges, start, end ?: start + die_number(die, SLOT_HIGH_PC));
	}
	if (unit->sizes.version < 5)
		return read_pairs(reader, offset, ranges);
	if (die->forms[SLOT_RANGES] == DW_FORM_rnglistx) {
		offset = read_table_entry(unit->file->rnglists, base, offset, unit->sizes.offset);
		if (ckd_add(&offset, offset, base))
			return nullptr;
	}
	return read_list(reader, offset, ranges);
}
