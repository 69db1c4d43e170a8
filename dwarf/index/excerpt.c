#include "dwarf/index/excerpt.h"

#include <stdatomic.h>

#include "base/suggest.h"
#include "dwarf/index/needles.h"

enum { SMALLEST_INFO = 4 << 20, LARGEST_SHARE = 4 /* a quarter of the units' bytes */ };

/* Compilers put names up to this length in the DIE itself, where no near one would be found. */
enum { LONGEST_INLINE_NAME = 3 };

struct selection {
	struct index_scan *scan;
	struct needles needles;
	bool *mentions; /* for each unit of the batch */
	uint64_t most_bytes;
	atomic_uint_least64_t bytes;
	atomic_bool is_hopeless;
};

/*
 * Strings that go by number, and DIEs in other files, are out of a search's sight. Inflating or
 * relocating the sections takes longer than indexing them.
 */
bool excerpt_suits(const struct binary *binary)
{
	const struct elf_file *file = binary->debug.dwarf;
	const struct elf_section *info = elf_section_named(file, ".debug_info");

	return binary->kind != BINARY_MODULE && info && info->header.sh_size >= SMALLEST_INFO &&
	       (binary->kind == BINARY_KERNEL || !(info->header.sh_flags & SHF_COMPRESSED)) &&
	       !binary->debug.alternate && !elf_section_named(file, ".debug_str_offsets") &&
	       !elf_section_named(file, ".debug_addr") && !elf_section_named(file, ".debug_types");
}

bool excerpt_can_seek(const char *word)
{
	return strlen(word) >= sizeof(uint32_t) && !is_glob(word);
}

/* A name that is not found is next sought with that suffix. */
static bool ends_name(const char *rest)
{
	return !*rest || string_equals(rest, ALLOCATOR_SUFFIX);
}

bool excerpt_has_function(const char *word, const char *name)
{
	return starts_with(name, word) && ends_name(name + strlen(word));
}

bool excerpt_has_file(const char *word, const char *file_name)
{
	return string_equals(path_basename(word), file_name);
}

bool excerpt_is_sure_of(const struct binary *binary, const struct indexed_function *function)
{
	const char *word = binary->excerpt_word;

	return binary->kind == BINARY_KERNEL ||
	       (!function->inlined_count &&
		(starts_with(function->name, word) || string_equals(function->linkage_name, word)));
}

/* Linkers let a string be the tail of another, so a name may start anywhere. */
static void add_places_of(struct needles *needles, const char *word, struct cursor strings)
{
	size_t length = strlen(word);

	for (const uint8_t *place = strings.start;
	     (place = memmem(place, (size_t)(strings.end - place), word, length)); place++) {
		const char *rest = (const char *)place + length;

		if (ends_name(rest) || *rest == '<' || starts_with(rest, " <"))
			needles_add(needles, (uint32_t)(place - strings.start));
	}
}

/* Returns within how many edits of word no other string lies. */
static uint32_t add_nearest_places(struct needles *needles, const char *word, struct cursor strings)
{
	struct suggestions nearest = { .wanted = word };
	size_t length = strlen(word), reach = suggestions_reach(&nearest);
	bool is_in_word[UINT8_MAX + 1] = {};

	for (size_t i = 0; i < length; i++)
		is_in_word[(uint8_t)word[i] | CASE_BIT] = true;
	for (const char *start = (const char *)strings.start, *end;
	     start < (const char *)strings.end; start = end + 1) {
		end = start + strlen(start);
		/* Each character that the word lacks takes an edit. */
		for (size_t tail = 1, strangers = 0;
		     tail <= MIN((size_t)(end - start), length + reach); tail++) {
			const char *name = end - tail;

			strangers += !is_in_word[(uint8_t)*name | CASE_BIT];
			if (strangers > reach)
				break;
			if (tail + reach < length || !suggestions_offer(&nearest, name))
				continue;
			if (nearest.distance < reach)
				needles->count = 0;
			reach = nearest.distance;
			needles_add(needles, (uint32_t)(name - (const char *)strings.start));
		}
	}
	return (uint32_t)reach;
}

