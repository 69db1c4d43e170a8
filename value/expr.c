#include "value/expr.h"

static const struct expr too_complex = {
	.kind = EXPR_UNAVAILABLE,
	.weight = 1,
	.text = REASON_TOO_COMPLEX,
};

static const struct expr *make(struct arena *arena, struct expr node)
{
	node.weight = 1;
	for (size_t i = 0; i < ARRAY_SIZE(node.operands) && node.operands[i]; i++) {
		if (node.operands[i]->kind == EXPR_UNAVAILABLE &&
		    (node.kind != EXPR_SELECT || i == 0))
			return node.operands[i];
		node.weight += node.operands[i]->weight;
	}
	return node.weight > MAX_EXPR_WEIGHT ? &too_complex
					     : arena_copy(arena, &node, sizeof(node));
}

const struct expr *expr_unavailable(struct arena *arena, const char *reason)
{
	return reason ? make(arena, (struct expr){ .kind = EXPR_UNAVAILABLE, .text = reason })
		      : nullptr;
}

const struct expr *expr_symbol(struct arena *arena, const char *name)
{
	return name ? make(arena, (struct expr){ .kind = EXPR_SYMBOL, .text = name }) : nullptr;
}

const struct expr *expr_leaf(struct arena *arena, enum expr_kind kind, uint64_t value)
{
	return make(arena, (struct expr){ .kind = kind, .value = value });
}

const struct expr *expr_constant(struct arena *arena, uint64_t value)
{
	return expr_leaf(arena, EXPR_CONSTANT, value);
}

const struct expr *expr_load(struct arena *arena, const struct expr *address, uint64_t size)
{
	if (!address)
		return nullptr;
	return make(arena,
		    (struct expr){ .kind = EXPR_LOAD, .value = size, .operands = { address } });
}

static bool is_constant(const struct expr *expr)
{
	return expr->kind == EXPR_CONSTANT;
}

static bool has_constant_operand(const struct expr *expr, enum expr_kind kind)
{
	return expr->kind == kind && is_constant(expr->operands[1]);
}

const struct expr *expr_sign_extend(struct arena *arena, const struct expr *value, uint64_t bits)
{
	if (!value || bits >= 64)
		return value;
	if (bits == 0)
		return expr_constant(arena, 0);
	if (is_constant(value))
		return expr_constant(arena,
				     (uint64_t)sign_extend(value->value, (unsigned int)bits));
	if (value->kind == EXPR_SIGN_EXTEND && value->value <= bits)
		return value;
	return make(
		arena,
		(struct expr){ .kind = EXPR_SIGN_EXTEND, .value = bits, .operands = { value } });
}

const struct expr *expr_zero_extend(struct arena *arena, const struct expr *value, uint64_t bits)
{
	if (!value || bits >= 64 || (value->kind == EXPR_LOAD && value->value * 8 <= bits))
		return value;
	return expr_with_constant(arena, EXPR_AND, value, low_bits(UINT64_MAX, (unsigned int)bits));
}

const struct expr *expr_select(struct arena *arena, const struct expr *condition,
			       const struct expr *if_set, const struct expr *if_zero)
{
	if (!condition || !if_set || !if_zero)
		return nullptr;
	if (is_constant(condition))
		return condition->value ? if_set : if_zero;
	if (expr_equals(if_set, if_zero) ||
	    (if_set->kind == EXPR_UNAVAILABLE && if_zero->kind == EXPR_UNAVAILABLE))
		return if_set;
	return make(arena, (struct expr){ .kind = EXPR_SELECT,
					  .operands = { condition, if_set, if_zero } });
}

static const struct expr *make_binary(struct arena *arena, enum expr_kind kind,
				      const struct expr *left, const struct expr *right)
{
	if (!left || !right)
		return nullptr;
	return make(arena, (struct expr){ .kind = kind, .operands = { left, right } });
}

/* Takes the constant term off a sum. What is left is NULL if the constant was all of it. */
static const struct expr *split_term(const struct expr *sum, uint64_t *term)
{
	*term = 0;
	if (is_constant(sum)) {
		*term = sum->value;
		return nullptr;
	}
	if (!has_constant_operand(sum, EXPR_ADD))
		return sum;
	*term = sum->operands[1]->value;
	return sum->operands[0];
}

/* At least one operand is not a constant. */
static const struct expr *make_sum(struct arena *arena, enum expr_kind kind,
				   const struct expr *left, const struct expr *right)
{
	uint64_t left_term, right_term;
	const struct expr *left_rest = split_term(left, &left_term);
	const struct expr *right_rest = split_term(right, &right_term);
	uint64_t term = kind == EXPR_ADD ? left_term + right_term : left_term - right_term;
	const struct expr *rest;

	if (!right_rest)
		rest = left_rest;
	else if (left_rest && kind == EXPR_SUBTRACT && expr_equals(left_rest, right_rest))
		return expr_constant(arena, term);
	else if (left_rest)
		rest = make_binary(arena, kind, left_rest, right_rest);
	else if (kind == EXPR_ADD)
		rest = right_rest;
	else
		rest = make_binary(arena, kind, expr_constant(arena, 0), right_rest);
	return term ? make_binary(arena, EXPR_ADD, rest, expr_constant(arena, term)) : rest;
}

static bool is_identity(enum expr_kind kind, uint64_t right)
{
	switch (kind) {
	case EXPR_MULTIPLY:
	case EXPR_DIVIDE:
	case EXPR_DIVIDE_UNSIGNED:
		return right == 1;
	case EXPR_AND:
		return right == UINT64_MAX;
	case EXPR_OR:
	case EXPR_XOR:
	case EXPR_SHIFT_LEFT:
	case EXPR_SHIFT_RIGHT:
	case EXPR_SHIFT_RIGHT_SIGNED:
		return right == 0;
	default:
		return false;
	}
}

