/* The questions that the index answers. */
#include "dwarf/fast_hash.h"
#include "dwarf/index/excerpt.h"
#include "dwarf/index/format.h"
#include "dwarf/index/load.h"

/* Set in the numbers of the excerpt's functions, which stay good once there is a whole index. */
static constexpr uint32_t IN_EXCERPT = UINT32_C(1) << 30;

size_t plain_name_length(const char *name)
{
	size_t length = strlen(name), depth = 0;

	if (!length || name[length - 1] != '>')
		return length;
	for (size_t i = length; i-- > 1;) {
		/* Rust's function types have arrows. */
		depth += name[i] == '>' && name[i - 1] != '-';
		if (name[i] != '<' || !depth || --depth)
			continue;
		/* Not the <=> of operator<=>. gcc writes "operator< <int>". */
		if (i == strlen("operator") && starts_with(name, "operator"))
			break;
		return name[i - 1] == ' ' ? i - 1 : i;
	}
	return length;
}

/* Reading checks the cache's blocks, and notes that it has; the tables themselves never change. */
static struct tables *tables_of_function(const struct binary *binary, size_t number)
{
	return (struct tables *)(number & IN_EXCERPT ? &binary->excerpt : &binary->index);
}

static const struct stored_function *stored_function(struct tables *tables, size_t number)
{
	return TABLE_ITEM(tables, FUNCTION_TABLE, struct stored_function, number % IN_EXCERPT);
}

static const char *stored_path(struct tables *tables, size_t number)
{
	const struct stored_file *stored =
		TABLE_ITEM(tables, FILE_TABLE, struct stored_file, number);

	return tables_string(tables, stored->path) ?: "";
}

static const struct stored_summary *summary_of(struct tables *tables)
{
	return TABLE_ITEM(tables, SUMMARY_TABLE, struct stored_summary, 0);
}

/* No more than the table holds, whatever an item claims. */
#define CLAMP(tables, table, type, count) MIN(count, TABLE_COUNT(tables, table, type))

struct sonde_error *index_function_count(struct binary *binary, size_t *count)
{
	struct tables *tables;

	TRY(index_load_whole(binary, &tables));
	*count = TABLE_COUNT(tables, FUNCTION_TABLE, struct stored_function);
	return nullptr;
}

struct indexed_function index_function(const struct binary *binary, size_t number)
{
	struct tables *tables = tables_of_function(binary, number);
	const struct stored_function *stored = stored_function(tables, number);
	const char *name = tables_string(tables, stored->name) ?: "";

	return (struct indexed_function){
		.number = (uint32_t)number,
		.name = name,
		.qualified_name = stored->qualified_name == stored->name ?
					  name :
					  tables_string(tables, stored->qualified_name) ?: "",
		.linkage_name = tables_string(tables, stored->linkage_name),
		.file = stored->file ? stored_path(tables, stored->file - 1) : nullptr,
		.line = stored->line,
		.out_of_line_count = stored->out_of_line_count,
		.inlined_count = stored->inlined_count,
	};
}

static struct sonde_error *add_function(const struct binary *binary, const struct tables *tables,
					size_t place, struct function_vec *functions)
{
	size_t origin = tables == &binary->excerpt ? IN_EXCERPT : 0;

	return VEC_PUSH(functions, index_function(binary, origin | place % IN_EXCERPT));
}

static void offer_functions(struct tables *tables, struct suggestions *suggestions)
{
	for (size_t i = 0; i < TABLE_COUNT(tables, FUNCTION_TABLE, struct stored_function); i++)
		(void)suggestions_offer(
			suggestions, tables_string(tables, stored_function(tables, i)->name) ?: "");
}

struct sonde_error *index_offer_functions(struct binary *binary, struct suggestions *suggestions)
{
	struct suggestions partial = *suggestions;
	struct tables *tables;

	TRY(index_load_any(binary, &tables));
	if (tables == &binary->excerpt && string_equals(partial.wanted, binary->excerpt_word)) {
		offer_functions(tables, &partial);
		if (suggestions_reach(&partial) < summary_of(tables)->edits_covered) {
			*suggestions = partial;
			return blob_check(&tables->blob);
		}
	}
	TRY(index_load_whole(binary, &tables));
	offer_functions(tables, suggestions);
	return blob_check(&tables->blob);
}

/* A table of names comes just before its map. */
static bool next_named(struct map_search *search, uint64_t hash, uint64_t *value)
{
	for (uint32_t number; map_next(search, &number);) {
		const struct stored_name *stored =
			TABLE_ITEM(search->tables, search->table - 1, struct stored_name, number);

		*value = stored->value;
		if (stored->hash == hash)
			return true;
	}
	return false;
}

static struct sonde_error *find_named(struct tables *tables, enum index_table map, const char *name,
				      struct die_vec *values)
{
	uint64_t hash = hash_string(name);
	struct map_search search = map_search(tables, map, hash);

