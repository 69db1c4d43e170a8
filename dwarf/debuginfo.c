/*
 * libdw's handles on a binary.
 *
 * To reach a DIE, libdw first reads the header of every unit before it. In a kernel that is
 * thousands of page faults, and more than all the rest of a query. So where units do not refer to
 * each other, each gets a handle of its own, which is told that one large unit precedes it.
 */
#include <dwarf.h>
#include <errno.h>
#include <inttypes.h>

#include "base/hash.h"
#include "dwarf/binary_parts.h"

struct unit_handle {
	uint64_t start; /* in .debug_info */
	Dwarf *dwarf;
	UT_hash_handle hh;
};

struct split_handle {
	Dwarf *dwarf;
	uint64_t source;
	UT_hash_handle hh;
};

struct known_lines {
	Dwarf_CU *unit;
	struct line_header header;
	/* Of header.files, each resolved when it is first asked for. NULL without a table. */
	const char **paths;
	UT_hash_handle hh;
};

struct dwarf_handles {
	bool is_prepared;
	/* The sections behind the sources before SOURCE_FIRST_SPLIT; NULL where there is none. */
	Elf_Data *sources[SOURCE_FIRST_SPLIT];
	Dwarf *whole;
	Dwarf *alternate;
	struct unit_handle *lone_units;
	struct split_handle *splits; /* whole owns their Dwarfs */
	struct known_lines *lines;
	bool has_sought_eh_frame;
	Dwarf_CFI *eh_frame;
};

void dwarf_handles_free(struct dwarf_handles *handles)
{
	if (!handles)
		return;
	for (struct known_lines *lines = handles->lines; lines; lines = lines->hh.next)
		line_header_free(&lines->header);
	for (struct unit_handle *unit = handles->lone_units; unit; unit = unit->hh.next)
		dwarf_end(unit->dwarf);
	HASH_CLEAR(hh, handles->lines);
	HASH_CLEAR(hh, handles->lone_units);
	HASH_CLEAR(hh, handles->splits);
	dwarf_end(handles->whole);
	dwarf_end(handles->alternate);
	dwarf_cfi_end(handles->eh_frame);
}

static struct sonde_error *unreadable(const struct binary *binary)
{
	/* libdw often blames the DWARF for an allocation that failed. */
	if (errno == ENOMEM)
		return sonde_error_no_memory();
	return sonde_error_new(SONDE_ERROR_CORRUPT, "cannot read the debuginfo in %s: %s",
			       binary->debug.dwarf->path, dwarf_errmsg(-1));
}

static struct dwarf_handles *handles_of(struct binary *binary)
{
	if (!binary->handles)
		binary->handles = ARENA_NEW(&binary->arena, struct dwarf_handles);
	return binary->handles;
}

struct sonde_error *debuginfo_prepare(struct binary *binary)
{
	struct dwarf_handles *handles = handles_of(binary);
	const struct debug_files *files = &binary->debug;

	TRY_ALLOC(handles);
	if (handles->is_prepared)
		return nullptr;
	TRY(binary_need_debuginfo(binary));
	if (elf_section_named(files->dwarf, ".debug_sup"))
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_UNSUPPORTED,
					"%s keeps debuginfo in a DWARF 5 supplementary file",
					files->dwarf->path),
			"run dwz without -5");
	TRY(elf_file_prepare_dwarf(files->dwarf));
	handles->sources[SOURCE_INFO] = elf_debug_section(files->dwarf->elf, ".debug_info");
	handles->sources[SOURCE_TYPES] = elf_debug_section(files->dwarf->elf, ".debug_types");
	if (files->alternate) {
		TRY(elf_file_prepare_dwarf(files->alternate));
		handles->sources[SOURCE_ALTERNATE] =
			elf_debug_section(files->alternate->elf, ".debug_info");
	}
	handles->is_prepared = true;
	return nullptr;
}

static struct sonde_error *open_whole(struct binary *binary)
{
	TRY(debuginfo_prepare(binary));
	struct dwarf_handles *handles = binary->handles;

	if (handles->whole)
		return nullptr;
	if (binary->debug.alternate && !handles->alternate) {
		handles->alternate =
			dwarf_begin_elf(binary->debug.alternate->elf, DWARF_C_READ, nullptr);
		if (!handles->alternate)
			return unreadable(binary);
	}
	handles->whole = dwarf_begin_elf(binary->debug.dwarf->elf, DWARF_C_READ, nullptr);
	if (!handles->whole)
		return unreadable(binary);
	if (handles->alternate)
		dwarf_setalt(handles->whole, handles->alternate);
	return nullptr;
}

/*
 * Lets a new handle read a made-up header in place of the first one, of a unit that reaches to
 * start. A libdw that did not look at the descriptor again would only walk the units as usual.
 */
