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
 * - LLVM moves the pieces of a statement anywhere. But a call, store or branch happens once in each
 *   run, so each repetition of the line's first such effect is a copy. Only calls and a lone store
 *   prove it: branches are merged and reordered, and plain arithmetic is hoisted.
 */
#include "dwarf/starts.h"

#include "dwarf/joins.h"

static const char uncertain_copies[] =
	"the compiler may have moved or copied this code without a record, so the count may be off";

static const char maybe_shared[] =
	"the statement has no code of its own, and other paths may pass its address";

enum extent { EXTENT_STATEMENT, EXTENT_LINE, EXTENT_INSTANCE };

struct subject {
	struct body *body;
	struct instance *instance;
	struct source_position position;
	enum extent extent;
	enum row_style style;
	struct point_vec *points;
};

struct row_list VEC_OF(struct body_row *);

/* Code that was inlined at the position counts too. */
static bool is_part(const struct subject *subject, struct body_row *row)
{
	struct source_position position;

	if (!row->position.line ||
	    !body_row_position_in(subject->body, row, subject->instance, &position))
		return false;
	if (subject->extent == EXTENT_INSTANCE)
		return true;
	/* A call among the arguments of a macro has a column of its own. */
	return subject->extent == EXTENT_LINE ||
			       body_row_owner(subject->body, row) != subject->instance
		       ? same_line(position, subject->position)
		       : same_position(position, subject->position);
}

static struct sonde_error *add_start(const struct subject *subject, const struct body_row *row,
				     const char *caveat)
{
	const struct body *body = subject->body;
	struct code_point point;

	TRY(instance_point(body, subject->instance, row->address, subject->position, &point));
	point.view = subject->style == ROWS_MARK_STATEMENTS ? row->view : LAST_VIEW;
	point.caveat = caveat;
	point.statement_end = body_statement_end(body, row);
	return VEC_PUSH(subject->points, point);
}

/* Only gcc's marks and Go's flags say where statements are. Elsewhere a flag means a new line. */
static bool counts(const struct subject *subject, const struct body_row *row)
{
	return row->is_statement ||
	       (subject->style != ROWS_MARK_STATEMENTS && !subject->body->is_go);
}

/* Where a path was before it came to a row. */
enum origin { FROM_OUTSIDE = 1, FROM_WITHIN = 2 };

struct origin_search {
	const struct subject *subject;
	enum origin sought;
};

/* A path that has met nothing by the function's entry comes from outside. 0 if it goes on. */
static enum origin origin_at(const struct subject *subject, const struct body_row *end,
			     uint64_t address)
{
	struct body *body = subject->body;

	for (size_t i = end ? (size_t)(end - body->rows) : 0;
	     i && body->rows[i - 1].address == address; i--) {
		struct body_row *row = &body->rows[i - 1];

		if (counts(subject, row) && is_part(subject, row))
			return FROM_WITHIN;
		if (row->is_statement && subject->style == ROWS_MARK_STATEMENTS)
			return FROM_OUTSIDE;
	}
	return address == body->flow->entry ? FROM_OUTSIDE : 0;
}

static enum flow_verdict judge_origin(const void *context, const struct flow_step *step)
{
	const struct origin_search *search = context;
	const struct body_row *row = body_row_at(search->subject->body, step->address);
	enum origin origin = origin_at(search->subject, row ? row + 1 : NULL, step->address);

	return !origin ? FLOW_GO_ON : origin == search->sought ? FLOW_FOUND : FLOW_BLOCKED;
}

static bool is_reached(const struct subject *subject, const struct body_row *row,
		       enum origin sought)
{
	struct origin_search search = { subject, sought };
	enum origin origin = origin_at(subject, row, row->address);

	return origin ? origin == sought
		      : flow_search_back(subject->body->flow, row->address, BY_ANY_WAY,
					 judge_origin, &search);
}

static struct sonde_error *add_run_start(const struct subject *subject, struct body_row *row,
					 const char *caveat)
{
	if (subject->style != ROWS_MARK_STATEMENTS)
		return add_start(subject, row, caveat);

	/* Merged copies come out as equal points, of which one is kept. */
	struct subject survivor = *subject;
	row = surviving_mark(subject->body, row);
	survivor.instance = body_row_owner(subject->body, row);
	enum mark_reach reach = reach_of_mark(subject->body, row);
	TRY(add_start(&survivor, row, reach == MARK_MAYBE_BEFORE_JOIN ? maybe_shared : caveat));
	if (reach == MARK_BEFORE_JOIN) {
		struct code_point *point = &subject->points->items[subject->points->count - 1];

		point->early_for = point->statement_end = row->address;
		point->address = flow_step_at(subject->body->flow, row->address)[-1].address;
	}
	return NULL;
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
		return NULL;
	TRY(body_need_flow(subject->body));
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
						: NULL;
}

/* The leftmost statement stands for a line: a `for` begins once, however often it tests. */
static struct sonde_error *add_marked_starts(struct subject *subject)
{
	const struct body *body = subject->body;
	AUTO_VEC struct row_list marks = { 0 };

