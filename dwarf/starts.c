/*
 * One site for each time that a statement runs.
 *
 * A line has many rows. Some continue one run of it, and some begin a copy that the compiler made
 * by unrolling a loop or threading a jump. Control flow tells them apart, in one of three ways:
 *
 * - gcc's marks are exact, but all statements of a macro have one position. A mark begins a copy
 *   if control can come to it from another statement.
 * - Code that is in order has no copies, though a call that spans lines comes back to its first.
 *   A row begins the line if control can come to it from the entry without passing the line.
 * - LLVM moves the pieces of a statement anywhere, so its effects are counted: see effects.c.
 */
#include "dwarf/starts.h"

#include "dwarf/joins.h"
#include "dwarf/subject.h"

static const char maybe_shared[] =
	"the statement has no code of its own, and other paths may pass its address";

/* Only gcc's marks and Go's flags say where statements are. Elsewhere a flag means a new line. */
static bool counts(const struct subject *subject, const struct body_row *row)
{
	return row->is_statement ||
	       (subject->style != ROWS_MARK_STATEMENTS && !subject->body->is_go);
}

/* Where a path was before it came to a row. */
enum origin { FROM_FURTHER_BACK, FROM_OUTSIDE, FROM_WITHIN };

struct origin_search {
	const struct subject *subject;
	enum origin sought;
	bool skips_switches;
};

/* A path that has met nothing by the function's entry comes from outside. */
static enum origin origin_at(const struct subject *subject, const struct body_row *end,
			     uint64_t address)
{
	struct body *body = subject->body;

	for (size_t i = end ? (size_t)(end - body->rows) : 0;
	     i && body->rows[i - 1].address == address; i--) {
		struct body_row *row = &body->rows[i - 1];

		if (counts(subject, row) && subject_has_row(subject, row))
			return FROM_WITHIN;
		if (row->is_statement && subject->style == ROWS_MARK_STATEMENTS)
			return FROM_OUTSIDE;
	}
	return address == body->flow->entry ? FROM_OUTSIDE : FROM_FURTHER_BACK;
}

static enum flow_verdict judge_origin(const void *context, const struct flow_step *step)
{
	const struct origin_search *search = context;
	const struct body_row *row = body_row_at(search->subject->body, step->address);
	enum origin origin = origin_at(search->subject, row ? row + 1 : nullptr, step->address);

	if (!origin && search->skips_switches && step->kind == STEP_LEAVE)
		return FLOW_BLOCKED;
	return !origin ? FLOW_GO_ON : origin == search->sought ? FLOW_FOUND : FLOW_BLOCKED;
}

static bool is_reached(const struct subject *subject, const struct body_row *row,
		       enum origin sought)
{
	/* Any switch may seem to lead into the cases of one that lies within the statement. */
	struct origin_search search = { subject, sought,
					subject->first_row && row != subject->first_row };
	enum origin origin = origin_at(subject, row, row->address);

	return origin ? origin == sought
		      : flow_search_back(subject->body->flow, row->address, BY_ANY_WAY,
					 judge_origin, &search);
}

/* To the instruction before it, which the paths that jump to its address do not pass. */
static void move_last_start_back(const struct subject *subject)
{
	struct code_point *point = &subject->points->items[subject->points->count - 1];

	point->early_for = point->statement_end = point->address;
	point->address = flow_step_at(subject->body->flow, point->address)[-1].address;
}

static enum flow_verdict judge_stranger(const void *context, const struct flow_step *step)
{
	const struct subject *subject = context;
	struct body_row *row = body_row_at(subject->body, step->address);

	return row && subject_has_row(subject, row) ? FLOW_BLOCKED : FLOW_FOUND;
}

/* Whether control falls into the row from outside, and jumps to it only from within. */
static bool heads_own_loop(const struct subject *subject, const struct body_row *row)
{
	struct flow *flow = subject->body->flow;
	const struct flow_step *step = flow_step_at(flow, row->address);

	return step && step->is_target && flow_falls_into(flow, step) &&
	       step[-1].kind <= STEP_NOP &&
	       !flow_search_back(flow, row->address, BY_JUMPING, judge_stranger, subject);
}

