/*
 * The index has the functions that DWARF describes. The symbols of other names are aliases,
 * assembly, or code without debuginfo.
 */
#include "dwarf/catalog.h"

#include "dwarf/demangle.h"
#include "dwarf/entry.h"
#include "dwarf/sort.h"

struct item {
	const char *name;
	uint32_t number; /* in the index, or among the symbols */
};
struct item_vec VEC_OF(struct item);

/* Of a subprogram. */
struct verdict {
	const char *reason; /* why it cannot be probed, or NULL */
	bool is_clone;
};

struct catalog {
	struct binary *binary;
	const struct catalog_query *query;
	struct item_vec functions;
	struct item_vec loose_symbols;
	struct address_vec described; /* the entries of functions, in order */
	struct VEC_OF(struct verdict)
		verdicts; /* by the subprograms' numbers; empty for a few functions */
	struct arena names;
	/* Room that each function uses in turn. */
	struct address_vec entries;
	struct arena scratch;
};

static void free_catalog(struct catalog *catalog)
{
	vec_free(&catalog->functions);
	vec_free(&catalog->loose_symbols);
	vec_free(&catalog->described);
	vec_free(&catalog->verdicts);
	vec_free(&catalog->entries);
	arena_free(&catalog->names);
	arena_free(&catalog->scratch);
}

static const char *name_of_item(uint64_t place, const void *items)
{
	return ((const struct item *)items)[place].name;
}

/* Items of one name keep their order. */
static struct sonde_error *sort_items(struct item_vec *items)
{
	if (!items->items)
		return nullptr;
	AUTO_VEC struct keyed_vec order = {};
	AUTO_VEC struct item_vec unsorted = *items;

	*items = (struct item_vec){};
	for (size_t i = 0; i < unsorted.count; i++)
		TRY(VEC_PUSH(&order, (struct keyed){ .value = i }));
	TRY(sort_by_string(&order, name_of_item, compare_values, unsorted.items));
	VEC_FOR_EACH(entry, &order)
		TRY(VEC_PUSH(items, unsorted.items[entry->value]));
	return nullptr;
}

static struct sonde_error *collect_functions(struct catalog *catalog)
{
	bool is_sorted = true;
	size_t count = 0;

	if (!catalog->query->only_symbols && binary_has_debuginfo(catalog->binary))
		TRY(index_function_count(catalog->binary, &count));
	for (size_t i = 0; i < count; i++) {
		struct indexed_function function = index_function(catalog->binary, i);
		struct item item = { function.qualified_name, function.number };

		if (function.linkage_name && is_mangled(function.linkage_name))
			TRY_ALLOC(item.name = demangle(&catalog->names, function.linkage_name,
						       DEMANGLE_NAME));
		if (is_mangled(item.name))
			item.name = function.qualified_name;
		is_sorted &= item.name == function.name;
		TRY(VEC_PUSH(&catalog->functions, item));
	}
	return is_sorted ? nullptr : sort_items(&catalog->functions);
}

static struct sonde_error *find_described_code(struct catalog *catalog)
{
	VEC_FOR_EACH(item, &catalog->functions)
		TRY(function_out_of_line_entries(catalog->binary, item->number,
						 &catalog->described));
	VEC_SORT(&catalog->described, compare_addresses);
	return nullptr;
}

/* A constructor has several symbols, and a static C++ function no linkage name. */
static struct sonde_error *symbol_is_indexed(struct catalog *catalog, const struct symbol *symbol,
					     const char *stem, bool *is_indexed)
{
	TRY(index_has_function(catalog->binary, stem, is_indexed));
	if (*is_indexed || !is_mangled(stem))
		return nullptr;
	if (!catalog->described.count)
		TRY(find_described_code(catalog));
	*is_indexed = addresses_contain(&catalog->described, symbol->address);
	return nullptr;
}

static struct sonde_error *collect_symbol(struct catalog *catalog, const struct symbol *symbol,
					  uint32_t number, bool has_index)
{
	size_t length = symbol_stem_length(symbol->name);
	const char *stem = symbol->name;
	bool is_indexed = false;

	if (stem[length] && !catalog->query->only_symbols)
		TRY_ALLOC(stem = arena_strndup(&catalog->names, stem, length));
	if (has_index)
		TRY(symbol_is_indexed(catalog, symbol, stem, &is_indexed));
	if (is_indexed)
		return nullptr;
	struct item item = { demangle(&catalog->names, stem, DEMANGLE_NAME), number };
	TRY_ALLOC(item.name);
	return VEC_PUSH(&catalog->loose_symbols, item);
}

