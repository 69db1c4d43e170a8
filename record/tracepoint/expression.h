/* The arguments of a print fmt: expressions of C over a record's fields, with the kernel's helpers.
 */
#ifndef RECORD_TRACEPOINT_EXPRESSION_H
#define RECORD_TRACEPOINT_EXPRESSION_H

#include "record/sample.h"
#include "record/trace_format.h"

enum print_operation {
	/* These give numbers. */
	PRINT_CONSTANT,
	PRINT_FIELD,
	PRINT_LENGTH,  /* of field */
	PRINT_ELEMENT, /* of field, at an index */
	PRINT_CAST,
	PRINT_EITHER,
	PRINT_BOTH,
	PRINT_OR,
	PRINT_XOR,
	PRINT_AND,
	PRINT_EQUAL,
	PRINT_UNEQUAL,
	PRINT_SHIFT_LEFT,
	PRINT_SHIFT_RIGHT,
	PRINT_AT_MOST,
	PRINT_AT_LEAST,
	PRINT_LESS,
	PRINT_GREATER,
	PRINT_ADD,
	PRINT_SUBTRACT,
	PRINT_MULTIPLY,
	PRINT_DIVIDE,
	PRINT_REMAINDER,
	/* Gives what its branches do. */
	PRINT_CHOICE,
	/* These give text. */
	PRINT_LITERAL,
	PRINT_BYTES, /* of field; to %p and the helpers below, the bytes themselves */
	PRINT_BITMASK,
	PRINT_BIT_LIST,
	PRINT_FLAGS,
	PRINT_SYMBOLIC,
	PRINT_HEX,
	PRINT_HEX_STRING,
	PRINT_ARRAY,
};

/* After C's promotions: 32 or 64 bits. A value is kept extended to 64 as its type says. */
struct number_type {
	uint8_t bits;
	bool is_signed;
};

struct named_value {
	uint64_t value;
	const char *name;
};

struct print_expression {
	enum print_operation operation;
	struct number_type type; /* of a comparison: what its operands are compared as */
	bool gives_text;
	const struct print_expression *operands[3];
	uint64_t constant;
	const struct trace_field *field;
	const char *text; /* escaped; of PRINT_FLAGS, what goes between the names */
	const struct named_value *names;
	size_t name_count;
};

struct print_compiler {
	const struct trace_format *format;
	struct arena *arena;
	uint8_t long_bits;
	bool ran_out_of_memory; /* and what was compiled is of no use */
};

struct tep_print_arg;

/* NULL for an argument that only the kernel can evaluate, or for none. */
const struct print_expression *print_compile(struct print_compiler *compiler,
					     const struct tep_print_arg *arg, bool wants_text);

/* The sample must have the fixed_size of its format. A constant expression needs none. */
uint64_t print_evaluate(const struct print_expression *expression, const struct sample *sample);

/* The branch that a choice takes, and any other expression itself. */
const struct print_expression *print_chosen(const struct print_expression *expression,
					    const struct sample *sample);

/* Of an expression that gives text and is not a choice: at most limit bytes of a field. */
void text_add_evaluated(struct text *text, const struct print_expression *expression,
			const struct sample *sample, size_t limit);

#endif
