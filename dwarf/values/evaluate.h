/* Runs DWARF expressions on symbols in place of numbers. */
#ifndef DWARF_VALUES_EVALUATE_H
#define DWARF_VALUES_EVALUATE_H

#include "dwarf/values/frame.h"

/* Where a variable is, by its location or its constant value. */
struct sonde_error *evaluate_variable(const struct frame *frame, Dwarf_Die *die,
				      const struct type *type, struct location *location);

/* The address or value that an attribute of die computes, or the register that it names. */
const struct expr *evaluate_attribute(const struct frame *frame, Dwarf_Die *die,
				      Dwarf_Attribute *attribute);

/* The same for a rule of call frame information, or what is stored at the address that it gives. */
const struct expr *evaluate_unwind_rule(const struct frame *frame, const Dwarf_Op *operations,
					size_t count, bool wants_contents);

#endif
