/*
 * A mark has no size. When it ends a block that falls into a jump's target, it gets the target's
 * address, and nothing in DWARF says that the label comes after it. A probe there would also count
 * the paths that jump in. The marks that those paths passed last often give it away.
 */
#include "dwarf/joins.h"

#include <dwarf.h>

struct join {
	const struct body *body;
	struct body_row *mark;
	struct body_row *end;	/* just past the rows at its address */
	uint32_t previous_line; /* of the statement before it in its block */
	bool (*test)(const struct join *join, struct body_row *passed);
};

/* The head of a split function and its part are two copies of one source. */
static bool in_same_function(const struct body *body, struct body_row *a, struct body_row *b)
{
	const struct instance *left = body_row_owner(body, a), *right = body_row_owner(body, b);

	return left == right || ((left->caller == right || right->caller == left) &&
				 same_position(left->definition, right->definition));
}

/*
 * A statement does not follow itself, nor a later part of its line. But a loop's test does, with
 * the increment between.
 */
static bool would_repeat(const struct join *join, struct body_row *passed)
{
	bool is_past_increment = false;

	for (struct body_row *row = join->mark; row < join->end; row++) {
		if (row == passed || !row->is_statement ||
		    !same_line(row->position, passed->position) ||
		    !in_same_function(join->body, row, passed))
			continue;
		if (row->position.column < passed->position.column ||
		    (row->position.column == passed->position.column && !is_past_increment))
			return true;
		is_past_increment = true;
	}
	return false;
}

static bool position_in_owner(const struct join *join, struct body_row *row,
			      struct source_position *position)
{
	*position = row->position;
	return (in_same_function(join->body, row, join->mark) ||
		body_row_position_in(join->body, row, body_row_owner(join->body, join->mark),
				     position)) &&
	       same_file(position->file, join->mark->position.file);
}

static bool is_in_previous_statement(const struct join *join, struct body_row *passed)
{
	struct source_position position;

	return position_in_owner(join, passed, &position) && position.line >= join->previous_line &&
	       position.line <= join->mark->position.line;
}

static bool is_nested_in_previous_statement(const struct join *join, struct body_row *passed)
{
	struct source_position position;

	return position_in_owner(join, passed, &position) && position.line > join->previous_line &&
	       position.line < join->mark->position.line;
}

static bool skips_previous_statement(const struct join *join, struct body_row *passed)
{
	return !is_in_previous_statement(join, passed);
}

static enum flow_verdict judge_last_mark(const void *context, const struct flow_step *step)
{
	const struct join *join = context;

	for (struct body_row *row = body_row_at(join->body, step->address);
	     row && row->address == step->address; row = row > join->body->rows ? row - 1 : nullptr)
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

/* By indentation. Before a function's first statement is its name; before a block's, nothing. */
static uint32_t previous_statement_line(const struct body *body, struct body_row *mark)
{
	struct source_position at = mark->position, previous = {};

	for (struct body_row *row = body->rows; row < body->rows + body->row_count; row++) {
		struct source_position other = row->position;

		if (row->is_statement && other.line < at.line && other.line >= previous.line &&
		    other.column <= at.column && same_file(other.file, at.file) &&
		    (other.line > previous.line || other.column < previous.column) &&
		    in_same_function(body, row, mark))
			previous = other;
	}
	if (previous.column == at.column)
		return previous.line;
	return previous.column <= 1 ? body_row_owner(body, mark)->definition.line : 0;
}

static bool has_label_on(Dwarf_Die *scope, uint32_t first, uint32_t last, unsigned int depth)
{
	Dwarf_Die die;
	int line;

	if (depth > MAX_SCOPE_DEPTH || dwarf_child(scope, &die))
		return false;
	do {
		if (dwarf_tag(&die) == DW_TAG_label && !dwarf_decl_line(&die, &line) &&
		    (uint32_t)line >= first && (uint32_t)line <= last)
			return true;
		if (dwarf_tag(&die) == DW_TAG_lexical_block &&
		    has_label_on(&die, first, last, depth + 1))
			return true;
	} while (!dwarf_siblingof(&die, &die));
	return false;
}

bool has_label_between(struct instance *instance, uint32_t first, uint32_t last)
{
	Dwarf_Die *function = &instance->die, origin;
	Dwarf_Attribute attribute;

	if (dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &attribute), &origin))
		function = &origin;
	return has_label_on(function, first, last, 0);
}