static bool is_commutative(enum expr_kind kind)
{
	return kind == EXPR_MULTIPLY || kind == EXPR_AND || kind == EXPR_OR || kind == EXPR_XOR ||
	       kind == EXPR_EQUAL;
}

const struct expr *expr_binary(struct arena *arena, enum expr_kind kind, const struct expr *left,
			       const struct expr *right)
{
	uint64_t result;

	if (!left || !right)
		return nullptr;
	if (left->kind == EXPR_UNAVAILABLE || right->kind == EXPR_UNAVAILABLE)
		return left->kind == EXPR_UNAVAILABLE ? left : right;
	if (is_constant(left) && is_constant(right))
		return expr_apply(kind, left->value, right->value, &result)
			       ? expr_constant(arena, result)
			       : expr_unavailable(arena, "its location divides by zero");
	if (kind == EXPR_ADD || kind == EXPR_SUBTRACT)
		return make_sum(arena, kind, left, right);
	if (is_constant(left) && is_commutative(kind))
		return expr_binary(arena, kind, right, left);
	if (is_constant(right) && is_identity(kind, right->value))
		return left;
	if (kind == EXPR_AND && is_constant(right) && has_constant_operand(left, EXPR_AND))
		return expr_with_constant(arena, kind, left->operands[0],
					  left->operands[1]->value & right->value);
	return make_binary(arena, kind, left, right);
}

const struct expr *expr_with_constant(struct arena *arena, enum expr_kind kind,
				      const struct expr *left, uint64_t right)
{
	return expr_binary(arena, kind, left, expr_constant(arena, right));
}

const struct expr *expr_offset(struct arena *arena, const struct expr *base, int64_t offset)
{
	return offset ? expr_with_constant(arena, EXPR_ADD, base, (uint64_t)offset) : base;
}

static bool divide(enum expr_kind kind, uint64_t left, uint64_t right, uint64_t *result)
{
	if (right == 0)
		return false;
	if (kind == EXPR_DIVIDE_UNSIGNED)
		*result = left / right;
	else if (kind == EXPR_MODULO_UNSIGNED)
		*result = left % right;
	else if (right == UINT64_MAX) /* INT64_MIN / -1 would trap */
		*result = kind == EXPR_DIVIDE ? -left : 0;
	else if (kind == EXPR_DIVIDE)
		*result = (uint64_t)((int64_t)left / (int64_t)right);
	else
		*result = (uint64_t)((int64_t)left % (int64_t)right);
	return true;
}

static uint64_t apply_total(enum expr_kind kind, uint64_t left, uint64_t right)
{
	switch (kind) {
	case EXPR_ADD:
		return left + right;
	case EXPR_SUBTRACT:
		return left - right;
	case EXPR_MULTIPLY:
		return left * right;
	case EXPR_AND:
		return left & right;
	case EXPR_OR:
		return left | right;
	case EXPR_XOR:
		return left ^ right;
	case EXPR_SHIFT_LEFT:
		return right < 64 ? left << right : 0;
	case EXPR_SHIFT_RIGHT:
		return right < 64 ? left >> right : 0;
	case EXPR_SHIFT_RIGHT_SIGNED:
		return (uint64_t)((int64_t)left >> MIN(right, 63));
	case EXPR_EQUAL:
		return left == right;
	case EXPR_LESS:
		return (int64_t)left < (int64_t)right;
	default:
		return left < right;
	}
}

bool expr_apply(enum expr_kind kind, uint64_t left, uint64_t right, uint64_t *result)
{
	if (kind >= EXPR_DIVIDE && kind <= EXPR_MODULO_UNSIGNED)
		return divide(kind, left, right, result);
	*result = apply_total(kind, left, right);
	return true;
}

bool expr_equals(const struct expr *a, const struct expr *b)
{
	if (a == b || !a || !b)
		return a == b;
	if (a->kind != b->kind || a->weight != b->weight || a->value != b->value ||
	    !string_equals(a->text, b->text))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(a->operands); i++)
		if (!expr_equals(a->operands[i], b->operands[i]))
			return false;
	return true;
}

bool expr_contains(const struct expr *expr, enum expr_kind kind)
{
	if (expr->kind == kind)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(expr->operands) && expr->operands[i]; i++)
		if (expr_contains(expr->operands[i], kind))
			return true;
	return false;
}

const struct expr *expr_rebuild(struct arena *arena, const struct expr *expr,
				const struct expr *const operands[3])
{
	switch (expr->kind) {
	case EXPR_LOAD:
		return expr_load(arena, operands[0], expr->value);
	case EXPR_SIGN_EXTEND:
		return expr_sign_extend(arena, operands[0], expr->value);
	case EXPR_SELECT:
		return expr_select(arena, operands[0], operands[1], operands[2]);
	default:
		return expr->operands[0] ? expr_binary(arena, expr->kind, operands[0], operands[1])
					 : expr;
	}
}

const struct expr *expr_substitute(struct arena *arena, const struct expr *expr,
				   struct substitution substitution)
{
	const struct expr *operands[3] = {};

	if (!expr)
		return nullptr;
	if (expr->kind == substitution.kind)
		return substitution.replace(substitution.context, expr);
	for (size_t i = 0; i < ARRAY_SIZE(operands); i++)
		operands[i] = expr_substitute(arena, expr->operands[i], substitution);
	return expr_rebuild(arena, expr, operands);
}
