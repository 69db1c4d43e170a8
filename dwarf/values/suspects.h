/* Locations that compilers are known to get wrong, where the fault can be seen. */
#ifndef DWARF_VALUES_SUSPECTS_H
#define DWARF_VALUES_SUSPECTS_H

#include "dwarf/values/frame.h"

/* These change location in place: what may be false becomes unavailable. */

/* When LLVM spills an input of a computed value, it may write the slot's address for its contents.
 */
struct sonde_error *drop_mistaken_slots(const struct frame *frame, const struct type *type,
					struct location *location);

/* Another way to read a computed value, of which only the low bits count. */
struct doubt {
	const char *reason;
	/* The bits in which the readings differ. NULL if memory ran out. */
	const struct expr *(*differences)(void *context, struct arena *arena,
					  const struct expr *value, uint64_t bits);
	void *context;
};

/* A value is shown at the hits where the readings agree. */
struct sonde_error *guard_computed_pieces(struct arena *arena, const struct type *type,
					  struct doubt doubt, struct location *location);

/* Compilers describe a narrow division or right shift as one of 64 bits, whatever lies above. */
struct sonde_error *guard_narrow_arithmetic(struct arena *arena, const struct type *type,
					    bool is_from_gcc, struct location *location);

#endif
