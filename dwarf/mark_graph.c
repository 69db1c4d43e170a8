#include "dwarf/mark_graph.h"

#include "dwarf/joins.h"

enum { MAX_NEXT_MARKS = 16, WIDEST_INDENT = 8 };

struct survey {
	struct body *body;
	struct instance *instance;
	struct mark_graph *graph;
	struct address_vec strays; /* the numbers of rows for which is_stray_copy() holds */
};

static void survey_free(struct survey *survey)
{
	vec_free(&survey->strays);
}

static bool is_stray(const struct survey *survey, const struct body_row *row)
{
	return addresses_contain(&survey->strays, (uint64_t)(row - survey->body->rows));
}

struct marked_line *mark_graph_line(const struct mark_graph *graph, uint64_t line)
{
	size_t count = COUNT_UP_TO(graph->lines, graph->count, line, line);

	return count && graph->lines[count - 1].line == line ? &graph->lines[count - 1] : nullptr;
}

static bool is_own_mark(const struct survey *survey, struct body_row *row)
{
	struct source_position definition = survey->instance->definition;

	return row->is_statement && row->position.line > definition.line &&
	       !is_stray(survey, row) && same_file(row->position.file, definition.file) &&
	       body_row_owner(survey->body, row) == survey->instance;
}

static int compare_marked_lines(const void *a, const void *b)
{
	const struct marked_line *left = a, *right = b;

	return COMPARE(left->line, right->line) ?: COMPARE(left->column, right->column);
}

static struct sonde_error *list_lines(struct survey *survey)
{
	AUTO_VEC struct VEC_OF(struct marked_line) lines = {};
	struct body *body = survey->body;
	size_t count = 1;

	TRY(VEC_PUSH(&lines, (struct marked_line){ .line = survey->instance->definition.line }));
	for (struct body_row *row = body->rows; row < body->rows + body->row_count; row++) {
		if (!is_own_mark(survey, row))
			continue;
		if (is_stray_copy(body, row))
			TRY(VEC_PUSH(&survey->strays, (uint64_t)(row - body->rows)));
		else
			TRY(VEC_PUSH(&lines, (struct marked_line){ .line = row->position.line,
								   .column = row->position.column,
								   .mark = row }));
	}
	VEC_SORT(&lines, compare_marked_lines);
	for (size_t i = 1; i < lines.count; i++)
		if (lines.items[i].line != lines.items[count - 1].line)
			lines.items[count++] = lines.items[i];
	survey->graph->count = lines.count = count;
	TRY_ALLOC(survey->graph->lines = VEC_COPY_TO(&body->unit->arena, &lines));
	body->unit->arena_size += count * sizeof(*lines.items);
	return nullptr;
}

/* What follows a call that never returns, or a trap, is other code that jumps lead to. */
static bool may_be_dead_end(const struct flow *flow, const struct flow_step *step)
{
	const struct flow_step *end = flow->steps + flow->count, *next = step + 1;

	if (step->kind != STEP_CALL && !step->is_trap)
		return false;
	while (next < end && next->kind == STEP_NOP && !next->is_target)
		next++;
	return next < end && next->is_target;
}

/* The marks that can come next after one. */
struct next_marks {
	struct body_row *marks[MAX_NEXT_MARKS];
	size_t count;
	bool leaves; /* a path leaves the function first */
};

struct next_search {
	const struct survey *survey;
	struct next_marks *next;
};

/* Looks at the rows of an address from row on. True if the path ends there. */
static bool take_next_mark(const struct next_search *search, struct body_row *row, uint64_t address)
{
	const struct survey *survey = search->survey;
	const struct body *body = survey->body;
	struct next_marks *next = search->next;
	bool is_outside = false;

	for (; row < body->rows + body->row_count && row->address == address; row++) {
		if (!row->is_statement || is_stray(survey, row))
			continue;
		const struct instance *owner = body_row_owner(body, row);

		if (is_own_mark(survey, row) && next->count < MAX_NEXT_MARKS)
			next->marks[next->count++] = row;
		/* A part of the function, or its next copy, has marks of its own. */
		if (same_position(owner->definition, survey->instance->definition))
			return true;
		is_outside |= !instance_holds(survey->instance, owner);
	}
	next->leaves |= is_outside;
	return is_outside;
}

/* Whether a path that has passed the marks at the step's address goes on. */
static bool goes_on(const struct next_search *search, const struct flow_step *step)
{
	search->next->leaves |= step->kind == STEP_LEAVE;
	return !may_be_dead_end(search->survey->body->flow, step);
}

static enum flow_verdict judge_next(const void *context, const struct flow_step *step)
{
	const struct next_search *search = context;
	struct body_row *first = body_rows_from(search->survey->body, step->address);

