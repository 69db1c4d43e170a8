/*
 * Jump tables are not read. Code that nothing is seen to lead to may be a case of a switch, so it
 * counts as following each indirect jump. In a function with none, it is a landing pad or the
 * target of a patched branch, and paths that come to it end there.
 */
#include "dwarf/flow.h"

#include "dwarf/instruction.h"

enum { TYPICAL_LENGTH = 3, MAX_RESERVED_BYTES = 64 * 1024 };

struct builder {
	struct VEC_OF(struct flow_step) steps;
	struct VEC_OF(struct flow_edge) edges;
	struct range_vec ranges;
};

static void free_builder(struct builder *builder)
{
	vec_free(&builder->steps);
	vec_free(&builder->edges);
	vec_free(&builder->ranges);
}

/* The kernel's warnings are traps after which the code goes on. */
static enum step_kind kind_of(const struct instruction *instruction)
{
	switch (instruction->kind) {
	case INSTRUCTION_NOP:
	case INSTRUCTION_TRAP:
		return STEP_NOP;
	case INSTRUCTION_CALL:
		return STEP_CALL;
	case INSTRUCTION_CONDITIONAL_JUMP:
		return STEP_BRANCH;
	case INSTRUCTION_JUMP:
		return instruction->is_indirect ? STEP_LEAVE : STEP_JUMP;
	case INSTRUCTION_RETURN:
		return STEP_LEAVE;
	default:
		return STEP_PLAIN;
	}
}

static bool stores(const struct arch *arch, const struct instruction *instruction)
{
	const struct memory_operand *memory = &instruction->memory;

	return instruction->writes_memory && !(instruction->writes >> arch->stack_pointer & 1) &&
	       memory->base != arch->stack_pointer &&
	       (memory->base != arch->frame_pointer || memory->displacement >= 0);
}

static struct sonde_error *add_range(struct binary *binary, struct address_range range,
				     struct builder *builder)
{
	struct instruction instruction;

	if (builder->steps.count &&
	    builder->steps.items[builder->steps.count - 1].address >= range.start)
		return nullptr;
	TRY(VEC_RESERVE(&builder->steps,
			MIN(range.end - range.start, MAX_RESERVED_BYTES) / TYPICAL_LENGTH));
	for (uint64_t address = range.start;
	     address < range.end && instruction_at(binary, address, &instruction);
	     address += instruction.length) {
		struct flow_step step = { .address = address,
					  .target =
						  instruction.is_indirect ? 0 : instruction.target,
					  .reads = (uint32_t)instruction.reads,
					  .writes = instruction.is_system_call
							    ? UINT32_MAX
							    : (uint32_t)instruction.writes,
					  .is_copy = instruction.move_bits == 64,
					  .length = instruction.length,
					  .kind = kind_of(&instruction),
					  .is_trap = instruction.kind == INSTRUCTION_TRAP,
					  .writes_memory = instruction.writes_memory,
					  .stores = stores(binary_arch(binary), &instruction) };

		if (instruction_is_jump(&instruction))
			TRY(VEC_PUSH(&builder->edges,
				     (struct flow_edge){ step.target, builder->steps.count }));
		TRY(VEC_PUSH(&builder->steps, step));
	}
	return nullptr;
}

struct sonde_error *flow_build(struct binary *binary, const struct address_range *ranges,
			       size_t range_count, uint64_t entry, struct arena *arena,
			       struct flow **flow)
{
	AUTO(free_builder) struct builder builder = {};

	for (size_t i = 0; i < range_count; i++)
		TRY(VEC_PUSH(&builder.ranges, ranges[i]));
	VEC_SORT(&builder.ranges, compare_addresses);
	VEC_FOR_EACH(range, &builder.ranges)
		TRY(add_range(binary, *range, &builder));
	VEC_SORT(&builder.edges, compare_addresses);

	struct flow built = { .steps = VEC_COPY_TO(arena, &builder.steps),
			      .count = builder.steps.count,
			      .edges = VEC_COPY_TO(arena, &builder.edges),
			      .edge_count = builder.edges.count,
			      .entry = entry,
			      .pending = ARENA_ARRAY(arena, size_t, builder.steps.count) };
	TRY_ALLOC(built.steps && built.edges && built.pending);
	VEC_FOR_EACH(edge, &builder.edges) {
		const struct flow_step *target = flow_step_at(&built, edge->target);

		if (target)
			built.steps[target - built.steps].is_target = true;
		else if (built.steps[edge->from].kind == STEP_JUMP)
			built.steps[edge->from].kind = STEP_TAIL_CALL;
	}
	*flow = arena_copy(arena, &built, sizeof(built));
	TRY_ALLOC(*flow);
	return nullptr;
}

