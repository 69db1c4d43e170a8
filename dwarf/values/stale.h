/* Values that the variable once had, or never had, though its location still gives them. */
#ifndef DWARF_VALUES_STALE_H
#define DWARF_VALUES_STALE_H

#include "dwarf/values/site_scope.h"

/* Makes each member of location unavailable that optimized code is seen not to keep up. */
struct sonde_error *drop_stale_parts(const struct site_scope *scope, const struct local *local,
				     const struct type *type, struct location *location);

#endif
