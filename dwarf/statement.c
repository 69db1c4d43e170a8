#include "dwarf/statement.h"

#include "dwarf/census.h"
#include "dwarf/entry.h"
#include "dwarf/starts.h"
#include "dwarf/succession.h"

struct walk {
	struct binary *binary;
	const char *file;
	struct line_selection selection;
	struct point_vec *points;
	struct address_vec done; /* with one_each: the lines that have their point, in order */
	struct census census;
};

/* A line of one copy of a function. */
struct instance_line {
	uint64_t line;
	struct instance *instance;
};
struct instance_line_vec VEC_OF(struct instance_line);

static void free_walk(struct walk *walk)
{
	vec_free(&walk->done);
	census_free(&walk->census);
}

static bool wants_line(const struct walk *walk, uint32_t line)
{
	return line && line >= walk->selection.first && line <= walk->selection.last &&
	       !addresses_contain(&walk->done, line);
}

static bool wants(const struct walk *walk, struct source_position position)
{
	return wants_line(walk, position.line) && same_file(position.file, walk->file);
}

static struct sonde_error *mark_done(struct walk *walk, uint32_t line)
{
	size_t place =
		count_keys_up_to(walk->done.items, walk->done.count, sizeof(uint64_t), 0, line);

	if (!walk->selection.one_each)
		return nullptr;
	TRY(VEC_PUSH(&walk->done, 0));
	memmove(walk->done.items + place + 1, walk->done.items + place,
		(walk->done.count - 1 - place) * sizeof(uint64_t));
	walk->done.items[place] = line;
	return nullptr;
}

static struct sonde_error *add_line(struct walk *walk, struct body *body, struct instance *instance,
				    uint32_t line)
{
	struct source_position position = { .file = walk->file, .line = line };
	size_t first = walk->points->count;
	bool opens = false;

	TRY(instance_opens_at(body, instance, position, &opens));
	if (!opens)
		TRY(starts_of_line(body, instance, position, walk->points));
	else if (!instance_continues_a_call(body, instance))
		TRY(instance_entries(body, instance, walk->points));
	for (size_t i = first; i < walk->points->count; i++)
		walk->points->items[i].place.line = line;
	if (!opens && !walk->selection.one_each) {
		TRY(succession_add_caveats(body, instance, line, walk->points, first));
		TRY(census_add_line(&walk->census, body, instance, position,
				    walk->points->count > first));
	}
	return walk->points->count > first ? mark_done(walk, line) : nullptr;
}

static struct sonde_error *note_line(const struct walk *walk, struct instance *instance,
				     struct source_position position,
				     struct instance_line_vec *lines)
{
	if (!wants(walk, position))
		return nullptr;
	return VEC_PUSH(lines, (struct instance_line){ position.line, instance });
}

static int compare_instance_lines(const void *a, const void *b)
{
	const struct instance_line *left = a, *right = b;

	return COMPARE(left->instance, right->instance) ?: COMPARE(left->line, right->line);
}

/* A line that only calls a function which was inlined may have no row of its own. */
static struct sonde_error *find_lines(const struct walk *walk, struct body *body,
				      struct instance_line_vec *lines)
{
	TRY(body_need_rows(body));
	for (struct body_row *row = body->rows; row < body->rows + body->row_count; row++)
		if (wants(walk, row->position))
			TRY(note_line(walk, body_row_owner(body, row), row->position, lines));
	for (struct instance *instance = body->instances; instance <= body->instances->last;
	     instance++) {
		TRY(note_line(walk, instance, instance->definition, lines));
		if (instance->caller)
			TRY(note_line(walk, instance->caller, instance->call, lines));
	}
	VEC_SORT(lines, compare_instance_lines);
	return nullptr;
}

static bool is_among(const struct instance *instance, const struct copy_vec *copies)
{
	struct indexed_copy key = { .die = instance->ref };

	return copies->count &&
	       bsearch(&key, copies->items, copies->count, sizeof(key), compare_copies);
}