static struct sonde_error *add_run_start(const struct subject *subject, struct body_row *row,
					 const char *caveat)
{
	if (subject->style != ROWS_MARK_STATEMENTS) {
		TRY(subject_add_start(subject, row, caveat));
		if (subject->begins_with_loop && heads_own_loop(subject, row))
			move_last_start_back(subject);
		return nullptr;
	}

	/* Merged copies come out as equal points, of which one is kept. */
	struct subject survivor = *subject;
	row = surviving_mark(subject->body, row);
	survivor.instance = body_row_owner(subject->body, row);
	enum mark_reach reach = reach_of_mark(subject->body, row);
	TRY(subject_add_start(&survivor, row,
			      reach == MARK_MAYBE_BEFORE_JOIN ? maybe_shared : caveat));
	if (reach == MARK_BEFORE_JOIN)
		move_last_start_back(subject);
	return nullptr;
}

/*
 * A mark that follows its own statement on some paths only is a copy that paths share; but in a
 * macro it is one of the later statements, to which other code jumps.
 */
static bool is_macro(const struct subject *subject, const struct row_list *rows)
{
	VEC_FOR_EACH(row, rows)
		if (is_reached(subject, *row, FROM_WITHIN) &&
		    !is_reached(subject, *row, FROM_OUTSIDE))
			return true;
	return false;
}

/* No jump leads to a catch block, so there may be no path at all: then the first row stands. */
static struct sonde_error *add_run_starts(const struct subject *subject,
					  const struct row_list *rows, const char *caveat)
{
	size_t before = subject->points->count;

	if (!rows->count)
		return nullptr;
	if (rows->count == 1)
		return add_run_start(subject, rows->items[0], caveat);
	bool in_macro = subject->style == ROWS_MARK_STATEMENTS && is_macro(subject, rows);
	VEC_FOR_EACH(row, rows)
		if (is_reached(subject, *row, FROM_OUTSIDE) &&
		    !(in_macro && is_reached(subject, *row, FROM_WITHIN)))
			TRY(add_run_start(subject, *row, caveat));
	VEC_FOR_EACH(row, rows)
		if (subject->points->count == before && is_reached(subject, *row, FROM_OUTSIDE))
			TRY(add_run_start(subject, *row, caveat));
	return subject->points->count == before ? add_run_start(subject, rows->items[0], caveat)
						: nullptr;
}

/* The leftmost statement stands for a line: a `for` begins once, however often it tests. */
static struct sonde_error *add_marked_starts(struct subject *subject)
{
	const struct body *body = subject->body;
	AUTO_VEC struct row_list marks = {};

	TRY(body_need_flow(subject->body));
	for (struct body_row *row = body->rows; row < body->rows + body->row_count; row++) {
		if (!row->is_statement || !same_line(row->position, subject->position) ||
		    body_row_owner(body, row) != subject->instance || is_stray_copy(body, row))
			continue;
		if (subject->extent == EXTENT_LINE &&
		    (!marks.count || row->position.column < subject->position.column)) {
			subject->position.column = row->position.column;
			marks.count = 0;
		}
		if (row->position.column == subject->position.column)
			TRY(VEC_PUSH(&marks, row));
	}
	subject->extent = EXTENT_STATEMENT;
	return add_run_starts(subject, &marks, nullptr);
}

static void keep_counted(const struct subject *subject, struct row_list *rows)
{
	size_t count = 0;

	VEC_FOR_EACH(row, rows)
		if (counts(subject, *row))
			rows->items[count++] = *row;
	if (count)
		rows->count = count;
}

static enum step_kind kind_at(const struct body *body, uint64_t address)
{
	const struct flow_step *step = flow_step_at(body->flow, address);

	return step ? step->kind : STEP_PLAIN;
}

/*
 * clang gives a line the branch that ends the line before, and the jump that leaves its loop. gcc
 * gives a `break` a jump for the path that falls to it, and a no-op at its target for all paths.
 */
static bool is_borrowed_jump(const struct subject *subject, const struct body_row *row,
			     const struct body_row *first)
{
	const struct body *body = subject->body;
	const struct flow_step *step = flow_step_at(body->flow, row->address);

	if (!step || step->kind != STEP_JUMP)
		return step && step->kind == STEP_BRANCH;
	struct body_row *target = body_row_at(body, step->target);

	return (first && kind_at(body, first->address) != STEP_JUMP) ||
	       (target && kind_at(body, step->target) == STEP_NOP &&
		subject_has_row(subject, target));
}

