/* Whether gcc's marks follow each other as statements can. For dwarf/ only. */
#ifndef DWARF_SUCCESSION_H
#define DWARF_SUCCESSION_H

#include "dwarf/body.h"

/*
 * The points from first on are those of a line of instance; the line of its name is its entry.
 * Gives them a caveat if that line's marks may not be passed once for each run.
 */
struct sonde_error *succession_add_caveats(struct body *body, struct instance *instance,
					   uint32_t number, struct point_vec *points, size_t first);

#endif
