#include "probe/kernel/tables.h"

#include <elf.h>

#include "base/cursor.h"
#include "tracefs/functions.h"

/* Sorting costs as much as many scans, and most commands ask about a few addresses. */
enum { SCANS_BEFORE_SORTING = 32 };

struct address_set {
	struct address_vec addresses;
	bool is_read;
	bool is_known;
	unsigned int questions;
};

struct image_tables {
	struct address_set sets[IMAGE_TABLE_COUNT];
	struct address_range areas[AREA_COUNT];
	bool areas_read;
};

struct table_source {
	const char *start, *stop; /* the core's labels */
	const char *section;	  /* a module's */
	uint8_t entry_size;
	bool is_relative; /* an entry starts with 32-bit distances, and not with an address */
};

static const struct table_source blacklist = { "__start_kprobe_blacklist",
					       "__stop_kprobe_blacklist", "_kprobe_blacklist", 8,
					       false };
static const struct table_source ftrace_sites = { "__start_mcount_loc", "__stop_mcount_loc",
						  "__mcount_loc", 8, false };
static const struct table_source jump_table = { "__start___jump_table", "__stop___jump_table",
						"__jump_table", 16, true };
static const struct table_source static_calls = { "__start_static_call_sites",
						  "__stop_static_call_sites", ".static_call_sites",
						  8, true };
static const struct table_source exceptions = { "__start___ex_table", "__stop___ex_table",
						"__ex_table", 12, true };

static const struct {
	const struct table_source *source;
	uint8_t offset; /* within an entry */
} columns[IMAGE_TABLE_COUNT] = {
	[TABLE_BLACKLIST] = { &blacklist, 0 },	  [TABLE_FTRACE] = { &ftrace_sites, 0 },
	[TABLE_JUMP_LABELS] = { &jump_table, 0 }, [TABLE_STATIC_CALLS] = { &static_calls, 0 },
	[TABLE_EXCEPTIONS] = { &exceptions, 0 },  [TABLE_JUMP_TARGETS] = { &jump_table, 4 },
	[TABLE_FIXUPS] = { &exceptions, 4 },
};

static const char *const area_labels[AREA_COUNT][2] = {
	[AREA_TEXT] = { "_stext", "_etext" },
	[AREA_INIT] = { "_sinittext", "_einittext" },
	[AREA_NOINSTR] = { "__noinstr_text_start", "__noinstr_text_end" },
	[AREA_KPROBES] = { "__kprobes_text_start", "__kprobes_text_end" },
	[AREA_ENTRY] = { "__entry_text_start", "__entry_text_end" },
	[AREA_INTERRUPT_ENTRY] = { "__irqentry_text_start", "__irqentry_text_end" },
	[AREA_HYPERVISOR] = { "__hyp_text_start", "__hyp_text_end" },
};

static void set_free(struct address_set *set)
{
	vec_free(&set->addresses);
}

void image_tables_free(struct image_tables *tables)
{
	for (size_t i = 0; tables && i < IMAGE_TABLE_COUNT; i++)
		set_free(&tables->sets[i]);
	free(tables);
}

static struct sonde_error *need_tables(struct image *image)
{
	if (!image->tables)
		TRY_ALLOC(image->tables = calloc(1, sizeof(*image->tables)));
	return nullptr;
}

static struct sonde_error *range_between(struct binary *binary, const char *start, const char *stop,
					 struct address_range *range)
{
	struct symbol first, last;
	size_t firsts, lasts;

	TRY(symbol_called(binary, start, &first, &firsts));
	TRY(symbol_called(binary, stop, &last, &lasts));
	*range = (struct address_range){};
	if (firsts && lasts && first.address < last.address)
		*range = (struct address_range){ first.address, last.address };
	return nullptr;
}

struct sonde_error *area_of_core(struct image *core, enum area area, struct address_range *range)
{
	TRY(need_tables(core));
	for (size_t i = 0; i < AREA_COUNT && !core->tables->areas_read; i++)
		TRY(range_between(core->binary, area_labels[i][0], area_labels[i][1],
				  &core->tables->areas[i]));
	core->tables->areas_read = true;
	*range = core->tables->areas[area];
	return nullptr;
}

static struct sonde_error *find_table(struct image *image, enum table table,
				      struct address_range *range)
{
	const struct table_source *source = columns[table].source;
	const char *name = source->section;
	struct section section;

