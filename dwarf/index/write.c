/*
 * From what the scanners found to the stored tables. The numbers that the scanners gave out depend
 * on timing, so nothing here may go by them: all order comes from names and from DIEs.
 */
#include "dwarf/index/build.h"
#include "dwarf/index/format.h"

struct tally {
	uint32_t count;
	uint32_t out_of_line_count;
	/* Its place in its table, once that is known, and that of its next item in the other table. */
	uint32_t place;
	uint32_t next;
	uint32_t last_unit; /* one more than the place of the last that listed a file */
};

struct index_writer {
	struct index_scan *scan;
	struct interner *strings; /* a string's value is its offset, once it is stored */
	struct interner *functions;
	struct tables_writer tables;
	struct tally *function_tallies; /* by the functions' numbers */
	struct keyed_vec function_order;
	struct keyed_vec map;
};

#define FOR_EACH_FOUND(item, findings, array) \
	for (size_t item##_place = (findings)->first.array; \
	     item##_place < (findings)->end.array; item##_place++) \
		for (__auto_type item = &(findings)->scanner->array.items[item##_place]; item; \
		     item = NULL)

static void index_writer_free(struct index_writer *writer)
{
	tables_writer_free(&writer->tables);
	free(writer->function_tallies);
	vec_free(&writer->function_order);
	vec_free(&writer->map);
}

static const char *string_of(const struct index_writer *writer, uint32_t number)
{
	return interned_key(writer->strings, number) ?: "";
}

static uint32_t store_string(struct index_writer *writer, uint32_t number)
{
	if (!number)
		return 0;
	struct interned *string = &writer->strings->entries.items[number - 1];
	if (!string->value)
		string->value = tables_add_string(&writer->tables, string_of(writer, number));
	return (uint32_t)string->value;
}

/* Orders as strcmp() does, as far as it goes. */
static uint64_t prefix_of(const char *string)
{
	uint64_t prefix = 0;

	memcpy(&prefix, string, strnlen(string, sizeof(prefix)));
	return be64toh(prefix);
}

/* Room in a table that is filled out of order. */
static void *allot(struct index_writer *writer, enum index_table table, size_t size)
{
	struct text *text = &writer->tables.tables[table];
	char *room = text_reserve(text, size);

	if (room)
		text->length = size;
	return room;
}

/* ld points the DIEs of a COMDAT function that it drops at the copy that it keeps. */
static struct sonde_error *write_bodies(struct index_writer *writer)
{
	AUTO(interner_free) struct interner seen = { 0 };
	uint32_t count = 0;

	VEC_FOR_EACH(findings, &writer->scan->findings) {
		FOR_EACH_FOUND(body, findings, bodies) {
			const uint64_t key[] = { body->address, body->function };
			struct interned *entry = intern(&seen, key, sizeof(key));

			TRY_ALLOC(entry);
			body->is_repeat = entry->value++;
			if (body->is_repeat)
				continue;
			body->place = count++;
			TABLE_ADD(&writer->tables, BODY_TABLE, &body->die);
		}
	}
	return NULL;
}

/* Counts the copies of each function if stored is NULL; else puts them in their places. */
static void distribute_copies(struct index_writer *writer, struct stored_copy *stored)
{
	const struct index_scan *scan = writer->scan;

	for (size_t i = 0; i < scan->units.count; i++) {
		const struct unit_findings *findings = &scan->findings.items[i];

		FOR_EACH_FOUND(copy, findings, copies) {
			const struct found_body *body = &findings->scanner->bodies.items[copy->body];
			struct tally *tally = &writer->function_tallies[copy->function];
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

static const struct function_key *key_of(const struct index_writer *writer, uint64_t function)
{
	return interned_key(writer->functions, (uint32_t)function);
}

static int compare_numbered(const struct index_writer *writer, uint32_t a, uint32_t b)
{
	return a == b ? 0 : strcmp(string_of(writer, a), string_of(writer, b)) ?: a ? 1 : -1;
}

static int compare_functions(uint64_t a, uint64_t b, const void *writer)
{
	const struct function_key *left = key_of(writer, a), *right = key_of(writer, b);

	return compare_numbered(writer, left->name, right->name)		     ?:
	       compare_numbered(writer, left->qualified_name, right->qualified_name) ?:
	       compare_numbered(writer, left->file, right->file)		     ?:
	       COMPARE(left->line, right->line)					     ?:
	       compare_numbered(writer, left->linkage_name, right->linkage_name);
}

static struct sonde_error *write_functions(struct index_writer *writer)
{
	size_t copy_count = 0;
	uint32_t place = 0;

	distribute_copies(writer, NULL);
	for (size_t i = 1; i <= writer->functions->entries.count; i++)
		if (writer->function_tallies[i].count)
			TRY(VEC_PUSH(&writer->function_order,
				     (struct keyed){ prefix_of(string_of(writer, key_of(writer, i)->name)), i }));
	TRY(sort_by_key_then(&writer->function_order, compare_functions, writer));
	VEC_FOR_EACH(entry, &writer->function_order) {
		const struct function_key *key = key_of(writer, entry->value);
		struct tally *tally = &writer->function_tallies[entry->value];
		struct stored_function stored = {
			.line = key->line,
			.first_copy = (uint32_t)copy_count,
			.out_of_line_count = tally->out_of_line_count,
			.inlined_count = tally->count - tally->out_of_line_count,
		};

		stored.name = store_string(writer, key->name);
		stored.qualified_name = store_string(writer, key->qualified_name);
		stored.linkage_name = store_string(writer, key->linkage_name);
		stored.file = store_string(writer, key->file);
		TABLE_ADD(&writer->tables, FUNCTION_TABLE, &stored);
		tally->place = place++;
		tally->next = stored.first_copy;
		copy_count += tally->count;
	}
	struct stored_copy *copies = allot(writer, COPY_TABLE, copy_count * sizeof(*copies));
	TRY_ALLOC(copies);
	distribute_copies(writer, copies);
	return NULL;
}

/* Adds to a table of names, and to the map that is being gathered for it. */
static struct sonde_error *add_name(struct index_writer *writer, enum index_table table,
				    uint32_t name, uint64_t value)
{
	const char *string = string_of(writer, name);
	size_t length = strlen(string);
	size_t plain_length = table == FUNCTION_NAME_TABLE ? plain_name_length(string) : length;
	struct stored_name stored = { store_string(writer, name), (uint32_t)length, value };

	for (;; stored.length = (uint32_t)plain_length) {
		TABLE_ADD(&writer->tables, table, &stored);
		TRY(map_add(&writer->map, string, stored.length, writer->map.count));
		if (stored.length == plain_length)
			return NULL;
	}
}

static struct sonde_error *finish_map(struct index_writer *writer, enum index_table table)
{
	TRY(tables_add_map(&writer->tables, table, &writer->map));
	writer->map.count = 0;
	return NULL;
}

static int compare_by_string(uint64_t a, uint64_t b, const void *writer)
{
	return compare_numbered(writer, (uint32_t)a, (uint32_t)b);
}

static struct sonde_error *add_aliases(struct index_writer *writer)
{
	const struct interner *aliases = &writer->scan->scanners[0].aliases;
	AUTO_VEC struct keyed_vec order = { 0 };

	for (uint32_t i = 1; i <= aliases->entries.count; i++) {
		const struct alias_key *alias = interned_key(aliases, i);
		const struct tally *tally = &writer->function_tallies[alias->function];

		if (tally->count)
			TRY(VEC_PUSH(&order, (struct keyed){ tally->place, alias->name }));
	}
	TRY(sort_by_key_then(&order, compare_by_string, writer));
	VEC_FOR_EACH(alias, &order)
		TRY(add_name(writer, FUNCTION_NAME_TABLE, (uint32_t)alias->value, alias->key));
	return NULL;
}

static struct sonde_error *write_function_names(struct index_writer *writer)
{
	VEC_FOR_EACH(entry, &writer->function_order) {
		const struct function_key *key = key_of(writer, entry->value);
		uint32_t place = writer->function_tallies[entry->value].place;

		TRY(add_name(writer, FUNCTION_NAME_TABLE, key->name, place));
		if (key->linkage_name && key->linkage_name != key->name)
			TRY(add_name(writer, FUNCTION_NAME_TABLE, key->linkage_name, place));
	}
	TRY(add_aliases(writer));
	return finish_map(writer, FUNCTION_MAP);
}

static struct sonde_error *write_globals(struct index_writer *writer)
{
	VEC_FOR_EACH(findings, &writer->scan->findings)
		FOR_EACH_FOUND(global, findings, globals)
			TRY(add_name(writer, GLOBAL_TABLE, global->name, global->die));
	return finish_map(writer, GLOBAL_MAP);
}

static struct sonde_error *write_types(struct index_writer *writer)
{
	const struct interner *types = &writer->scan->scanners[0].types;
	AUTO_VEC struct keyed_vec order = { 0 };

	VEC_FOR_EACH(type, &types->entries) {
		const struct type_key *key = interned_key(types, interned_number(types, type));

		TRY(VEC_PUSH(&order, (struct keyed){ type->value, key->name }));
	}
	TRY(sort_by_key(&order));
	VEC_FOR_EACH(type, &order)
		TRY(add_name(writer, TYPE_TABLE, (uint32_t)type->value, type->key));
	return finish_map(writer, TYPE_MAP);
}

/* Counts the units of each file if stored is NULL; else puts them in their places. */
static void distribute_units(const struct index_scan *scan, struct tally *tallies, uint32_t *stored)
{
	for (uint32_t i = 0; i < scan->units.count; i++) {
		FOR_EACH_FOUND(file, &scan->findings.items[i], files) {
			struct tally *tally = &tallies[*file];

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

static struct sonde_error *write_files(struct index_writer *writer)
{
	size_t string_count = writer->strings->entries.count;
	AUTO_FREE struct tally *tallies = calloc(string_count + 1, sizeof(*tallies));
	AUTO_VEC struct keyed_vec order = { 0 };
	size_t unit_count = 0;

	TRY_ALLOC(tallies);
	distribute_units(writer->scan, tallies, NULL);
	/* A function's file need not be in the line table of any unit with code. */
	VEC_FOR_EACH(entry, &writer->function_order)
		tallies[key_of(writer, entry->value)->file].last_unit = UINT32_MAX;
	for (uint32_t i = 1; i <= string_count; i++)
		if (tallies[i].last_unit)
			TRY(VEC_PUSH(&order, (struct keyed){ prefix_of(string_of(writer, i)), i }));
	TRY(sort_by_key_then(&order, compare_by_string, writer));
	VEC_FOR_EACH(entry, &order) {
		struct tally *tally = &tallies[entry->value];
		struct stored_file stored = { store_string(writer, (uint32_t)entry->value),
					      (uint32_t)unit_count, tally->count };

		TABLE_ADD(&writer->tables, FILE_TABLE, &stored);
		*tally = (struct tally){ .next = stored.first_unit };
		unit_count += stored.unit_count;
	}
	uint32_t *units = allot(writer, FILE_UNIT_TABLE, unit_count * sizeof(*units));
	TRY_ALLOC(units);
	distribute_units(writer->scan, tallies, units);
	return NULL;
}

struct stored_range_vec VEC_OF(struct stored_range);

/* Of units that claim the same code the first has it, as it does among bodies. */
static struct sonde_error *write_ranges(struct index_writer *writer,
					const struct stored_range_vec *ranges)
{
	AUTO_VEC struct keyed_vec order = { 0 };
	uint64_t covered_to = 0;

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
	return NULL;
}

static struct sonde_error *write_units(struct index_writer *writer)
{
	const struct index_scan *scan = writer->scan;
	AUTO_VEC struct stored_range_vec ranges = { 0 };
	struct stored_summary summary = {
		.has_lone_units = !scan->scanners[0].has_cross_references && !scan->skeletons.count &&
				  !scan->main_file.alternate,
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

struct sonde_error *index_write(struct index_scan *scan, struct text *bytes)
{
	AUTO(index_writer_free) struct index_writer writer = {
		.scan = scan,
		.strings = &scan->scanners[0].strings,
		.functions = &scan->scanners[0].functions,
	};

	writer.function_tallies = calloc(writer.functions->entries.count + 1, sizeof(struct tally));
	TRY_ALLOC(writer.function_tallies);
	TRY(write_bodies(&writer));
	TRY(write_functions(&writer));
	TRY(write_function_names(&writer));
	TRY(write_files(&writer));
	TRY(write_globals(&writer));
	TRY(write_types(&writer));
	TRY(write_units(&writer));
	return tables_finish(&writer.tables, bytes);
}
