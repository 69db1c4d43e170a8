/* Where in its function a variable can be read. */
#include "dwarf/body.h"
#include "dwarf/values/evaluate.h"
#include "dwarf/values/operations.h"
#include "dwarf/values/site_scope.h"

struct line_scope_vec VEC_OF(struct site_scope *);

static int compare_lines(const void *a, const void *b)
{
	return COMPARE((*(struct site_scope *const *)a)->point.place.line,
		       (*(struct site_scope *const *)b)->point.place.line);
}

static struct sonde_error *need_lines(struct site_scope *scope)
{
	struct binary *binary = scope->frame.memo->binary;
	AUTO_VEC struct line_scope_vec lines = {};
	AUTO_VEC struct point_vec points = {};
	struct scope *line;

	if (scope->lines)
		return nullptr;
	TRY(points_of_every_line(binary, &scope->point, &points));
	VEC_FOR_EACH(point, &points) {
		TRY(dwarf_scope_open(binary, point, MOMENT_AT_ADDRESS, scope->scope.arena, &line));
		if (same_file(point->place.file, scope->point.place.file))
			TRY(VEC_PUSH(&lines, site_scope_of(line)));
	}
	VEC_SORT(&lines, compare_lines);
	TRY_ALLOC(scope->lines = VEC_KEEP(scope->scope.arena, &lines));
	return nullptr;
}

/* Of all variables of that name, unless meant is one of them. */
static struct sonde_error *is_readable(struct site_scope *scope, const char *name,
				       const struct local *meant, bool *readable)
{
	const struct local *local;
	struct variable variable;

	TRY(scope_find_local(scope, name, &local, &variable));
	*readable = local && (!meant || local->identity == meant->identity) &&
		    !location_why_unavailable(variable.location);
	return nullptr;
}

static void add_run(struct text *text, size_t start, uint32_t first, uint32_t last)
{
	if (!first)
		return;
	text_printf(text, "%s%u", text->length > start ? ", " : "", first);
	if (last > first)
		text_printf(text, "-%u", last);
}

/* A run spans the lines without code that lie within it. */
struct sonde_error *scope_readable_lines(struct scope *base, const char *name, struct text *text)
{
	struct site_scope *scope = site_scope_of(base);
	size_t start = text->length;
	uint32_t first = 0, last = 0;
	const struct local *meant;
	struct variable variable;

	TRY(scope_find_local(scope, name, &meant, &variable));
	TRY(need_lines(scope));
	for (size_t i = 0; i < scope->lines->count;) {
		uint32_t line = scope->lines->items[i]->point.place.line;
		bool readable = false;

		for (; i < scope->lines->count && scope->lines->items[i]->point.place.line == line;
		     i++)
			if (!readable)
				TRY(is_readable(scope->lines->items[i], name, meant, &readable));
		if (readable) {
			first = first ?: line;
			last = line;
		} else {
			add_run(text, start, first, last);
			first = 0;
		}
	}
	add_run(text, start, first, last);
	return text_check(text);
}

static struct sonde_error *add_range(struct range_vec *ranges, struct address_range range)
{
	if (range.start >= range.end)
		return nullptr;
	if (!ranges->count || ranges->items[ranges->count - 1].end != range.start)
		return VEC_PUSH(ranges, range);
	ranges->items[ranges->count - 1].end = range.end;
	return nullptr;
}

static struct sonde_error *add_list_ranges(const struct site_scope *scope,
					   const struct local *local, const struct type *type,
					   struct range_vec *ranges)
{
	struct frame frame = scope->frame;
	Dwarf_Die die = local->die;
	struct location_entry entry;
	struct location_list list;
	Dwarf_Attribute attribute;
	struct location location;

	if (!dwarf_attr(&die, DW_AT_location, &attribute) ||
	    !location_list_open(frame.memo, &die, &attribute, &list))
		return nullptr;
	frame.is_at_entry = frame.is_leaving = false;
	frame.view = LAST_VIEW;
	while (location_list_next(&list, &entry)) {
		frame.address = entry.range.end - 1;
		TRY(evaluate_variable(&frame, &die, type, &location));
		if (!location_why_unavailable(location))
			TRY(add_range(ranges, entry.range));
	}
	return nullptr;
}

struct sonde_error *scope_readable_ranges(struct scope *base, const char *name,
					  struct range_vec *ranges)
{
	struct site_scope *scope = site_scope_of(base);
	struct address_range range;
	const struct local *local;
	struct variable variable;
	Dwarf_Addr base_address;
	Dwarf_Die block;

	TRY(scope_find_local(scope, name, &local, &variable));
	if (!local)
		return nullptr;
	if (local_has_list(local))
		return add_list_ranges(scope, local, variable.type, ranges);
	if (!local_has_one_home(local) && location_why_unavailable(variable.location))
		return nullptr;
	block = local->block;
	for (ptrdiff_t offset = 0;
	     (offset = dwarf_ranges(&block, offset, &base_address, &range.start, &range.end)) > 0;)
		TRY(add_range(ranges, range));
	return nullptr;
}
