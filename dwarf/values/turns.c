/*
 * gcc may forget at the head of a loop that its body sets a variable. The location then gives the
 * first turn's value on every turn, and after the loop if that is left from its head.
 *
 * It shows as a contradiction. The value comes unchanged to the probe from a place where paths
 * join. One path leads from there back to there, and changes nothing that the location reads, yet
 * at its end the variable is said to hold something else.
 */
#include "dwarf/values/code_facts.h"
#include "dwarf/values/inquiry.h"

/* Each of the places that a search looks at costs an evaluation. */
enum { MAX_STEPS = 1024, MAX_HEADS = 16 };

struct head_search {
	const struct inquiry *inquiry;
	const struct flow_step *heads[MAX_HEADS];
	size_t count;
	size_t steps;
	struct sonde_error *error;
};

/* Whether some jump comes back over the step, so that it can be part of a loop. */
static bool is_jumped_over(const struct flow *flow, const struct flow_step *step)
{
	for (size_t i = COUNT_UP_TO(flow->edges, flow->edge_count, target, step->address); i--;)
		if (flow->edges[i].target && &flow->steps[flow->edges[i].from] >= step)
			return true;
	return false;
}

/* Before an aligned head, what begins with the last view of the padding may hold from the head. */
static struct sonde_error *holds_at_head(const struct inquiry *inquiry,
					 const struct flow_step *head, bool *holds)
{
	const struct flow_step *padding = head;
	size_t views;

	TRY(inquiry_holds_at(inquiry, head->address, 0, holds));
	while (flow_falls_into(inquiry->body->flow, padding) && padding[-1].kind == STEP_NOP)
		padding--;
	if (*holds || padding == head)
		return nullptr;
	TRY(code_count_views(inquiry->frame, padding->address, &views));
	return views ? inquiry_holds_at(inquiry, padding->address, (uint32_t)views - 1, holds)
		     : nullptr;
}

static enum flow_verdict note_head(struct head_search *search, const struct flow_step *step)
{
	bool holds = true;

	if (step->is_target && (search->error = holds_at_head(search->inquiry, step, &holds)))
		return FLOW_FOUND;
	if (step->is_target && holds && is_jumped_over(search->inquiry->body->flow, step))
		search->heads[search->count++] = step;
	return search->count == MAX_HEADS ? FLOW_FOUND : holds ? FLOW_GO_ON : FLOW_BLOCKED;
}

static enum flow_verdict judge_head(const void *context, const struct flow_step *step)
{
	struct head_search *search = *(struct head_search *const *)context;
	const struct body_row *row = body_row_at(search->inquiry->body, step->address);
	bool holds = true;

	if (search->error || search->count == MAX_HEADS || ++search->steps > MAX_STEPS)
		return FLOW_FOUND;
	if (inquiry_change(search->inquiry, step))
		return FLOW_BLOCKED;
	/* Only a statement can give the part a value that it has lost. */
	if (row && row->address == step->address && (row->is_statement || row->view))
		search->error = inquiry_holds_at(search->inquiry, step->address, LAST_VIEW, &holds);
	return holds && !search->error ? note_head(search, step) : FLOW_BLOCKED;
}

struct turn {
	const struct inquiry *inquiry;
	const struct flow_step *head;
	const struct expr *watched;
	bool seeks_change;
};

static enum flow_verdict judge_turn(const void *context, const struct flow_step *step)
{
	const struct turn *turn = context;
	const struct inquiry *inquiry = turn->inquiry;

	if (step_changes(inquiry->frame, inquiry->stores, step, turn->watched))
		return turn->seeks_change ? FLOW_FOUND : FLOW_BLOCKED;
	if (step == turn->head)
		return turn->seeks_change ? FLOW_BLOCKED : FLOW_FOUND;
	return FLOW_GO_ON;
}

/* Goes back from a step, which is judged too, as far as the turn's head. */
static bool search_turn(struct turn turn, const struct flow_step *from)
{
	enum flow_verdict verdict = judge_turn(&turn, from);

	return verdict == FLOW_FOUND ||
	       (verdict == FLOW_GO_ON && flow_search_back(turn.inquiry->body->flow, from->address,
							  BY_ANY_WAY, judge_turn, &turn));
}

static enum flow_verdict judge_entry(const void *context, const struct flow_step *step)
{
	const struct turn *turn = context;

	if (step == turn->head)
		return FLOW_BLOCKED;
	return step->address == turn->inquiry->body->flow->entry ? FLOW_FOUND : FLOW_GO_ON;
}

/* An outer loop leads back to the way into an inner one too, but not every path to that passes it.
 */
static bool is_latch(struct turn turn, const struct flow_step *step)
{
	struct flow *flow = turn.inquiry->body->flow;

	return step == turn.head ||
	       (step->address != flow->entry &&
		!flow_search_back(flow, step->address, BY_ANY_WAY, judge_entry, &turn));
}

static struct sonde_error *ask_latch(const struct inquiry *inquiry, const struct flow_step *head,
				     const struct flow_step *latch, const struct expr **rival)
{
	struct turn turn = { inquiry, head, inquiry->contents, false };
	const struct frame *frame = inquiry->frame;
	const struct expr *last;

	TRY_ALLOC(last = contents_at(*frame, latch->address, LAST_VIEW, &inquiry->part));
	if (expr_equals(last, inquiry->contents) || !search_turn(turn, latch) ||
	    !is_latch(turn, latch))
		return nullptr;
	TRY_ALLOC(*rival = contents_resolve(*frame, last));
	turn = (struct turn){ inquiry, head, last, true };
	if ((*rival)->kind == EXPR_UNAVAILABLE || expr_contains(last, EXPR_LOAD) ||
	    search_turn(turn, latch) || (inquiry->step != head && search_turn(turn, inquiry->step)))
		TRY_ALLOC(*rival = expr_unavailable(frame->arena, REASON_FIRST_TURN));
	return nullptr;
}

static struct sonde_error *ask_latches(const struct inquiry *inquiry, const struct flow_step *head,
				       const struct expr **rival)
{
	const struct flow *flow = inquiry->body->flow;

	for (size_t i = COUNT_UP_TO(flow->edges, flow->edge_count, target, head->address);
	     !*rival && i-- && flow->edges[i].target == head->address;)
		TRY(ask_latch(inquiry, head, &flow->steps[flow->edges[i].from], rival));
	if (!*rival && flow_falls_into(flow, head) && head[-1].kind != STEP_NOP)
		TRY(ask_latch(inquiry, head, head - 1, rival));
	return nullptr;
}

struct sonde_error *find_later_turns_value(const struct inquiry *inquiry, const struct expr **rival)
{
	struct head_search search = { .inquiry = inquiry }, *context = &search;
	bool holds = true;

	if (!inquiry->step->is_target)
		TRY(inquiry_holds_at(inquiry, inquiry->step->address, 0, &holds));
	if (holds && note_head(&search, inquiry->step) == FLOW_GO_ON)
		flow_search_back(inquiry->body->flow, inquiry->step->address, BY_ANY_WAY,
				 judge_head, &context);
	TRY(search.error);
	for (size_t i = 0; i < search.count && !*rival; i++)
		TRY(ask_latches(inquiry, search.heads[i], rival));
	return nullptr;
}
