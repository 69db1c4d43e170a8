/* What printers and reports write in the same way. */
#ifndef RECORD_PRINT_PARTS_H
#define RECORD_PRINT_PARTS_H

#include <sonde/hit.h>

#include "base/text.h"

/* A probe's label, or its name without its group; another event's in full. */
const char *hit_short_name(const struct sonde_hit *hit);

/* NULL is null. */
void json_add_string(struct text *text, const char *string);

/* One object, without a newline. */
void json_add_summary(struct text *text, const struct sonde_summary *summary);

#endif