static void skip_units_before(Dwarf *dwarf, Elf_Data *info, uint64_t start)
{
	struct __attribute__((packed)) {
		uint32_t escape;
		uint64_t length;
		uint16_t version;
		uint8_t type;
		uint8_t address_size;
		uint64_t abbreviations;
	} header = { UINT32_MAX, htole64(start - 12), htole16(5), DW_UT_compile, 8, 0 };
	void *bytes = info->d_buf;
	Dwarf_CU *filler;

	if (start <= sizeof(header))
		return;
	info->d_buf = &header;
	(void)dwarf_get_units(dwarf, nullptr, &filler, nullptr, nullptr, nullptr, nullptr);
	info->d_buf = bytes;
}

static struct sonde_error *open_lone_unit(struct binary *binary, uint64_t start, Dwarf **dwarf)
{
	struct dwarf_handles *handles = binary->handles;
	struct unit_handle *unit;

	HASH_FIND(hh, handles->lone_units, &start, sizeof(start), unit);
	if (!unit) {
		unit = ARENA_NEW(&binary->arena, struct unit_handle);
		TRY_ALLOC(unit);
		unit->start = start;
		HASH_ADD(hh, handles->lone_units, start, sizeof(start), unit);
		TRY_ALLOC(HASH_WAS_ADDED(unit));
	}
	if (!unit->dwarf) {
		unit->dwarf = dwarf_begin_elf(binary->debug.dwarf->elf, DWARF_C_READ, nullptr);
		if (!unit->dwarf || !handles->sources[SOURCE_INFO])
			return unreadable(binary);
		skip_units_before(unit->dwarf, handles->sources[SOURCE_INFO], start);
	}
	*dwarf = unit->dwarf;
	return nullptr;
}

struct sonde_error *debuginfo_split_unit(struct binary *binary, die_ref skeleton, Dwarf_Die *split)
{
	Dwarf_Die root;

	TRY(open_whole(binary));
	if (!dwarf_offdie(binary->handles->whole, skeleton, &root) ||
	    dwarf_cu_info(root.cu, nullptr, nullptr, nullptr, split, nullptr, nullptr, nullptr))
		return unreadable(binary);
	return nullptr;
}

static struct sonde_error *open_split(struct binary *binary, uint64_t number, Dwarf **dwarf)
{
	struct dwarf_handles *handles = binary->handles;
	struct split_handle *split;
	Dwarf_Die root = {};

	TRY(debuginfo_split_unit(binary, index_skeleton(binary, number), &root));
	if (!root.cu)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_NO_DEBUGINFO,
					"a .dwo file of %s is missing, or is of another build",
					binary->path),
			"put the .dwo files beside the binary, or where they were compiled");
	*dwarf = dwarf_cu_getdwarf(root.cu);
	HASH_FIND(hh, handles->splits, dwarf, sizeof(*dwarf), split);
	if (split)
		return nullptr;
	split = ARENA_NEW(&binary->arena, struct split_handle);
	TRY_ALLOC(split);
	*split =
		(struct split_handle){ .dwarf = *dwarf, .source = SOURCE_FIRST_SPLIT + 2 * number };
	HASH_ADD(hh, handles->splits, dwarf, sizeof(*dwarf), split);
	TRY_ALLOC(HASH_WAS_ADDED(split));
	return nullptr;
}

struct sonde_error *debuginfo_die(struct binary *binary, die_ref ref, Dwarf_Die *die)
{
	uint64_t source = ref >> DIE_OFFSET_BITS, offset = low_bits(ref, DIE_OFFSET_BITS), start;
	bool is_lone, is_in_types = source == SOURCE_TYPES;
	Dwarf *dwarf = nullptr;

	TRY(debuginfo_prepare(binary));
	TRY(index_lone_unit(binary, offset, &is_lone, &start));
	if (source >= SOURCE_FIRST_SPLIT) {
		is_in_types = (source - SOURCE_FIRST_SPLIT) % 2 == SOURCE_TYPES;
		TRY(open_split(binary, (source - SOURCE_FIRST_SPLIT) / 2, &dwarf));
	} else if (is_lone && source == SOURCE_INFO) {
		TRY(open_lone_unit(binary, start, &dwarf));
	} else {
		TRY(open_whole(binary));
		dwarf = source == SOURCE_ALTERNATE ? binary->handles->alternate
						   : binary->handles->whole;
	}
	if (!(is_in_types ? dwarf_offdie_types : dwarf_offdie)(dwarf, offset, die))
		return unreadable(binary);
	return nullptr;
}

static bool holds(const Elf_Data *section, const Dwarf_Die *die)
{
	return section && (uintptr_t)die->addr - (uintptr_t)section->d_buf < section->d_size;
}

die_ref debuginfo_ref(struct binary *binary, Dwarf_Die *die)
{
	const struct dwarf_handles *handles = binary->handles;
	Dwarf *dwarf = dwarf_cu_getdwarf(die->cu);
	const struct split_handle *split;
	Dwarf_Half version;
	uint8_t type;

	for (uint64_t source = 0; source < SOURCE_FIRST_SPLIT; source++)
		if (holds(handles->sources[source], die))
			return die_ref_of(source, dwarf_dieoffset(die));
	HASH_FIND(hh, handles->splits, &dwarf, sizeof(dwarf), split);
	if (!split ||
	    dwarf_cu_info(die->cu, &version, &type, nullptr, nullptr, nullptr, nullptr, nullptr))
		return 0;
	bool is_in_types = version < 5 && (type == DW_UT_type || type == DW_UT_split_type);
	return die_ref_of(split->source + is_in_types, dwarf_dieoffset(die));
}

