/*
 * gcc does not keep its marks true when it reshapes control flow. Threading a jump drops the marks
 * of the tests and copies that the jump passes over, merging equal code keeps the marks of one
 * copy, and code that is hoisted above its condition takes its mark along, as does a block that
 * loses its test. Each shows as a move
 * from mark to mark that the source cannot make.
 */
#include "dwarf/succession.h"

#include "dwarf/entry.h"
#include "dwarf/joins.h"
#include "dwarf/mark_graph.h"
#include "dwarf/values/attribute.h"

static const char is_bypassed[] =
	"the compiler has led some paths around this statement, so the count may be too low";
static const char is_shared[] =
	"the compiler has merged this statement with others like it, so the count may be too high";
static const char is_hoisted[] =
	"the compiler has moved this statement above its condition, so the count may be too high";
static const char is_unguarded[] =
	"the compiler has removed the test that guards this statement, so the count may be too high";
static const char is_loop_test[] =
	"the start of this loop cannot be told from its turns, so the count may include those";

struct survey {
	struct body *body;
	struct instance *instance;
	struct mark_graph graph;
	const struct move_vec *moves;
};

/*
 * Whether a line of instance, or any if line is 0, calls or stores before the code at address can
 * branch. No thread passes over such a statement.
 */
static bool surely_acts(const struct body *body, const struct instance *instance, uint64_t line,
			uint64_t address)
{
	const struct flow *flow = body->flow;

	for (const struct flow_step *step = flow_step_at(flow, address);
	     step && step < flow->steps + flow->count; step++) {
		struct body_row *row =
			step_has_effect(step) ? body_row_at(body, step->address) : nullptr;
		struct source_position position;

		if (row && step->kind != STEP_BRANCH &&
		    body_row_position_in(body, row, instance, &position) &&
		    (!line || position.line == line))
			return true;
		if (step->kind > STEP_CALL)
			break;
	}
	return false;
}

/* The branches of an `if` have its condition's column, and those of a switch or macro its own. */
static bool may_be_switch(const struct survey *survey, const struct marked_line *line)
{
	const struct flow *flow = survey->body->flow;

	for (size_t i = 0; line->mark && i < flow->edge_count; i++) {
		const struct flow_step *jump = &flow->steps[flow->edges[i].from];
		const struct body_row *row = body_row_at(survey->body, jump->address);

		if (jump->kind != STEP_JUMP && row &&
		    same_position(row->position, line->mark->position))
			return true;
	}
	return false;
}

struct leap {
	struct marked_line *first; /* of the gates that a move leaves out; NULL if none */
	size_t depth;		   /* how many of them are the heads of blocks */
	bool skips_action;
};

static struct leap measure_leap(const struct survey *survey, struct move move)
{
	struct leap leap = {};

	for (struct marked_line *inner = move.to; inner->gate && inner->gate > move.from;
	     inner = inner->gate) {
		leap.first = inner->gate;
		leap.depth += inner->gate == inner->head;
		leap.skips_action = leap.skips_action ||
				    surely_acts(survey->body, survey->instance, inner->gate->line,
						inner->gate->mark->address);
	}
	return leap;
}

/* Whether the source may have a way to the mark that passes no line from first on. */
static bool has_other_way_in(const struct survey *survey, struct move move,
			     const struct marked_line *first)
{
	return reach_of_mark(survey->body, move.mark) != MARK_ON_EVERY_PATH ||
	       has_label_between(survey->instance, (uint32_t)first->line, (uint32_t)move.to->line);
}

static bool enters_midway(struct move move)
{
	return move.mark->position.column != move.to->column;
}

/* Whether the move closes a loop: control can go on from its end to its start, line by line. */
static bool closes_loop(const struct survey *survey, struct move back)
{
	back.to->reached_from = back.to;
	VEC_FOR_EACH(move, survey->moves)
		if (move->from < move->to && move->from->reached_from == back.to)
			move->to->reached_from = back.to;
	return back.from->reached_from == back.to;
}

static void judge_move_back(const struct survey *survey, struct move move)
{
	if (move.to->gate && !move.to->is_head_only && !enters_midway(move) &&
	    !is_in_block_of(move.from, move.to) && !closes_loop(survey, move) &&
	    !has_other_way_in(survey, move, move.to->gate))
		move.to->caveat = is_shared;
}

/*
 * The leftmost mark of a loop's line is passed on each turn if that of its beginning is lost, and
 * in a macro, whose marks have one column.
 */