	for (uint64_t value; next_named(&search, hash, &value);)
		TRY(VEC_PUSH(values, value));
	return blob_check(&tables->blob);
}

static struct sonde_error *find_functions(struct binary *binary, struct tables *tables,
					  const char *name, struct function_vec *functions)
{
	AUTO_VEC struct die_vec places = {};

	TRY(find_named(tables, FUNCTION_MAP, name, &places));
	VEC_SORT_UNIQUE(&places, compare_addresses);
	VEC_FOR_EACH(place, &places)
		TRY(add_function(binary, tables, *place, functions));
	return blob_check(&tables->blob);
}

struct sonde_error *index_functions_named(struct binary *binary, const char *name,
					  struct function_vec *functions)
{
	size_t first = functions->count;
	struct tables *tables;

	TRY(index_load_for_function(binary, name, &tables));
	TRY(find_functions(binary, tables, name, functions));
	for (size_t i = first; tables == &binary->excerpt && i < functions->count; i++) {
		if (!excerpt_is_sure_of(binary, &functions->items[i])) {
			functions->count = first;
			TRY(index_load_whole(binary, &tables));
			return find_functions(binary, tables, name, functions);
		}
	}
	return nullptr;
}

struct sonde_error *index_has_function(struct binary *binary, const char *name, bool *has)
{
	uint64_t hash = hash_string(name), place;
	struct tables *tables;

	TRY(index_load_whole(binary, &tables));
	struct map_search search = map_search(tables, FUNCTION_MAP, hash);
	*has = next_named(&search, hash, &place);
	return blob_check(&tables->blob);
}

static struct sonde_error *has_body_in(struct binary *binary, uint32_t function,
				       const struct symbol *symbol, bool *has_body)
{
	AUTO_VEC struct copy_vec copies = {};

	*has_body = false;
	TRY(index_copies(binary, function, &copies));
	VEC_FOR_EACH(copy, &copies)
		*has_body |= copy->die == copy->subprogram &&
			     copy->subprogram_entry - symbol->address < MAX(symbol->size, 1);
	return nullptr;
}

static struct sonde_error *add_function_of_symbol(struct binary *binary, struct tables *tables,
						  const struct symbol *symbol,
						  struct address_vec *numbers)
{
	AUTO_FREE char *stem = strndup(symbol->name, strcspn(symbol->name, "."));
	AUTO_VEC struct function_vec namesakes = {};

	TRY_ALLOC(stem);
	TRY(find_functions(binary, tables, stem, &namesakes));
	VEC_FOR_EACH(function, &namesakes) {
		bool has_body;

		TRY(has_body_in(binary, function->number, symbol, &has_body));
		if (has_body)
			TRY(VEC_PUSH(numbers, function->number));
	}
	return nullptr;
}

struct sonde_error *index_functions_of_symbols(struct binary *binary, const char *name,
					       const struct symbol_vec *symbols,
					       struct function_vec *functions)
{
	AUTO_VEC struct address_vec addresses = {};
	AUTO_VEC struct address_vec numbers = {};
	struct tables *tables;

	VEC_FOR_EACH(symbol, symbols)
		TRY(VEC_PUSH(&addresses, symbol->address));
	VEC_SORT(&addresses, compare_addresses);
	TRY(index_load_for_code(binary, name, &addresses, &tables));
	VEC_FOR_EACH(symbol, symbols)
		TRY(add_function_of_symbol(binary, tables, symbol, &numbers));
	VEC_SORT_UNIQUE(&numbers, compare_addresses);
	VEC_FOR_EACH(number, &numbers)
		TRY(VEC_PUSH(functions, index_function(binary, *number)));
	return nullptr;
}

static struct indexed_copy copy_at(struct tables *tables, size_t place)
{
	const struct stored_copy *copy = TABLE_ITEM(tables, COPY_TABLE, struct stored_copy, place);
	const struct stored_body *body =
		TABLE_ITEM(tables, BODY_TABLE, struct stored_body, copy->body);

	return (struct indexed_copy){ body->die + copy->distance, body->die, body->entry,
				      copy->body };
}

struct sonde_error *index_copies(struct binary *binary, uint32_t function, struct copy_vec *copies)
{
	struct tables *tables = tables_of_function(binary, function);
	const struct stored_function *stored = stored_function(tables, function);
	size_t count = CLAMP(tables, COPY_TABLE, struct stored_copy,
			     (size_t)stored->out_of_line_count + stored->inlined_count);

	for (uint32_t i = 0; i < count; i++)
		TRY(VEC_PUSH(copies, copy_at(tables, (size_t)stored->first_copy + i)));
	return blob_check(&tables->blob);
}

struct indexed_copy index_copy(const struct binary *binary, uint32_t function, uint32_t place)
{
	struct tables *tables = tables_of_function(binary, function);

