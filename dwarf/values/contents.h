/*
 * What a variable is said to hold, in terms that mean the same at every address of its function,
 * and which instructions can change that. Two equal expressions with no such instruction between
 * them are one value.
 */
#ifndef DWARF_VALUES_CONTENTS_H
#define DWARF_VALUES_CONTENTS_H

#include "dwarf/flow.h"
#include "dwarf/values/frame.h"

/* A scalar variable, or a member or element that is one. It has at most 64 bits. */
struct part {
	Dwarf_Die die;
	const struct type *whole;
	uint64_t offset;
	uint64_t bits;
	bool is_bitfield;
};

/*
 * At another place in the frame's function. Entry values stay EXPR_ENTRY_REGISTER, and the stack
 * counts from that of the stack pointer. NULL if memory ran out.
 */
const struct expr *contents_at(struct frame frame, uint64_t address, uint32_t view,
			       const struct part *part);

/* The same in terms of the registers and memory at the frame's own place. */
const struct expr *contents_resolve(struct frame frame, const struct expr *contents);

/* Whether it is loaded from a fixed place in the function's own part of the stack. */
bool contents_are_in_frame(const struct frame *frame, const struct expr *contents);

/* The stores of one function. They live as long as the memo. */
struct store_vec;
struct sonde_error *stores_of(const struct frame *frame, const struct flow *flow,
			      const struct store_vec **stores);

enum change { CHANGE_NONE, CHANGE_POSSIBLE, CHANGE_CERTAIN };

/*
 * What a step does to the inputs of contents. A call counts only for its result and for memory
 * other than the stack. stores may be NULL if contents loads nothing.
 */
enum change step_changes(const struct frame *frame, const struct store_vec *stores,
			 const struct flow_step *step, const struct expr *contents);

#endif
