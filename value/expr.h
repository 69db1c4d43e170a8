/*
 * Computations on 64-bit words, as immutable trees. DWARF expressions, calling conventions and SDT
 * operands all become these. Planning replaces what reads the target with EXPR_FIELD, and what is
 * left is evaluated for each hit.
 *
 * The constructors fold constants. Each returns NULL if memory ran out or an operand is NULL, so
 * only the final result needs a check, and is unavailable if an operand that it needs is:
 * EXPR_UNAVAILABLE is never an operand, except as one branch of an EXPR_SELECT.
 */
#ifndef VALUE_EXPR_H
#define VALUE_EXPR_H

#include "base/arena.h"
#include "base/util.h"

enum expr_kind {
	EXPR_UNAVAILABLE,    /* text is the reason */
	EXPR_CONSTANT,	     /* value */
	EXPR_REGISTER,	     /* value is its DWARF number */
	EXPR_ENTRY_REGISTER, /* what that register held when the function was entered */
	EXPR_ADDRESS,	     /* where link-time address value of the site's binary is at run time */
	EXPR_SYMBOL,	     /* the run-time address of the kernel symbol text */
	EXPR_PER_CPU_OFFSET, /* what the kernel adds to a per-CPU variable's address on this CPU */
	EXPR_FIELD,	     /* field number value of the site's record */
	EXPR_LOAD,	     /* value bytes at operand 0, zero-extended */
	EXPR_SIGN_EXTEND,    /* operand 0 from its low value bits */
	EXPR_SELECT,	     /* operand 0 ? operand 1 : operand 2 */
	EXPR_ADD,
	EXPR_SUBTRACT,
	EXPR_MULTIPLY,
	EXPR_DIVIDE, /* signed */
	EXPR_DIVIDE_UNSIGNED,
	EXPR_MODULO, /* signed */
	EXPR_MODULO_UNSIGNED,
	EXPR_AND,
	EXPR_OR,
	EXPR_XOR,
	EXPR_SHIFT_LEFT,
	EXPR_SHIFT_RIGHT,
	EXPR_SHIFT_RIGHT_SIGNED,
	EXPR_EQUAL,
	EXPR_LESS, /* signed */
	EXPR_LESS_UNSIGNED,
};

/* A heavier tree becomes unavailable, which also bounds all recursion over one. */
enum { MAX_EXPR_WEIGHT = 1024 };

#define REASON_TOO_COMPLEX "its location is too complex"

struct expr {
	enum expr_kind kind;
	uint32_t weight; /* nodes in the tree, shared ones counted each time */
	uint64_t value;
	const char *text;
	const struct expr *operands[3];
};

/* The text is not copied. */
const struct expr *expr_unavailable(struct arena *arena, const char *reason);
const struct expr *expr_symbol(struct arena *arena, const char *name);
const struct expr *expr_leaf(struct arena *arena, enum expr_kind kind, uint64_t value);
const struct expr *expr_constant(struct arena *arena, uint64_t value);
const struct expr *expr_load(struct arena *arena, const struct expr *address, uint64_t size);
const struct expr *expr_sign_extend(struct arena *arena, const struct expr *value, uint64_t bits);
const struct expr *expr_zero_extend(struct arena *arena, const struct expr *value, uint64_t bits);
const struct expr *expr_select(struct arena *arena, const struct expr *condition,
			       const struct expr *if_set, const struct expr *if_zero);

/* A constant term always ends up as operand 1 of one outermost EXPR_ADD. */
const struct expr *expr_binary(struct arena *arena, enum expr_kind kind, const struct expr *left,
			       const struct expr *right);
const struct expr *expr_with_constant(struct arena *arena, enum expr_kind kind,
				      const struct expr *left, uint64_t right);
const struct expr *expr_offset(struct arena *arena, const struct expr *base, int64_t offset);

/* The operation of expr on other operands. A leaf stays as it is. */
const struct expr *expr_rebuild(struct arena *arena, const struct expr *expr,
				const struct expr *const operands[3]);

/* A copy of expr in which each node of one kind is what replace gives for it. */
struct substitution {
	enum expr_kind kind;
	const struct expr *(*replace)(void *context, const struct expr *node);
	void *context;
};
const struct expr *expr_substitute(struct arena *arena, const struct expr *expr,
				   struct substitution substitution);

/* One binary operation on numbers; false for a division by zero. */
bool expr_apply(enum expr_kind kind, uint64_t left, uint64_t right, uint64_t *result);

bool expr_equals(const struct expr *a, const struct expr *b);
bool expr_contains(const struct expr *expr, enum expr_kind kind);

#endif
