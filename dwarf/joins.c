/*
 * A mark has no size. When it ends a block that falls into a jump's target, it gets the target's
 * address, and nothing in DWARF says that the label comes after it. A probe there would also count
 * the paths that jump in. The marks that those paths passed last often give it away.
 */
#include "dwarf/joins.h"

struct join {
	const struct body *body;
	struct body_row *mark;
	struct body_row *end; /* just past the rows at its address */
	bool (*test)(const struct join *join, struct body_row *passed);
};

/* A statement does not follow itself, nor a later part of its line. */
static bool would_repeat(const struct join *join, struct body_row *passed)
{
	const struct instance *owner = body_row_owner(join->body, passed);

	for (struct body_row *row = join->mark; row < join->end; row++)
		if (row != passed && row->is_statement &&
		    same_line(row->position, passed->position) &&
		    row->position.column <= passed->position.column &&
		    body_row_owner(join->body, row) == owner)
			return true;
	return false;
}

static bool position_in_owner(const struct join *join, struct body_row *row,
			      struct source_position *position)
{
	return body_row_position_in(join->body, row, body_row_owner(join->body, join->mark),
				    position) &&
	       same_file(position->file, join->mark->position.file);
}

/* By its indentation, in the mark's own block. */
static bool precedes_in_block(const struct join *join, struct body_row *passed)
{
	struct source_position mark = join->mark->position, position;

	return position_in_owner(join, passed, &position) && position.line < mark.line &&
	       position.column >= mark.column;
}

static bool is_outside_block(const struct join *join, struct body_row *passed)
{
	return !precedes_in_block(join, passed);
}

static enum flow_verdict judge_last_mark(const void *context, const struct flow_step *step)
{
	const struct join *join = context;

	for (struct body_row *row = body_row_at(join->body, step->address);
	     row && row->address == step->address; row = row > join->body->rows ? row - 1 : NULL)
		if (row->is_statement)
			return join->test(join, row) ? FLOW_FOUND : FLOW_BLOCKED;
	return FLOW_GO_ON;
}

static bool comes_from(struct join join, enum flow_ways ways,
		       bool (*test)(const struct join *join, struct body_row *passed))
{
	join.test = test;
	return flow_search_back(join.body->flow, join.mark->address, ways, judge_last_mark, &join);
}

static bool has_code_here(const struct join *join)
{
	struct source_position position;

	return position_in_owner(join, join->end - 1, &position) &&
	       position.line == join->mark->position.line;
}

enum mark_reach reach_of_mark(const struct body *body, struct body_row *mark)
{
	const struct flow_step *step = flow_step_at(body->flow, mark->address);
	struct body_row *last = body_row_at(body, mark->address);

	/* Between a branch and a label there is no block; padding has an address of its own. */
	if (!last || !step || !step->is_target || !flow_falls_into(body->flow, step) ||
	    (step[-1].kind != STEP_PLAIN && step[-1].kind != STEP_CALL))
		return MARK_ON_EVERY_PATH;
	struct join join = { .body = body, .mark = mark, .end = last + 1 };
	if (comes_from(join, BY_JUMPING, would_repeat))
		return MARK_BEFORE_JOIN;
	/* Such as a break that ends a block; but it may also follow a label in the source. */
	if (!has_code_here(&join) && comes_from(join, BY_FALLING, precedes_in_block) &&
	    comes_from(join, BY_JUMPING, is_outside_block))
		return MARK_MAYBE_BEFORE_JOIN;
	return MARK_ON_EVERY_PATH;
}
