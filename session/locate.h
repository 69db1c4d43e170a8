/* From the places that tracefs lists back to functions, files and lines. */
#ifndef SESSION_LOCATE_H
#define SESSION_LOCATE_H

#include <sonde/probes.h>

#include "base/arena.h"
#include "tracefs/definition.h"

/* Opens the kernel and each program once, when first needed. Set search and leave the rest zero. */
struct locator {
	struct sonde_target_options search;
	struct opened_target *targets;
};

void locator_free(struct locator *locator);

/*
 * Sets the place, function_line and offset of location; what is not known stays as tracefs has it.
 * One address can belong to several inlined functions: planned, unless NULL, says which was meant.
 */
struct sonde_error *locator_find(struct locator *locator, const struct probe_place *place,
				 const struct sonde_source_place *planned, struct arena *arena,
				 struct sonde_location *location);

#endif