	if (!image->module)
		return range_between(image->binary, source->start, source->stop, range);
	if (table == TABLE_FTRACE && binary_arch(image->binary)->machine == EM_AARCH64)
		name = "__patchable_function_entries";
	*range = (struct address_range){};
	if (binary_section_named(image->binary, name, &section))
		*range = (struct address_range){ section.address, section.address + section.size };
	return nullptr;
}

/* A relocatable arm64 kernel leaves its pointers zero in the file, and fills them in at boot. */
static void apply_boot_relocations(struct binary *binary, struct address_range table,
				   struct address_vec *pointers)
{
	struct section section;

	if (!binary_section_named(binary, ".rela.dyn", &section))
		return;
	const uint8_t *bytes = binary_bytes(binary, section.address, section.size);
	struct cursor relocations = cursor_over(bytes, bytes ? section.size : 0);
	while (cursor_left(&relocations) >= sizeof(Elf64_Rela)) {
		uint64_t where = cursor_u64(&relocations);
		uint64_t type = ELF64_R_TYPE(cursor_u64(&relocations));
		uint64_t value = cursor_u64(&relocations);
		size_t index = (where - table.start) / sizeof(value);

		if (type == R_AARCH64_RELATIVE && where >= table.start && index < pointers->count)
			pointers->items[index] = value;
	}
}

/* Before Linux 5.16 an exception entry had two words, so the table's third word points at code. */
static bool has_short_exception_entries(struct binary *binary, struct cursor entries,
					uint64_t start)
{
	struct section section;

	cursor_seek(&entries, 8);
	uint64_t target = start + 8 + (uint64_t)sign_extend(cursor_u32(&entries), 32);
	return entries.overrun || (binary_section_at(binary, target, &section) && section.is_code);
}

static struct sonde_error *read_from_file(struct image *image, enum table table,
					  struct address_set *set)
{
	struct address_vec *addresses = &set->addresses;
	const struct table_source *source = columns[table].source;
	size_t entry_size = source->entry_size, offset = columns[table].offset;
	struct address_range range;

	TRY(find_table(image, table, &range));
	const uint8_t *bytes = binary_bytes(image->binary, range.start, range.end - range.start);
	struct cursor entries = cursor_over(bytes, bytes ? range.end - range.start : 0);
	set->is_known = bytes || range.start == range.end;
	if (source == &exceptions &&
	    has_short_exception_entries(image->binary, entries, range.start))
		entry_size = 8;
	TRY(VEC_RESERVE(addresses, cursor_left(&entries) / entry_size));
	for (uint64_t here = range.start; cursor_left(&entries) >= entry_size; here += entry_size) {
		struct cursor entry = cursor_slice(&entries, entry_size);

		cursor_seek(&entry, offset);
		addresses->items[addresses->count++] =
			source->is_relative
				? here + offset + (uint64_t)sign_extend(cursor_u32(&entry), 32)
				: cursor_u64(&entry);
	}
	if (!image->module && addresses->count && !addresses->items[addresses->count - 1])
		apply_boot_relocations(image->binary, range, addresses);
	return nullptr;
}

static struct sonde_error *add_functions_called(struct binary *binary, const char *name,
						struct symbol_vec *scratch, struct address_set *set)
{
	scratch->count = 0;
	TRY(binary_symbols_named(binary, name, scratch));
	VEC_FOR_EACH(symbol, scratch)
		if (string_equals(symbol->name, name))
			TRY(VEC_PUSH(&set->addresses, symbol->address));
	return nullptr;
}

/* NOKPROBE_SYMBOL(f) defines _kbl_addr_f, so kallsyms holds the blacklist where debugfs is absent.
 */
static struct sonde_error *add_marked_functions(struct binary *binary, struct address_set *set)
{
	static const char mark[] = "_kbl_addr_";
	AUTO_VEC struct symbol_vec scratch = {};
	size_t count;

	TRY(binary_symbol_count(binary, &count));
	for (size_t i = 0; i < count; i++) {
		const char *name = binary_symbol(binary, i).name;

		if (starts_with(name, mark))
			TRY(add_functions_called(binary, name + strlen(mark), &scratch, set));
	}
	set->is_known = set->addresses.count || binary_kind(binary) == BINARY_MODULE;
	return nullptr;
}

/*
 * ftrace lists functions in the order of their addresses, which tells twins apart: of those just
 * added from first on, the one that is meant is the nearest after its predecessor in the list.
 */
