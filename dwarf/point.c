/* From addresses back to the source. */
#include "dwarf/point.h"

#include "dwarf/body.h"

/* Assembly has rows, but seldom a DIE for the function. */
static struct sonde_error *find_row_outside_functions(struct binary *binary, uint64_t address,
						      struct sonde_source_place *place)
{
	struct code_unit *unit = nullptr;
	die_ref ref = 0;

	if (binary_has_debuginfo(binary))
		TRY(index_unit_at(binary, address, &ref));
	if (!ref)
		return nullptr;
	TRY(code_unit_open(binary, ref, &unit));
	TRY(code_unit_need_rows(unit));
	size_t count = COUNT_UP_TO(unit->rows.items, unit->rows.count, address, address);
	if (!count || unit->rows.items[count - 1].ends_sequence)
		return nullptr;
	place->line = unit->rows.items[count - 1].line;
	return debuginfo_file_path(binary, &unit->die, unit->rows.items[count - 1].file,
				   &place->file);
}

static struct sonde_error *point_by_symbol(struct binary *binary, uint64_t address,
					   struct code_point *point)
{
	struct symbol symbol;

	TRY(binary_symbol_at(binary, address, &symbol));
	*point = (struct code_point){ .address = address,
				      .view = LAST_VIEW,
				      .entry_address = symbol.name ? symbol.address : address,
				      .statement_end = address };
	if (symbol.name)
		TRY(binary_demangle(binary, symbol.name, &point->place.function));
	return find_row_outside_functions(binary, address, &point->place);
}

/* Line 0 is LLVM's for code that serves several lines. */
static struct source_position position_at(const struct body *body, uint64_t address,
					  const struct instance *instance)
{
	const struct body_row *row = body_row_at(body, address);

	if (address < instance->entry_address && address >= body->first_instruction && !row)
		return instance->definition;
	return row && row->position.line
		       ? row->position
		       : (struct source_position){ .file = instance->definition.file };
}

struct sonde_error *point_at(struct binary *binary, uint64_t address, struct code_point *point)
{
	struct body *body = nullptr;

	TRY(body_at(binary, address, &body));
	if (!body)
		return point_by_symbol(binary, address, point);
	TRY(body_need_rows(body));
	struct instance *instance = body_innermost_at(body, address);
	return instance_point(body, instance, address, position_at(body, address, instance), point);
}

struct sonde_error *point_prefer_function(struct binary *binary, const char *function,
					  struct code_point *point)
{
	uint64_t address = point->address;
	struct body *body = nullptr;

	TRY(body_at(binary, address, &body));
	for (size_t i = 0; body && i < body->instance_count; i++) {
		struct instance *instance = &body->instances[i];
		const char *name;

		TRY(instance_name(body, instance, &name));
		if (string_equals(name, function))
			return instance_point(body, instance, address, instance->definition, point);
	}
	return nullptr;
}

struct sonde_error *places_at(struct binary *binary, uint64_t address, struct place_vec *places)
{
	struct body *body = nullptr;
	struct code_point point;

	TRY(body_at(binary, address, &body));
	if (!body) {
		TRY(point_by_symbol(binary, address, &point));
		return point.place.function || point.place.file ? VEC_PUSH(places, point.place)
								: nullptr;
	}
	TRY(body_need_rows(body));
	struct instance *instance = body_innermost_at(body, address);
	for (struct source_position position = position_at(body, address, instance); instance;
	     position = instance->call, instance = instance->caller) {
		struct sonde_source_place place = { .file = position.file, .line = position.line };

		TRY(instance_name(body, instance, &place.function));
		TRY(VEC_PUSH(places, place));
	}
	return nullptr;
}

/* A cold part is named after its function. Of several such, the function jumps to its own. */
static struct sonde_error *add_cold_ranges(struct binary *binary, const struct symbol *function,
					   struct range_vec *ranges)
{
	struct address_range hot = { function->address, function->address + function->size };
	AUTO_VEC struct symbol_vec symbols = {};
	AUTO(arena_free) struct arena arena = {};
	struct flow *flow = nullptr;
	size_t namesakes = 0;

	TRY(binary_symbols_named(binary, function->name, &symbols));
	VEC_FOR_EACH(symbol, &symbols)
		namesakes += string_equals(symbol->name, function->name) &&
			     symbol->address != function->address;
	TRY(flow_build(binary, &hot, namesakes ? 1 : 0, hot.start, &arena, &flow));
	VEC_FOR_EACH(symbol, &symbols) {
		struct address_range cold = { symbol->address, symbol->address + symbol->size };
		bool is_own = !namesakes;

		if (!starts_with(symbol->name + strlen(function->name), ".cold"))
			continue;
		for (size_t i = 0; i < flow->count; i++)
			is_own |= range_contains(cold, flow->steps[i].target);
		if (is_own)
			TRY(VEC_PUSH(ranges, cold));
	}
	return nullptr;
}

struct sonde_error *point_function_ranges(struct binary *binary, const struct code_point *point,
					  struct range_vec *ranges)
{
	struct body *body = nullptr;
	struct symbol symbol;

	if (point->subprogram)
		TRY(body_open(binary, point->subprogram, &body));
	for (size_t i = 0; body && i < body->instances->range_count; i++) {
		struct address_range range = body->instances->ranges[i];

		if (range.start == body->instances->entry_address)
			range.start = MIN(range.start, point->entry_address);
		if (range.start < range.end)
			TRY(VEC_PUSH(ranges, range));
	}
	if (body)
		return nullptr;
	TRY(binary_symbol_at(binary, point->entry_address, &symbol));
	if (!symbol.name || !symbol.size)
		return nullptr;
	TRY(VEC_PUSH(ranges,
		     (struct address_range){ symbol.address, symbol.address + symbol.size }));
	return add_cold_ranges(binary, &symbol, ranges);
}

void points_add_caveat(struct point_vec *points, size_t first, const char *caveat)
{
	for (size_t i = first; i < points->count; i++)
		if (!points->items[i].caveat)
			points->items[i].caveat = caveat;
}

static bool is_call_entry(const struct code_point *point)
{
	return point->is_entry && !point->is_inlined;
}

/* Folded functions have DIEs of their own, but one entry. */
static int compare_points(const void *a, const void *b)
{
	const struct code_point *left = a, *right = b;
	int order = COMPARE(left->address, right->address)
			    ?: COMPARE(is_call_entry(right), is_call_entry(left));

	if (order || is_call_entry(left))
		return order;
	return COMPARE(left->view, right->view) ?: COMPARE(left->function, right->function) ?:
						   COMPARE(left->place.line, right->place.line);
}

void points_sort_unique(struct point_vec *points, size_t first)
{
	size_t count = first + 1;

	if (points->count <= count)
		return;
	qsort(points->items + first, points->count - first, sizeof(*points->items), compare_points);
	for (size_t i = count; i < points->count; i++)
		if (compare_points(&points->items[count - 1], &points->items[i]))
			points->items[count++] = points->items[i];
	points->count = count;
}
