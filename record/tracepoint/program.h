/* A print fmt made ready to run. */
#ifndef RECORD_TRACEPOINT_PROGRAM_H
#define RECORD_TRACEPOINT_PROGRAM_H

#include "record/tracepoint/expression.h"

struct print_step;
struct tep_event;

/* The kernel's constant strings, sorted by address: a record has only a pointer to one. */
struct constant_strings VEC_OF(struct named_value);

/* *program is NULL if the format string, or most of its arguments, cannot be understood. */
struct sonde_error *print_program_compile(const struct tep_event *parsed,
					  const struct trace_format *format, uint8_t long_bits,
					  struct arena *arena, const struct print_step **program);

/* The sample must have the fixed_size of its format. */
struct sonde_error *print_program_run(const struct print_step *program, const struct sample *sample,
				      const struct constant_strings *strings, struct arena *scratch,
				      struct text *text);

#endif