/* only is NULL, or the copies whose own lines are meant, in order. */
static struct sonde_error *walk_body(struct walk *walk, die_ref subprogram,
				     const struct copy_vec *only)
{
	AUTO_VEC struct instance_line_vec lines = {};
	struct body *body = nullptr;

	TRY(body_open(walk->binary, subprogram, &body));
	if (!body)
		return nullptr;
	TRY(find_lines(walk, body, &lines));
	for (struct instance *copy = body->instances; copy <= body->instances->last; copy++)
		if (only ? is_among(copy, only) : same_file(copy->definition.file, walk->file))
			TRY(census_add_copy(&walk->census, body, copy));
	VEC_FOR_EACH(line, &lines) {
		bool repeats = line > lines.items && !compare_instance_lines(line - 1, line);

		if (!repeats && wants_line(walk, (uint32_t)line->line) &&
		    (!only || is_among(line->instance, only)))
			TRY(add_line(walk, body, line->instance, (uint32_t)line->line));
	}
	return nullptr;
}

static struct sonde_error *walk_bodies(struct walk *walk, struct die_vec *subprograms,
				       const struct copy_vec *only)
{
	VEC_SORT(subprograms, compare_addresses);
	VEC_FOR_EACH(subprogram, subprograms)
		if (subprogram == subprograms->items || subprogram[-1] != *subprogram)
			TRY(walk_body(walk, *subprogram, only));
	return nullptr;
}

/* Only out-of-line copies have a row for the opening brace, but all copies pass it. */
static struct sonde_error *widen_opening_brace(const struct walk *walk, size_t first)
{
	struct point_vec *points = walk->points;
	struct indexed_function indexed = {};
	struct body *body = nullptr;

	if (walk->selection.first != walk->selection.last)
		return nullptr;
	for (size_t i = first; i < points->count && !body; i++)
		if (points->items[i].is_entry &&
		    points->items[i].function_line != walk->selection.first)
			TRY(body_open(walk->binary, points->items[i].subprogram, &body));
	if (body)
		TRY(instance_function(body, body->instances, &indexed));
	if (!indexed.inlined_count)
		return nullptr;
	size_t count = first;
	for (size_t i = first; i < points->count; i++)
		if (points->items[i].is_entry || points->items[i].function_line != indexed.line)
			points->items[count++] = points->items[i];
	points->count = count;
	TRY(function_entries(walk->binary, &(struct function){ .number = indexed.number }, 1, false,
			     points));
	for (size_t i = count; i < points->count; i++)
		points->items[i].place.line = walk->selection.first;
	return nullptr;
}

static struct sonde_error *add_subprograms(const struct copy_vec *copies,
					   struct die_vec *subprograms)
{
	VEC_FOR_EACH(copy, copies)
		TRY(VEC_PUSH(subprograms, copy->subprogram));
	return nullptr;
}

struct sonde_error *function_line_points(struct binary *binary, const struct function *function,
					 struct line_selection selection, struct point_vec *points)
{
	AUTO(free_walk)
	struct walk walk = {
		.binary = binary, .file = function->file, .selection = selection, .points = points
	};
	AUTO_VEC struct die_vec subprograms = {};
	AUTO_VEC struct copy_vec copies = {};
	size_t first = points->count;

	if (function->number == NOT_INDEXED)
		return nullptr;
	walk.selection.first = MAX(selection.first, function->line);
	TRY(index_copies(binary, function->number, &copies));
	VEC_SORT(&copies, compare_copies);
	TRY(add_subprograms(&copies, &subprograms));
	TRY(walk_bodies(&walk, &subprograms, &copies));
	census_add_caveats(&walk.census, points, first);
	return widen_opening_brace(&walk, first);
}

struct sonde_error *points_of_every_line(struct binary *binary, const struct code_point *point,
					 struct point_vec *points)
{
	AUTO_VEC struct copy_vec copies = {};
	struct body *body = nullptr;
	size_t first = points->count;

	if (point->subprogram)
		TRY(body_open(binary, point->subprogram, &body));
	struct instance *instance = body ? body_instance(body, point->function) : nullptr;
	if (!instance)
		return nullptr;
	for (struct instance *part = instance; part <= instance->last; part++)
		if (part == instance ||
		    (part->caller == instance && instance_continues_a_call(body, part)))
			TRY(VEC_PUSH(&copies, (struct indexed_copy){ .die = part->ref }));
	AUTO(free_walk)
	struct walk walk = { .binary = binary,
			     .file = instance->definition.file,
			     .selection = { instance->definition.line, UINT32_MAX, false },
			     .points = points };
	TRY(walk_body(&walk, point->subprogram, &copies));
	points_sort_unique(points, first);
	return nullptr;
}

