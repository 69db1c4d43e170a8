/* An ordinary tracepoint's own text for a hit: its print fmt. */
#ifndef RECORD_TRACEPOINT_TEXT_H
#define RECORD_TRACEPOINT_TEXT_H

#include "record/sample.h"

struct tracepoint_printer;

struct sonde_error *tracepoint_printer_open(const struct machine *machine,
					    struct tracepoint_printer **printer);
void tracepoint_printer_close(struct tracepoint_printer *printer);

/* Appends the text, escaped. *printed is false if the format or the record is not fit for it. */
struct sonde_error *text_add_tracepoint(struct text *text, const struct sample *sample,
					bool *printed);

#endif
