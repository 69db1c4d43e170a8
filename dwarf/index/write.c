/*
 * From what the scanners found to the stored tables. The numbers in the inventory depend on timing,
 * so nothing here may go by them: all order comes from names and from DIEs.
 *
 * There are two rounds of tasks. Those of a round run at once, and write different tables.
 */
#include "dwarf/fast_hash.h"
#include "dwarf/index/build.h"
#include "dwarf/index/format.h"
#include "dwarf/prefault.h"
#include "dwarf/sort.h"

/* Of a function's copies, or a file's units. */
struct tally {
	uint32_t count;
	uint32_t out_of_line_count;
	uint32_t next;	    /* the place for the next of them in their table */
	uint32_t last_unit; /* one more than the place of the last that listed the file */
	uint32_t place;	    /* one more than its own in its table; 0 if it is left out */
};

struct index_writer {
	struct index_scan *scan;
	const struct inventory *inventory;
	struct tables_writer tables;
	/* By the inventory's numbers. */
	struct tally *functions;
	struct tally *files;
	struct keyed_vec function_order;
	size_t copy_count;
};

/* A table of names and the map that follows it, while they are gathered. */
struct name_list {
	struct tables_writer *tables;
	enum index_table table;
	struct address_vec hashes;
};

#define FOR_EACH_FOUND(item, findings, array) \
	for (size_t item##_place = (findings)->first.array; item##_place < (findings)->end.array; \
	     item##_place++) \
		for (auto(item) = &(findings)->scanner->array.items[item##_place]; (item); \
		     (item) = nullptr)

static void index_writer_free(struct index_writer *writer)
{
	tables_writer_free(&writer->tables);
	free(writer->functions);
	free(writer->files);
	vec_free(&writer->function_order);
}

static void name_list_free(struct name_list *list)
{
	vec_free(&list->hashes);
}

static struct sonde_error *add_name(struct name_list *list, uint64_t hash, uint64_t value)
{
	struct stored_name stored = { hash, value };

	TABLE_ADD(list->tables, list->table, &stored);
	return VEC_PUSH(&list->hashes, hash);
}

static struct sonde_error *finish_names(struct name_list *list)
{
	return tables_add_map(list->tables, list->table + 1, &list->hashes);
}

static const struct found_function *function_of(const struct inventory *inventory, uint64_t number)
{
	return &inventory->functions.items[number - 1];
}

static const char *name_of_function(uint64_t number, const void *inventory)
{
	return function_of(inventory, number)->name;
}

static const char *path_of_file(uint64_t number, const void *inventory)
{
	return number ? ((const struct inventory *)inventory)->files.items[number - 1] : "";
}

static int compare_files(uint64_t a, uint64_t b, const void *inventory)
{
	return a == b ? 0 : strcmp(path_of_file(a, inventory), path_of_file(b, inventory));
}

static int compare_namesakes(uint64_t a, uint64_t b, const void *context)
{
	const struct inventory *inventory = context;
	const struct found_function *left = function_of(inventory, a),
				    *right = function_of(inventory, b);
	bool has_scope = left->qualified_name != left->name;
	int order = COMPARE(has_scope, right->qualified_name != right->name);

	/* Thousands of methods may share a name. As they were found, so they lie in memory. */
	if (!order && !has_scope)
		order = compare_files(left->file, right->file, inventory)
				?: COMPARE(left->line, right->line);
	return order ?: COMPARE(left->first_copy, right->first_copy);
}

static struct sonde_error *order_functions(void *context)
{
	struct index_writer *writer = context;
	struct keyed_vec *order = &writer->function_order;

	TRY(VEC_PREPARE(order, writer->inventory->functions.count));
	for (; order->count < writer->inventory->functions.count; order->count++)
		order->items[order->count].value = order->count + 1;
	return sort_by_string(order, name_of_function, compare_namesakes, writer->inventory);
}

/* Counts the copies of each function if stored is NULL; else puts them in their places. */
static void distribute_copies(struct index_writer *writer, struct stored_copy *stored)
{
	const struct index_scan *scan = writer->scan;

	for (size_t i = 0; i < scan->units.count; i++) {
		const struct unit_findings *findings = &scan->findings.items[i];

		FOR_EACH_FOUND(copy, findings, copies) {
			const struct found_body *body =
				&findings->scanner->bodies.items[copy->body];
			struct tally *tally = &writer->functions[copy->function];
			uint64_t distance = scan->units.items[i].start + copy->offset - body->die;

			if (!copy->function || body->is_repeat)
				continue;
			if (stored) {
				stored[tally->next++] =
					(struct stored_copy){ body->place, (uint32_t)distance };
			} else {
				tally->count++;
				tally->out_of_line_count += !distance;
			}
		}
	}
}

/* Units that were compiled with other options may have the same function at other lines. */
static struct key key_of_body(const struct inventory *inventory, const struct found_body *body)
{
	const char *linkage_name =
		body->function ? function_of(inventory, body->function)->linkage_name : nullptr;

	return (struct key){ body->address,
			     linkage_name ? hash_string(linkage_name) : body->function };
}

/* ld points the DIEs of a COMDAT function that it drops at the copy that it keeps. */
static struct sonde_error *write_bodies(void *context)
{
	struct index_writer *writer = context;
	AUTO(key_set_free) struct key_set seen = {};

	VEC_FOR_EACH(findings, &writer->scan->findings) {
		FOR_EACH_FOUND(body, findings, bodies)
			key_set_prefetch(&seen, key_of_body(writer->inventory, body));
		FOR_EACH_FOUND(body, findings, bodies) {
			uint32_t number;
			bool is_new;

			TRY(key_set_add(&seen, key_of_body(writer->inventory, body), &number,
					&is_new));
			body->is_repeat = !is_new;
			body->place = number - 1;
			struct stored_body stored = { body->die, body->address };
			if (is_new)
				TABLE_ADD(&writer->tables, BODY_TABLE, &stored);
		}
	}
	distribute_copies(writer, nullptr);
	return nullptr;
}

/* Counts the units of each file if stored is NULL; else puts them in their places. */
static void distribute_units(struct index_writer *writer, uint32_t *stored)
{
	for (uint32_t i = 0; i < writer->scan->units.count; i++) {
		FOR_EACH_FOUND(file, &writer->scan->findings.items[i], files) {
			struct tally *tally = &writer->files[*file];

			if (tally->last_unit == i + 1)
				continue;
			tally->last_unit = i + 1;
			if (stored)
				stored[tally->next++] = i;
			else
				tally->count++;
		}
	}
}

static struct sonde_error *write_files(void *context)
{
	struct index_writer *writer = context;
	AUTO_VEC struct keyed_vec order = {};
	uint32_t place = 0;
	size_t unit_count = 0;

	distribute_units(writer, nullptr);
	/* A function's file need not be in the line table of any unit with code. */
	VEC_FOR_EACH(function, &writer->inventory->functions)
		writer->files[function->file].last_unit = UINT32_MAX;
	for (size_t i = 1; i <= writer->inventory->files.count; i++)
		if (writer->files[i].last_unit)
			TRY(VEC_PUSH(&order, (struct keyed){ .value = i }));
	TRY(sort_by_string(&order, path_of_file, compare_files, writer->inventory));
	VEC_FOR_EACH(entry, &order) {
		struct tally *tally = &writer->files[entry->value];
		struct stored_file stored = {
			tables_add_string(&writer->tables,
					  path_of_file(entry->value, writer->inventory)),
			(uint32_t)unit_count,
			tally->count,
		};

		TABLE_ADD(&writer->tables, FILE_TABLE, &stored);
		*tally = (struct tally){ .next = stored.first_unit, .place = ++place };
		unit_count += stored.unit_count;
	}
	uint32_t *units =
		tables_allot(&writer->tables, FILE_UNIT_TABLE, unit_count * sizeof(*units));
	TRY_ALLOC(units);
	distribute_units(writer, units);
	return nullptr;
}

/* Between the rounds: places the functions, but for those whose copies were all repeats. */
static void place_functions(struct index_writer *writer)
{
	struct keyed_vec *order = &writer->function_order;
	uint32_t kept = 0;

	VEC_FOR_EACH(entry, order) {
		struct tally *tally = &writer->functions[entry->value];

		if (!tally->count)
			continue;
		order->items[kept++] = *entry;
		tally->place = kept;
		tally->next = (uint32_t)writer->copy_count;
		writer->copy_count += tally->count;
	}
	order->count = kept;
}

static struct sonde_error *write_copies(void *context)
{
	struct index_writer *writer = context;
	struct stored_copy *copies =
		tables_allot(&writer->tables, COPY_TABLE, writer->copy_count * sizeof(*copies));

	TRY_ALLOC(copies);
	distribute_copies(writer, copies);
	return nullptr;
}

static struct sonde_error *add_function_names(struct name_list *names,
					      const struct found_function *function, uint32_t place)
{
	size_t length = strlen(function->name), plain_length = plain_name_length(function->name);

	TRY(add_name(names, fast_hash(function->name, length), place));
	if (plain_length < length)
		TRY(add_name(names, fast_hash(function->name, plain_length), place));
	return function->linkage_name ? add_name(names, hash_string(function->linkage_name), place)
				      : nullptr;
}

static struct sonde_error *add_aliases(const struct index_writer *writer, struct name_list *names)
{
	AUTO_VEC struct keyed_vec order = {};

	VEC_FOR_EACH(alias, &writer->inventory->aliases) {
		uint32_t place = writer->functions[alias->function].place;

		if (place)
			TRY(VEC_PUSH(&order,
				     (struct keyed){ place - 1, hash_string(alias->name) }));
	}
	TRY(sort_by_key_then(&order, compare_values, nullptr));
	VEC_FOR_EACH(alias, &order)
		TRY(add_name(names, alias->value, alias->key));
	return nullptr;
}

/*
 * In the order of their names, each function and each name is somewhere else in memory.
 * gcc drops a call that only prefetches, unless it is inlined first.
 */
static inline __attribute__((always_inline)) void
prefetch_functions(const struct index_writer *writer, size_t place)
{
	enum { NEAR = 8, FAR = 16 };
	const struct keyed *order = writer->function_order.items + place;

	if (place + FAR >= writer->function_order.count)
		return;
	__builtin_prefetch(function_of(writer->inventory, order[FAR].value));
	__builtin_prefetch(&writer->functions[order[FAR].value]);
	const struct found_function *near = function_of(writer->inventory, order[NEAR].value);
	__builtin_prefetch(near->name);
	__builtin_prefetch(near->qualified_name);
	__builtin_prefetch(near->linkage_name);
}

static struct sonde_error *write_functions(void *context)
{
	struct index_writer *writer = context;
	struct tables_writer *tables = &writer->tables;
	AUTO(name_list_free)
	struct name_list names = { .tables = tables, .table = FUNCTION_NAME_TABLE };
	struct stored_function stored = {};
	const char *previous_name = nullptr;

	VEC_FOR_EACH(entry, &writer->function_order) {
		const struct found_function *function =
			function_of(writer->inventory, entry->value);
		const struct tally *tally = &writer->functions[entry->value];

		prefetch_functions(writer, (size_t)(entry - writer->function_order.items));
		if (!string_equals(function->name, previous_name))
			stored.name = tables_add_string(tables, function->name);
		stored.qualified_name =
			function->qualified_name == function->name
				? stored.name
				: tables_add_string(tables, function->qualified_name);
		stored.linkage_name = tables_add_string(tables, function->linkage_name);
		stored.file = writer->files[function->file].place;
		stored.line = function->line;
		stored.first_copy += stored.out_of_line_count + stored.inlined_count;
		stored.out_of_line_count = tally->out_of_line_count;
		stored.inlined_count = tally->count - tally->out_of_line_count;
		TABLE_ADD(tables, FUNCTION_TABLE, &stored);
		TRY(add_function_names(&names, function, tally->place - 1));
		previous_name = function->name;
	}
	TRY(add_aliases(writer, &names));
	return finish_names(&names);
}

static struct sonde_error *write_globals(void *context)
{
	struct index_writer *writer = context;
	AUTO(name_list_free)
	struct name_list names = { .tables = &writer->tables, .table = GLOBAL_TABLE };

	VEC_FOR_EACH(findings, &writer->scan->findings)
		FOR_EACH_FOUND(global, findings, globals)
			TRY(add_name(&names, global->name_hash, global->die));
	return finish_names(&names);
}

static struct sonde_error *write_types(void *context)
{
	struct index_writer *writer = context;
	const struct inventory *inventory = writer->inventory;
	AUTO(name_list_free)
	struct name_list names = { .tables = &writer->tables, .table = TYPE_TABLE };
	AUTO_VEC struct keyed_vec order = {};

	for (size_t i = 0; i < inventory->types.count; i++)
		TRY(VEC_PUSH(&order, (struct keyed){ inventory->types.items[i],
						     inventory->type_keys.keys.items[i].first }));
	TRY(sort_by_key(&order));
	VEC_FOR_EACH(type, &order)
		TRY(add_name(&names, type->value, type->key));
	return finish_names(&names);
}

struct stored_range_vec VEC_OF(struct stored_range);

/* Of units that claim the same code the first has it, as it does among bodies. */
static struct sonde_error *write_ranges(struct index_writer *writer,
					const struct stored_range_vec *ranges)
{
	AUTO_VEC struct keyed_vec order = {};
	uint64_t covered_to = 0;

	if (!ranges->count)
		return nullptr;
	for (size_t i = 0; i < ranges->count; i++)
		TRY(VEC_PUSH(&order, (struct keyed){ ranges->items[i].range.start, i }));
	TRY(sort_by_key(&order));
	VEC_FOR_EACH(entry, &order) {
		struct stored_range stored = ranges->items[entry->value];

		stored.range.start = MAX(stored.range.start, covered_to);
		if (stored.range.start >= stored.range.end)
			continue;
		TABLE_ADD(&writer->tables, RANGE_TABLE, &stored);
		covered_to = stored.range.end;
	}
	return nullptr;
}

static struct sonde_error *write_units(void *context)
{
	struct index_writer *writer = context;
	const struct index_scan *scan = writer->scan;
	AUTO_VEC struct stored_range_vec ranges = {};
	struct stored_summary summary = {
		.has_lone_units = !scan->scanners[0].has_cross_references &&
				  !scan->skeletons.count && !scan->main_file.alternate,
		.edits_covered = scan->word ? scan->edits_covered : 0,
	};

	for (size_t i = 0; i < scan->units.count; i++) {
		const struct unit *unit = &scan->units.items[i];
		const struct unit_findings *findings = &scan->findings.items[i];
		struct stored_unit stored = { unit->start, findings->split_root ?: unit->root };

		if (unit->start >> DIE_OFFSET_BITS != SOURCE_INFO)
			break;
		TABLE_ADD(&writer->tables, UNIT_TABLE, &stored);
		FOR_EACH_FOUND(range, findings, ranges)
			TRY(VEC_PUSH(&ranges, (struct stored_range){ *range, stored.root }));
	}
	VEC_FOR_EACH(skeleton, &scan->skeletons)
		TABLE_ADD(&writer->tables, SKELETON_TABLE, skeleton);
	TABLE_ADD(&writer->tables, SUMMARY_TABLE, &summary);
	return write_ranges(writer, &ranges);
}

struct sonde_error *index_write(struct index_scan *scan, struct payload *payload)
{
	static parallel_task *const first_round[] = { order_functions, write_bodies, write_files };
	static parallel_task *const second_round[] = { write_functions, write_copies, write_globals,
						       write_types, write_units };
	const struct inventory *inventory = &scan->scanners[0].inventory;
	AUTO(index_writer_free)
	struct index_writer writer = {
		.scan = scan,
		.inventory = inventory,
		.functions = calloc(inventory->functions.count + 1, sizeof(struct tally)),
		.files = calloc(inventory->files.count + 1, sizeof(struct tally)),
	};
	uint64_t size = inventory->functions.count * (sizeof(struct found_function) * 4);

	TRY_ALLOC(writer.functions && writer.files);
	prefault(writer.functions, inventory->functions.count * sizeof(struct tally));
	TRY(parallel_tasks(first_round, ARRAY_SIZE(first_round), &writer, size));
	place_functions(&writer);
	TRY(parallel_tasks(second_round, ARRAY_SIZE(second_round), &writer, size));
	return tables_finish(&writer.tables, payload);
}
