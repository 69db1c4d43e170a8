/* Location expressions and lists, without the queries that would otherwise lead to them. */
#include "tests/fuzz/locations.h"

#include "dwarf/values/machine.h"
#include "tests/fuzz/fuzz.h"

/* Operations can name the addresses and DIEs of a unit. */
static struct encoding subject_encoding(void)
{
	static const struct search_paths uncached = { .cache_dir = NO_CACHE };
	static struct binary *binary;
	AUTO_VEC struct string_vec files = {};
	AUTO_VEC struct die_vec units = {};
	struct encoding encoding;
	Dwarf_Die root;

	if (!binary)
		must(binary_open(SUBJECT, &uncached, &binary));
	must(index_files(binary, "types.c", &files));
	must(index_file_units(binary, files.items[0], &units));
	must(debuginfo_die(binary, units.items[0], &root));
	REQUIRE(encoding_of(binary, root.cu, &encoding));
	return encoding;
}

/* The first byte chooses the encoding and the frame. */
void fuzz_location(struct input input)
{
	AUTO(arena_free) struct arena arena = {};
	AUTO_VEC struct operation_vec operations = {};
	struct cursor bytes = cursor_over(input.bytes, input.size);
	uint8_t choice = cursor_u8(&bytes);
	struct encoding encoding = subject_encoding();
	struct frame frame = { .arena = &arena, .has_code = !(choice & 1), .is_at_entry = true };
	struct location whole, part;

	encoding.version = choice & 4 ? 2 : 5;
	encoding.address_size = choice & 8 ? 4 : 8;
	encoding.offset_size = choice & 16 ? 8 : 4;
	must(memo_of(encoding.binary, &frame.memo));
	if (!succeeds(operations_decode(&encoding, bytes, &operations)))
		return;
	struct piece piece = machine_run(
		&(struct program){ &frame, &encoding, operations.items, operations.count });
	if (piece.kind != PIECE_BYTES)
		piece.bit_size = WHOLE_OBJECT;
	must(location_of_piece(&arena, piece, &whole));
	must(location_slice(&arena, whole, choice >> 5, 17, &part));
	REQUIRE(location_read(&arena, part, 17));
}

void read_location_list(struct binary *binary, Dwarf_Die *die)
{
	AUTO_VEC struct operation_vec operations = {};
	struct location_entry entry;
	struct location_list list;
	Dwarf_Attribute attribute;
	struct memo *memo;

	if (!dwarf_attr(die, DW_AT_location, &attribute) || !succeeds(memo_of(binary, &memo)) ||
	    !location_list_open(memo, die, &attribute, &list))
		return;
	while (location_list_next(&list, &entry)) {
		operations.count = 0;
		succeeds(operations_decode(&list.encoding, entry.expression, &operations));
	}
}
