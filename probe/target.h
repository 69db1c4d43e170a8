/* What the planner and the explorers ask of a target. There is one kind for kernels, one for
 * programs. */
#ifndef PROBE_TARGET_H
#define PROBE_TARGET_H

#include <sonde/target.h>

#include "dwarf/scope.h"
#include "probe/spec.h"
#include "tracefs/definition.h"
#include "tracefs/features.h"
#include "value/recipe.h"

/* A place that a spec stands for, checked against all that is known to refuse or harm. */
struct site {
	struct binary *binary;
	/* Where the probe fires; for the kernel's return probe, the function's entry. */
	struct code_point point;
	enum site_role role;
	enum probe_moment moment;
	/* Why it cannot be probed; NULL if it can. */
	const char *skipped;
	struct probe_place place;
	/* Of an SDT marker, which gives the probe its default name; else NULL. */
	const char *provider;
	const char *marker;
	/* For a jump that only sometimes leaves the function: a hit counts if this is not 0. */
	const struct expr *condition;
	/* Where stacks move between threads: a frame value that is unique in the whole process. */
	const struct expr *process_wide_frame;
	/*
	 * Where the probe had to go on a neighbouring instruction: the registers, as a mask of
	 * DWARF numbers, and whether any memory, may differ there from what they hold at point.
	 */
	uint64_t stale_registers;
	bool has_stale_memory;
	/* The target's own, for opening the scope. */
	const void *detail;
};
struct site_vec VEC_OF(struct site);

/* If the point stands one instruction before its statement, makes what that one writes stale. */
void site_mind_early_probe(struct site *site);

/* The outcome of work on these sites, unless it rests on an answer that lacked memory. */
struct sonde_error *sites_outcome(const struct site_vec *sites, struct sonde_error *outcome);

struct binary_vec VEC_OF(struct binary *);

struct target_ops {
	/*
	 * Appends the sites of a point, skipped ones too. A %call gives each copy's ROLE_CALL_ENTRY
	 * and then its ROLE_CALL_RETURN sites, all with one point.entry_address.
	 */
	struct sonde_error *(*find_sites)(struct sonde_target *target,
					  const struct spec_point *point, struct arena *arena,
					  struct site_vec *sites);
	/* *scope is NULL where nothing is known of names; raw fetches and $argN still work. */
	struct sonde_error *(*open_scope)(struct sonde_target *target, const struct site *site,
					  struct arena *arena, struct scope **scope);
	/* The binaries in which a point is sought, the likeliest first. point may be NULL. */
	struct sonde_error *(*find_binaries)(struct sonde_target *target,
					     const struct spec_point *point,
					     struct binary_vec *binaries);
	/* For listings, so it is quick. *reason is NULL if a probe can go at address. */
	struct sonde_error *(*check_address)(struct sonde_target *target, struct binary *binary,
					     uint64_t address, const char **reason);
	/*
	 * How a fetch at site reads link-time address: "@_text+16", "+16(%ip)". It reads the memory
	 * there, as @SYM does. *reason is set if there is no such fetch.
	 */
	struct sonde_error *(*fetch_global)(struct sonde_target *target, const struct site *site,
					    uint64_t address, struct text *fetch,
					    const char **reason);
	/* Back from an installed probe to the code. *binary is NULL if it is not this target's. */
	struct sonde_error *(*locate)(struct sonde_target *target, const struct probe_place *place,
				      struct binary **binary, uint64_t *address);
	/* Warns, once each, of the checks that planning so far could not make. May be NULL. */
	void (*tell_unchecked)(struct sonde_target *target);
	void (*close)(struct sonde_target *target);
};

/* The first member of each kind of target. */
struct sonde_target {
	const struct target_ops *ops;
	enum probe_kind kind;
	const struct arch *arch;
	struct probe_features features;
	struct sonde_target_options options; /* with strings of its own */
	struct search_paths search;
	/* The PROGRAM of probe_PROGRAM. */
	const char *program_name;
	/* Of a kernel: its build ID once its image is open, which a module's probes rely on too. */
	const char *kernel_build_id;
	/* Of a kernel: the release that the module file given to it was built for, or NULL. */
	const char *module_release;
	/* Freed after ops->close. */
	struct arena arena;
};

/* Allocates size zeroed bytes that start with a target; fills in all but kind, arch and names. */
struct sonde_error *target_new(const struct sonde_target_options *options,
			       const struct target_ops *ops, size_t size,
			       struct sonde_target **target);
DEFINE_AUTO_POINTER(struct sonde_target, sonde_target_close)

struct sonde_error *kernel_target_open(const struct sonde_target_options *options,
				       struct sonde_target **target);
struct sonde_error *program_target_open(const struct sonde_target_options *options,
					struct sonde_target **target);

#endif
