/*
 * Each instruction gets the set of the registers that hold an argument on every path to it. The
 * sets start full and only shrink, until a pass over the function changes none.
 *
 * Some paths cannot be seen. An indirect jump may lead anywhere but into the straight code at the
 * entry, and the kernel patches no-ops into other code and into jumps ahead.
 */
#include "dwarf/values/arguments.h"

#include <elf.h>

#include "dwarf/body.h"
#include "dwarf/values/code_facts.h"
#include "value/abi.h"

enum { MAX_PASSES = 16, MAX_REGISTERS = 32 };

/* For each register, NULL or a set for each step. */
struct arguments {
	const uint32_t *holders[MAX_REGISTERS];
};

struct tracking {
	const struct body *body;
	uint32_t preserved;
	struct address_range idle; /* at the entry; its calls and no-ops change nothing */
	uint32_t *holders;
	uint32_t after_indirect_jumps;
	bool has_changed;
};

static uint32_t preserved_registers(const struct arch *arch)
{
	uint32_t mask = 0;

	for (uint32_t number = 0; number < MAX_REGISTERS; number++)
		mask |= (uint32_t)abi_preserves_register(arch, number) << number;
	return mask;
}

static void narrow_down(struct tracking *tracking, uint32_t *set, uint32_t bound)
{
	tracking->has_changed |= (*set & ~bound) != 0;
	*set &= bound;
}

static void arrive(struct tracking *tracking, const struct flow_step *step, uint32_t holders)
{
	narrow_down(tracking, &tracking->holders[step - tracking->body->flow->steps], holders);
}

static void leave(struct tracking *tracking, const struct flow_step *step)
{
	const struct flow *flow = tracking->body->flow;
	uint32_t holders = tracking->holders[step - flow->steps];
	const struct flow_step *target = step->kind == STEP_BRANCH || step->kind == STEP_JUMP
						 ? flow_step_at(flow, step->target)
						 : nullptr;

	if (step->is_copy && holders & step->reads)
		holders |= step->writes;
	else
		holders &= ~step->writes;
	if (step->kind == STEP_CALL && !range_contains(tracking->idle, step->address))
		holders &= tracking->preserved;
	/* Go returns to its entry, with the registers restored, once it has grown the stack. */
	if (target && !(tracking->body->is_go && target->address == flow->entry))
		arrive(tracking, target, holders);
	if (step + 1 < flow->steps + flow->count && flow_falls_into(flow, step + 1))
		arrive(tracking, step + 1, holders);
}

static void make_pass(struct tracking *tracking, uint32_t at_entry)
{
	const struct flow *flow = tracking->body->flow;
	bool is_patched = binary_kind(tracking->body->binary) != BINARY_PROGRAM;
	bool is_straight = false, is_past_patch = false;

	for (const struct flow_step *step = flow->steps; step < flow->steps + flow->count; step++) {
		if (step->address == flow->entry) {
			is_straight = true;
			is_past_patch = false;
			arrive(tracking, step, at_entry);
		}
		if (is_past_patch || flow_is_orphan(flow, step))
			arrive(tracking, step, 0);
		if (!is_straight)
			arrive(tracking, step, tracking->after_indirect_jumps);
		leave(tracking, step);
		is_straight &= step->kind <= STEP_CALL;
		is_past_patch |= is_patched && step->kind == STEP_NOP &&
				 !range_contains(tracking->idle, step->address);
	}
	for (size_t i = 0; i < flow->edge_count && !flow->edges[i].target; i++)
		narrow_down(tracking, &tracking->after_indirect_jumps,
			    tracking->holders[flow->edges[i].from]);
}

static struct sonde_error *track(struct memo *memo, const struct body *body, uint64_t number,
				 const uint32_t **holders)
{
	const struct flow *flow = body->flow;
	struct tracking tracking = {
		.body = body,
		.preserved = preserved_registers(memo->arch),
		.idle = { flow->entry, code_skip_idle(memo->binary, flow->entry,
						      flow->steps[flow->count - 1].address) },
		.holders = ARENA_ARRAY(&memo->arena, uint32_t, flow->count),
		.after_indirect_jumps = UINT32_MAX,
		.has_changed = true,
	};

	TRY_ALLOC(*holders = tracking.holders);
	memset(tracking.holders, 0xff, flow->count * sizeof(uint32_t));
	for (size_t i = 0; i < MAX_PASSES && tracking.has_changed; i++) {
		tracking.has_changed = false;
		make_pass(&tracking, UINT32_C(1) << number);
	}
	if (tracking.has_changed)
		memset(tracking.holders, 0, flow->count * sizeof(uint32_t));
	return nullptr;
}

struct sonde_error *argument_find_holders(const struct frame *frame, uint64_t number,
					  uint64_t *holders)
{
	struct memo *memo = frame->memo;
	struct arguments *arguments;
	struct body *body;

	*holders = 0;
	TRY(code_open_flow(frame, &body));
	if (!body || body->flow->entry != frame->entry_address || number >= MAX_REGISTERS)
		return nullptr;
	const struct flow_step *step = flow_step_covering(body->flow, frame->address);

	if (!step)
		return nullptr;
	if (!(arguments =
		      (struct arguments *)memo_recall(memo, SHELF_ARGUMENTS, &frame->subprogram))) {
		arguments = ARENA_NEW(&memo->arena, struct arguments);
		TRY(memo_remember(memo, SHELF_ARGUMENTS, &frame->subprogram, arguments));
	}
	if (!arguments->holders[number])
		TRY(track(memo, body, number, &arguments->holders[number]));
	uint32_t set = arguments->holders[number][step - body->flow->steps];

	/* Code that no path reaches keeps even the stack pointer in its set. */
	if (!(set >> memo->arch->stack_pointer & 1))
		*holders = set & (frame->is_in_call ? preserved_registers(memo->arch) : UINT32_MAX);
	return nullptr;
}

static enum flow_verdict judge_use(const void *context, const struct flow_step *step)
{
	uint32_t mask = *(const uint32_t *)context;

	if (step->reads & mask)
		return FLOW_FOUND;
	return step->writes & mask || step->kind == STEP_CALL ? FLOW_BLOCKED : FLOW_GO_ON;
}

struct sonde_error *argument_is_used(const struct frame *frame, uint64_t number, bool *is_used)
{
	uint32_t mask = UINT32_C(1) << number % MAX_REGISTERS;
	const struct flow_step *first;
	struct body *body;

	TRY(code_open_flow(frame, &body));
	/* On arm64 an instruction may seem to read more than it does. */
	first = body && frame->memo->arch->machine == EM_X86_64
			? flow_step_at(body->flow, body->flow->entry)
			: nullptr;
	enum flow_verdict verdict = first ? judge_use(&mask, first) : FLOW_BLOCKED;

	*is_used = verdict == FLOW_FOUND ||
		   (verdict == FLOW_GO_ON &&
		    flow_search_on(body->flow, first->address, judge_use, &mask));
	return nullptr;
}
