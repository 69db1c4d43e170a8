/* Statements whose marks lie where paths meet. For dwarf/ only. */
#ifndef DWARF_JOINS_H
#define DWARF_JOINS_H

#include "dwarf/body.h"

enum mark_reach {
	MARK_ON_EVERY_PATH,
	/* It is passed on the way from the instruction before, and not by jumps to its address. */
	MARK_BEFORE_JOIN,
	MARK_MAYBE_BEFORE_JOIN,
};

/* Both are for a body with gcc's marks, and with its flow. */

/* Where gcc merged two copies of a statement but kept both marks: the later one. Else mark. */
struct body_row *surviving_mark(const struct body *body, struct body_row *mark);

enum mark_reach reach_of_mark(const struct body *body, struct body_row *mark);

#endif
