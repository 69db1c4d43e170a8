/*
 * LLVM moves the pieces of a statement anywhere. But a call, store or branch happens once in each
 * run, so each repetition of the line's first such effect is a copy. Only calls and some stores
 * prove it: branches are merged and reordered, and plain arithmetic is hoisted.
 */
#include "dwarf/subject.h"

struct effect {
	const struct flow_step *step;
	struct body_row *row;
};
struct effect_vec VEC_OF(struct effect);

static bool same_effect(struct effect a, struct effect b)
{
	return same_position(a.row->position, b.row->position) &&
	       have_one_source(a.row->innermost, b.row->innermost) &&
	       (step_is_call(a.step) ? step_is_call(b.step) && a.step->target == b.step->target
				     : a.step->kind == b.step->kind);
}

static enum flow_verdict judge_effect(const void *context, const struct flow_step *step)
{
	const struct subject *subject = context;
	struct body_row *row =
		step_has_effect(step) ? body_row_at(subject->body, step->address) : nullptr;

	if (row && subject_has_row(subject, row))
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
			if (step_has_effect(step))
				TRY(VEC_PUSH(effects, (struct effect){ step, *row }));
	}
	return nullptr;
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
	struct body_row *earliest = effect.row, *after_others = nullptr;

	for (const struct flow_step *step = effect.step; flow_only_falls_into(flow, step);) {
		struct body_row *row = body_row_at(subject->body, (--step)->address);
		bool is_own = row && subject_has_row(subject, row);

		if (step_has_effect(step) && is_own)
			return after_others ?: effect.row;
		if (step_has_effect(step))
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
	if (step_is_call(later.step))
		return false;
	for (struct body_row *row = earlier.row; row < later.row; row++)
		if (row->position.line && !subject_has_row(subject, row))
			return false;
	return true;
}

struct loop_search {
	const struct subject *subject;
	const struct flow_step *start;
};

static enum flow_verdict judge_loop(const void *context, const struct flow_step *step)
{
	const struct loop_search *search = context;
	struct body_row *row = body_row_at(search->subject->body, step->address);

	if (step == search->start)
		return FLOW_FOUND;
	return row && row->position.line && !subject_has_row(search->subject, row) ? FLOW_BLOCKED
										   : FLOW_GO_ON;
}

static bool is_in_callee(const struct subject *subject, struct effect effect)
{
	return subject->extent == EXTENT_INSTANCE || effect.row->innermost != subject->instance;
}

static bool has_loop(const struct flow *flow)
{
	for (size_t i = 0; i < flow->edge_count; i++) {
		const struct flow_step *jump = &flow->steps[flow->edges[i].from];

		if (jump->kind == STEP_BRANCH && jump->target <= jump->address)
			return true;
	}
	return false;
}

/* An effect in a loop of an inlined function happens many times in each call. */
static bool repeats_within(const struct subject *subject, struct effect effect)
{
	const struct loop_search search = { subject, effect.step };

	return is_in_callee(subject, effect) &&
	       flow_search_back(subject->body->flow, effect.step->address, BY_ANY_WAY, judge_loop,
				&search);
}

/* A callee's own loop may have been unrolled, and a loop's stores are widened or moved out of it.
 */
static bool proves_count(const struct subject *subject, struct effect effect, size_t repetitions)
{
	if (step_is_call(effect.step))
		return repetitions == 1 || !is_in_callee(subject, effect);
	return repetitions == 1 && effect.step->stores && !has_loop(subject->body->flow);
}

static struct sonde_error *add_repetitions(const struct subject *subject, struct effect first,
					   bool is_in_place, struct effect_vec *effects)
{
	size_t count = 0;

	VEC_FOR_EACH(effect, effects)
		if (same_effect(*effect, first))
			effects->items[count++] = *effect;
	bool is_sure =
		proves_count(subject, first, count) ||
		(is_in_place && count == 1 && !is_in_callee(subject, first) && first.step->stores);
	for (size_t i = 0; i < count; i++) {
		struct effect effect = effects->items[i];

		if (i && continues(subject, effects->items[i - 1], effect))
			continue;
		struct body_row start = *row_leading_to(subject, effect);
		/* Calls that follow each other may share a row. */
		if (i && start.address <= effects->items[i - 1].step->address)
			start.address = effects->items[i - 1].step[1].address;
		TRY(subject_add_start(subject, &start,
				      is_sure ? nullptr : CAVEAT_UNCERTAIN_COPIES));
	}
	return nullptr;
}

