/* Identical functions that the compiler or the linker has made one. For dwarf/ only. */
#ifndef DWARF_FOLDING_H
#define DWARF_FOLDING_H

#include "dwarf/body.h"

/* Whether calls of another function of the source run this code too. It needs the rows. */
struct sonde_error *body_is_shared(struct body *body, bool *shares);

#endif
