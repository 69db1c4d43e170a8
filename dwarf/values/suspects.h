/* Locations that compilers are known to get wrong, where the fault can be seen. */
#ifndef DWARF_VALUES_SUSPECTS_H
#define DWARF_VALUES_SUSPECTS_H

#include "dwarf/values/frame.h"

/* These change location in place: what may be false becomes unavailable. */

/* When LLVM spills an input of a computed value, it may write the slot's address for its contents.
 */
struct sonde_error *drop_mistaken_slots(const struct frame *frame, const struct type *type,
					struct location *location);

/* Compilers describe a 32-bit division or right shift as one of 64 bits, whatever lies above. */
struct sonde_error *guard_narrow_arithmetic(struct arena *arena, const struct type *type,
					    struct location *location);

/* gcc may forget at the head of a loop that its body sets the variable. */
struct sonde_error *drop_first_turn_value(const struct frame *frame, Dwarf_Die *die,
					  const struct type *type, struct location *location);

/* gcc may go on naming the register in which a struct was passed after it has reused it. */
struct sonde_error *drop_overwritten_members(const struct frame *frame, Dwarf_Die *die,
					     const struct type *type, struct location *location);

#endif
