/*
 * DWARF comes first, since only it knows of inlined copies. Symbols then add what it lacks:
 * aliases, versions, assembly, and code that was built without debuginfo.
 */
#include "dwarf/function.h"

#include "dwarf/demangle.h"
#include "dwarf/entry.h"
#include "dwarf/function_name.h"
#include "dwarf/source.h"

struct search {
	struct binary *binary;
	const char *name;
	const char *base;  /* the last part of name, by which the index goes */
	const char *scope; /* the part before that, or "" */
	enum wanted_copies copies;
	struct function_list found;
	struct address_vec covered; /* the entries of the functions that were found through DWARF */
	struct symbol_vec symbols;
	struct text base_text;
	struct text scope_text;
	struct text scratch;
};

static void free_search(struct search *search)
{
	vec_free(&search->found);
	vec_free(&search->covered);
	vec_free(&search->symbols);
	text_free(&search->base_text);
	text_free(&search->scope_text);
	text_free(&search->scratch);
}

static const char *demangled(struct search *search, const char *symbol, enum demangle_style style)
{
	search->scratch.length = 0;
	text_add_demangled(&search->scratch, symbol, style);
	return text_string(&search->scratch);
}

static bool has_mangled_name(const struct indexed_function *function)
{
	return function->linkage_name && is_mangled(function->linkage_name);
}

static struct sonde_error *add_indexed(struct search *search, const struct indexed_function *from)
{
	struct function function = { .name = from->qualified_name,
				     .file = from->file,
				     .line = from->line,
				     .number = from->number };

	if (has_mangled_name(from))
		TRY(binary_demangle(search->binary, from->linkage_name, &function.name));
	if (is_mangled(function.name))
		function.name = from->qualified_name;
	TRY(function_out_of_line_entries(search->binary, from->number, &search->covered));
	return VEC_PUSH(&search->found, function);
}

/* Thousands of classes may have a method of one name. Rust's newer scheme has letters for types. */
static bool may_be_in_scope(const struct search *search, const char *name)
{
	return strstr(name, search->scope) || starts_with(name, "_R");
}

static bool symbol_is_called(struct search *search, const char *symbol)
{
	return is_mangled(symbol) && may_be_in_scope(search, symbol) &&
	       function_name_matches(search->name, demangled(search, symbol, DEMANGLE_SIGNATURE));
}

static bool is_called(struct search *search, const struct indexed_function *function)
{
	return string_equals(search->name, function->linkage_name) ||
	       (may_be_in_scope(search, function->qualified_name) &&
		function_name_matches(search->name, function->qualified_name)) ||
	       (function->linkage_name && symbol_is_called(search, function->linkage_name));
}

static bool is_go_program(struct binary *binary)
{
	struct section section;

	return binary_section_named(binary, ".go.buildinfo", &section);
}

typedef bool name_test(struct search *search, const char *name);

static bool matches_glob(struct search *search, const char *name)
{
	return glob_matches_function(search->name, name) ||
	       (is_mangled(name) &&
		glob_matches_function(search->name, demangled(search, name, DEMANGLE_NAME)));
}

static bool matches_go_name(struct search *search, const char *name)
{
	return go_name_matches(search->name, name);
}

/* A mangled name holds its identifiers as they are, which rules out nearly all at once. */
static bool matches_mangled(struct search *search, const char *name)
{
	bool is_spelt_out = !starts_with(search->base, "operator") && search->base[0] != '{';

	return is_mangled(name) &&
	       (!is_spelt_out || strstr(name, search->base + (search->base[0] == '~'))) &&
	       symbol_is_called(search, name);
}

static struct sonde_error *scan_index(struct search *search, name_test *matches)
{
	size_t count = 0;

	if (binary_has_debuginfo(search->binary))
		TRY(index_function_count(search->binary, &count));
	for (size_t i = 0; i < count; i++) {
		struct indexed_function function = index_function(search->binary, i);

		if (matches(search, function.qualified_name) ||
		    (has_mangled_name(&function) && matches(search, function.linkage_name)))
			TRY(add_indexed(search, &function));
	}
	return nullptr;
}

static struct sonde_error *scan_symbols(struct search *search, name_test *matches)
{
	size_t count = 0;

	TRY(binary_symbol_count(search->binary, &count));
	for (size_t i = 0; i < count; i++) {
		struct symbol symbol = binary_symbol(search->binary, i);

		if (symbol_begins_calls(&symbol) && matches(search, symbol.name))
			TRY(VEC_PUSH(&search->symbols, symbol));
	}
	return nullptr;
}

static struct sonde_error *look_up_index(struct search *search)
{
	AUTO_VEC struct function_vec functions = {};
	size_t count;

	if (!binary_has_debuginfo(search->binary))
		return nullptr;
	/* Each unit that has a class mentions its methods, so an excerpt would be no shorter. */
	if (*search->scope)
		TRY(index_function_count(search->binary, &count));
	TRY(index_functions_named(search->binary, search->base, &functions));
	VEC_FOR_EACH(function, &functions)
		if (is_called(search, function))
			TRY(add_indexed(search, function));
	return nullptr;
}