static bool repeats_first_mark(struct move move)
{
	const struct marked_line *head = move.from;

	while (head > move.to)
		head = head->head;
	return head == move.to && (move.from > move.to || move.from_column > move.to->column) &&
	       !enters_midway(move);
}

/* A test with nothing under it: its block may live on as another that is like it. */
static bool lacks_its_block(const struct marked_line *line)
{
	return line->exits > 1 && !(line[1].is_under_head && line[1].head == line);
}

static void judge_move_on(const struct survey *survey, struct move move)
{
	struct leap leap = measure_leap(survey, move);
	bool is_entry = !move.from->mark;

	if (!leap.first ||
	    (is_entry && instance_continues_a_call(survey->body, survey->instance)) ||
	    has_other_way_in(survey, move, leap.first) || may_be_switch(survey, move.from))
		return;
	if (leap.skips_action || leap.depth > 1) {
		if (!enters_midway(move) &&
		    (move.to->gate == move.to->head ? lacks_its_block(move.from)
						    : move.from == move.to->head))
			move.to->caveat = is_shared;
		return;
	}
	for (struct marked_line *gate = move.to; gate != leap.first;) {
		gate = gate->gate;
		gate->caveat = is_bypassed;
	}
}

/* Whether the next branch after the mark is the test of the block that the mark is in. */
static bool precedes_own_test(const struct survey *survey, struct move move)
{
	const struct flow *flow = survey->body->flow;
	const struct flow_step *step = flow_step_at(flow, move.mark->address);

	if (move.from != move.to->gate || move.from != move.to->head || !step)
		return false;
	for (const struct flow_step *earlier = step;; earlier--) {
		struct body_row *row = body_row_at(survey->body, earlier->address);

		if (!row || (earlier < step && earlier->kind == STEP_BRANCH))
			return false;
		if (earlier->address == move.from->mark->address)
			break;
		if (!flow_only_falls_into(flow, earlier))
			return false;
	}
	while (step + 1 < flow->steps + flow->count && step->kind < STEP_CALL && !step[1].is_target)
		step++;
	struct body_row *test = body_row_at(survey->body, step->address);

	for (struct body_row *row = move.mark; test && row <= test; row++)
		if (row->is_statement && row->position.line == move.from->line)
			return false;
	return step->kind == STEP_BRANCH && test &&
	       same_line(test->position, move.from->mark->position);
}

/* Whether control runs from a mark of the head's line to this mark with no way out. */
static bool cannot_branch(const struct survey *survey, const struct marked_line *head,
			  struct body_row *mark)
{
	const struct flow *flow = survey->body->flow;
	const struct flow_step *step = flow_step_at(flow, mark->address);

	for (struct body_row *row = mark; step && row-- > survey->body->rows;) {
		for (; step->address > row->address; step--)
			if (!flow_falls_into(flow, step) || step[-1].kind == STEP_BRANCH)
				return false;
		if (row->is_statement && body_row_owner(survey->body, row) == survey->instance)
			return same_line(row->position, head->mark->position);
	}
	return false;
}

/* Whether the first effect from the mark on belongs to the block that its line begins. */
static bool block_acts(const struct survey *survey, const struct marked_line *first,
		       const struct body_row *mark)
{
	const struct body *body = survey->body;
	const struct flow_step *step = flow_step_at(body->flow, mark->address);

	for (; step && step < body->flow->steps + body->flow->count; step++) {
		struct body_row *row =
			step_has_effect(step) ? body_row_at(body, step->address) : nullptr;
		struct source_position position;

		if (row && body_row_position_in(body, row, survey->instance, &position)) {
			const struct marked_line *line =
				mark_graph_line(&survey->graph, position.line);

			return !line || (line >= first && is_in_block_of(line, first));
		}
		if (step->kind > STEP_CALL)
			break;
	}
	return false;
}

/* It is neither the opening brace of the function nor the head of a loop. */
static bool may_be_test(const struct survey *survey, const struct marked_line *head)
{
	return head->mark && head->column > 1 && !head->is_looped_to &&
	       head->mark != body_rows_from(survey->body, survey->body->flow->entry);
}

/*
 * When nothing is left of a block but marks, newer gcc drops its test and keeps them. A block that
 * does something, and has no test, is one whose condition always holds.
 */
static void find_lost_tests(const struct survey *survey)
{
	const struct marked_line *end = survey->graph.lines + survey->graph.count;
	const struct body *body = survey->body;

	if (!is_made_by_new_gcc(&body->unit->die))
		return;
	for (struct body_row *row = body->rows; row < body->rows + body->row_count; row++) {
		struct marked_line *line =
			row->is_statement && body_row_owner(body, row) == survey->instance
				? mark_graph_line(&survey->graph, row->position.line)
				: nullptr;
		const struct marked_line *head = line && line->is_under_head ? line->head : nullptr;

		if (head && may_be_test(survey, head) && cannot_branch(survey, head, row) &&
		    !block_acts(survey, line, row))
			for (; line < end && line->indent > head->indent; line++)
				line->caveat = is_unguarded;
	}
}

