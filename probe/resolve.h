/* From the point of a spec to places in one binary. The same for kernels and programs. */
#ifndef PROBE_RESOLVE_H
#define PROBE_RESOLVE_H

#include "dwarf/function.h"
#include "probe/spec.h"

/*
 * Appends one point for each time that the function is entered or the statement runs, inlined
 * copies included, whatever the timing. Without DWARF, functions are found by their symbols.
 * Errors point into the spec. SONDE_ERROR_NOT_FOUND means that this binary has no such function or
 * file, and suggests near names; a line without code is SONDE_ERROR_UNPROBEABLE.
 */
struct sonde_error *resolve_points(struct binary *binary, const struct spec_point *point,
				   struct point_vec *points);

/* What the X of X:LINE stands for: functions, or else source files. */
struct subjects {
	struct function_list functions;
	struct string_vec files;
};

/* Fails as resolve_points() does, and also if the debuginfo gives them no lines. */
struct sonde_error *resolve_subjects(struct binary *binary, const struct spec_point *point,
				     struct subjects *subjects);
void subjects_free(struct subjects *subjects);

/* The errors for a name that matches nothing, and for a line without code, with their hints. */
struct sonde_error *resolve_no_function(struct binary *binary, const struct spec_point *point);
struct sonde_error *resolve_no_code(struct binary *binary, const struct spec_point *point,
				    const struct subjects *subjects);

#endif