static bool is_code(struct binary *binary, const struct symbol *symbol)
{
	struct section section;

	if (symbol->kind == SYMBOL_OTHER)
		return binary_section_at(binary, symbol->address, &section) && section.is_code;
	return symbol->kind != SYMBOL_OBJECT;
}

static struct sonde_error *look_up_symbols(struct search *search)
{
	AUTO_VEC struct symbol_vec symbols = {};

	TRY(binary_symbols_named(search->binary, search->name, &symbols));
	VEC_FOR_EACH(symbol, &symbols) {
		bool is_exact = string_equals(symbol->name, search->name);
		bool is_clone = symbol_stem_length(symbol->name) == strlen(search->name) &&
				!symbol_is_piece(symbol->name);

		if ((is_exact || is_clone) && is_code(search->binary, symbol))
			TRY(VEC_PUSH(&search->symbols, *symbol));
	}
	return nullptr;
}

static struct sonde_error *find_candidates(struct search *search)
{
	if (is_go_program(search->binary)) {
		TRY(scan_index(search, matches_go_name));
		TRY(scan_symbols(search, matches_go_name));
	}
	if (!search->found.count && !search->symbols.count) {
		TRY(look_up_index(search));
		TRY(look_up_symbols(search));
		/* A kernel has few mangled names, and is asked for many plain ones. */
		if (binary_kind(search->binary) == BINARY_PROGRAM || strstr(search->name, "::"))
			TRY(scan_symbols(search, matches_mangled));
	}
	if (!search->found.count && !search->symbols.count && is_glob(search->name)) {
		TRY(scan_index(search, matches_glob));
		TRY(scan_symbols(search, matches_glob));
	}
	return text_check(&search->scratch);
}

static bool stem_matches_glob(struct search *search, const char *symbol)
{
	size_t length = symbol_stem_length(symbol);

	if (glob_matches_function(search->name, symbol))
		return true;
	search->scratch.length = 0;
	text_add_bytes(&search->scratch, symbol, symbol[length] ? length : 0);
	return symbol[length] && glob_matches_function(search->name, text_string(&search->scratch));
}

/* Finds nothing where only a search of all units can tell. */
static struct sonde_error *find_by_symbols(struct search *search)
{
	AUTO_VEC struct function_vec functions = {};
	const struct symbol_vec *symbols = &search->symbols;
	bool wants_inlined = search->copies == COPIES_OF_RETURNING;

	if (!is_glob(search->name))
		TRY(look_up_symbols(search));
	else if (!wants_inlined)
		TRY(scan_symbols(search, stem_matches_glob));
	bool has_global = false;
	VEC_FOR_EACH(symbol, symbols)
		has_global |= symbol->is_global;
	if (wants_inlined ? has_global : symbols->count)
		TRY(index_functions_of_symbols(search->binary, search->name, symbols, &functions));
	/* Only its own unit can inline a global function, unless assembly stands in for a header's.
	 */
	if (wants_inlined && (functions.count != 1 || !functions.items[0].file))
		functions.count = 0;
	VEC_FOR_EACH(function, &functions)
		TRY(add_indexed(search, function));
	if (!functions.count)
		search->symbols.count = 0;
	return text_check(&search->scratch);
}

static struct sonde_error *function_of_symbol(struct binary *binary, const struct symbol *symbol,
					      struct function *function)
{
	struct indexed_function indexed = {};
	struct body *body = nullptr;

	*function = (struct function){ .number = NOT_INDEXED, .symbol = *symbol };
	TRY(binary_demangle(binary, symbol->name, &function->name));
	TRY(body_at(binary, symbol->address, &body));
	if (body)
		TRY(instance_function(body, body->instances, &indexed));
	if (!indexed.name)
		return nullptr;
	function->file = indexed.file;
	function->line = indexed.line;
	function->number = indexed.number;
	/* Only its symbol tells the signature of a static C++ function, for all of its copies. */
	if (is_mangled(symbol->name) && !indexed.linkage_name &&
	    strstr(symbol->name, indexed.name) && !symbol_is_piece(symbol->name))
		function->symbol = (struct symbol){};
	return nullptr;
}

static int compare_symbols(const void *a, const void *b)
{
	const struct symbol *left = a, *right = b;

	return COMPARE(left->address, right->address) ?: COMPARE(right->is_global, left->is_global) ?:
							 strcmp(left->name, right->name);
}

static struct sonde_error *add_uncovered_symbols(struct search *search)
{
	VEC_SORT(&search->covered, compare_addresses);
	VEC_SORT(&search->symbols, compare_symbols);
	VEC_FOR_EACH(symbol, &search->symbols) {
		struct function function;

		if ((symbol > search->symbols.items && symbol[-1].address == symbol->address) ||
		    addresses_contain(&search->covered, symbol->address))
			continue;
		TRY(function_of_symbol(search->binary, symbol, &function));
		TRY(VEC_PUSH(&search->found, function));
	}
	return nullptr;
}