const struct flow_step *flow_step_covering(const struct flow *flow, uint64_t address)
{
	size_t count = COUNT_UP_TO(flow->steps, flow->count, address, address);
	const struct flow_step *step = count ? &flow->steps[count - 1] : nullptr;

	return step && address - step->address < step->length ? step : nullptr;
}

const struct flow_step *flow_step_at(const struct flow *flow, uint64_t address)
{
	const struct flow_step *step = flow_step_covering(flow, address);

	return step && step->address == address ? step : nullptr;
}

bool flow_falls_into(const struct flow *flow, const struct flow_step *step)
{
	return step > flow->steps && step[-1].address + step[-1].length == step->address &&
	       step[-1].kind != STEP_JUMP && step[-1].kind != STEP_TAIL_CALL &&
	       step[-1].kind != STEP_LEAVE && step->address != flow->entry;
}

struct search {
	struct flow *flow;
	flow_judge *judge;
	const void *context;
	size_t pending_count;
	bool found;
};

static void visit(struct search *search, size_t index)
{
	struct flow_step *step = &search->flow->steps[index];

	if (step->visit == search->flow->visit)
		return;
	step->visit = search->flow->visit;
	enum flow_verdict verdict = search->judge(search->context, step);
	search->found |= verdict == FLOW_FOUND;
	if (verdict == FLOW_GO_ON)
		search->flow->pending[search->pending_count++] = index;
}

static void visit_jumps_to(struct search *search, uint64_t target)
{
	const struct flow *flow = search->flow;

	for (size_t i = COUNT_UP_TO(flow->edges, flow->edge_count, target, target);
	     i > 0 && flow->edges[i - 1].target == target; i--)
		visit(search, flow->edges[i - 1].from);
}

/* Nothing runs the padding that aligns a jump's target after a return. */
static bool is_padding(const struct flow *flow, const struct flow_step *step)
{
	while (step->kind == STEP_NOP && step + 1 < flow->steps + flow->count)
		if ((++step)->is_target)
			return true;
	return false;
}

bool flow_is_orphan(const struct flow *flow, const struct flow_step *step)
{
	return !step->is_target && !flow_falls_into(flow, step) && step->address != flow->entry &&
	       !is_padding(flow, step);
}

static void visit_sources(struct search *search, const struct flow_step *step, enum flow_ways ways)
{
	const struct flow *flow = search->flow;

	if (ways & BY_JUMPING && step->is_target)
		visit_jumps_to(search, step->address);
	if (ways & BY_FALLING && flow_falls_into(flow, step))
		visit(search, (size_t)(step - flow->steps) - 1);
	if (flow_is_orphan(flow, step))
		visit_jumps_to(search, 0);
}

bool flow_search_back(struct flow *flow, uint64_t address, enum flow_ways ways, flow_judge *judge,
		      const void *context)
{
	const struct flow_step *start = flow_step_at(flow, address);
	struct search search = { .flow = flow, .judge = judge, .context = context };

	flow->visit++;
	if (start)
		visit_sources(&search, start, ways);
	while (search.pending_count && !search.found)
		visit_sources(&search, &flow->steps[flow->pending[--search.pending_count]],
			      BY_ANY_WAY);
	return search.found;
}

static void visit_successors(struct search *search, const struct flow_step *step)
{
	const struct flow *flow = search->flow;
	const struct flow_step *target = step->kind == STEP_BRANCH || step->kind == STEP_JUMP
						 ? flow_step_at(flow, step->target)
						 : nullptr;

	if (target)
		visit(search, (size_t)(target - flow->steps));
	if (step + 1 < flow->steps + flow->count && flow_falls_into(flow, step + 1))
		visit(search, (size_t)(step - flow->steps) + 1);
}

bool flow_search_on(struct flow *flow, uint64_t address, flow_judge *judge, const void *context)
{
	const struct flow_step *start = flow_step_at(flow, address);
	struct search search = { .flow = flow, .judge = judge, .context = context };

	flow->visit++;
	if (start)
		visit_successors(&search, start);
	while (search.pending_count && !search.found)
		visit_successors(&search, &flow->steps[flow->pending[--search.pending_count]]);
	return search.found;
}
