/* For a value that comes from a bitfield, gcc may write a load of the whole byte and no mask. */
#ifndef DWARF_VALUES_BITFIELDS_H
#define DWARF_VALUES_BITFIELDS_H

#include "dwarf/values/site_scope.h"

/* Makes a computed value unavailable at the hits where the neighbouring bits would change it. */
struct sonde_error *guard_bitfield_loads(const struct site_scope *scope, const struct type *type,
					 struct location *location);

#endif
