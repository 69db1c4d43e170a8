/* DWARF's stack machine. For dwarf/values/evaluate.c only. */
#ifndef DWARF_VALUES_MACHINE_H
#define DWARF_VALUES_MACHINE_H

#include "dwarf/values/frame.h"
#include "dwarf/values/operations.h"

struct program {
	const struct frame *frame;
	struct encoding *encoding; /* NULL for call frame information */
	const Dwarf_Op *operations;
	size_t count;
};

/* What the operations of one piece say, without its size. A NULL expr is out of memory. */
struct piece machine_run(const struct program *program);

/* The DIE that an operation names by its offset in the unit. */
bool program_die(const struct program *program, uint64_t offset, Dwarf_Die *die);

#endif