static void drop_borrowed_jumps(const struct subject *subject, struct row_list *rows)
{
	size_t count = 0;

	VEC_FOR_EACH(row, rows)
		if (!is_borrowed_jump(subject, *row, count ? rows->items[0] : nullptr))
			rows->items[count++] = *row;
	if (count)
		rows->count = count;
}

static struct sonde_error *add_unmarked_starts(struct subject *subject)
{
	struct body *body = subject->body;
	AUTO_VEC struct row_list rows = {};
	const char *caveat = nullptr;

	for (struct body_row *row = body->rows; row < body->rows + body->row_count; row++)
		if (subject_has_row(subject, row))
			TRY(VEC_PUSH(&rows, row));
	if (!rows.count)
		return nullptr;
	TRY(body_need_flow(body));
	if (subject->style == ROWS_IN_ORDER && !body->is_go) {
		drop_borrowed_jumps(subject, &rows);
		subject->first_row = rows.items[0];
	} else if (subject->style == ROWS_SHUFFLED) {
		size_t before = subject->points->count;

		TRY(subject_add_effect_starts(subject, &rows));
		if (subject->points->count > before)
			return nullptr;
		if (subject->begins_with_loop || !subject_is_in_place(subject, &rows))
			caveat = CAVEAT_UNCERTAIN_COPIES;
	}
	keep_counted(subject, &rows);
	return add_run_starts(subject, &rows, caveat);
}

/* A later line of a statement has no mark, but a call that was inlined there has. */
static struct sonde_error *add_call_starts(const struct subject *subject)
{
	struct instance *instance = subject->instance, *first = nullptr;
	AUTO_VEC struct point_vec calls = {};

	for (struct instance *call = instance + 1; call <= instance->last; call = call->last + 1)
		if (same_line(call->call, subject->position) &&
		    (!first || call->call.column < first->call.column))
			first = call;
	if (first)
		TRY(starts_of_inlined(subject->body, first, &calls));
	VEC_FOR_EACH(call, &calls) {
		struct code_point point;

		TRY(instance_point(subject->body, instance, call->address, subject->position,
				   &point));
		point.view = call->view;
		point.early_for = call->early_for;
		point.caveat = call->caveat;
		point.statement_end = call->statement_end;
		TRY(VEC_PUSH(subject->points, point));
	}
	return nullptr;
}

struct sonde_error *starts_of_line(struct body *body, struct instance *instance,
				   struct source_position line, struct point_vec *points)
{
	struct subject subject = { .body = body,
				   .instance = instance,
				   .position = line,
				   .extent = EXTENT_LINE,
				   .points = points };
	size_t before = points->count;

	TRY(body_need_rows(body));
	TRY(instance_row_style(body, instance, &subject.style));
	if (subject.style != ROWS_MARK_STATEMENTS)
		return add_unmarked_starts(&subject);
	TRY(add_marked_starts(&subject));
	return points->count == before ? add_call_starts(&subject) : nullptr;
}

static struct sonde_error *add_recorded_entry(const struct subject *subject)
{
	const struct instance *instance = subject->instance;
	const struct body_row *covering = body_row_at(subject->body, instance->entry_address);

	/* A mark after a call that never returns lies outside the function. */
	if (!covering)
		return nullptr;
	struct body_row row = *covering;
	row.address = instance->entry_address;
	row.view = instance->entry_view;
	return subject_add_start(subject, &row, nullptr);
}

/* gcc marks each copy of the entry with the position of the definition; the DIE has only one. */
struct sonde_error *starts_of_inlined(struct body *body, struct instance *instance,
				      struct point_vec *points)
{
	struct subject subject = { .body = body,
				   .instance = instance,
				   .position = instance->definition,
				   .extent = EXTENT_STATEMENT,
				   .points = points };
	size_t before = points->count;

	TRY(body_need_rows(body));
	subject.style = body->style;
	if (body->style == ROWS_MARK_STATEMENTS)
		TRY(add_marked_starts(&subject));
	if (points->count > before)
		return nullptr;
	if (instance->has_entry)
		return add_recorded_entry(&subject);
	subject.extent = EXTENT_INSTANCE;
	if (subject.style == ROWS_MARK_STATEMENTS)
		subject.style = ROWS_SHUFFLED;
	return add_unmarked_starts(&subject);
}
