#include "dwarf/values/frame.h"

#include <elf.h>

#include "dwarf/values/arguments.h"
#include "dwarf/values/callers.h"
#include "dwarf/values/evaluate.h"
#include "value/abi.h"

enum { FIRST_X87_REGISTER = 33, LAST_X87_REGISTER = 48, MAX_FRAME_RULES = 4096 };

const struct expr *frame_failure(const struct frame *frame, struct sonde_error *error)
{
	const char *reason = error_is(error, SONDE_ERROR_NO_MEMORY)
				     ? nullptr
				     : arena_strdup(frame->arena, sonde_error_message(error));

	sonde_error_free(error);
	return expr_unavailable(frame->arena, reason);
}

const struct expr *frame_register(const struct frame *frame, uint64_t number)
{
	const struct arch *arch = frame->memo->arch;
	bool is_x87 = arch->machine == EM_X86_64 && number >= FIRST_X87_REGISTER &&
		      number <= LAST_X87_REGISTER;

	if (!frame->has_code)
		return expr_unavailable(frame->arena, REASON_OPTIMIZED_OUT);
	if (number < arch->register_count)
		return expr_leaf(frame->arena, EXPR_REGISTER, number);
	if (number < arch->first_vector_register)
		return expr_unavailable(frame->arena, "in a special register");
	return expr_unavailable(frame->arena,
				is_x87 ? REASON_X87_REGISTER : REASON_VECTOR_REGISTER);
}

static const struct expr *no_unwind_rule(const struct frame *frame)
{
	return expr_unavailable(frame->arena, "no call frame information covers this address");
}

const struct expr *frame_cfa(const struct frame *frame)
{
	AUTO_FREE Dwarf_Frame *rules = nullptr;
	Dwarf_Op *operations;
	size_t count;

	if (!frame->has_code)
		return expr_unavailable(frame->arena, REASON_OPTIMIZED_OUT);
	if (frame->is_at_entry || frame->is_leaving)
		return abi_frame_at_entry(frame->memo->arch, frame->arena);
	rules = binary_frame_at(frame->memo->binary, frame->address);
	if (!rules || dwarf_frame_cfa(rules, &operations, &count) || !count)
		return no_unwind_rule(frame);
	return evaluate_unwind_rule(frame, operations, count, false);
}

/* The CFA is offset bytes above a register, over that many bytes of the function's code. */
struct cfa_rule {
	uint64_t base;
	uint64_t offset;
	uint64_t extent;
};
struct cfa_rule_vec VEC_OF(struct cfa_rule);

static struct sonde_error *tally_rule(struct cfa_rule_vec *rules, const Dwarf_Op *operation,
				      uint64_t extent)
{
	VEC_FOR_EACH(rule, rules) {
		if (rule->base == operation->number && rule->offset == operation->number2) {
			rule->extent += extent;
			return nullptr;
		}
	}
	return VEC_PUSH(rules, (struct cfa_rule){ operation->number, operation->number2, extent });
}

static struct sonde_error *tally_rules(const struct frame *frame, struct cfa_rule_vec *tally)
{
	Dwarf_Die subprogram = frame->subprogram;
	Dwarf_Addr base, address, end, next;
	size_t seen = 0;

	for (ptrdiff_t offset = 0;
	     (offset = dwarf_ranges(&subprogram, offset, &base, &address, &end)) > 0;) {
		for (; address < end && seen++ < MAX_FRAME_RULES; address = next) {
			AUTO_FREE Dwarf_Frame *rules =
				binary_frame_at(frame->memo->binary, address);
			Dwarf_Op *operations;
			size_t count;

			if (!rules || dwarf_frame_info(rules, nullptr, &next, nullptr) < 0 ||
			    next <= address)
				break;
			if (!dwarf_frame_cfa(rules, &operations, &count) && count == 1 &&
			    operations->atom == DW_OP_bregx)
				TRY(tally_rule(tally, operations, MIN(next, end) - address));
		}
	}
	return nullptr;
}

/*
 * The rule that holds while the frame is whole: the one on a frame pointer, else the one that
 * covers most code with the stack pointer lowered, else that of the entry.
 */
static struct sonde_error *find_body_rule(const struct frame *frame, const struct cfa_rule **found)
{
	struct memo *memo = frame->memo;
	const struct arch *arch = memo->arch;
	struct cfa_rule best = { arch->stack_pointer, arch->return_address_size, 0 };
	AUTO_VEC struct cfa_rule_vec tally = {};

	if ((*found = memo_recall(memo, SHELF_BODY_FRAME, &frame->subprogram)))
		return nullptr;
	TRY(tally_rules(frame, &tally));
	VEC_FOR_EACH(rule, &tally) {
		if (rule->base != arch->stack_pointer) {
			best = *rule;
			break;
		}
		if (rule->offset != arch->return_address_size && rule->extent > best.extent)
			best = *rule;
	}
	*found = arena_copy(&memo->arena, &best, sizeof(best));
	return memo_remember(memo, SHELF_BODY_FRAME, &frame->subprogram, *found);
}