static struct sonde_error *collect_symbols(struct catalog *catalog)
{
	const struct catalog_query *query = catalog->query;
	bool has_index = !query->only_symbols && binary_has_debuginfo(catalog->binary);
	size_t count = 0;

	TRY(binary_symbol_count(catalog->binary, &count));
	for (size_t i = 0; i < count; i++) {
		struct symbol symbol = binary_symbol(catalog->binary, i);
		bool is_listed = query->only_symbols
					 ? symbol.kind == SYMBOL_FUNCTION ||
						   symbol.kind == SYMBOL_INDIRECT_FUNCTION
					 : symbol_begins_calls(&symbol);

		if (is_listed)
			TRY(collect_symbol(catalog, &symbol, (uint32_t)i, has_index));
	}
	return sort_items(&catalog->loose_symbols);
}

static struct sonde_error *visit(struct catalog *catalog, struct sonde_function *function,
				 const char *symbol)
{
	if (symbol && is_mangled(symbol))
		function->linkage_name = symbol;
	if (function->linkage_name && !catalog->query->only_symbols) {
		function->signature = demangle(&catalog->scratch, symbol, DEMANGLE_SIGNATURE);
		TRY_ALLOC(function->signature);
		if (string_equals(function->signature, function->name) ||
		    is_mangled(function->signature))
			function->signature = nullptr;
	}
	return catalog->query->visit(catalog->query->context, function);
}

/* *reason is the first refusal, if all of the entries are refused. */
static struct sonde_error *check_entries(struct catalog *catalog, const char **reason)
{
	*reason = nullptr;
	if (!catalog->query->check)
		return nullptr;
	VEC_FOR_EACH(entry, &catalog->entries) {
		const char *refusal = nullptr;

		TRY(catalog->query->check(catalog->query->check_context, *entry, &refusal));
		*reason = refusal ? *reason ?: refusal : nullptr;
		if (!refusal)
			break;
	}
	return nullptr;
}

static bool is_clone(const struct symbol *symbol)
{
	const char *suffixes = symbol->name && strchr(symbol->name, '.')
				       ? symbol->name + symbol_stem_length(symbol->name)
				       : "";

	return *suffixes && !strstr(suffixes, ".cold") && !strstr(suffixes, ".localalias");
}

static struct sonde_error *judge(struct catalog *catalog, uint64_t entry, struct verdict *verdict)
{
	const struct catalog_query *query = catalog->query;
	struct symbol symbol;

	TRY(binary_symbol_at(catalog->binary, entry, &symbol));
	*verdict = (struct verdict){ .is_clone = is_clone(&symbol) };
	return query->check ? query->check(query->check_context,
					   first_instruction_of(&symbol, entry), &verdict->reason)
			    : nullptr;
}

/* In the order of the functions' names, each lookup of an address would miss the processor's cache.
 */
static struct sonde_error *judge_all(struct catalog *catalog)
{
	size_t count = catalog->functions.count ? index_subprogram_count(catalog->binary) : 0;

	TRY(VEC_RESERVE(&catalog->verdicts, count));
	for (size_t i = 0; i < count; i++)
		TRY(judge(catalog, index_subprogram_entry(catalog->binary, i),
			  &catalog->verdicts.items[catalog->verdicts.count++]));
	return nullptr;
}

/* An inlined copy fares as the function that holds it. The reason is the first, if all are refused.
 */
static struct sonde_error *judge_copies(struct catalog *catalog, uint32_t number,
					struct sonde_function *function)
{
	uint32_t count = function->copies + function->inlined, copies_left = function->copies;
	bool has_passed = false;

	for (uint32_t i = 0; i < count && (copies_left || !has_passed); i++) {
		struct indexed_copy copy = index_copy(catalog->binary, number, i);
		struct verdict verdict;

		if (!copy.die)
			break;
		if (copy.subprogram_number < catalog->verdicts.count)
			verdict = catalog->verdicts.items[copy.subprogram_number];
		else
			TRY(judge(catalog, copy.subprogram_entry, &verdict));
		if (copy.die == copy.subprogram) {
			function->clones += verdict.is_clone;
			copies_left--;
		}
		has_passed |= !verdict.reason;
		function->reason = has_passed ? nullptr : function->reason ?: verdict.reason;
	}
	return nullptr;
}