/*
 * Adds the holders of the functions that begin on the selected lines, and of the last ones to begin
 * before them: of those that may be closures, back to one that is not.
 */
static struct sonde_error *find_defining_bodies(const struct walk *walk,
						struct die_vec *subprograms)
{
	AUTO_VEC struct function_vec functions = {};
	AUTO_VEC struct copy_vec copies = {};
	uint32_t earliest = 0;

	TRY(index_file_functions(walk->binary, walk->file, &functions));
	VEC_FOR_EACH(function, &functions)
		if (function->line <= walk->selection.first && !names_a_closure(function->name))
			earliest = MAX(earliest, function->line);
	VEC_FOR_EACH(function, &functions)
		if (function->line >= earliest && function->line <= walk->selection.last)
			TRY(index_copies(walk->binary, function->number, &copies));
	return add_subprograms(&copies, subprograms);
}

/* Each line of assembly is one instruction, or one macro. */
static struct sonde_error *find_bodies_with_rows(const struct walk *walk, die_ref ref,
						 struct die_vec *subprograms,
						 struct address_vec *loose)
{
	struct code_unit *unit = nullptr;

	TRY(code_unit_open(walk->binary, ref, &unit));
	TRY(code_unit_need_rows(unit));
	VEC_FOR_EACH(row, &unit->rows) {
		const char *path = nullptr;
		die_ref subprogram = 0;

		if (row->ends_sequence || !wants_line(walk, row->line))
			continue;
		TRY(debuginfo_file_path(walk->binary, &unit->die, row->file, &path));
		if (!same_file(path, walk->file))
			continue;
		TRY(code_unit_function_at(unit, row->address, &subprogram));
		bool repeats = row > unit->rows.items && row[-1].line == row->line &&
			       row[-1].file == row->file && !row[-1].ends_sequence;
		if (subprogram)
			TRY(VEC_PUSH(subprograms, subprogram));
		else if (!repeats && row[1].address > row->address)
			TRY(VEC_PUSH(loose, row->address));
	}
	return nullptr;
}

/* A unit's bodies are walked while its rows are at hand: the cache cannot keep a header's units. */
static struct sonde_error *walk_file(struct walk *walk, const struct die_vec *units,
				     struct address_vec *loose)
{
	AUTO_VEC struct address_vec walked = {};
	AUTO_VEC struct die_vec found = {};
	size_t count = 0;

	VEC_FOR_EACH(unit, units) {
		TRY(find_bodies_with_rows(walk, *unit, &found, loose));
		TRY(walk_bodies(walk, &found, nullptr));
		while (found.count)
			TRY(VEC_PUSH(&walked, found.items[--found.count]));
	}
	VEC_SORT(&walked, compare_addresses);
	TRY(find_defining_bodies(walk, &found));
	VEC_FOR_EACH(subprogram, &found)
		if (!addresses_contain(&walked, *subprogram))
			found.items[count++] = *subprogram;
	found.count = count;
	return walk_bodies(walk, &found, nullptr);
}

struct sonde_error *file_line_points(struct binary *binary, const char *path,
				     struct line_selection selection, struct point_vec *points)
{
	AUTO(free_walk)
	struct walk walk = {
		.binary = binary, .file = path, .selection = selection, .points = points
	};
	AUTO_VEC struct address_vec loose = {};
	AUTO_VEC struct die_vec units = {};
	size_t first = points->count;

	TRY(index_file_units(binary, path, &units));
	TRY(walk_file(&walk, &units, &loose));
	census_add_caveats(&walk.census, points, first);
	VEC_FOR_EACH(address, &loose) {
		struct code_point point;

		TRY(point_at(binary, *address, &point));
		TRY(VEC_PUSH(points, point));
	}
	return widen_opening_brace(&walk, first);
}