	return !take_next_mark(search, first, step->address) && goes_on(search, step)
		       ? FLOW_GO_ON
		       : FLOW_BLOCKED;
}

static struct sonde_error *add_moves_from(const struct survey *survey, struct body_row *mark,
					  struct move_vec *moves)
{
	struct marked_line *from = mark_graph_line(survey->graph, mark->position.line);
	const struct flow_step *step = flow_step_at(survey->body->flow, mark->address);
	struct next_marks next = {};
	struct next_search search = { survey, &next };

	if (from && step && !take_next_mark(&search, mark + 1, mark->address) &&
	    goes_on(&search, step))
		flow_search_on(survey->body->flow, mark->address, judge_next, &search);
	for (size_t i = 0; i < next.count; i++)
		TRY(VEC_PUSH(moves, (struct move){ from,
						   mark_graph_line(survey->graph,
								   next.marks[i]->position.line),
						   next.marks[i], mark->position.column }));
	if (next.leaves)
		from->leaves_block = true;
	return nullptr;
}

static int compare_moves(const void *a, const void *b)
{
	const struct move *left = a, *right = b;

	return COMPARE(left->to, right->to) ?: COMPARE(left->from, right->from);
}

/* The commonest step to the right from one line to the next. */
static uint32_t indent_step(const struct mark_graph *graph)
{
	size_t seen[WIDEST_INDENT + 1] = {};
	uint32_t best = 1;

	for (size_t i = 2; i < graph->count; i++) {
		uint32_t step = graph->lines[i].column - graph->lines[i - 1].column;

		if (step <= WIDEST_INDENT)
			seen[step]++;
	}
	for (uint32_t step = 2; step <= WIDEST_INDENT; step++)
		if (seen[step] > seen[best])
			best = step;
	return best;
}

/* Sets head. Returns whether the line is one or two steps from it, or in line with another. */
static bool find_head(struct marked_line *line, uint32_t step)
{
	bool is_aligned = false;

	for (line->head = line - 1; line->head->head && line->head->indent >= line->indent;
	     line->head = line->head->head)
		is_aligned |= line->head->indent == line->indent;
	line->is_under_head = !line->head->mark || line->indent == line->head->indent + step;
	return is_aligned || line->is_under_head;
}

/* The mark of an `else if`, or of a loop's test, is further right than the block that it heads. */
static void find_indents(const struct mark_graph *graph)
{
	const struct marked_line *last = graph->lines + graph->count - 1;
	uint32_t step = indent_step(graph);

	for (struct marked_line *line = graph->lines + 1; line <= last; line++) {
		line->indent = line->column;
		if (find_head(line, step) || line == last || line[1].column >= line->column ||
		    line[1].column <= step)
			continue;
		line->indent = line[1].column - step;
		line->is_head_only = true;
		(void)find_head(line, step);
	}
}

/*
 * The arms of an `if` look like one block, so a line is the statement before another only if
 * control comes from it.
 */
static void offer_gate(struct move move)
{
	struct marked_line *gate = move.from, *line = move.to;

	if (!line->gate && line->is_under_head)
		line->gate = line->head;
	if (move.from >= move.to)
		return;
	while (gate > line->head && (gate->indent > line->indent || gate->is_head_only))
		gate = gate->gate ?: gate->head;
	if (gate > line->head && gate->indent == line->indent && (!line->gate || gate > line->gate))
		line->gate = gate;
}

bool is_in_block_of(const struct marked_line *line, const struct marked_line *member)
{
	while (line > member && line->indent >= member->indent)
		line = line->indent > member->indent ? line->head : line - 1;
	return line <= member && line >= member->head;
}

static void note_move(struct move move)
{
	struct marked_line *from = move.from, *to = move.to;

	from->exits += from->last_exit != to;
	from->last_exit = to;
	to->is_looped_to |= from > to;
	from->enters_block |= to == from + 1 && to->is_under_head && to->head == from;
	from->leaves_block |= to <= from->head || (to > from && !is_in_block_of(to, from));
	offer_gate(move);
}

struct sonde_error *mark_graph_build(struct body *body, struct instance *instance,
				     struct mark_graph *graph, struct move_vec *moves)
{
	AUTO(survey_free)
	struct survey survey = { .body = body, .instance = instance, .graph = graph };

	TRY(body_need_flow(body));
	TRY(list_lines(&survey));
	for (struct body_row *row = body->rows; row < body->rows + body->row_count; row++)
		if (row->is_statement && body_row_owner(body, row) == instance &&
		    !is_stray(&survey, row))
			TRY(add_moves_from(&survey, row, moves));
	VEC_SORT(moves, compare_moves);
	find_indents(graph);
	VEC_FOR_EACH(move, moves)
		note_move(*move);
	return nullptr;
}