	return copy_at(tables, (size_t)stored_function(tables, function)->first_copy + place);
}

size_t index_subprogram_count(const struct binary *binary)
{
	return TABLE_COUNT(&binary->index, BODY_TABLE, struct stored_body);
}

uint64_t index_subprogram_entry(const struct binary *binary, size_t number)
{
	return TABLE_ITEM(tables_of_function(binary, 0), BODY_TABLE, struct stored_body, number)
		->entry;
}

struct sonde_error *index_globals_named(struct binary *binary, const char *name,
					struct die_vec *dies)
{
	struct tables *tables;

	TRY(index_load_whole(binary, &tables));
	return find_named(tables, GLOBAL_MAP, name, dies);
}

struct sonde_error *index_types_named(struct binary *binary, const char *name, struct die_vec *dies)
{
	struct tables *tables;

	TRY(index_load_whole(binary, &tables));
	return find_named(tables, TYPE_MAP, name, dies);
}

static die_ref unit_at(struct tables *tables, uint64_t address)
{
	size_t count =
		tables_count_up_to(tables, RANGE_TABLE, sizeof(struct stored_range), address);
	const struct stored_range *stored =
		TABLE_ITEM(tables, RANGE_TABLE, struct stored_range, count - 1);

	return range_contains(stored->range, address) ? stored->unit : 0;
}

struct sonde_error *index_unit_at(struct binary *binary, uint64_t address, die_ref *unit)
{
	struct tables *tables;

	TRY(index_load_any(binary, &tables));
	if (tables == &binary->excerpt &&
	    (binary->kind != BINARY_KERNEL || !unit_at(tables, address)))
		TRY(index_load_whole(binary, &tables));
	*unit = unit_at(tables, address);
	return blob_check(&tables->blob);
}

struct sonde_error *index_files(struct binary *binary, const char *file_name,
				struct string_vec *paths)
{
	struct tables *tables;

	TRY(file_name ? index_load_for_file(binary, file_name, &tables)
		      : index_load_whole(binary, &tables));
	for (size_t i = 0; i < TABLE_COUNT(tables, FILE_TABLE, struct stored_file); i++) {
		const char *path = stored_path(tables, i);

		if (!file_name || string_equals(path_basename(path), file_name))
			TRY(VEC_PUSH(paths, path));
	}
	return blob_check(&tables->blob);
}

/* *place is past the table if there is no such file. */
static struct sonde_error *find_file(struct binary *binary, const char *path,
				     struct tables **tables, size_t *place)
{
	TRY(index_load_for_file(binary, path_basename(path), tables));
	size_t low = 0, high = *place = TABLE_COUNT(*tables, FILE_TABLE, struct stored_file);

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		int order = strcmp(stored_path(*tables, middle), path);

		if (!order)
			*place = middle;
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return nullptr;
}

struct sonde_error *index_file_functions(struct binary *binary, const char *path,
					 struct function_vec *functions)
{
	struct tables *tables;
	size_t file;

	TRY(find_file(binary, path, &tables, &file));
	for (size_t i = 0; i < TABLE_COUNT(tables, FUNCTION_TABLE, struct stored_function); i++)
		if (stored_function(tables, i)->file == file + 1)
			TRY(add_function(binary, tables, i, functions));
	return blob_check(&tables->blob);
}

struct sonde_error *index_file_units(struct binary *binary, const char *path, struct die_vec *units)
{
	struct tables *tables;
	size_t number;

	TRY(find_file(binary, path, &tables, &number));
	const struct stored_file *file = TABLE_ITEM(tables, FILE_TABLE, struct stored_file, number);
	size_t count = CLAMP(tables, FILE_UNIT_TABLE, uint32_t, file->unit_count);

	for (size_t i = 0; i < count; i++) {
		uint32_t place =
			*TABLE_ITEM(tables, FILE_UNIT_TABLE, uint32_t, file->first_unit + i);

		TRY(VEC_PUSH(units,
			     TABLE_ITEM(tables, UNIT_TABLE, struct stored_unit, place)->root));
	}
	return blob_check(&tables->blob);
}

struct sonde_error *index_lone_unit(struct binary *binary, uint64_t offset, bool *is_lone,
				    uint64_t *start)
{
	struct tables *tables;

	TRY(index_load_any(binary, &tables));
	size_t count = tables_count_up_to(tables, UNIT_TABLE, sizeof(struct stored_unit), offset);

	*is_lone = summary_of(tables)->has_lone_units;
	*start = TABLE_ITEM(tables, UNIT_TABLE, struct stored_unit, count - 1)->start;
	return blob_check(&tables->blob);
}

uint64_t index_skeleton(struct binary *binary, uint64_t number)
{
	return *TABLE_ITEM(&binary->index, SKELETON_TABLE, die_ref, number);
}