bool debuginfo_section(struct binary *, Dwarf_Die *die, const char *name, Elf_Data *data)
{
	const Elf_Data *found = elf_debug_section(dwarf_getelf(dwarf_cu_getdwarf(die->cu)), name);

	if (found)
		*data = *found;
	return found != nullptr;
}

static struct sonde_error *read_lines(struct binary *binary, struct known_lines *lines)
{
	Dwarf_Attribute table, attribute;
	Dwarf_Word offset;
	Dwarf_Die root;

	if (!dwarf_cu_die(lines->unit, &root, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr))
		return unreadable(binary);
	/* For a split unit, these come from its skeleton. */
	if (dwarf_formudata(dwarf_attr_integrate(&root, DW_AT_stmt_list, &table), &offset))
		return nullptr;
	const char *directory =
		dwarf_formstring(dwarf_attr_integrate(&root, DW_AT_comp_dir, &attribute));
	struct line_sections sections = line_sections_of(dwarf_getelf(dwarf_cu_getdwarf(table.cu)));
	TRY(error_within(line_header_read(&sections, offset, directory, &lines->header), "%s",
			 binary->debug.dwarf->path));
	lines->paths = ARENA_ARRAY(&binary->arena, const char *, lines->header.files.count);
	TRY_ALLOC(lines->paths);
	return nullptr;
}

static struct sonde_error *find_lines(struct binary *binary, Dwarf_Die *die,
				      struct known_lines **result)
{
	struct dwarf_handles *handles = binary->handles;
	struct known_lines *lines;

	HASH_FIND(hh, handles->lines, &die->cu, sizeof(die->cu), lines);
	if (!lines) {
		lines = ARENA_NEW(&binary->arena, struct known_lines);
		TRY_ALLOC(lines);
		lines->unit = die->cu;
		HASH_ADD(hh, handles->lines, unit, sizeof(lines->unit), lines);
		TRY_ALLOC(HASH_WAS_ADDED(lines));
	}
	*result = lines;
	return lines->paths ? nullptr : read_lines(binary, lines);
}

struct sonde_error *debuginfo_line_header(struct binary *binary, Dwarf_Die *die,
					  const struct line_header **header)
{
	struct known_lines *lines;

	TRY(find_lines(binary, die, &lines));
	*header = lines->paths ? &lines->header : nullptr;
	return nullptr;
}

struct sonde_error *debuginfo_file_path(struct binary *binary, Dwarf_Die *die, uint64_t file,
					const char **path)
{
	AUTO_TEXT struct text resolved = {};
	struct known_lines *lines;

	*path = nullptr;
	TRY(find_lines(binary, die, &lines));
	const struct line_header *header = &lines->header;
	if (!lines->paths || file >= header->files.count || !header->files.items[file].name)
		return nullptr;
	if (!lines->paths[file]) {
		line_header_directory(header, header->files.items[file].directory, &resolved);
		path_walk(&resolved, header->files.items[file].name);
		lines->paths[file] = text_keep(&resolved, &binary->arena);
		TRY_ALLOC(lines->paths[file]);
	}
	*path = lines->paths[file];
	return nullptr;
}

/* To libdw, a failed allocation is one more reason to find nothing, and only errno tells. */
static Dwarf_Frame *frame_in(struct binary *binary, Dwarf_CFI *table, uint64_t address)
{
	Dwarf_Frame *frame;

	if (table && dwarf_cfi_addrframe(table, address, &frame) == 0)
		return frame;
	binary->has_lacked_memory |= errno == ENOMEM;
	return nullptr;
}

Dwarf_Frame *binary_frame_at(struct binary *binary, uint64_t address)
{
	struct dwarf_handles *handles = handles_of(binary);
	size_t size;

	binary->has_lacked_memory |= !handles;
	if (!handles || !binary->file)
		return nullptr;
	errno = 0;
	/* Asking for the bytes relocates them in a module. */
	if (!handles->has_sought_eh_frame &&
	    (binary_section_bytes(binary, ".eh_frame", &size) || !binary->file->section_count))
		handles->eh_frame = dwarf_getcfi_elf(binary->file->elf);
	handles->has_sought_eh_frame = true;
	Dwarf_Frame *frame = frame_in(binary, handles->eh_frame, address);
	if (frame || !binary_has_debuginfo(binary))
		return frame;
	sonde_error_free(open_whole(binary));
	return frame_in(binary, dwarf_getcfi(handles->whole), address);
}

bool binary_has_lacked_memory(const struct binary *binary)
{
	return binary->has_lacked_memory;
}
