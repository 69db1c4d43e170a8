/* Which units there are, in which files, and sharing them among the scanners. */
#include "dwarf/index/build.h"

/* For scanner_spend(). Type units and dwz's partial units, which are small, need the most. */
enum { BASIC_ALLOWANCE = 1 << 22, ALLOWANCE_PER_BYTE = 64 };

static struct address_range span_of_code(const struct elf_file *file)
{
	struct address_range span = { UINT64_MAX, 0 };

	for (size_t i = 0; i < file->section_count; i++) {
		const GElf_Shdr *header = &file->sections[i].header;

		if (header->sh_flags & SHF_EXECINSTR && header->sh_flags & SHF_ALLOC) {
			span.start = MIN(span.start, header->sh_addr);
			span.end = MAX(span.end, header->sh_addr + header->sh_size);
		}
	}
	return span;
}

static struct sonde_error *add_units(struct index_scan *scan, const struct dwarf_file *file,
				     Elf *elf, const char *section, uint64_t source)
{
	struct cursor bytes = elf_debug_bytes(elf, section);

	if (scan->only_units && source == SOURCE_INFO) {
		VEC_FOR_EACH(offset, scan->only_units) {
			cursor_seek(&bytes, *offset);
			TRY(next_unit(file, &bytes, source, &scan->units));
		}
	} else {
		while (cursor_left(&bytes))
			TRY(next_unit(file, &bytes, source, &scan->units));
	}
	while (scan->findings.count < scan->units.count)
		TRY(VEC_PUSH(&scan->findings, (struct unit_findings){}));
	return nullptr;
}

static struct sonde_error *add_units_to_batch(struct index_scan *scan,
					      const struct dwarf_file *file, Elf *elf,
					      uint64_t first_source)
{
	size_t first = scan->units.count;

	TRY(add_units(scan, file, elf, ".debug_info", first_source + SOURCE_INFO));
	TRY(add_units(scan, file, elf, ".debug_types", first_source + SOURCE_TYPES));
	for (size_t i = first; i < scan->units.count; i++)
		TRY(VEC_PUSH(&scan->batch, (uint32_t)i));
	return nullptr;
}

void release_pages_behind(const struct unit *unit)
{
	enum { STRETCH = 4 << 20, LAG = 2 * STRETCH };
	uint64_t offset = low_bits(unit->start, DIE_OFFSET_BITS);
	uintptr_t first = (uintptr_t)unit->bytes.start / STRETCH * STRETCH;
	uintptr_t last = (uintptr_t)unit->bytes.end / STRETCH * STRETCH;

	if (offset >= LAG + STRETCH && first < last)
		elf_file_release(unit->file->origin, (const void *)(first - LAG), last - first);
}

static struct sonde_error *scan_piece(void *context, size_t thread, size_t piece)
{
	struct index_scan *scan = context;
	uint32_t place = scan->batch.items[piece];

	release_pages_behind(&scan->units.items[place]);
	return scan_unit(&scan->scanners[thread], &scan->units.items[place],
			 &scan->findings.items[place]);
}

struct sonde_error *index_scan_prepare_job(struct index_scan *scan, struct parallel_job *job)
{
	job->piece_count = scan->batch.count;
	job->observer = &scan->binary->search->observer;
	job->task = arena_printf(&scan->arena, "indexing %s", path_basename(scan->binary->path));
	TRY_ALLOC(job->task);
	VEC_FOR_EACH(place, &scan->batch)
		job->bytes += cursor_left(&scan->units.items[*place].bytes);
	/* A type that was seen before counts as seen earlier, which holds within a batch. */
	for (size_t i = 0; i < MAX_THREADS; i++) {
		free(TAKE(scan->scanners[i].recent));
		scan->scanners[i].allowance += BASIC_ALLOWANCE + job->bytes * ALLOWANCE_PER_BYTE;
	}
	return nullptr;
}

static struct sonde_error *scan_batch(struct index_scan *scan)
{
	struct parallel_job job = { .work = scan_piece, .context = scan };

	TRY(index_scan_prepare_job(scan, &job));
	TRY(parallel_run(&job));
	scan->batch.count = 0;
	return nullptr;
}

/* dwz's file also serves the other programs of a package, whose types are not this one's. */
static struct sonde_error *batch_imports(struct index_scan *scan)
{
	for (size_t i = 0; i < MAX_THREADS; i++) {
		VEC_FOR_EACH(import, &scan->scanners[i].imports) {
			size_t place = unit_holding(&scan->units, *import);

			if (place < scan->units.count)
				scan->findings.items[place].is_imported = true;
		}
		scan->scanners[i].imports.count = 0;
	}
	for (size_t i = 0; i < scan->units.count; i++)
		if (scan->findings.items[i].is_imported && !scan->findings.items[i].scanner)
			TRY(VEC_PUSH(&scan->batch, (uint32_t)i));
	return nullptr;
}