static bool choose_needles(struct index_scan *scan, struct needles *needles)
{
	struct cursor strings = scan->main_file.lines.str;
	const char *word = scan->word;
	uint32_t start;

	if (!cursor_left(&strings) || cursor_left(&strings) > UINT32_MAX || strings.end[-1])
		return false;
	add_places_of(needles, word, strings);
	/* It is probably misspelt, and the names that are near it will be asked for. */
	if (!needles->count && scan->binary->kind == BINARY_KERNEL && !strchr(word, '.') &&
	    strlen(word) > LONGEST_INLINE_NAME + FARTHEST_SUGGESTION)
		scan->edits_covered = add_nearest_places(needles, word, strings) + 1;
	memcpy(&start, word, sizeof(start));
	needles_add(needles, start);
	return needles->count <= MAX_NEEDLES;
}

static struct sonde_error *lists_file(struct scanner *scanner, const char *file_name,
				      bool *is_listed)
{
	struct open_unit *current = &scanner->current;
	struct raw_die root;

	release_pages_behind(current->reader.unit);
	TRY(unit_reader_read_root(&current->reader, &root, &current->after_root));
	if (!current->reader.facts.has_lines)
		return nullptr;
	TRY(read_line_header(scanner, current));
	VEC_FOR_EACH(file, &scanner->line_header.files)
		*is_listed |= file->name && string_equals(path_basename(file->name), file_name);
	return nullptr;
}

/* Copying bytes that are read once costs less than mapping them. */
static bool holds_a_needle(const struct unit *unit, const struct needles *needles)
{
	uint8_t window[64 << 10];

	for (const uint8_t *next = unit->bytes.next;; next += sizeof(window) - sizeof(uint32_t)) {
		size_t size = MIN((size_t)(unit->bytes.end - next), sizeof(window));

		elf_file_peek(unit->file->origin, next, window, size);
		if (needles_occur(needles, cursor_over(window, size)))
			return true;
		if (size < sizeof(window))
			return false;
	}
}

static struct sonde_error *search_unit(void *context, size_t thread, size_t piece)
{
	struct selection *selection = context;
	struct index_scan *scan = selection->scan;
	const struct unit *unit = &scan->units.items[scan->batch.items[piece]];
	const char *file_name = path_basename(scan->word);
	struct scanner *scanner = &scan->scanners[thread];
	struct unit_reader *reader = &scanner->current.reader;
	bool *mentions = &selection->mentions[piece], is_listed = false;

	if (selection->is_hopeless)
		return nullptr;
	TRY(unit_reader_prepare(reader, unit, ONLY_ROOT));
	TRY(scanner_spend(scanner, reader->effort));
	if (index_may_have_file(scan->binary, file_name))
		TRY(lists_file(scanner, file_name, &is_listed));
	*mentions = is_listed || holds_a_needle(unit, &selection->needles);
	if (*mentions)
		selection->bytes += cursor_left(&unit->bytes);
	if (reader->refers_to_others || selection->bytes > selection->most_bytes ||
	    (is_listed && scan->binary->kind != BINARY_KERNEL))
		selection->is_hopeless = true;
	return nullptr;
}

struct sonde_error *excerpt_narrow(struct index_scan *scan)
{
	AUTO_FREE bool *mentions = calloc(scan->batch.count + 1, sizeof(*mentions));
	struct selection selection = { .scan = scan, .mentions = mentions };
	struct parallel_job job = { .work = search_unit, .context = &selection };
	size_t kept = 0;

	TRY_ALLOC(mentions);
	TRY(index_scan_prepare_job(scan, &job));
	selection.most_bytes = job.bytes / LARGEST_SHARE;
	selection.is_hopeless = !choose_needles(scan, &selection.needles);
	TRY(parallel_run(&job));
	if (selection.is_hopeless) {
		scan->word = nullptr;
		return nullptr;
	}
	for (size_t i = 0; i < scan->batch.count; i++)
		if (mentions[i])
			scan->batch.items[kept++] = scan->batch.items[i];
	scan->batch.count = kept;
	return nullptr;
}