/* A case has no DIE, but a switch shows as branches to several places from one position. */
static bool is_part_of_switch(const struct body *body, const struct flow_step *branch)
{
	const struct body_row *row = body_row_at(body, branch->address);

	for (size_t i = 0; row && i < body->flow->edge_count; i++) {
		const struct flow_step *other = &body->flow->steps[body->flow->edges[i].from];
		const struct body_row *other_row = body_row_at(body, other->address);

		if (other->kind == STEP_BRANCH && other->target != branch->target && other_row &&
		    other_row->innermost == row->innermost &&
		    same_position(other_row->position, row->position))
			return true;
	}
	return false;
}

static bool may_follow_a_case(const struct body *body, uint64_t address)
{
	for (size_t i = 0; i < body->flow->edge_count; i++) {
		const struct flow_step *jump = &body->flow->steps[body->flow->edges[i].from];

		if (jump->target == address && jump->kind == STEP_BRANCH &&
		    is_part_of_switch(body, jump))
			return true;
	}
	return false;
}

/* Without a label, no path comes to a statement in mid-block but from the one before it. */
static enum mark_reach judge_by_blocks(struct join join)
{
	if (has_code_here(&join))
		return MARK_ON_EVERY_PATH;
	join.previous_line = previous_statement_line(join.body, join.mark);
	if (!join.previous_line || !comes_from(join, BY_JUMPING, skips_previous_statement) ||
	    has_label_between(body_row_owner(join.body, join.mark), join.previous_line + 1,
			      join.mark->position.line))
		return MARK_ON_EVERY_PATH;
	/* If the statement before it has its mark here too, the label is before both or after both.
	 */
	for (struct body_row *row = join.mark;
	     row > join.body->rows && row[-1].address == row->address;)
		if ((--row)->is_statement && row->position.line == join.previous_line)
			return reach_of_mark(join.body, row);
	if (!comes_from(join, BY_FALLING, is_in_previous_statement))
		return MARK_ON_EVERY_PATH;
	/* Paths do join after a loop or an if, and threading may have dropped the marks of one. */
	bool follows_a_block = comes_from(join, BY_FALLING, is_nested_in_previous_statement);
	return follows_a_block || may_follow_a_case(join.body, join.mark->address)
		       ? MARK_MAYBE_BEFORE_JOIN
		       : MARK_BEFORE_JOIN;
}

enum mark_reach reach_of_mark(const struct body *body, struct body_row *mark)
{
	const struct flow_step *step = flow_step_at(body->flow, mark->address);
	struct body_row *last = body_row_at(body, mark->address);

	if (!last || !step || !step->is_target)
		return MARK_ON_EVERY_PATH;
	struct join join = { .body = body, .mark = mark, .end = last + 1 };
	if (step->address == body->flow->entry)
		return has_code_here(&join) ? MARK_ON_EVERY_PATH : MARK_MAYBE_BEFORE_JOIN;
	/* Marks before padding have its address, not the label's. */
	if (!flow_falls_into(body->flow, step) || step[-1].kind == STEP_NOP)
		return MARK_ON_EVERY_PATH;
	enum mark_reach reach = comes_from(join, BY_JUMPING, would_repeat) ? MARK_BEFORE_JOIN
									   : judge_by_blocks(join);
	/* A probe on a branch would fire when it is taken too. */
	return reach == MARK_BEFORE_JOIN && step[-1].kind == STEP_BRANCH ? MARK_MAYBE_BEFORE_JOIN
									 : reach;
}

