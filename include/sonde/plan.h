/* Plans: what specs resolve to. Making one writes nothing to the kernel and needs no privilege. */
#ifndef SONDE_PLAN_H
#define SONDE_PLAN_H

#include <sonde/target.h>

struct sonde_plan;

struct sonde_plan_options {
	size_t size;
	/* For a session: nobody else reads the events, so many functions may share one. */
	bool temporary;
	/* perf probe's syntax, event names, field names and field types. */
	bool perf_compatible;
	bool no_inlines;
	/* Refuse a spec with more sites than this. */
	uint32_t max_sites;
};

/* A place that is probed, or one that is not and why. */
struct sonde_site {
	const struct sonde_site *next;
	struct sonde_source_place place;
	const char *definition; /* the line for tracefs; NULL for a skipped site */
	/* Why it is skipped, or else why its count may not be exact; NULL if neither. */
	const char *reason;
	/* Of a site that sonde planned: the file of a program, or the kernel module; else NULL. */
	const char *path;
	const char *module;
};

/* A named probe: what the user adds, lists and deletes. */
struct sonde_probe {
	const struct sonde_probe *next;
	const char *event; /* GROUP:NAME */
	const char *spec;  /* NULL for another tool's probe */
	const struct sonde_site *sites;
	const struct sonde_site *skipped;
};

SONDE_API struct sonde_error *sonde_plan_new(const struct sonde_plan_options *options,
					     struct sonde_plan **plan);

/* Accepts NULL. */
SONDE_API void sonde_plan_free(struct sonde_plan *plan);

/* Checks only the syntax of a spec. */
SONDE_API struct sonde_error *sonde_spec_check(const char *spec);

/* Resolves a spec. The plan does not keep the target. After an error the plan is as it was. */
SONDE_API struct sonde_error *sonde_plan_add(struct sonde_plan *plan, struct sonde_target *target,
					     const char *spec);

/* SONDE_ERROR_EXISTS if two of its probes have one name; with force the later is numbered. */
SONDE_API struct sonde_error *sonde_plan_check_names(struct sonde_plan *plan, bool force);

/* The first probe, or NULL; valid until the plan is changed, installed or freed. */
SONDE_API struct sonde_error *sonde_plan_probes(struct sonde_plan *plan,
						const struct sonde_probe **probes);

/*
 * Writes the plan as versioned JSON, for a machine that has the same build but no debuginfo. "-" is
 * standard output.
 */
SONDE_API struct sonde_error *sonde_plan_save(const struct sonde_plan *plan, const char *path);

/* Adds the probes of a saved plan. Installing checks that they are for this machine's builds. */
SONDE_API struct sonde_error *sonde_plan_load(struct sonde_plan *plan, const char *path);

/* Writes the plan in the format of the kernel's boot-time tracing. */
SONDE_API struct sonde_error *sonde_plan_write_bootconfig(const struct sonde_plan *plan,
							  const struct sonde_writer *writer);

#endif
