#include "dwarf/index/load.h"

#include "dwarf/fast_hash.h"
#include "dwarf/index/aranges.h"
#include "dwarf/index/excerpt.h"
#include "dwarf/index/format.h"

/* With more, the whole index soon pays. */
enum { MOST_UNITS_BY_ADDRESS = 128 };

/* If it fails, it does so again for whoever needs them. */
static struct sonde_error *load_symbols(void *context)
{
	const struct index_scan *scan = context;

	return error_tolerate(binary_load_symbols(scan->binary));
}

/* The symbols are wanted next, and a task that leaves a CPU idle has room for them. */
static struct sonde_error *run_beside_symbols(parallel_task *task, struct index_scan *scan)
{
	return scan->binary->symbols.blob.bytes ? task(scan)
						: parallel_pair(task, load_symbols, scan);
}

static struct sonde_error *narrow(void *scan)
{
	return excerpt_narrow(scan);
}

/* libdw opens .dwo files by itself, and before elfutils 0.189 it does not know zstd. */
static bool is_beyond_libelf(const struct binary *binary, const char *path)
{
	AUTO_POINTER(elf_file_close) struct elf_file *file = nullptr;

	sonde_error_free(elf_file_open(path, binary->search, &file));
	const struct elf_section *info =
		file ? elf_section_named(file, ".debug_info.dwo") : nullptr;
	return info && info->header.sh_flags & SHF_COMPRESSED &&
	       elf_compress(info->handle, 0, 0) < 0;
}

static bool missing_dwo_is_beyond_libelf(const struct index_scan *scan)
{
	AUTO_TEXT struct text beside = {}, compiled = {};

	path_walk(&beside, scan->binary->debug.dwarf->path);
	path_walk(&beside, "..");
	path_walk(&beside, scan->missing_dwo_name);
	path_walk(&compiled, scan->missing_dwo_directory ?: ".");
	path_walk(&compiled, scan->missing_dwo_name);
	return is_beyond_libelf(scan->binary, text_string(&beside)) ||
	       is_beyond_libelf(scan->binary, text_string(&compiled));
}

static void warn_of_missing_units(const struct index_scan *scan)
{
	const char *reason =
		missing_dwo_is_beyond_libelf(scan)
			? "is compressed in a way that this libdw cannot read; compile with -gz=zlib"
			: "is missing or of another build; put the .dwo files beside it";

	observer_warn(&scan->binary->search->observer,
		      "%s lacks the debuginfo of %zu unit%s: %s %s", scan->binary->path,
		      scan->missing_split_units, scan->missing_split_units == 1 ? "" : "s",
		      scan->missing_dwo_name, reason);
}

static struct sonde_error *scan_units(struct index_scan *scan)
{
	struct binary *binary = scan->binary;

	TRY(index_scan_begin(scan));
	if (scan->word)
		TRY(run_beside_symbols(narrow, scan));
	TRY(index_scan_run(scan));
	if (scan->missing_split_units) {
		warn_of_missing_units(scan);
		/* The files may be there next time. */
		binary->index.blob.is_transient = true;
	}
	return nullptr;
}

static struct sonde_error *write_scanned(void *scan, struct payload *payload)
{
	TRY(index_scan_merge(scan));
	return index_write(scan, payload);
}

/* A damaged entry is built again from a scan of its own. */
static struct sonde_error *build_tables(struct binary *binary, const char *word,
					struct payload *payload)
{
	AUTO(index_scan_free) struct index_scan own = { .binary = binary, .word = word };
	struct index_scan *scan = TAKE(binary->finished_scan) ?: &own;

	if (scan == &own)
		TRY(scan_units(scan));
	TRY(write_scanned(scan, payload));
	/* Now, while another CPU has work to do, and before the cache's file needs pages. */
	index_scan_free(scan);
	return nullptr;
}

static struct sonde_error *build_whole(void *binary, struct payload *payload)
{
	return build_tables(binary, nullptr, payload);
}

static struct sonde_error *build_excerpt(void *context, struct payload *payload)
{
	struct binary *binary = context;

	return build_tables(binary, binary->excerpt_word, payload);
}

/* Of the whole index if word is NULL. */
static struct blob_recipe recipe_of(struct binary *binary, const char *word)
{
	struct blob_recipe recipe = {
		.key = binary_cache_key(binary, word ? "excerpt" : "index", INDEX_VERSION),
		.search = binary->search,
		.build_parts = word ? build_excerpt : build_whole,
		.context = binary,
		.is_lazy = true,
	};

	recipe.key.stamp += hash_string(word);
	return recipe;
}

