/* Loading the index, and the questions that it answers. */
#include "dwarf/fast_hash.h"
#include "dwarf/index/build.h"
#include "dwarf/index/format.h"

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

static struct sonde_error *scan_units(struct index_scan *scan)
{
	struct binary *binary = scan->binary;

	TRY(index_scan_run(scan));
	if (scan->missing_split_units) {
		observer_warn(
			&binary->search->observer,
			"%s lacks the debuginfo of %zu unit%s: %s is missing or of another build; "
			"put the .dwo files beside it",
			binary->path, scan->missing_split_units,
			scan->missing_split_units == 1 ? "" : "s", scan->missing_dwo_name);
		/* The files may be there next time. */
		binary->index.blob.is_transient = true;
	}
	return NULL;
}

static struct sonde_error *build_index(void *context, struct payload *payload)
{
	struct binary *binary = context;
	AUTO(index_scan_free) struct index_scan own = { .binary = binary };
	struct index_scan *scan = TAKE(binary->finished_scan) ?: &own;

	if (scan == &own)
		TRY(scan_units(scan));
	TRY(index_scan_merge(scan));
	TRY(index_write(scan, payload));
	/* Now, while another CPU has work to do, and before the cache's file needs pages. */
	index_scan_free(scan);
	return NULL;
}

static struct blob_recipe recipe_of_index(struct binary *binary)
{
	return (struct blob_recipe){
		.key = binary_cache_key(binary, "index", INDEX_VERSION),
		.search = binary->search,
		.build_parts = build_index,
		.context = binary,
		.is_lazy = true,
	};
}

static struct sonde_error *load_tables(void *context)
{
	struct binary *binary = context;
	struct blob_recipe recipe = recipe_of_index(binary);

	return tables_load(&binary->index, &recipe);
}

/* If it fails, it does so again for whoever needs them. */
static struct sonde_error *load_symbols_too(void *binary)
{
	return error_tolerate(binary_load_symbols(binary));
}

static struct sonde_error *load_index(struct binary *binary)
{
	if (binary->index.blob.bytes)
		return blob_check(&binary->index.blob);
	TRY(binary_need_debuginfo(binary));
	struct blob_recipe recipe = recipe_of_index(binary);
	if (binary->symbols.blob.bytes || blob_is_stored(&recipe))
		return load_tables(binary);

	/* The symbols are wanted next. The scan keeps every CPU busy, but what follows does not. */
	AUTO(index_scan_free) struct index_scan scan = { .binary = binary };
	TRY(scan_units(&scan));
	binary->finished_scan = &scan;
	struct sonde_error *error = parallel_pair(load_tables, load_symbols_too, binary);
	binary->finished_scan = NULL;
	return error;
}

/* Reading checks the cache's blocks, and notes that it has; the index itself never changes. */
static struct tables *tables_of(const struct binary *binary)
{
	return (struct tables *)&binary->index;
}

#define ITEM(binary, table, type, number) TABLE_ITEM(tables_of(binary), table, type, number)

/* No more than the table holds, whatever an item claims. */
#define CLAMP(binary, table, type, count) MIN(count, TABLE_COUNT(&(binary)->index, table, type))

struct sonde_error *index_function_count(struct binary *binary, size_t *count)
{
	TRY(load_index(binary));
	*count = TABLE_COUNT(&binary->index, FUNCTION_TABLE, struct stored_function);
	return NULL;
}

struct indexed_function index_function(const struct binary *binary, size_t number)
{
	struct tables *tables = tables_of(binary);
	const struct stored_function *stored =
		ITEM(binary, FUNCTION_TABLE, struct stored_function, number);
	const char *name = tables_string(tables, stored->name) ?: "";

	return (struct indexed_function){
		.number = (uint32_t)number,
		.name = name,
		.qualified_name = stored->qualified_name == stored->name ?
					  name :
					  tables_string(tables, stored->qualified_name) ?: "",
		.linkage_name = tables_string(tables, stored->linkage_name),
		.file = stored->file ? index_file(binary, stored->file - 1) : NULL,
		.line = stored->line,
		.out_of_line_count = stored->out_of_line_count,
		.inlined_count = stored->inlined_count,
	};
}

const char *index_function_name(const struct binary *binary, size_t number)
{
	uint32_t name = ITEM(binary, FUNCTION_TABLE, struct stored_function, number)->name;

	return tables_string(tables_of(binary), name) ?: "";
}

/* Appends the values of name in a table of names, which its map follows. */
static struct sonde_error *find_named(struct binary *binary, enum index_table table,
				      const char *name, struct die_vec *values)
{
	uint64_t hash = hash_string(name);

	TRY(load_index(binary));
	struct map_search search = map_search(&binary->index, table + 1, hash);
	for (uint32_t number; map_next(&search, &number);) {
		const struct stored_name *stored = ITEM(binary, table, struct stored_name, number);

		if (stored->hash == hash)
			TRY(VEC_PUSH(values, stored->value));
	}
	return blob_check(&binary->index.blob);
}