/* Whether the marks from later to the last of the address repeat those from mark on. */
static bool repeats_to_the_end(const struct body_row *mark, const struct body_row *later,
			       const struct body_row *last)
{
	for (; later <= last; later++) {
		if (!later->is_statement)
			continue;
		while (!mark->is_statement)
			mark++;
		if (!same_position(mark++->position, later->position))
			return false;
	}
	return true;
}

/* What stands for mark at the jump's target, if the marks from first on are the first there. */
static struct body_row *repeat_at_target(const struct body *body, struct body_row *first,
					 const struct body_row *mark, const struct flow_step *jump)
{
	struct body_row *end = body->rows + body->row_count, *repeat = nullptr;
	struct body_row *later = body_rows_from(body, jump->target);

	for (struct body_row *row = first; row < end && row->address == jump->address; row++) {
		if (!row->is_statement)
			continue;
		while (later < end && later->address == jump->target && !later->is_statement)
			later++;
		if (later == end || later->address != jump->target ||
		    !same_position(row->position, later->position) ||
		    body_row_owner(body, row) != body_row_owner(body, later))
			return nullptr;
		repeat = row == mark ? later : repeat;
		later++;
	}
	return repeat;
}

/* Where gcc replaced the end of a block by a jump to equal code, it may keep that end's marks. */
static struct body_row *mark_after_jump(const struct body *body, struct body_row *mark,
					const struct flow_step *jump)
{
	struct body_row *repeat = nullptr;

	for (struct body_row *first = body_rows_from(body, jump->address); first <= mark && !repeat;
	     first++)
		repeat = repeat_at_target(body, first, mark, jump);
	return repeat ?: mark;
}

struct body_row *surviving_mark(const struct body *body, struct body_row *mark)
{
	const struct flow_step *step = flow_step_at(body->flow, mark->address);
	struct body_row *last = body_row_at(body, mark->address);

	if (last && step && step->kind == STEP_JUMP && step->target != step->address)
		return mark_after_jump(body, mark, step);
	for (struct body_row *later = last; step && step->is_target && last && later > mark;
	     later--)
		if (later->is_statement && repeats_to_the_end(mark, later, last) &&
		    have_one_source(body_row_owner(body, mark), body_row_owner(body, later)))
			return later;
	return mark;
}

/* The nearest mark at the address, in that direction, of another line of the same copy. */
static struct body_row *neighbour_of(const struct body *body, struct body_row *mark, int direction)
{
	for (struct body_row *row = mark; row >= body->rows && row < body->rows + body->row_count &&
					  row->address == mark->address;
	     row += direction)
		if (row->is_statement && row->position.line != mark->position.line &&
		    body_row_owner(body, row) == body_row_owner(body, mark))
			return row;
	return nullptr;
}

static bool is_from_previous_line_on(const struct join *join, struct body_row *passed)
{
	struct source_position position;

	return position_in_owner(join, passed, &position) && position.line >= join->previous_line;
}

/* The loop's test follows it, control comes to it from outside the loop, and it is not first. */
bool is_stray_copy(const struct body *body, struct body_row *mark)
{
	struct body_row *before = neighbour_of(body, mark, -1), *test = neighbour_of(body, mark, 1);

	if (!test || test->position.line > mark->position.line)
		return false;
	struct join join = { .body = body, .mark = mark, .previous_line = test->position.line };

	if (before ? before->position.line > test->position.line ||
			     (before->position.line == test->position.line &&
			      before->position.column >= test->position.column)
		   : comes_from(join, BY_ANY_WAY, is_from_previous_line_on))
		return false;
	for (struct body_row *row = body->rows; row < body->rows + body->row_count; row++)
		if (row->is_statement && row->position.line > test->position.line &&
		    row->position.line < mark->position.line &&
		    body_row_owner(body, row) == body_row_owner(body, mark))
			return true;
	return false;
}