static void keep_next_in_order(struct address_vec *addresses, size_t first)
{
	uint64_t previous = first ? addresses->items[first - 1] : 0, next = UINT64_MAX;

	for (size_t i = first; i < addresses->count; i++)
		if (addresses->items[i] > previous)
			next = MIN(next, addresses->items[i]);
	if (next != UINT64_MAX) {
		addresses->items[first] = next;
		addresses->count = first + 1;
	}
}

static struct sonde_error *read_from_lists(struct image *image, enum table table,
					   struct address_set *set)
{
	AUTO(function_list_free) struct function_list list = {};
	AUTO_VEC struct symbol_vec scratch = {};

	TRY(table == TABLE_FTRACE ? function_list_read_traceable(&list)
				  : function_list_read_blacklist(&list));
	set->is_known = list.functions.count > 0;
	VEC_FOR_EACH(function, &list.functions) {
		size_t first = set->addresses.count;

		if (!string_equals(function->module, image->module))
			continue;
		TRY(add_functions_called(image->binary, function->name, &scratch, set));
		if (table == TABLE_FTRACE && !(image->module && image->hides_addresses))
			keep_next_in_order(&set->addresses, first);
	}
	if (table == TABLE_BLACKLIST && !set->is_known)
		TRY(add_marked_functions(image->binary, set));
	return nullptr;
}

struct listed_table {
	struct image *image;
	enum table table;
};

static struct sonde_error *write_listed_table(void *context, struct text *bytes)
{
	const struct listed_table *listed = context;
	AUTO(set_free) struct address_set set = {};

	TRY(read_from_lists(listed->image, listed->table, &set));
	/* Ignorance is not worth keeping: the next run may have privilege. */
	if (!set.is_known)
		return sonde_error_new(SONDE_ERROR_UNAVAILABLE, "the list cannot be read");
	text_add_bytes(bytes, set.addresses.items, set.addresses.count * sizeof(uint64_t));
	return text_check(bytes);
}

/* The core's lists are slow to read, and the same at every boot. */
static struct sonde_error *read_from_cached_lists(struct image *core, enum table table,
						  struct address_set *set)
{
	struct listed_table listed = { core, table };
	struct derivation derivation = { table == TABLE_FTRACE ? "traceable" : "blacklist", 1,
					 image_cache_inputs(core), write_listed_table, &listed };
	const void *bytes = nullptr;
	size_t size = 0;

	TRY(error_tolerate(binary_cached_blob(core->binary, &derivation, &bytes, &size)));
	set->is_known = bytes && size >= sizeof(uint64_t);
	if (!set->is_known)
		return nullptr;
	TRY(VEC_RESERVE(&set->addresses, size / sizeof(uint64_t)));
	set->addresses.count = size / sizeof(uint64_t);
	memcpy(set->addresses.items, bytes, set->addresses.count * sizeof(uint64_t));
	return nullptr;
}

static struct sonde_error *read_table(struct image *image, enum table table,
				      struct address_set *set)
{
	set->addresses.count = 0;
	if (!image->from_kallsyms)
		return read_from_file(image, table, set);
	if (table != TABLE_BLACKLIST && table != TABLE_FTRACE)
		return nullptr;
	if (image->module || !binary_build_id(image->binary))
		return read_from_lists(image, table, set);
	return read_from_cached_lists(image, table, set);
}

static bool set_has(struct address_set *set, struct address_range range)
{
	struct address_vec *addresses = &set->addresses;

	if (set->questions < SCANS_BEFORE_SORTING) {
		if (++set->questions == SCANS_BEFORE_SORTING)
			VEC_SORT(addresses, compare_addresses);
		VEC_FOR_EACH(address, addresses)
			if (range_contains(range, *address))
				return true;
		return false;
	}
	size_t below = count_keys_up_to(addresses->items, addresses->count, sizeof(uint64_t), 0,
					range.end - 1);
	return below && addresses->items[below - 1] >= range.start;
}

struct sonde_error *image_table_has(struct image *image, enum table table,
				    struct address_range range, enum answer *answer)
{
	TRY(need_tables(image));
	struct address_set *set = &image->tables->sets[table];
	if (!set->is_read)
		TRY(read_table(image, table, set));
	set->is_read = true;
	if (!set->is_known)
		*answer = ANSWER_UNKNOWN;
	else
		*answer = set_has(set, range) ? ANSWER_YES : ANSWER_NO;
	return nullptr;
}
