/* The readers of raw DWARF, each without the queries that would otherwise lead to it. */
#include "dwarf/binary_parts.h"
#include "dwarf/index/excerpt.h"
#include "dwarf/line_program.h"
#include "dwarf/sdt.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/locations.h"

enum { MOST_DIES = 256, MOST_SECTIONS = 64 };

static const struct search_paths uncached = { .cache_dir = NO_CACHE };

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
	AUTO_VEC struct die_vec units = {};
	AUTO_VEC struct string_vec files = {};
	size_t budget = MOST_DIES;

	if (!succeeds(index_files(binary, nullptr, &files)) || !files.count)
		return;
	VEC_FOR_EACH(path, &files)
		touch(*path);
	succeeds(index_file_units(binary, files.items[0], &units));
	VEC_FOR_EACH(unit, &units) {
		AUTO_VEC struct row_vec rows = {};
		Dwarf_Die root;

		if (!succeeds(debuginfo_die(binary, *unit, &root)))
			continue;
		succeeds(line_program_run(binary, &root, &rows));
		read_children(binary, &root, &budget);
	}
}

static void read_markers(struct binary *binary)
{
	AUTO(arena_free) struct arena arena = {};
	AUTO_VEC struct marker_vec markers = {};
	AUTO_VEC struct variable_vec arguments = {};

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
		Elf_Data *data = elf_getdata(section->handle, nullptr);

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
	void *copies[MOST_SECTIONS] = {};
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