/* The line of the subject's function that a call, store or branch belongs to; else 0. */
static uint32_t line_of_effect(const struct subject *subject, const struct flow_step *step)
{
	struct body_row *row =
		step_has_effect(step) ? body_row_at(subject->body, step->address) : nullptr;
	struct source_position position;

	return row && body_row_position_in(subject->body, row, subject->instance, &position)
		       ? position.line
		       : 0;
}

struct place {
	const struct subject *subject;
	uint64_t address;
};

static bool leaves_loop(const struct flow *flow, const struct flow_step *branch, uint64_t address)
{
	for (size_t i = 0; i < flow->edge_count && flow->edges[i].target <= branch->address; i++) {
		struct address_range loop = { flow->edges[i].target,
					      flow->steps[flow->edges[i].from].address + 1 };

		if (loop.start && range_contains(loop, branch->address) &&
		    !range_contains(loop, address))
			return true;
	}
	return false;
}

/* Code that was sunk comes after a branch of a later line, or after its loop. */
static enum flow_verdict judge_before(const void *context, const struct flow_step *step)
{
	const struct place *place = context;

	if (step->kind != STEP_BRANCH)
		return FLOW_GO_ON;
	uint32_t line = line_of_effect(place->subject, step);

	return !line || line >= place->subject->position.line ||
			       leaves_loop(place->subject->body->flow, step, place->address)
		       ? FLOW_FOUND
		       : FLOW_BLOCKED;
}

/* A computation after a join may be moved to the end of just those paths that need it. */
static bool ends_at_join(const struct flow *flow, const struct body_row *last)
{
	const struct flow_step *next = flow_step_at(flow, last->end);

	return next && (next->is_target || next->kind == STEP_JUMP || next->kind == STEP_NOP ||
			next[-1].kind == STEP_JUMP);
}

/* Code that was hoisted comes before a branch of an earlier line, and is outside that one's loop.
 */
static bool precedes_earlier_test(const struct subject *subject, const struct flow_step *step)
{
	const struct flow *flow = subject->body->flow;
	uint64_t start = step->address;

	for (; step < flow->steps + flow->count && step->kind <= STEP_CALL; step++)
		continue;
	if (step == flow->steps + flow->count || step->kind != STEP_BRANCH)
		return false;
	uint32_t line = line_of_effect(subject, step);

	return line && line < subject->position.line && step->target > start;
}

bool subject_is_in_place(const struct subject *subject, const struct row_list *rows)
{
	struct flow *flow = subject->body->flow;
	const struct flow_step *first = flow_step_at(flow, rows->items[0]->address);
	const struct flow_step *step = flow_step_at(flow, rows->items[rows->count - 1]->address);

	if (subject->extent != EXTENT_LINE || !first || !step)
		return false;
	for (; step > first; step--)
		if (!flow_only_falls_into(flow, step) || step[-1].kind == STEP_BRANCH)
			return false;
	return !precedes_earlier_test(subject, first) &&
	       !ends_at_join(flow, rows->items[rows->count - 1]) &&
	       !flow_search_back(flow, first->address, BY_ANY_WAY, judge_before,
				 &(struct place){ subject, first->address });
}

struct sonde_error *subject_add_effect_starts(struct subject *subject, const struct row_list *rows)
{
	AUTO_VEC struct effect_vec effects = {};

	TRY(find_effects(subject, rows, &effects));
	if (!effects.count)
		return nullptr;
	struct effect first = first_effect(subject, &effects);

	subject->begins_with_loop = repeats_within(subject, first);
	return subject->begins_with_loop
		       ? nullptr
		       : add_repetitions(subject, first, subject_is_in_place(subject, rows),
					 &effects);
}
