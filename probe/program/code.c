/*
 * A function's ranges are decoded from their starts, and the result is then checked by following
 * the jumps from the entry. What no jump reaches is code if there is some other way to get there,
 * an indirect jump or an exception from a call, and is otherwise left alone: it may be data.
 */
#include "probe/program/code.h"

#include <elf.h>

#include "dwarf/linkage.h"
#include "dwarf/stack_frames.h"

enum { MAX_COLD_ROUNDS = 4, MAX_RANGES = 4096, MAX_FUNCTION_SIZE = 16 << 20 };

struct index_vec VEC_OF(size_t);

void code_free(struct function_code *code)
{
	vec_free(&code->ranges);
	vec_free(&code->instructions);
	free(code->marks);
	*code = (struct function_code){};
}

bool code_holds(const struct function_code *code, uint64_t address)
{
	VEC_FOR_EACH(range, &code->ranges)
		if (range_contains(*range, address))
			return true;
	return false;
}

const struct instruction *code_at(const struct function_code *code, uint64_t address)
{
	const struct instruction *found = instruction_covering(&code->instructions, address);

	return found && found->address == address ? found : nullptr;
}

const struct instruction *code_next(const struct function_code *code, const struct instruction *at)
{
	bool is_last = at + 1 == code->instructions.items + code->instructions.count;

	return !is_last && at[1].address == instruction_end(at) ? at + 1 : nullptr;
}

const struct instruction *code_previous(const struct function_code *code,
					const struct instruction *at)
{
	return at != code->instructions.items && instruction_end(at - 1) == at->address ? at - 1
											: nullptr;
}

/* Before version 15, clang's unwind tables for arm64 do not describe epilogues. */
static bool follows_arm64_epilogue(const struct function_code *code, const struct instruction *at)
{
	const struct arch *arch = binary_arch(code->binary);

	if (arch->machine != EM_AARCH64)
		return false;
	while (at && (at = code_previous(code, at)) && at->kind == INSTRUCTION_PLAIN)
		if (at->writes >> arch->stack_pointer & 1)
			return at->reads_memory || at->is_addition;
	return false;
}

bool frame_is_live(const struct function_code *code, uint64_t address)
{
	const struct arch *arch = binary_arch(code->binary);
	struct frame_rule rule;

	return !follows_arm64_epilogue(code, code_at(code, address)) &&
	       frame_rule_at(code->binary, address, &rule) &&
	       (rule.base != arch->stack_pointer || rule.offset != arch->return_address_size);
}

static struct sonde_error *decode_ranges(struct function_code *code)
{
	uint64_t decoded_to = 0, size = 0;

	code->instructions.count = 0;
	VEC_SORT(&code->ranges, compare_addresses);
	VEC_FOR_EACH(range, &code->ranges) {
		if (range->start < decoded_to || range->end <= range->start)
			continue;
		if (range->end - range->start > MAX_FUNCTION_SIZE - size)
			break;
		TRY(instructions_in(code->binary, *range, &code->instructions));
		size += range->end - range->start;
		decoded_to = range->end;
	}
	return nullptr;
}

/* Code without a symbol belongs to the function if it jumps back in, or never returns at all. */
static struct sonde_error *acts_as_cold_part(const struct function_code *code,
					     struct address_range range, bool *is_cold)
{
	AUTO_VEC struct instruction_vec instructions = {};
	bool leaves = false;

	if (range.end - range.start <= MAX_FUNCTION_SIZE)
		TRY(instructions_in(code->binary, range, &instructions));
	VEC_FOR_EACH(at, &instructions) {
		bool jumps_out = instruction_is_jump(at) && !range_contains(range, at->target);

		*is_cold = jumps_out && at->target != code->entry && code_holds(code, at->target);
		if (*is_cold)
			return nullptr;
		leaves |= jumps_out || at->kind == INSTRUCTION_RETURN;
	}
	*is_cold = instructions.count && !leaves;
	return nullptr;
}

/* To avoid errata of arm64 CPUs, linkers move single instructions out and jump there and back. */
static bool is_detour(struct binary *binary, const struct instruction *jump,
		      struct address_range *range)
{
	struct instruction moved, back;

	if (!instruction_at(binary, jump->target, &moved) || moved.kind != INSTRUCTION_PLAIN ||
	    !instruction_at(binary, instruction_end(&moved), &back))
		return false;
	*range = (struct address_range){ moved.address, instruction_end(&back) };
	return back.kind == INSTRUCTION_JUMP && back.target == instruction_end(jump);
}

static struct sonde_error *find_cold_part(const struct function_code *code,
					  const struct instruction *jump,
					  struct address_range *range, bool *is_cold)
{
	struct symbol symbol;

	*is_cold = is_detour(code->binary, jump, range);
	if (*is_cold)
		return nullptr;
	TRY(binary_symbol_at(code->binary, jump->target, &symbol));
	if (symbol.name && symbol.size) {
		*range = (struct address_range){ symbol.address, symbol.address + symbol.size };
		*is_cold = strstr(symbol.name, ".cold") != nullptr;
		return nullptr;
	}
	if (is_linkage_stub(code->binary, jump->target) ||
	    !unwound_range_at(code->binary, jump->target, range))
		return nullptr;
	*is_cold = frame_is_live(code, jump->address);
	return *is_cold ? nullptr : acts_as_cold_part(code, *range, is_cold);
}

static struct sonde_error *add_cold_parts(struct function_code *code)
{
	VEC_FOR_EACH(at, &code->instructions) {
		struct address_range range;
		bool is_cold;

		if (!instruction_is_jump(at) || at->is_indirect || code_holds(code, at->target))
			continue;
		TRY(find_cold_part(code, at, &range, &is_cold));
		if (is_cold && code->ranges.count < MAX_RANGES)
			TRY(VEC_PUSH(&code->ranges, range));
	}
	return nullptr;
}

