/* A print fmt made ready to run. It writes what libtraceevent would, several times as fast. */
#ifndef RECORD_TRACEPOINT_PROGRAM_H
#define RECORD_TRACEPOINT_PROGRAM_H

#include "record/tracepoint/expression.h"

struct print_step;

/* *program is NULL for a print fmt with something unusual in it. */
struct sonde_error *print_program_compile(const struct tep_print_fmt *parsed,
					  const struct trace_format *format, struct arena *arena,
					  const struct print_step **program);

/* The sample must hold all the fields of its format. */
struct sonde_error *print_program_run(const struct print_step *program, const struct sample *sample,
				      struct arena *scratch, struct text *text);

#endif
