/* What a function's instructions do with the registers that it was entered with. */
#ifndef DWARF_VALUES_ARGUMENTS_H
#define DWARF_VALUES_ARGUMENTS_H

#include "dwarf/values/frame.h"

/* The mask of the registers that surely hold what one register held at the entry. */
struct sonde_error *argument_find_holders(const struct frame *frame, uint64_t number,
					  uint64_t *holders);

/* Whether the function surely reads it on some path, so that callers have to set it. */
struct sonde_error *argument_is_used(const struct frame *frame, uint64_t number, bool *is_used);

#endif
