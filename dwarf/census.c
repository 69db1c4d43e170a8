#include "dwarf/census.h"

#include "dwarf/entry.h"

static const char is_missing[] = "some copies of the function have no place for this statement, "
				 "so the count may be too low";

void census_free(struct census *census)
{
	vec_free(&census->copies);
	vec_free(&census->parts);
	vec_free(&census->placed);
	vec_free(&census->unplaced);
	vec_free(&census->codeless);
}

struct sonde_error *census_add_copy(struct census *census, const struct body *body,
				    struct instance *instance)
{
	if (body->style == ROWS_IN_ORDER)
		return nullptr;
	return VEC_PUSH(instance_continues_a_call(body, instance) ? &census->parts
								  : &census->copies,
			instance->definition.line);
}

static bool has_code(const struct body *body, const struct instance *instance,
		     struct source_position line)
{
	struct source_position position;

	for (struct body_row *row = body->rows; row < body->rows + body->row_count; row++)
		if (row->end > row->address && instance_holds(instance, row->innermost) &&
		    body_row_position_in(body, row, instance, &position) &&
		    same_line(position, line))
			return true;
	return false;
}

struct sonde_error *census_add_line(struct census *census, const struct body *body,
				    const struct instance *instance, struct source_position line,
				    bool has_points)
{
	/* Where an inlined copy has lost some of its ranges, its rows seem to be its caller's. */
	if (body->style == ROWS_IN_ORDER || !same_file(instance->definition.file, line.file) ||
	    instance->definition.line > line.line)
		return nullptr;
	if (has_points)
		TRY(VEC_PUSH(&census->placed, line.line));
	/* LLVM has no row for a statement that it has folded away in one copy. */
	if (body->style == ROWS_SHUFFLED)
		return VEC_PUSH(&census->codeless, line.line);
	if (has_points == has_code(body, instance, line))
		return nullptr;
	return VEC_PUSH(has_points ? &census->codeless : &census->unplaced, line.line);
}

static size_t occurrences(const struct address_vec *sorted, uint64_t line)
{
	return count_keys_up_to(sorted->items, sorted->count, sizeof(line), 0, line) -
	       count_keys_up_to(sorted->items, sorted->count, sizeof(line), 0, line - 1);
}

/*
 * A copy with nothing of a statement never runs it, unless the statement can do without code:
 * then it may have gone with the test that guarded it.
 */
static bool may_run_unseen(const struct census *census, const struct code_point *point)
{
	uint32_t line = point->place.line;

	/* A head and its part share out the lines, and may have code of each other's. */
	if (addresses_contain(&census->parts, point->function_line))
		return false;
	return addresses_contain(&census->unplaced, line) ||
	       (addresses_contain(&census->codeless, line) &&
		occurrences(&census->placed, line) <
			occurrences(&census->copies, point->function_line));
}

void census_add_caveats(struct census *census, struct point_vec *points, size_t first)
{
	VEC_SORT(&census->copies, compare_addresses);
	VEC_SORT(&census->parts, compare_addresses);
	VEC_SORT(&census->placed, compare_addresses);
	VEC_SORT(&census->unplaced, compare_addresses);
	VEC_SORT(&census->codeless, compare_addresses);
	for (size_t i = first; i < points->count; i++)
		if (!points->items[i].caveat && may_run_unseen(census, &points->items[i]))
			points->items[i].caveat = is_missing;
}
