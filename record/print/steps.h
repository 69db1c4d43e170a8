/* What the text layout remembers for FUNC:*: source files, and each call's variables. */
#ifndef RECORD_PRINT_STEPS_H
#define RECORD_PRINT_STEPS_H

#include "record/print/state.h"

struct call_values;

/* Appends the text of a line, escaped; nothing if its file cannot be found. line is not 0. */
struct sonde_error *steps_add_source(struct sonde_printer *printer,
				     const struct sonde_source_place *place, struct text *text);

/* The call that a step belongs to; valid until the next step. */
struct sonde_error *steps_find_call(struct sonde_printer *printer, const struct hit *hit,
				    struct call_values **call);

/* A value that is unavailable has not changed: the last one that was known stays. */
struct sonde_error *steps_note_value(struct sonde_printer *printer, struct call_values *call,
				     const struct sonde_value *value, bool *has_changed);

void steps_close(struct steps *steps);

#endif
