/* A parsed filter. */
#ifndef VALUE_FILTER_TREE_H
#define VALUE_FILTER_TREE_H

#include "value/filter.h"

enum filter_operator {
	OPERATOR_EQUAL,
	OPERATOR_NOT_EQUAL,
	OPERATOR_AT_MOST,
	OPERATOR_AT_LEAST,
	OPERATOR_LESS,
	OPERATOR_GREATER,
	OPERATOR_NOT_LIKE,
	OPERATOR_LIKE,
	OPERATOR_HAS_BITS,
	OPERATOR_IS_SET, /* a field alone */
};

/* Indexed by the operators that have a symbol; one that starts another comes after it. */
extern const char *const filter_operator_symbols[OPERATOR_IS_SET];

/* What a field is compared with. A bare word can be several of these at once. */
struct operand {
	const char *text; /* as typed, or between the quotes */
	struct span span;
	bool is_quoted;
	bool is_number;
	bool is_errno; /* named without a sign, so it equals the positive number too */
	bool is_null;
	long double number;
	struct hit_field field; /* for "$retval < count" */
};

struct comparison {
	struct hit_field field;
	struct span field_span;
	enum filter_operator relation;
	struct operand operand;
	/* Some event's field holds text, which a bare word may then be. */
	bool may_be_text;
	bool may_be_number;
	struct comparison *next; /* in the whole filter */
};

enum filter_node_kind { NODE_COMPARISON, NODE_NOT, NODE_ALL, NODE_ANY };

struct filter_node {
	enum filter_node_kind kind;
	struct comparison *comparison;
	/* A list, so that a long chain of || is not a deep tree. */
	struct filter_node *operands;
	struct filter_node *next;
};

struct filter {
	const char *text;
	struct filter_node *root;
	struct comparison *comparisons;
};

#endif
