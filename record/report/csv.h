/* Cells for a spreadsheet. */
#ifndef RECORD_REPORT_CSV_H
#define RECORD_REPORT_CSV_H

#include "record/report/table.h"

/* Text stays text: what a spreadsheet would take for a formula gets an apostrophe before it. */
void csv_add_text(struct output *output, const char *bytes, size_t length);

void csv_add_value(struct output *output, const struct sonde_value *value);

#endif
