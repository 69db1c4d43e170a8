#include "dwarf/code_unit.h"

#include <dwarf.h>

#include "dwarf/body.h"
#include "dwarf/demangle.h"

enum { CACHE_BYTES = 16 << 20 };

struct demangled_name {
	const char *symbol;
	const char *name;
	UT_hash_handle hh;
};

struct code_cache {
	struct code_unit *units; /* the oldest first */
	struct demangled_name *names;
	struct arena arena;
};

static void close_unit(struct code_cache *cache, struct code_unit *unit)
{
	HASH_DEL(cache->units, unit);
	HASH_CLEAR(hh, unit->bodies);
	vec_free(&unit->rows);
	vec_free(&unit->functions);
	vec_free(&unit->without_code);
	vec_free(&unit->thunk_targets);
	arena_free(&unit->arena);
	free(unit);
}

static void free_cache(void *data)
{
	struct code_cache *cache = data;

	while (cache->units)
		close_unit(cache, cache->units);
	HASH_CLEAR(hh, cache->names);
	arena_free(&cache->arena);
	free(cache);
}

static struct sonde_error *need_cache(struct binary *binary, struct code_cache **cache)
{
	*cache = binary_attached(binary, ATTACHED_LINES);
	if (*cache)
		return nullptr;
	*cache = calloc(1, sizeof(**cache));
	TRY_ALLOC(*cache);
	binary_attach(binary, ATTACHED_LINES, *cache, free_cache);
	return nullptr;
}

static size_t unit_size(const struct code_unit *unit)
{
	enum { OVERHEAD = 4096 };

	return OVERHEAD + unit->rows.capacity * sizeof(struct line_row) + unit->arena_size;
}

static void make_room(struct code_cache *cache)
{
	size_t size = 0;

	for (const struct code_unit *unit = cache->units; unit; unit = unit->hh.next)
		size += unit_size(unit);
	/* A few always stay, or stacks through two huge units would decode both each time. */
	while (size > CACHE_BYTES && HASH_COUNT(cache->units) > 4) {
		size -= unit_size(cache->units);
		close_unit(cache, cache->units);
	}
}

struct sonde_error *code_unit_open(struct binary *binary, die_ref ref, struct code_unit **unit)
{
	struct code_cache *cache = nullptr;

	TRY(need_cache(binary, &cache));
	HASH_FIND(hh, cache->units, &ref, sizeof(ref), *unit);
	if (*unit)
		return nullptr;
	make_room(cache);

	AUTO_FREE struct code_unit *opened = calloc(1, sizeof(*opened));
	TRY_ALLOC(opened);
	opened->binary = binary;
	opened->ref = ref;
	TRY(debuginfo_die(binary, ref, &opened->die));
	HASH_ADD(hh, cache->units, ref, sizeof(ref), opened);
	TRY_ALLOC(HASH_WAS_ADDED(opened));
	*unit = TAKE(opened);
	return nullptr;
}

struct sonde_error *code_unit_need_rows(struct code_unit *unit)
{
	if (!unit->has_rows)
		TRY(line_program_run(unit->binary, &unit->die, &unit->rows));
	unit->has_rows = true;
	return nullptr;
}

static struct sonde_error *add_function(struct code_unit *unit, Dwarf_Die *die)
{
	die_ref ref = debuginfo_ref(unit->binary, die);
	Dwarf_Addr base, start, end;
	struct section section;
	bool has_code = false;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		if (start >= end || !binary_section_at(unit->binary, start, &section) ||
		    !section.is_code)
			continue;
		TRY(VEC_PUSH(&unit->functions, (struct unit_function){ start, end, ref }));
		has_code = true;
	}
	return has_code ? nullptr : VEC_PUSH(&unit->without_code, ref);
}

/* C++ and Rust define functions inside types and other functions; so does GNU C, rarely. */
static struct sonde_error *add_functions_in(struct code_unit *unit, Dwarf_Die *parent,
					    bool enters_types, unsigned int depth)
{
	Dwarf_Die die;

	if (depth > MAX_SCOPE_DEPTH || dwarf_child(parent, &die))
		return nullptr;
	do {
		switch (dwarf_tag(&die)) {
		case DW_TAG_subprogram:
			if (dwarf_hasattr(&die, DW_AT_declaration))
				break;
			TRY(add_function(unit, &die));
			[[fallthrough]];
		case DW_TAG_namespace:
		case DW_TAG_module:
		case DW_TAG_lexical_block:
			TRY(add_functions_in(unit, &die, enters_types, depth + 1));
			break;
		case DW_TAG_structure_type:
		case DW_TAG_class_type:
		case DW_TAG_union_type:
		case DW_TAG_enumeration_type:
			if (enters_types)
				TRY(add_functions_in(unit, &die, enters_types, depth + 1));
			break;
		default:
			break;
		}
	} while (!dwarf_siblingof(&die, &die));
	return nullptr;
}

static int compare_functions(const void *a, const void *b)
{
	const struct unit_function *left = a, *right = b;

	/* A search finds the last of folded functions, which should be the one with the rows. */
	return COMPARE(left->start, right->start) ?: COMPARE(right->die, left->die);
}

bool code_unit_is_c(struct code_unit *unit)
{
	int language = dwarf_srclang(&unit->die);

	return language == DW_LANG_C89 || language == DW_LANG_C99 || language == DW_LANG_C11;
}

struct sonde_error *code_unit_need_functions(struct code_unit *unit)
{
	if (unit->has_functions)
		return nullptr;
	unit->functions.count = unit->without_code.count = 0;
	TRY(add_functions_in(unit, &unit->die, !code_unit_is_c(unit), 0));
	VEC_SORT(&unit->functions, compare_functions);
	unit->has_functions = true;
	return nullptr;
}

struct sonde_error *code_unit_function_at(struct code_unit *unit, uint64_t address, die_ref *die)
{
	TRY(code_unit_need_functions(unit));
	const struct unit_function *functions = unit->functions.items;
	size_t count = COUNT_UP_TO(functions, unit->functions.count, start, address);
	*die = count && address < functions[count - 1].end ? functions[count - 1].die : 0;
	return nullptr;
}

struct sonde_error *binary_demangle(struct binary *binary, const char *symbol, const char **name)
{
	struct demangled_name *known = nullptr;
	struct code_cache *cache = nullptr;

	*name = symbol;
	if (!is_mangled(symbol))
		return nullptr;
	TRY(need_cache(binary, &cache));
	HASH_FIND_PTR(cache->names, &symbol, known);
	if (!known) {
		known = ARENA_NEW(&cache->arena, struct demangled_name);
		TRY_ALLOC(known);
		known->symbol = symbol;
		known->name = demangle(&cache->arena, symbol, DEMANGLE_NAME);
		TRY_ALLOC(known->name);
		HASH_ADD_PTR(cache->names, symbol, known);
		TRY_ALLOC(HASH_WAS_ADDED(known));
	}
	*name = known->name;
	return nullptr;
}
