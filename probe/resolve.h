/* From the point of a spec to places in one binary. The same for kernels and programs. */
#ifndef PROBE_RESOLVE_H
#define PROBE_RESOLVE_H

#include "dwarf/point.h"
#include "probe/spec.h"

/*
 * Appends one point for each time that the function is entered or the statement runs, inlined
 * copies included, whatever the timing. Without DWARF, functions are found by their symbols.
 * Errors point into the spec. SONDE_ERROR_NOT_FOUND means that this binary has no such function or
 * file, and suggests near names; a line without code is SONDE_ERROR_UNPROBEABLE.
 */
struct sonde_error *resolve_points(struct binary *binary, const struct spec_point *point,
				   struct arena *arena, struct point_vec *points);

#endif
