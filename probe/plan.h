/* A plan as plain data: it refers to no target, and can be saved. */
#ifndef PROBE_PLAN_H
#define PROBE_PLAN_H

#include <sonde/plan.h>

#include "base/vec.h"
#include "tracefs/definition.h"
#include "value/recipe.h"

/* One event of the kernel. definitions[i] goes with recipe->sites[i]. */
struct planned_event {
	const char *group;
	const char *name;
	struct definition *definitions;
	struct event_recipe *recipe;
};

struct skipped_site {
	struct sonde_source_place place;
	const char *reason;
};

/* Offsets hold for one build only. */
struct required_build {
	enum probe_kind kind;
	const char *name; /* a module, a program's path, or NULL for the kernel */
	const char *build_id;
	/* In a saved plan, of a program that has no build ID; else 0. */
	uint64_t code_hash;
	/* Of a module whose file was given: its kernel. Not saved, as the file stays behind. */
	const char *release;
};

/* One named probe. It has a second event, NAME__return, where a %call needs a return probe. */
struct planned_probe {
	const char *spec;
	struct planned_event events[2];
	size_t event_count;
	const struct skipped_site *skipped;
	size_t skipped_count;
	/* From a glob: if the kernel refuses a site after all, the others still go in. */
	bool is_optional;
};

struct sonde_plan {
	struct sonde_plan_options options;
	struct VEC_OF(struct planned_probe) probes;
	struct VEC_OF(struct required_build) builds;
	uint32_t spec_count;
	uint32_t pair_count;
	struct arena arena;
};
DEFINE_AUTO_POINTER(struct sonde_plan, sonde_plan_free)

/* How much a plan held, so that a failed addition can be taken back. */
struct plan_mark {
	size_t probes;
	size_t builds;
};
struct plan_mark plan_mark(const struct sonde_plan *plan);
void plan_rewind(struct sonde_plan *plan, struct plan_mark mark);

/* Gives a probe the name NAME_number, as a forced duplicate has, in its events and its recipes. */
struct sonde_error *plan_number_probe(struct sonde_plan *plan, struct planned_probe *probe,
				      const char *name, unsigned int number);

struct name_rules {
	bool force; /* a taken name is numbered, and not refused */
	/* Gives SONDE_ERROR_EXISTS for a name that is taken outside the plan. May be NULL. */
	struct sonde_error *(*check)(void *context, const struct planned_event *event);
	void *context;
};
struct sonde_error *plan_choose_names(struct sonde_plan *plan, const struct name_rules *rules);

/* Sets the names of a probe's events. What its hits show stays. */
struct sonde_error *planned_probe_rename(struct planned_probe *probe, struct arena *arena,
					 const char *group, const char *name);

/* The public view of one probe, in arena. */
struct sonde_error *plan_describe_probe(const struct planned_probe *probe, struct arena *arena,
					struct sonde_probe *view);

/* A probe's stored form, shared by saved plans and /run/sonde. Reading checks everything. */
struct sonde_error *planned_probe_to_json(const struct planned_probe *probe,
					  struct json_object **json);
struct sonde_error *planned_probe_from_json(struct json_object *json, struct arena *arena,
					    struct planned_probe *probe);

/* Adds the probes of a saved plan's text. */
struct sonde_error *plan_read(struct sonde_plan *plan, const char *bytes, size_t length);

/* The code_hash to save with a build. */
struct sonde_error *required_build_hash(const struct required_build *build, uint64_t *hash);

/* SONDE_ERROR_MISMATCH unless this machine runs the builds that the plan was made for. */
struct sonde_error *plan_check_builds(const struct sonde_plan *plan);

#endif
