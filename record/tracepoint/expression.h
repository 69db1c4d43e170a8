/* The arguments of a print fmt, compiled from libtraceevent's tree, with the library's meaning. */
#ifndef RECORD_TRACEPOINT_EXPRESSION_H
#define RECORD_TRACEPOINT_EXPRESSION_H

#include <event-parse.h>

#include "record/sample.h"

struct print_expression;

/* Set format and arena. A failure is remembered, and the result is then of no use. */
struct print_compiler {
	const struct trace_format *format;
	struct arena *arena;
	bool is_beyond_us; /* it takes the library to print it */
	bool ran_out_of_memory;
};

const struct print_expression *compile_number(struct print_compiler *compiler,
					      const struct tep_print_arg *arg);
const struct print_expression *compile_string(struct print_compiler *compiler,
					      const struct tep_print_arg *arg);

/* The sample must hold all the fields of its format. */
uint64_t evaluate_number(const struct print_expression *expression, const struct sample *sample);
void text_add_evaluated_string(struct text *text, const struct print_expression *expression,
			       const struct sample *sample);

#endif