struct sonde_error *index_functions_named(struct binary *binary, const char *name,
					  struct function_vec *functions)
{
	AUTO_VEC struct die_vec numbers = { 0 };

	TRY(find_named(binary, FUNCTION_NAME_TABLE, name, &numbers));
	VEC_SORT(&numbers, compare_addresses);
	for (size_t i = 0; i < numbers.count; i++)
		if (!i || numbers.items[i] != numbers.items[i - 1])
			TRY(VEC_PUSH(functions, index_function(binary, numbers.items[i])));
	return blob_check(&binary->index.blob);
}

struct sonde_error *index_copies(struct binary *binary, uint32_t function, struct copy_vec *copies)
{
	TRY(load_index(binary));
	const struct stored_function *stored =
		ITEM(binary, FUNCTION_TABLE, struct stored_function, function);
	size_t count = CLAMP(binary, COPY_TABLE, struct stored_copy,
			     (size_t)stored->out_of_line_count + stored->inlined_count);

	for (size_t i = 0; i < count; i++) {
		const struct stored_copy *copy =
			ITEM(binary, COPY_TABLE, struct stored_copy, stored->first_copy + i);
		die_ref body = *ITEM(binary, BODY_TABLE, die_ref, copy->body);

		TRY(VEC_PUSH(copies, (struct indexed_copy){ body + copy->distance, body }));
	}
	return blob_check(&binary->index.blob);
}

struct sonde_error *index_globals_named(struct binary *binary, const char *name,
					struct die_vec *dies)
{
	return find_named(binary, GLOBAL_TABLE, name, dies);
}

struct sonde_error *index_types_named(struct binary *binary, const char *name, struct die_vec *dies)
{
	return find_named(binary, TYPE_TABLE, name, dies);
}

struct sonde_error *index_unit_at(struct binary *binary, uint64_t address, die_ref *unit)
{
	TRY(load_index(binary));
	size_t count = tables_count_up_to(&binary->index, RANGE_TABLE, sizeof(struct stored_range),
					  address);
	const struct stored_range *stored =
		ITEM(binary, RANGE_TABLE, struct stored_range, count - 1);

	*unit = range_contains(stored->range, address) ? stored->unit : 0;
	return blob_check(&binary->index.blob);
}

struct sonde_error *index_file_count(struct binary *binary, size_t *count)
{
	TRY(load_index(binary));
	*count = TABLE_COUNT(&binary->index, FILE_TABLE, struct stored_file);
	return NULL;
}

const char *index_file(const struct binary *binary, size_t number)
{
	const struct stored_file *stored = ITEM(binary, FILE_TABLE, struct stored_file, number);

	return tables_string(tables_of(binary), stored->path) ?: "";
}

struct sonde_error *index_file_functions(struct binary *binary, size_t number,
					 struct function_vec *functions)
{
	size_t count = 0;

	TRY(index_function_count(binary, &count));
	for (size_t i = 0; i < count; i++)
		if (ITEM(binary, FUNCTION_TABLE, struct stored_function, i)->file == number + 1)
			TRY(VEC_PUSH(functions, index_function(binary, i)));
	return blob_check(&binary->index.blob);
}

struct sonde_error *index_file_units(struct binary *binary, size_t number, struct die_vec *units)
{
	TRY(load_index(binary));
	const struct stored_file *file = ITEM(binary, FILE_TABLE, struct stored_file, number);
	size_t count = CLAMP(binary, FILE_UNIT_TABLE, uint32_t, file->unit_count);

	for (size_t i = 0; i < count; i++) {
		uint32_t place = *ITEM(binary, FILE_UNIT_TABLE, uint32_t, file->first_unit + i);

		TRY(VEC_PUSH(units, ITEM(binary, UNIT_TABLE, struct stored_unit, place)->root));
	}
	return blob_check(&binary->index.blob);
}

struct sonde_error *index_lone_unit(struct binary *binary, uint64_t offset, bool *is_lone,
				    uint64_t *start)
{
	TRY(load_index(binary));
	size_t count =
		tables_count_up_to(&binary->index, UNIT_TABLE, sizeof(struct stored_unit), offset);

	*is_lone = ITEM(binary, SUMMARY_TABLE, struct stored_summary, 0)->has_lone_units;
	*start = ITEM(binary, UNIT_TABLE, struct stored_unit, count - 1)->start;
	return blob_check(&binary->index.blob);
}

uint64_t index_skeleton(struct binary *binary, uint64_t number)
{
	return *ITEM(binary, SKELETON_TABLE, die_ref, number);
}
