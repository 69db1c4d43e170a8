/*
 * Where statements follow each other with no code between them, newer gcc records only the last
 * value that they give a variable. After `n += 1; n += 10;` have begun, the location goes from the
 * old n straight to the final one, and at the second statement it still gives the old.
 *
 * The binary does not say what a statement assigns. So a variable that changes later in such a
 * series is believed only if each statement before the probe's is seen to do something else.
 */
#include "dwarf/values/inquiry.h"
#include "dwarf/values/operations.h"

enum { MAX_ROWS = 256 };

/* Whether an entry of the variable's list begins or ends just before the mark. */
static bool is_set_before(const struct inquiry *inquiry, const struct local *local,
			  const struct body_row *mark)
{
	struct location_entry entry;
	struct location_list list;

	if (!location_list_of(inquiry->frame->memo, local->die, &list))
		return false;
	while (location_list_next(&list, &entry))
		if ((entry.range.start == mark->address && entry.first_view == mark->view) ||
		    (entry.range.end == mark->address && entry.end_view == mark->view &&
		     mark->view))
			return true;
	return false;
}

static bool branches_or_stores(const struct inquiry *inquiry, const struct body_row *mark)
{
	const struct flow *flow = inquiry->body->flow;
	const struct flow_step *step = flow_step_at(flow, mark->address);

	for (; step && step < flow->steps + flow->count; step++) {
		const struct body_row *row = step->stores || step->kind == STEP_BRANCH
						     ? body_row_at(inquiry->body, step->address)
						     : nullptr;

		if (row && same_line(row->position, mark->position))
			return true;
		if (step->kind > STEP_CALL)
			break;
	}
	return false;
}

static bool heads_block(const struct body_row *mark, const struct body_row *next)
{
	return next->position.line > mark->position.line &&
	       next->position.column > mark->position.column;
}

static bool does_something_else(const struct inquiry *inquiry, const struct body_row *mark,
				const struct body_row *next)
{
	VEC_FOR_EACH(local, inquiry->scope->locals) {
		Dwarf_Die die = local->die;

		if (local != inquiry->local &&
		    (die_number(&die, DW_AT_decl_line) == mark->position.line ||
		     is_set_before(inquiry, local, next)))
			return true;
	}
	return heads_block(mark, next) || branches_or_stores(inquiry, mark);
}

static bool is_in_one_block(const struct flow *flow, uint64_t start, const struct flow_step *end)
{
	for (; end->address > start; end--)
		if (!flow_only_falls_into(flow, end) || end[-1].kind == STEP_BRANCH)
			return false;
	return true;
}

struct sonde_error *may_miss_assignment(const struct inquiry *inquiry, bool *may)
{
	const struct frame *frame = inquiry->frame;
	const struct body *body = inquiry->body;
	struct body_row *own = body_rows_from(body, frame->address), *next;
	bool holds;

	TRY(inquiry_holds_at(inquiry, frame->address, LAST_VIEW, &holds));
	while (own < body->rows + body->row_count && own->address == frame->address &&
	       own->view < frame->view)
		own++;
	if (holds || own == body->rows + body->row_count)
		return nullptr;
	next = own;
	for (struct body_row *mark = own; !*may && mark-- > body->rows && own - mark < MAX_ROWS;) {
		if (!mark->is_statement || body_row_owner(body, mark) != inquiry->instance)
			continue;
		if (next->address != frame->address ||
		    mark->position.line == inquiry->instance->definition.line ||
		    !is_in_one_block(body->flow, mark->address, inquiry->step) ||
		    is_set_before(inquiry, inquiry->local, next))
			break;
		*may = !does_something_else(inquiry, mark, next);
		next = mark;
	}
	return nullptr;
}
