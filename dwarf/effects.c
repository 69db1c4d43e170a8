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
					   struct effect_vec *effects)
{
	size_t count = 0;

	VEC_FOR_EACH(effect, effects)
		if (same_effect(*effect, first))
			effects->items[count++] = *effect;
	bool is_sure = proves_count(subject, first, count);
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

struct sonde_error *subject_add_effect_starts(struct subject *subject, const struct row_list *rows)
{
	AUTO_VEC struct effect_vec effects = {};

	TRY(find_effects(subject, rows, &effects));
	if (!effects.count)
		return nullptr;
	struct effect first = first_effect(subject, &effects);

	subject->begins_with_loop = repeats_within(subject, first);
	return subject->begins_with_loop ? nullptr : add_repetitions(subject, first, &effects);
}
