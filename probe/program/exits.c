/*
 * Returns are plain to see. A direct jump is an exit if it lands outside the function. An indirect
 * one is either a tail call or a switch: the stack and the way that its destination is made mostly
 * tell which, and for the rest the probe fetches the destination and the hit decides.
 */
#include "probe/program/exits.h"

#include "dwarf/linkage.h"
#include "dwarf/stack_frames.h"
#include "probe/program/jump_condition.h"

enum jump_reach { STAYS, LEAVES, MAY_LEAVE };

enum { MAX_LOOK_BACK = 64 };

/* The nearest instruction before at that sets a register. */
static const struct instruction *last_writer(const struct function_code *code,
					     const struct instruction *at, uint8_t number)
{
	for (int i = 0; i < MAX_LOOK_BACK && (at = code_previous(code, at)); i++)
		if (at->writes >> number & 1)
			return at;
	return nullptr;
}

/* Only position-independent switches add two registers to get an address of code. */
static bool adds_table_offset(const struct instruction *writer)
{
	return writer->is_addition && !writer->reads_memory &&
	       __builtin_popcountll(writer->reads) == 2;
}

static bool starts_function(struct binary *binary, uint64_t address)
{
	struct address_range range;

	return unwound_range_at(binary, address, &range) && range.start == address;
}

/* For a destination that load takes from a table: where the first entry leads. */
static enum jump_reach reach_of_table(const struct function_code *code,
				      const struct instruction *load)
{
	struct memory_operand table = load->memory;
	uint64_t address = (uint64_t)table.displacement, first;

	if (!load->reads_memory || !table.scale || table.index == NO_REGISTER)
		return MAY_LEAVE;
	if (table.base != NO_REGISTER) {
		const struct instruction *writer = last_writer(code, load, table.base);

		if (!writer || writer->reads_memory || writer->reads || !writer->memory.scale)
			return MAY_LEAVE;
		address += (uint64_t)writer->memory.displacement;
	}
	if (!linkage_pointer_at(code->binary, address, &first))
		return MAY_LEAVE;
	if (first != code->entry && code_holds(code, first))
		return STAYS;
	/* Only a jump that loads for itself cannot be judged as it runs. */
	return load->is_indirect && starts_function(code->binary, first) ? LEAVES : MAY_LEAVE;
}

static enum jump_reach reach_of_indirect(const struct function_code *code,
					 const struct instruction *jump)
{
	const struct instruction *source = jump;

	if (jump->is_untracked || frame_is_live(code, jump->address))
		return STAYS;
	if (jump->target_register != NO_REGISTER)
		source = last_writer(code, jump, jump->target_register);
	if (source && adds_table_offset(source))
		return STAYS;

	enum jump_reach reach = source ? reach_of_table(code, source) : MAY_LEAVE;
	return reach == MAY_LEAVE && !code->has_hidden_code ? LEAVES : reach;
}

static struct sonde_error *add_indirect_jump(const struct function_code *code,
					     const struct instruction *jump, struct arena *arena,
					     struct exit_vec *exits)
{
	struct function_exit found = { EXIT_TAIL_CALL, .address = jump->address };
	enum jump_reach reach = reach_of_indirect(code, jump);

	if (reach == STAYS)
		return nullptr;
	if (reach == MAY_LEAVE)
		TRY_ALLOC(found.condition = jump_lands_outside(arena, jump, &code->ranges));
	return VEC_PUSH(exits, found);
}

/* Code that is hardened against speculation returns, and jumps indirectly, through thunks. */
static struct sonde_error *add_direct_jump(const struct function_code *code,
					   const struct instruction *jump,
					   const struct expr *condition, struct exit_vec *exits)
{
	struct function_exit found = { EXIT_TAIL_CALL, jump->address, jump->target,
				       frame_is_live(code, jump->address), condition };
	struct symbol symbol;

	TRY(binary_symbol_at(code->binary, jump->target, &symbol));
	const char *name = symbol.name ? symbol.name : "";
	if (string_equals(name, "__x86_return_thunk"))
		found = (struct function_exit){ EXIT_RETURN, jump->address,
						.condition = condition };
	if (starts_with(name, "__x86_indirect_thunk") && found.has_live_frame)
		return nullptr;
	return VEC_PUSH(exits, found);
}

/* Assembly does it on purpose. After a call it means that the call never returns. */
static bool runs_off_the_end(const struct function_code *code, const struct instruction *at)
{
	if (!instruction_falls_through(at) || code_holds(code, instruction_end(at)))
		return false;
	while (at && at->kind == INSTRUCTION_NOP)
		at = code_previous(code, at);
	return at && at->kind != INSTRUCTION_CALL && !at->is_system_call;
}

static struct sonde_error *add_exit_at(const struct function_code *code,
				       const struct instruction *at, struct arena *arena,
				       struct exit_vec *exits)
{
	const struct expr *condition = nullptr;

	if (at->kind == INSTRUCTION_RETURN)
		return VEC_PUSH(exits,
				(struct function_exit){ EXIT_RETURN, .address = at->address });
	if (at->kind == INSTRUCTION_JUMP && at->is_indirect)
		return add_indirect_jump(code, at, arena, exits);

	bool jumps_out = instruction_is_jump(at) && !code_holds(code, at->target);
	bool runs_off = runs_off_the_end(code, at);
	if (at->kind == INSTRUCTION_CONDITIONAL_JUMP && jumps_out != runs_off)
		TRY_ALLOC(condition = jump_goes(arena, binary_arch(code->binary), at, jumps_out));
	if (jumps_out && !runs_off)
		return add_direct_jump(code, at, condition, exits);
	if (!runs_off)
		return nullptr;
	return VEC_PUSH(exits,
			(struct function_exit){ EXIT_TAIL_CALL, at->address, 0,
						frame_is_live(code, at->address), condition });
}

struct sonde_error *exits_find(const struct function_code *code, struct arena *arena,
			       struct exit_vec *exits)
{
	VEC_FOR_EACH(at, &code->instructions)
		if (code_has_mark(code, at, MARK_LIVE))
			TRY(add_exit_at(code, at, arena, exits));
	return nullptr;
}
