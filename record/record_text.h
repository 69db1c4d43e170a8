/* Records in perf's words, which scripts match. */
#ifndef RECORD_RECORD_TEXT_H
#define RECORD_RECORD_TEXT_H

#include "record/sample.h"

/* "PERF_RECORD_SAMPLE". */
void text_add_record_type(struct text *text, uint32_t type);

/* The type, and the fields of those that have been parsed. Names in it are not escaped. */
void text_add_side_record(struct text *text, const struct side_record *record);

#endif
