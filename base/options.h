/* Options structs that can grow: see <sonde/api.h>. */
#ifndef BASE_OPTIONS_H
#define BASE_OPTIONS_H

#include "base/error.h"

/* Fills known, of known_size bytes, from a caller's struct of any age. NULL gives the defaults. */
struct sonde_error *options_copy(void *known, size_t known_size, const void *given);
#define OPTIONS_COPY(known, given) options_copy(known, sizeof(*(known)), given)

#endif
