#include "probe/program/jump_condition.h"

#include <elf.h>

enum x86_flag { X86_CARRY = 0, X86_PARITY = 2, X86_ZERO = 6, X86_SIGN = 7, X86_OVERFLOW = 11 };
enum arm64_flag { ARM64_OVERFLOW = 28, ARM64_CARRY = 29, ARM64_ZERO = 30, ARM64_NEGATIVE = 31 };

static const char reason_unknown[] =
	"a probe cannot tell whether the jump there leaves the function";

const struct expr *condition_negated(struct arena *arena, const struct expr *condition)
{
	return expr_with_constant(arena, EXPR_EQUAL, condition, 0);
}

static const struct expr *flag(struct arena *arena, unsigned int number)
{
	const struct expr *flags = expr_leaf(arena, EXPR_REGISTER, FLAGS_REGISTER);

	return expr_with_constant(arena, EXPR_AND,
				  expr_with_constant(arena, EXPR_SHIFT_RIGHT, flags, number), 1);
}

/* On both architectures the lowest bit of a condition code negates the test of the others. */
static const struct expr *x86_test(struct arena *arena, unsigned int test)
{
	const struct expr *zero = flag(arena, X86_ZERO), *carry = flag(arena, X86_CARRY);
	const struct expr *sign = flag(arena, X86_SIGN), *overflow = flag(arena, X86_OVERFLOW);
	const struct expr *less = expr_binary(arena, EXPR_XOR, sign, overflow);
	const struct expr *tests[] = {
		overflow, carry,
		zero,	  expr_binary(arena, EXPR_OR, carry, zero),
		sign,	  flag(arena, X86_PARITY),
		less,	  expr_binary(arena, EXPR_OR, less, zero),
	};

	return tests[test];
}

static const struct expr *arm64_test(struct arena *arena, unsigned int test)
{
	const struct expr *zero = flag(arena, ARM64_ZERO), *carry = flag(arena, ARM64_CARRY);
	const struct expr *sign = flag(arena, ARM64_NEGATIVE),
			  *overflow = flag(arena, ARM64_OVERFLOW);
	const struct expr *not_less = expr_binary(arena, EXPR_EQUAL, sign, overflow);
	const struct expr *tests[] = {
		zero,
		carry,
		sign,
		overflow,
		expr_binary(arena, EXPR_AND, carry, condition_negated(arena, zero)),
		not_less,
		expr_binary(arena, EXPR_AND, not_less, condition_negated(arena, zero)),
		expr_unavailable(arena, reason_unknown),
	};

	return tests[test];
}

const struct expr *jump_goes(struct arena *arena, const struct arch *arch,
			     const struct instruction *jump, bool is_taken)
{
	struct jump_condition condition = jump->condition;
	const struct expr *test;
	bool is_negated;

	if (condition.test == JUMP_IF_OTHER)
		return expr_unavailable(arena, reason_unknown);
	if (condition.test == JUMP_IF_FLAGS) {
		test = (arch->machine == EM_X86_64 ? x86_test : arm64_test)(arena,
									    condition.code >> 1);
		is_negated = condition.code & 1;
	} else {
		test = expr_leaf(arena, EXPR_REGISTER, condition.code);
		test = condition_negated(arena,
					 expr_with_constant(arena, EXPR_AND, test, condition.mask));
		is_negated = condition.test == JUMP_IF_BITS_SET;
	}
	return is_negated == is_taken ? condition_negated(arena, test) : test;
}

static const struct expr *destination_of(struct arena *arena, const struct instruction *jump)
{
	struct memory_operand memory = jump->memory;

	if (jump->target_register != NO_REGISTER)
		return expr_leaf(arena, EXPR_REGISTER, jump->target_register);
	/* tracefs cannot add two registers. */
	if (!memory.scale || memory.index != NO_REGISTER)
		return expr_unavailable(arena, reason_unknown);

	const struct expr *base = memory.base == NO_REGISTER
					  ? expr_leaf(arena, EXPR_ADDRESS, 0)
					  : expr_leaf(arena, EXPR_REGISTER, memory.base);
	return expr_load(arena, expr_offset(arena, base, memory.displacement), sizeof(uint64_t));
}

const struct expr *jump_lands_outside(struct arena *arena, const struct instruction *jump,
				      const struct range_vec *ranges)
{
	const struct expr *destination = destination_of(arena, jump);
	const struct expr *is_inside = expr_constant(arena, 0);

	VEC_FOR_EACH(range, ranges) {
		const struct expr *offset =
			expr_binary(arena, EXPR_SUBTRACT, destination,
				    expr_leaf(arena, EXPR_ADDRESS, range->start));

		is_inside = expr_binary(arena, EXPR_OR, is_inside,
					expr_with_constant(arena, EXPR_LESS_UNSIGNED, offset,
							   range->end - range->start));
	}
	return condition_negated(arena, is_inside);
}