/* libdw finds the file, and checks that it has the skeleton's ID. */
static struct sonde_error *batch_split_unit(struct index_scan *scan, size_t skeleton)
{
	struct unit_findings found = scan->findings.items[skeleton];
	die_ref root = scan->units.items[skeleton].root;
	uint64_t source = SOURCE_FIRST_SPLIT + 2 * scan->skeletons.count;
	size_t first = scan->units.count;
	Dwarf_Die split = {};

	TRY(debuginfo_split_unit(scan->binary, root, &split));
	if (!split.cu) {
		if (!scan->missing_split_units++) {
			scan->missing_dwo_name = found.dwo_name;
			scan->missing_dwo_directory = found.facts.compile_directory;
		}
		return nullptr;
	}
	Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(split.cu));
	struct dwarf_file *file = ARENA_NEW(&scan->arena, struct dwarf_file);
	const struct unit_facts *facts =
		arena_copy(&scan->arena, &found.facts, sizeof(found.facts));
	TRY_ALLOC(file && facts);
	*file = dwarf_file_of(elf, found.dwo_name);
	TRY(add_units_to_batch(scan, file, elf, source));
	for (size_t i = first; i < scan->units.count; i++)
		scan->units.items[i].skeleton = facts;
	scan->findings.items[skeleton].split_root = die_ref_of(source, dwarf_dieoffset(&split));
	return VEC_PUSH(&scan->skeletons, root);
}

static struct sonde_error *list_units(struct index_scan *scan)
{
	const struct elf_file *dwarf = scan->binary->debug.dwarf;
	const struct elf_file *alternate = scan->binary->debug.alternate;

	scan->main_file = dwarf_file_of(dwarf->elf, dwarf->path);
	scan->main_file.origin = dwarf;
	TRY(add_units_to_batch(scan, &scan->main_file, dwarf->elf, SOURCE_INFO));
	if (!alternate)
		return nullptr;
	scan->alternate_file = dwarf_file_of(alternate->elf, alternate->path);
	scan->main_file.alternate = &scan->alternate_file;
	return add_units(scan, &scan->alternate_file, alternate->elf, ".debug_info",
			 SOURCE_ALTERNATE);
}

/* What follows the scan needs the most memory, and of the file little but the names. */
static void release_scanned_sections(const struct elf_file *file)
{
	static const char *const names[] = { ".debug_info", ".debug_abbrev", ".debug_line",
					     ".debug_ranges", ".debug_rnglists" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct cursor bytes = elf_debug_bytes(file->elf, names[i]);

		elf_file_release(file, bytes.start, cursor_left(&bytes));
	}
}

struct sonde_error *index_scan_begin(struct index_scan *scan)
{
	TRY(debuginfo_prepare(scan->binary));
	TRY(list_units(scan));
	struct address_range code = span_of_code(scan->binary->debug.dwarf);
	for (size_t i = 0; i < MAX_THREADS; i++) {
		scan->scanners[i].units = &scan->units;
		scan->scanners[i].code = code;
	}
	return nullptr;
}

struct sonde_error *index_scan_run(struct index_scan *scan)
{
	for (size_t i = 0; i < MAX_THREADS; i++)
		scan->scanners[i].wants_only_code = scan->word || scan->only_units;
	while (scan->batch.count) {
		TRY(scan_batch(scan));
		TRY(batch_imports(scan));
	}
	release_scanned_sections(scan->binary->debug.dwarf);
	/* The units are about to move, and those that the scanners have open point at them. */
	for (size_t i = 0; i < MAX_THREADS; i++)
		scanner_close_units(&scan->scanners[i]);
	for (size_t i = 0, count = scan->units.count; i < count; i++)
		if (scan->findings.items[i].dwo_name)
			TRY(batch_split_unit(scan, i));
	return scan->batch.count ? scan_batch(scan) : nullptr;
}

static struct sonde_error *merge_scanner(struct scanner *to, struct scanner *from)
{
	AUTO(renumbering_free) struct renumbering renumbering = {};

	TRY(inventory_merge(&to->inventory, &from->inventory, &to->arena, &renumbering));
	VEC_FOR_EACH(body, &from->bodies)
		body->function = renumbering.functions.items[body->function];
	VEC_FOR_EACH(copy, &from->copies)
		copy->function = renumbering.functions.items[copy->function];
	VEC_FOR_EACH(file, &from->files)
		*file = renumbering.files.items[*file];
	to->has_cross_references |= from->has_cross_references;
	inventory_free(&from->inventory);
	return nullptr;
}

struct sonde_error *index_scan_merge(struct index_scan *scan)
{
	for (size_t i = 1; i < MAX_THREADS; i++)
		TRY(merge_scanner(&scan->scanners[0], &scan->scanners[i]));
	return nullptr;
}

void index_scan_free(struct index_scan *scan)
{
	for (size_t i = 0; i < MAX_THREADS; i++)
		scanner_free(&scan->scanners[i]);
	vec_free(&scan->units);
	vec_free(&scan->findings);
	vec_free(&scan->skeletons);
	vec_free(&scan->batch);
	arena_free(&scan->arena);
	memset(scan->scanners, 0, sizeof(scan->scanners));
}
