/*
 * Which copies of a function have which of its lines. A copy can run a statement and have no place
 * for it, and only the other copies show that there is one. For dwarf/ only.
 */
#ifndef DWARF_CENSUS_H
#define DWARF_CENSUS_H

#include "dwarf/body.h"

/* Each vector has a line's number once for each copy that it holds for. A zeroed one is empty. */
struct census {
	struct address_vec copies; /* by the line of their name */
	struct address_vec parts;  /* the same, for those that are only a part of a function */
	struct address_vec placed;
	struct address_vec unplaced; /* it has code there, but no point */
	struct address_vec
		codeless; /* it has a mark there but no code, or it has no marks at all */
};

void census_free(struct census *census);

/* Counts the copy, and one of its lines. Only optimized copies are counted. */
struct sonde_error *census_add_copy(struct census *census, const struct body *body,
				    struct instance *instance);
struct sonde_error *census_add_line(struct census *census, const struct body *body,
				    const struct instance *instance, struct source_position line,
				    bool has_points);

/* To the points from first on, once all copies are counted. */
void census_add_caveats(struct census *census, struct point_vec *points, size_t first);

#endif