/* glibc skips LOCK prefixes in single-threaded programs by jumping into the instruction. */
static const struct instruction *destination_of(const struct function_code *code, uint64_t target)
{
	const struct instruction *covering = instruction_covering(&code->instructions, target);
	struct instruction inner;

	if (!covering || covering->address == target)
		return covering;
	bool ends_alike = instruction_at(code->binary, target, &inner) &&
			  inner.kind == INSTRUCTION_PLAIN && covering->kind == INSTRUCTION_PLAIN &&
			  instruction_end(&inner) == instruction_end(covering);
	return ends_alike ? covering : nullptr;
}

static struct sonde_error *visit(struct function_code *code, const struct instruction *at,
				 uint8_t marks, struct index_vec *pending)
{
	if (!at) {
		code->is_understood = false;
		return nullptr;
	}
	size_t index = (size_t)(at - code->instructions.items);
	bool is_new = !(code->marks[index] & MARK_LIVE);

	code->marks[index] |= is_new ? marks : marks & MARK_JUMP_TARGET;
	return is_new ? VEC_PUSH(pending, index) : nullptr;
}

static struct sonde_error *mark_from(struct function_code *code, const struct instruction *start,
				     uint8_t marks)
{
	AUTO_VEC struct index_vec pending = {};

	TRY(visit(code, start, marks, &pending));
	while (pending.count) {
		const struct instruction *at =
			&code->instructions.items[pending.items[--pending.count]];
		bool stays_inside = at->target && code_holds(code, at->target);

		code->has_indirect_jump |= at->kind == INSTRUCTION_JUMP && at->is_indirect;
		/* An inline retpoline: one of the returns is not the function's. */
		if (at->kind == INSTRUCTION_CALL && stays_inside && at->target != code->entry)
			code->is_understood = false;
		if (instruction_is_jump(at) && stays_inside)
			TRY(visit(code, destination_of(code, at->target), marks | MARK_JUMP_TARGET,
				  &pending));
		if (instruction_falls_through(at) && code_holds(code, instruction_end(at)))
			TRY(visit(code, code_next(code, at), marks, &pending));
	}
	return nullptr;
}

/* Where hidden code can be: nowhere in a leaf without a switch, nor among constants. */
static uint64_t hidden_code_limit(const struct function_code *code)
{
	uint64_t limit = UINT64_MAX;
	bool has_call = false;

	VEC_FOR_EACH(at, &code->instructions) {
		uint64_t address = (uint64_t)at->memory.displacement;

		if (!code_has_mark(code, at, MARK_REACHED))
			continue;
		has_call |= at->kind == INSTRUCTION_CALL;
		if (at->reads_memory && at->memory.scale && at->memory.base == NO_REGISTER &&
		    code_holds(code, address))
			limit = MIN(limit, address);
	}
	return has_call || code->has_indirect_jump ? limit : 0;
}

static struct sonde_error *mark_code(struct function_code *code)
{
	TRY_ALLOC(code->marks = calloc(code->instructions.count + 1, sizeof(*code->marks)));
	code->is_understood = true;
	TRY(mark_from(code, code_at(code, code->entry), MARK_REACHED | MARK_LIVE));

	uint64_t limit = hidden_code_limit(code);
	VEC_FOR_EACH(at, &code->instructions) {
		if (at->address >= limit || code_has_mark(code, at, MARK_LIVE) ||
		    at->kind == INSTRUCTION_NOP || at->kind == INSTRUCTION_TRAP)
			continue;
		code->has_hidden_code = true;
		TRY(mark_from(code, at, MARK_LIVE));
		code->marks[at - code->instructions.items] |= MARK_JUMP_TARGET;
	}
	return nullptr;
}

static struct sonde_error *decode_function(struct function_code *code)
{
	TRY(decode_ranges(code));
	for (int round = 0; round < MAX_COLD_ROUNDS; round++) {
		size_t known = code->ranges.count;

		TRY(add_cold_parts(code));
		if (code->ranges.count == known)
			break;
		TRY(decode_ranges(code));
	}
	return mark_code(code);
}

static struct sonde_error *extent_at(struct binary *binary, uint64_t address,
				     struct address_range *range)
{
	struct symbol symbol;

	TRY(binary_symbol_at(binary, address, &symbol));
	if (symbol.name && symbol.size)
		*range = (struct address_range){ symbol.address, symbol.address + symbol.size };
	else if (!unwound_range_at(binary, address, range))
		*range = (struct address_range){ address, address };
	return nullptr;
}

struct sonde_error *code_read(struct function_code *code, struct binary *binary,
			      const struct code_point *point)
{
	struct address_range range;

	if (code->marks && code->binary == binary && code->entry == point->entry_address)
		return nullptr;
	code_free(code);
	code->binary = binary;
	code->entry = point->entry_address;
	TRY(point_function_ranges(binary, point, &code->ranges));
	if (!code_holds(code, code->entry)) {
		TRY(extent_at(binary, code->entry, &range));
		TRY(VEC_PUSH(&code->ranges, range));
	}
	struct sonde_error *error = decode_function(code);
	/* Half a function must not pass for one that has been read. */
	if (error)
		code_free(code);
	return error;
}

struct sonde_error *code_read_at(struct function_code *code, struct binary *binary,
				 uint64_t address)
{
	struct address_range range;

	TRY(extent_at(binary, address, &range));
	return code_read(code, binary, &(struct code_point){ .entry_address = range.start });
}
