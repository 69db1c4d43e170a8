/* A statement, line or inlined call whose starts are being found. For starts.c and effects.c. */
#ifndef DWARF_SUBJECT_H
#define DWARF_SUBJECT_H

#include "dwarf/body.h"

#define CAVEAT_UNCERTAIN_COPIES \
	"the compiler may have moved or copied this code without a record, so the count may be off"

enum extent { EXTENT_STATEMENT, EXTENT_LINE, EXTENT_INSTANCE };

struct subject {
	struct body *body;
	struct instance *instance;
	struct source_position position;
	enum extent extent;
	enum row_style style;
	struct point_vec *points;
	const struct body_row *first_row; /* set only for unoptimized code */
	bool begins_with_loop;
};

struct row_list VEC_OF(struct body_row *);

/* Code that was inlined at the position counts too. */
bool subject_has_row(const struct subject *subject, struct body_row *row);

struct sonde_error *subject_add_start(const struct subject *subject, const struct body_row *row,
				      const char *caveat);

/*
 * Whether the rows of a line lie in one straight run, between the branches of the lines before it
 * and those after it. LLVM has then neither copied the code nor moved it across a test.
 */
bool subject_is_in_place(const struct subject *subject, const struct row_list *rows);

/* Adds none if the rows have no effect, or if the first is in a loop: that sets begins_with_loop.
 */
struct sonde_error *subject_add_effect_starts(struct subject *subject, const struct row_list *rows);

#endif