static struct sonde_error *visit_indexed(struct catalog *catalog, struct item item)
{
	struct indexed_function indexed = index_function(catalog->binary, item.number);
	struct sonde_function function = { .name = item.name,
					   .file = indexed.file,
					   .line = indexed.line,
					   .copies = indexed.out_of_line_count,
					   .inlined = indexed.inlined_count };

	arena_reset(&catalog->scratch);
	TRY(judge_copies(catalog, indexed.number, &function));
	return visit(catalog, &function, indexed.linkage_name);
}

static struct symbol loose_symbol(const struct catalog *catalog, size_t index)
{
	return binary_symbol(catalog->binary, catalog->loose_symbols.items[index].number);
}

/* Symbols of one name are copies of one function, but for overloads and versions. */
static bool is_same_function(const struct catalog *catalog, size_t a, size_t b)
{
	const struct item *items = catalog->loose_symbols.items;
	struct symbol left = loose_symbol(catalog, a), right = loose_symbol(catalog, b);

	return !catalog->query->only_symbols && string_equals(items[a].name, items[b].name) &&
	       string_equals(left.version, right.version) &&
	       (left.address == right.address ||
		strncmp(left.name, right.name, symbol_stem_length(left.name)) == 0);
}

static struct sonde_error *visit_loose(struct catalog *catalog, size_t *next)
{
	size_t first = *next;
	struct symbol symbol = loose_symbol(catalog, first);
	struct sonde_function function = { .name = catalog->loose_symbols.items[first].name,
					   .version = symbol.version };

	arena_reset(&catalog->scratch);
	catalog->entries.count = 0;
	do {
		struct symbol copy = loose_symbol(catalog, (*next)++);

		if (function.copies && copy.address == catalog->entries.items[function.copies - 1])
			continue;
		function.copies++;
		function.clones += copy.name[symbol_stem_length(copy.name)] != '\0';
		TRY(VEC_PUSH(&catalog->entries, copy.address));
	} while (*next < catalog->loose_symbols.count && is_same_function(catalog, first, *next));
	TRY(check_entries(catalog, &function.reason));
	return visit(catalog, &function, symbol.name);
}

struct sonde_error *catalog_walk(struct binary *binary, const struct catalog_query *query)
{
	AUTO(free_catalog) struct catalog catalog = { .binary = binary, .query = query };
	const struct item_vec *symbols = &catalog.loose_symbols;
	size_t next = 0;

	TRY(collect_functions(&catalog));
	TRY(collect_symbols(&catalog));
	TRY(judge_all(&catalog));
	VEC_FOR_EACH(item, &catalog.functions) {
		while (next < symbols->count && strcmp(symbols->items[next].name, item->name) < 0)
			TRY(visit_loose(&catalog, &next));
		TRY(visit_indexed(&catalog, *item));
	}
	while (next < symbols->count)
		TRY(visit_loose(&catalog, &next));
	return nullptr;
}

static int compare_functions(const void *a, const void *b)
{
	const struct function *left = a, *right = b;

	return strcmp(left->name, right->name) ?: COMPARE(left->number, right->number);
}

struct sonde_error *catalog_describe(struct binary *binary, struct function_list *functions,
				     const struct catalog_query *query)
{
	AUTO(free_catalog) struct catalog catalog = { .binary = binary, .query = query };

	VEC_SORT(functions, compare_functions);
	VEC_FOR_EACH(found, functions) {
		struct sonde_function function = { .name = found->name,
						   .version = found->symbol.version,
						   .file = found->file,
						   .line = found->line,
						   .copies = 1 };

		if (!found->symbol.name) {
			TRY(visit_indexed(&catalog, (struct item){ found->name, found->number }));
			continue;
		}
		catalog.entries.count = 0;
		TRY(VEC_PUSH(&catalog.entries, found->symbol.address));
		TRY(check_entries(&catalog, &function.reason));
		TRY(visit(&catalog, &function, found->symbol.name));
	}
	return nullptr;
}