/* LLVM names one register as the base for the whole function, though it is that only in the body.
 */
static const struct expr *base_in_register(const struct frame *frame, const struct expr *base)
{
	const struct expr *cfa = frame_cfa(frame), *body_cfa;
	const struct cfa_rule *body;
	struct sonde_error *error = find_body_rule(frame, &body);

	if (error)
		return frame_failure(frame, error);
	body_cfa =
		expr_offset(frame->arena, frame_register(frame, body->base), (int64_t)body->offset);
	if (!cfa || !body_cfa)
		return nullptr;
	if (expr_equals(cfa, body_cfa) || (cfa->kind == EXPR_UNAVAILABLE && !body->extent))
		return base;
	if (frame->is_leaving && base->value == body->base)
		return expr_offset(frame->arena, cfa, -(int64_t)body->offset);
	return expr_unavailable(frame->arena, REASON_NO_FRAME);
}

const struct expr *frame_base(const struct frame *frame)
{
	Dwarf_Die subprogram = frame->subprogram;
	Dwarf_Attribute attribute;
	const struct expr *base;
	Dwarf_Block block;

	if (!frame->has_code || !subprogram.addr ||
	    !dwarf_attr(&subprogram, DW_AT_frame_base, &attribute))
		return expr_unavailable(frame->arena, REASON_OPTIMIZED_OUT);
	base = evaluate_attribute(frame, &subprogram, &attribute);
	if (base && base->kind == EXPR_REGISTER && !dwarf_formblock(&attribute, &block) &&
	    block.data[0] != DW_OP_call_frame_cfa)
		return base_in_register(frame, base);
	return base;
}

/*
 * Compilers do not say when a saved register is popped again. In a program its slot lasts in the
 * red zone; in the kernel the probe's own trap overwrites it.
 */
static const struct expr *unless_popped(const struct frame *frame, const struct expr *saved,
					uint64_t number)
{
	const struct expr *stack = frame_register(frame, frame->memo->arch->stack_pointer);
	const struct expr *height;

	if (!saved || saved->kind != EXPR_LOAD ||
	    binary_kind(frame->memo->binary) == BINARY_PROGRAM)
		return saved;
	height = expr_binary(frame->arena, EXPR_SUBTRACT, saved->operands[0], stack);
	return expr_select(frame->arena, expr_with_constant(frame->arena, EXPR_LESS, height, 0),
			   frame_register(frame, number), saved);
}

/* A register that the rules do not mention has not been touched. */
static const struct expr *unwind(const struct frame *frame, Dwarf_Frame *rules, uint64_t number)
{
	Dwarf_Op room[3], *operations;
	size_t count;

	if (!rules || dwarf_frame_register(rules, (int)number, room, &operations, &count))
		return no_unwind_rule(frame);
	if (!count)
		return frame_register(frame, number);
	return unless_popped(frame, evaluate_unwind_rule(frame, operations, count, true), number);
}

const struct expr *frame_return_address(const struct frame *frame)
{
	AUTO_FREE Dwarf_Frame *rules = binary_frame_at(frame->memo->binary, frame->address);

	return unwind(frame, rules,
		      rules ? (uint64_t)dwarf_frame_info(rules, nullptr, nullptr, nullptr) : 0);
}

const struct expr *frame_caller_register(const struct frame *frame, uint64_t number)
{
	AUTO_FREE Dwarf_Frame *rules = nullptr;

	if (number == frame->memo->arch->stack_pointer)
		return frame_cfa(frame);
	if (frame->is_at_entry || frame->is_leaving)
		return frame_register(frame, number);
	rules = binary_frame_at(frame->memo->binary, frame->address);
	return unwind(frame, rules, number);
}

static const struct expr *entry_register(void *context, const struct expr *node)
{
	const struct frame *frame = context;
	uint64_t number = node->value;
	const struct arch *arch = frame->memo->arch;
	struct sonde_error *error;
	uint64_t holders;

	if (frame->keeps_entry_values)
		return expr_leaf(frame->arena, EXPR_ENTRY_REGISTER, number);
	if (frame->is_at_entry || !frame->has_code || number >= arch->register_count)
		return frame_register(frame, number);
	if (number == arch->stack_pointer)
		return expr_offset(frame->arena, frame_cfa(frame), -arch->return_address_size);
	if ((error = argument_find_holders(frame, number, &holders)))
		return frame_failure(frame, error);
	if (holders)
		return frame_register(frame, (uint64_t)__builtin_ctzll(holders));
	if (abi_preserves_register(arch, number))
		return frame_caller_register(frame, number);
	return callers_argument(frame, (struct argument_key){ .register_number = number });
}

struct substitution frame_as_at_entry(struct frame *frame)
{
	return (struct substitution){ EXPR_REGISTER, entry_register, frame };
}
