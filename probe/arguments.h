/* From a spec's arguments to what the kernel fetches at each site, and the recipes that finish it.
 */
#ifndef PROBE_ARGUMENTS_H
#define PROBE_ARGUMENTS_H

#include "probe/target.h"

struct argument_options {
	/* Nobody else reads the event, so fields need not be named after variables. */
	bool generic_fields;
	bool perf_compatible;
};

/* A spec's arguments at each of its sites, before it is known which sites share an event. */
struct bound_arguments;

/*
 * None of the sites is skipped. An argument that can be read at none of them is an error that
 * points into the spec and says where it can be. The result lives in scratch.
 */
struct sonde_error *arguments_bind(struct sonde_target *target, const struct spec *spec,
				   const struct site *sites, size_t site_count,
				   struct argument_options options, struct arena *scratch,
				   struct bound_arguments **bound);

/*
 * Lays out one kernel event for the sites with these indexes, within the kernel's limits, so that
 * they agree on the names and types of their fields. Sets the fetches of definitions[i], the
 * arguments, frame and condition of recipe->sites[i], and recipe's fields and site_field. What it
 * sets lives in arena and refers to nothing else.
 */
struct sonde_error *arguments_lay_out(struct bound_arguments *bound, const size_t *indexes,
				      size_t count, struct arena *arena,
				      struct definition *definitions, struct event_recipe *recipe);

/* What an argument of spec names at site, as a variable called by the argument's text. */
struct sonde_error *argument_locate(struct sonde_target *target, const struct site *site,
				    struct scope *scope, const struct spec *spec,
				    const struct spec_argument *argument, struct arena *scratch,
				    struct variable *variable);

/* *reason is why the variable could not be shown at site, or NULL if it could. */
struct sonde_error *argument_check(struct sonde_target *target, const struct site *site,
				   struct scope *scope, const struct variable *variable,
				   struct arena *scratch, const char **reason);

#endif
