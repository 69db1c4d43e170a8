/* Names of events: always valid for tracefs, and the same on every run and machine. */
#ifndef PROBE_NAMING_H
#define PROBE_NAMING_H

#include "probe/target.h"

struct event_name {
	const char *group;
	const char *name;
};

/* stem as an identifier, then suffix. A stem too long for that ends in a hash of all of it. */
const char *event_name_make(struct arena *arena, const char *stem, const char *suffix);

/* In X:N and X;PATTERN, only what was found tells a file from a function. */
bool point_names_function(const struct spec_point *point, const struct site *site);

/* The name that the spec gives, or else the one that perf probe would give this site. */
struct sonde_error *event_name_of_site(const struct sonde_target *target, const struct spec *spec,
				       const struct site *site, bool perf_compatible,
				       struct arena *arena, struct event_name *name);

/* *label is NULL unless the default name has to mangle the function's: see site_recipe.label. */
struct sonde_error *label_of_site(const struct spec *spec, const struct site *site,
				  struct arena *arena, const char **label);

#endif
