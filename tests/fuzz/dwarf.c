/* The readers of raw DWARF, each without the queries that would otherwise lead to it. */
#include "dwarf/binary_parts.h"
#include "dwarf/index/excerpt.h"
#include "dwarf/line_program.h"
#include "dwarf/sdt.h"
#include "dwarf/values/machine.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_DIES = 256, MOST_SECTIONS = 64 };

static const struct search_paths uncached = { .cache_dir = NO_CACHE };

/* Operations can name the addresses and DIEs of a unit. */
static struct encoding subject_encoding(void)
{
	static struct binary *binary;
	AUTO_VEC struct string_vec files = { 0 };
	AUTO_VEC struct die_vec units = { 0 };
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
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC struct operation_vec operations = { 0 };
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

static void read_location_list(struct binary *binary, Dwarf_Die *die)
{
	AUTO_VEC struct operation_vec operations = { 0 };
	struct location_entry entry;
	struct location_list list;
	Dwarf_Attribute attribute;

	if (!dwarf_attr(die, DW_AT_location, &attribute) ||
	    !location_list_open(binary, die, &attribute, &list))
		return;
	while (location_list_next(&list, &entry)) {
		operations.count = 0;
		succeeds(operations_decode(&list.encoding, entry.expression, &operations));
	}
}

static void read_children(struct binary *binary, Dwarf_Die *parent, size_t *budget)
{
	Dwarf_Die die;

	for (int end = dwarf_child(parent, &die); !end && *budget;
	     end = dwarf_siblingof(&die, &die)) {
		--*budget;
		read_location_list(binary, &die);
		read_children(binary, &die, budget);
	}
}

static void read_units(struct binary *binary)
{
	AUTO_VEC struct die_vec units = { 0 };
	AUTO_VEC struct string_vec files = { 0 };
	size_t budget = MOST_DIES;

	if (!succeeds(index_files(binary, NULL, &files)) || !files.count)
		return;
	VEC_FOR_EACH(path, &files)
		touch(*path);
	succeeds(index_file_units(binary, files.items[0], &units));
	VEC_FOR_EACH(unit, &units) {
		AUTO_VEC struct row_vec rows = { 0 };
		Dwarf_Die root;

		if (!succeeds(debuginfo_die(binary, *unit, &root)))
			continue;
		succeeds(line_program_run(binary, &root, &rows));
		read_children(binary, &root, &budget);
	}
}

static void read_markers(struct binary *binary)
{
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO_VEC struct marker_vec markers = { 0 };
	AUTO_VEC struct variable_vec arguments = { 0 };

	succeeds(markers_read(binary, &markers));
	VEC_FOR_EACH(marker, &markers) {
		touch(marker->provider);
		touch(marker->name);
		if (binary_arch(binary))
			succeeds(marker_arguments(marker->operands, binary_arch(binary), binary,
						  &arena, &arguments));
	}
}

/* In the file's mapping, a read past a section would land in the next, unseen by ASan. */
static void move_sections_to_heap(const struct elf_file *file, void *copies[MOST_SECTIONS])
{
	for (size_t i = 0; i < MIN(file->section_count, MOST_SECTIONS); i++) {
		const struct elf_section *section = &file->sections[i];
		Elf_Data *data = elf_getdata(section->handle, NULL);

		if (!starts_with(section->name, ".debug_") || section->header.sh_flags ||
		    section->header.sh_type != SHT_PROGBITS || !data || !data->d_buf)
			continue;
		REQUIRE((copies[i] = malloc(data->d_size)));
		data->d_buf = memcpy(copies[i], data->d_buf, data->d_size);
	}
}

/* No input is of the size at which commands ask for one. */
static void make_excerpt(struct binary *binary, const char *word)
{
	AUTO(index_scan_free) struct index_scan scan = { .binary = binary, .word = word };

	succeeds(index_scan_begin(&scan) ?: excerpt_narrow(&scan) ?: index_scan_run(&scan));
}

/* An ELF file: its symbols, notes, index, line tables and location lists. */
void fuzz_scanner(struct input input)
{
	void *copies[MOST_SECTIONS] = { 0 };
	size_t symbols, functions;
	struct binary *binary;

	if (!succeeds(binary_open(file_holding(input), &uncached, &binary)))
		return;
	move_sections_to_heap(binary->file, copies);
	read_markers(binary);
	if (succeeds(binary_warm(binary, &symbols, &functions))) {
		for (size_t i = 0; i < symbols; i++)
			touch(binary_symbol(binary, i).name);
		for (size_t i = 0; i < functions; i++)
			touch(index_function(binary, i).qualified_name);
		read_units(binary);
		make_excerpt(binary, functions % 2 ? "bitfield" : "types.c");
	}
	binary_close(binary);
	for (size_t i = 0; i < MOST_SECTIONS; i++)
		free(copies[i]);
}
