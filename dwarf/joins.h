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

/* Whether the function has a label on one of these lines. */
bool has_label_between(struct instance *instance, uint32_t first, uint32_t last);

/* The rest are for a body with gcc's marks, and with its flow. */

/* Where gcc merged two copies of a statement but kept both marks: the later one. Else mark. */
struct body_row *surviving_mark(const struct body *body, struct body_row *mark);

enum mark_reach reach_of_mark(const struct body *body, struct body_row *mark);

/* Whether gcc copied the mark, from the end of a loop's body, along with the loop's first test. */
bool is_stray_copy(const struct body *body, struct body_row *mark);

#endif
