/* Where the copies of a statement, or of an inlined call, begin. For dwarf/ only. */
#ifndef DWARF_STARTS_H
#define DWARF_STARTS_H

#include "dwarf/body.h"

/* Appends a point for each copy of the first statement on a line of instance. */
struct sonde_error *starts_of_line(struct body *body, struct instance *instance,
				   struct source_position line, struct point_vec *points);

/* Appends a point for each copy of the beginning of an inlined instance. */
struct sonde_error *starts_of_inlined(struct body *body, struct instance *instance,
				      struct point_vec *points);

#endif