static struct sonde_error *run_search(struct search *search)
{
	function_name_base(search->name, &search->base_text);
	function_name_scope(search->name, &search->scope_text);
	search->base = text_string(&search->base_text);
	search->scope = text_string(&search->scope_text);
	TRY(text_check(&search->base_text) ?: text_check(&search->scope_text));
	if (search->copies != ALL_COPIES && binary_kind(search->binary) == BINARY_KERNEL &&
	    binary_has_debuginfo(search->binary) && !*search->scope)
		TRY(find_by_symbols(search));
	if (!search->found.count)
		TRY(find_candidates(search));
	return add_uncovered_symbols(search);
}

static struct sonde_error *add_qualified(const struct search *search, const char *qualifier,
					 struct function_list *functions)
{
	size_t first = functions->count;

	VEC_FOR_EACH(function, &search->found)
		if (!qualifier || (function->file && path_matches(qualifier, function->file)))
			TRY(VEC_PUSH(functions, *function));
	bool names_a_file = functions->count > first;
	VEC_FOR_EACH(symbol, &search->symbols) {
		struct function function;

		if (!qualifier || !string_equals(symbol->version, qualifier))
			continue;
		if (names_a_file)
			return sonde_error_with_hint(
				sonde_error_new(SONDE_ERROR_USAGE,
						"'%s' is both a source file and a symbol version",
						qualifier),
				"write the file with its folder");
		TRY(function_of_symbol(search->binary, symbol, &function));
		TRY(VEC_PUSH(functions, function));
	}
	return nullptr;
}

struct sonde_error *functions_find(struct binary *binary, const char *name, const char *qualifier,
				   enum wanted_copies copies, struct function_list *functions)
{
	AUTO(free_search)
	struct search search = { .binary = binary,
				 .name = name,
				 .copies = qualifier ? ALL_COPIES : copies };

	TRY(run_search(&search));
	if (search.found.count || binary_kind(binary) == BINARY_PROGRAM || is_glob(name))
		return add_qualified(&search, qualifier, functions);

	AUTO(free_search) struct search behind_macro = { .binary = binary };
	AUTO_TEXT struct text real_name = {};
	text_printf(&real_name, "%s" ALLOCATOR_SUFFIX, name);
	TRY(text_check(&real_name));
	behind_macro.name = text_string(&real_name);
	TRY(run_search(&behind_macro));
	return add_qualified(&behind_macro, qualifier, functions);
}

static struct sonde_error *add_symbol_entry(struct binary *binary, const struct function *function,
					    struct point_vec *points)
{
	struct body *body = nullptr;
	struct code_point point;

	TRY(body_at(binary, function->symbol.address, &body));
	if (body && body->first_instruction == function->symbol.address) {
		TRY(instance_entries(body, body->instances, points));
		points->items[points->count - 1].place.function = function->name;
		return nullptr;
	}
	/* A cold part is jumped to: it has no parameters, and no return address on top. */
	if (strstr(function->symbol.name, ".cold"))
		TRY(point_at(binary, function->symbol.address, &point));
	else
		TRY(symbol_entry(binary, &function->symbol, &point));
	return VEC_PUSH(points, point);
}

static struct sonde_error *add_entries(struct binary *binary, const struct copy_vec *copies,
				       bool continuing, struct point_vec *points)
{
	VEC_FOR_EACH(copy, copies) {
		struct body *body = nullptr;

		TRY(body_open(binary, copy->subprogram, &body));
		struct instance *instance = body ? body_instance(body, copy->die) : nullptr;
		if (instance && instance_continues_a_call(body, instance) == continuing)
			TRY(instance_entries(body, instance, points));
	}
	return nullptr;
}

static struct sonde_error *add_out_of_line_entries(struct binary *binary,
						   const struct copy_vec *copies,
						   struct point_vec *points)
{
	AUTO_VEC struct copy_vec out_of_line = {};

	VEC_FOR_EACH(copy, copies)
		if (copy->die == copy->subprogram)
			TRY(VEC_PUSH(&out_of_line, *copy));
	return add_entries(binary, &out_of_line, false, points);
}

struct sonde_error *function_entries(struct binary *binary, const struct function *functions,
				     size_t count, bool prefers_out_of_line,
				     struct point_vec *points)
{
	AUTO_VEC struct copy_vec copies = {};
	size_t first = points->count;

	for (size_t i = 0; i < count; i++)
		TRY(functions[i].symbol.name ? add_symbol_entry(binary, &functions[i], points)
					     : index_copies(binary, functions[i].number, &copies));
	/* So that each unit is decoded once. */
	VEC_SORT(&copies, compare_copies);
	if (prefers_out_of_line) {
		TRY(add_out_of_line_entries(binary, &copies, points));
		if (points->count > first)
			return nullptr;
	}
	TRY(add_entries(binary, &copies, false, points));
	/* A wrapper that was asked for by itself, or a part whose heads have left no trace. */
	return points->count == first ? add_entries(binary, &copies, true, points) : nullptr;
}