	for (struct body_row *row = body->rows; row < body->rows + body->row_count; row++) {
		if (!row->is_statement || !same_line(row->position, subject->position) ||
		    body_row_owner(body, row) != subject->instance)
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
	return add_run_starts(subject, &marks, NULL);
}

struct effect {
	const struct flow_step *step;
	struct body_row *row;
};
struct effect_vec VEC_OF(struct effect);

static bool is_call(const struct flow_step *step)
{
	return step->kind == STEP_CALL || step->kind == STEP_TAIL_CALL;
}

static bool has_effect(const struct flow_step *step)
{
	return is_call(step) || step->kind == STEP_BRANCH || step->stores;
}

static bool same_effect(struct effect a, struct effect b)
{
	return same_position(a.row->position, b.row->position) &&
	       (is_call(a.step) ? is_call(b.step) && a.step->target == b.step->target
				: a.step->kind == b.step->kind);
}

static enum flow_verdict judge_effect(const void *context, const struct flow_step *step)
{
	const struct subject *subject = context;
	struct body_row *row = has_effect(step) ? body_row_at(subject->body, step->address) : NULL;

	if (row && is_part(subject, row))
		return FLOW_BLOCKED;
	return step->address == subject->body->flow->entry ? FLOW_FOUND : FLOW_GO_ON;
}

static struct sonde_error *find_effects(const struct subject *subject, const struct row_list *rows,
					struct effect_vec *effects)
{
	const struct flow *flow = subject->body->flow;

	VEC_FOR_EACH(row, rows) {
		for (const struct flow_step *step = flow_step_at(flow, (*row)->address);
		     step && step < flow->steps + flow->count && step->address < (*row)->end;
		     step++)
			if (has_effect(step))
				TRY(VEC_PUSH(effects, (struct effect){ step, *row }));
	}
	return NULL;
}

static struct effect first_effect(const struct subject *subject, const struct effect_vec *effects)
{
	VEC_FOR_EACH(effect, effects)
		if (effect->step->address == subject->body->flow->entry ||
		    flow_search_back(subject->body->flow, effect->step->address, BY_ANY_WAY,
				     judge_effect, subject))
			return *effect;
	return effects->items[0];
}

/*
 * The earliest row of the subject in the straight code before effect, and after any earlier effect.
 * What directly follows the subject's own earlier effect is the tail of that copy.
 */
static struct body_row *row_leading_to(const struct subject *subject, struct effect effect)
{
	const struct flow *flow = subject->body->flow;
	struct body_row *earliest = effect.row, *after_others = NULL;

	for (const struct flow_step *step = effect.step; flow_only_falls_into(flow, step);) {
		struct body_row *row = body_row_at(subject->body, (--step)->address);
		bool is_own = row && is_part(subject, row);

		if (has_effect(step) && is_own)
			return after_others ?: effect.row;
		if (has_effect(step))
			break;
		if (is_own && row->address == step->address)
			earliest = row;
		else if (!is_own)
			after_others = earliest;
	}
	return earliest;
}

/* Stores with nothing else between them are one assignment, of a struct for example. */
static bool continues(const struct subject *subject, struct effect earlier, struct effect later)
{
	if (is_call(later.step))
		return false;
	for (struct body_row *row = earlier.row; row < later.row; row++)
		if (row->position.line && !is_part(subject, row))
			return false;
	return true;
}

static struct sonde_error *add_effect_starts(const struct subject *subject,
					     struct effect_vec *effects)
{
	struct effect first = first_effect(subject, effects);
	size_t count = 0;

	VEC_FOR_EACH(effect, effects)
		if (same_effect(*effect, first))
			effects->items[count++] = *effect;
	bool is_sure = is_call(first.step) || (count == 1 && first.step->stores);
	for (size_t i = 0; i < count; i++) {
		struct effect effect = effects->items[i];

		if (i && continues(subject, effects->items[i - 1], effect))
			continue;
		struct body_row start = *row_leading_to(subject, effect);
		/* Calls that follow each other may share a row. */
		if (i && start.address <= effects->items[i - 1].step->address)
			start.address = effects->items[i - 1].step[1].address;
		TRY(add_start(subject, &start, is_sure ? NULL : uncertain_copies));
	}
	return NULL;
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

static struct sonde_error *add_unmarked_starts(const struct subject *subject)
{
	struct body *body = subject->body;
	AUTO_VEC struct effect_vec effects = { 0 };
	AUTO_VEC struct row_list rows = { 0 };
	const char *caveat = NULL;

	for (struct body_row *row = body->rows; row < body->rows + body->row_count; row++)
		if (is_part(subject, row))
			TRY(VEC_PUSH(&rows, row));
	if (rows.count && subject->style == ROWS_SHUFFLED) {
		TRY(body_need_flow(body));
		TRY(find_effects(subject, &rows, &effects));
		if (effects.count)
			return add_effect_starts(subject, &effects);
		caveat = uncertain_copies;
	}
	keep_counted(subject, &rows);
	return add_run_starts(subject, &rows, caveat);
}

/* A later line of a statement has no mark, but a call that was inlined there has. */
static struct sonde_error *add_call_starts(const struct subject *subject)
{
	struct instance *instance = subject->instance, *first = NULL;
	AUTO_VEC struct point_vec calls = { 0 };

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
	return NULL;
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
	return points->count == before ? add_call_starts(&subject) : NULL;
}

static struct sonde_error *add_recorded_entry(const struct subject *subject)
{
	const struct instance *instance = subject->instance;
	const struct body_row *covering = body_row_at(subject->body, instance->entry_address);

	/* A mark after a call that never returns lies outside the function. */
	if (!covering)
		return NULL;
	struct body_row row = *covering;
	row.address = instance->entry_address;
	row.view = instance->entry_view;
	return add_start(subject, &row, NULL);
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
		return NULL;
	if (instance->has_entry)
		return add_recorded_entry(&subject);
	subject.extent = EXTENT_INSTANCE;
	if (subject.style == ROWS_MARK_STATEMENTS)
		subject.style = ROWS_SHUFFLED;
	return add_unmarked_starts(&subject);
}