/*
 * A test that guards a block has no jump of its own. If control still goes from it to outside its
 * own block, it has left out the statements that follow.
 */
static void find_early_exits(const struct survey *survey)
{
	const struct mark_graph *graph = &survey->graph;

	for (struct marked_line *line = graph->lines + 1; line < graph->lines + graph->count;
	     line++) {
		const struct marked_line *gate = line->gate;

		if (gate && gate != line->head &&
		    (gate->caveat ||
		     (gate->enters_block && gate->leaves_block && !may_be_switch(survey, gate))) &&
		    !has_label_between(survey->instance, (uint32_t)gate->line,
				       (uint32_t)line->line))
			line->caveat = is_bypassed;
	}
}

/*
 * A call that was inlined left of a line's first mark belongs to a statement that has lost its own.
 * But the mark of a loop's test is at its operator.
 */
static void find_lost_beginnings(const struct survey *survey)
{
	const struct instance *instance = survey->instance;

	for (const struct instance *call = instance + 1; call <= instance->last;
	     call = call->last + 1) {
		struct marked_line *line = mark_graph_line(&survey->graph, call->call.line);

		if (line && line->mark && !line->is_looped_to && call->call.column &&
		    call->call.column < line->column)
			line->caveat = is_bypassed;
	}
}

/* A path that has joined a block goes on through the rest of it. */
static void spread_sharing(const struct mark_graph *graph)
{
	for (size_t i = 0; i < graph->count; i++) {
		struct marked_line *line = &graph->lines[i];

		if (line->gate == line - 1 && line->gate->caveat == is_shared &&
		    line->gate != line->head)
			line->caveat = is_shared;
	}
}

static struct sonde_error *survey_instance(struct body *body, struct instance *instance)
{
	AUTO_VEC struct move_vec moves = {};
	struct survey survey = { .body = body, .instance = instance, .moves = &moves };

	TRY(mark_graph_build(body, instance, &survey.graph, &moves));
	find_early_exits(&survey);
	VEC_FOR_EACH(move, &moves) {
		if (move->from > move->to)
			judge_move_back(&survey, *move);
		else if (move->from < move->to)
			judge_move_on(&survey, *move);
		if (repeats_first_mark(*move))
			move->to->caveat = is_loop_test;
		if (move->from->mark && precedes_own_test(&survey, *move))
			move->to->caveat = is_hoisted;
	}
	find_lost_tests(&survey);
	find_lost_beginnings(&survey);
	spread_sharing(&survey.graph);
	TRY_ALLOC(instance->marks =
			  arena_copy(&body->unit->arena, &survey.graph, sizeof(survey.graph)));
	return nullptr;
}

static struct sonde_error *find_line(struct body *body, struct instance *instance, uint32_t number,
				     const struct marked_line **line)
{
	if (!instance->marks)
		TRY(survey_instance(body, instance));
	*line = mark_graph_line(instance->marks, number);
	return nullptr;
}

/* What is inlined into a statement shares its fate, but merged calls are all still counted. */
static struct sonde_error *find_callers_caveat(struct body *body, struct instance *instance,
					       const char **caveat)
{
	const struct marked_line *line;

	for (; !*caveat && instance->caller; instance = instance->caller) {
		TRY(find_line(body, instance->caller, instance->call.line, &line));
		if (line && line->caveat != is_shared)
			*caveat = line->caveat;
	}
	return nullptr;
}

struct sonde_error *succession_add_caveats(struct body *body, struct instance *instance,
					   uint32_t number, struct point_vec *points, size_t first)
{
	const struct marked_line *line = nullptr;
	bool is_entry = number == instance->definition.line;

	if (body->style != ROWS_MARK_STATEMENTS || first == points->count)
		return nullptr;
	TRY(body_need_flow(body));
	if (!is_entry)
		TRY(find_line(body, instance, number, &line));
	const char *caveat = line ? line->caveat : nullptr;

	if (!surely_acts(body, instance, 0, instance->entry_address) &&
	    !surely_acts(body, instance, is_entry ? 0 : number, points->items[first].address))
		TRY(find_callers_caveat(body, instance, &caveat));
	points_add_caveat(points, first, caveat);
	return nullptr;
}