static bool is_stored(struct binary *binary, const char *word)
{
	struct blob_recipe recipe = recipe_of(binary, word);

	return blob_is_stored(&recipe);
}

static struct sonde_error *load_tables(struct binary *binary, const char *word)
{
	struct blob_recipe recipe = recipe_of(binary, word);

	if (word) {
		TRY(arena_keep(&binary->arena, &word));
		binary->excerpt_word = word;
	}
	return tables_load(word ? &binary->excerpt : &binary->index, &recipe);
}

static struct sonde_error *load_scanned(void *context)
{
	const struct index_scan *scan = context;

	return load_tables(scan->binary, scan->word);
}

/* With a word, it gives the whole index all the same if that is as quick. */
static struct sonde_error *load(struct binary *binary, const char *word)
{
	if (is_stored(binary, word))
		return load_tables(binary, word);

	AUTO(index_scan_free) struct index_scan scan = { .binary = binary, .word = word };
	TRY(scan_units(&scan));
	binary->finished_scan = &scan;
	struct sonde_error *error = run_beside_symbols(load_scanned, &scan);
	binary->finished_scan = nullptr;
	return error;
}

struct sonde_error *index_load_whole(struct binary *binary, struct tables **tables)
{
	*tables = &binary->index;
	if (binary->index.blob.bytes)
		return blob_check(&binary->index.blob);
	TRY(binary_need_debuginfo(binary));
	return load(binary, nullptr);
}

struct sonde_error *index_load_any(struct binary *binary, struct tables **tables)
{
	if (binary->index.blob.bytes || !binary->excerpt.blob.bytes)
		return index_load_whole(binary, tables);
	*tables = &binary->excerpt;
	return blob_check(&binary->excerpt.blob);
}

static struct sonde_error *consider_excerpt(struct binary *binary, const char *word)
{
	if (binary->index.blob.bytes || binary->excerpt.blob.bytes)
		return nullptr;
	TRY(binary_need_debuginfo(binary));
	if (!excerpt_suits(binary) || !excerpt_can_seek(word) || is_stored(binary, nullptr) ||
	    (binary_was_seen_before(binary) && !is_stored(binary, word)))
		return nullptr;
	return load(binary, word);
}

static struct sonde_error *load_for(struct binary *binary, const char *name,
				    bool (*has)(const char *word, const char *name),
				    struct tables **tables)
{
	TRY(consider_excerpt(binary, name));
	return binary->excerpt.blob.bytes && binary->excerpt_word && has(binary->excerpt_word, name)
		       ? index_load_any(binary, tables)
		       : index_load_whole(binary, tables);
}

struct sonde_error *index_load_for_function(struct binary *binary, const char *name,
					    struct tables **tables)
{
	return load_for(binary, name, excerpt_has_function, tables);
}

struct sonde_error *index_load_for_file(struct binary *binary, const char *file_name,
					struct tables **tables)
{
	return index_may_have_file(binary, file_name)
		       ? load_for(binary, file_name, excerpt_has_file, tables)
		       : index_load_whole(binary, tables);
}

static struct sonde_error *load_by_address(struct binary *binary,
					   const struct address_vec *addresses)
{
	AUTO_VEC struct address_vec units = {};
	AUTO(index_scan_free) struct index_scan scan = { .binary = binary, .only_units = &units };
	struct blob_recipe recipe = { .search = binary->search,
				      .build_parts = write_scanned,
				      .context = &scan };

	TRY(debuginfo_prepare(binary));
	TRY(aranges_find_units(elf_debug_bytes(binary->debug.dwarf->elf, ".debug_aranges"),
			       addresses, &units));
	if (!units.count || units.count > MOST_UNITS_BY_ADDRESS)
		return nullptr;
	TRY(scan_units(&scan));
	for (size_t i = 0; i < MAX_THREADS; i++)
		if (scan.scanners[i].has_cross_references)
			return nullptr;
	return tables_load(&binary->excerpt, &recipe);
}

struct sonde_error *index_load_for_code(struct binary *binary, const char *name,
					const struct address_vec *addresses, struct tables **tables)
{
	TRY(binary_need_debuginfo(binary));
	if (binary->kind == BINARY_KERNEL && !binary->index.blob.bytes &&
	    !binary->excerpt.blob.bytes && excerpt_suits(binary) && !is_stored(binary, nullptr)) {
		/* A unit that refers to another seems damaged here. */
		TRY(error_tolerate(load_by_address(binary, addresses)));
		*tables = &binary->excerpt;
		if (binary->excerpt.blob.bytes)
			return nullptr;
	}
	return index_load_for_function(binary, name, tables);
}
