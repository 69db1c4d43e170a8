/* Lasting probes: they stay until they are removed or the machine reboots. These need root. */
#ifndef SONDE_PROBES_H
#define SONDE_PROBES_H

#include <sonde/plan.h>

/* Where one site of an installed event is in the code. */
struct sonde_location {
	const struct sonde_location *next;
	const char *event; /* GROUP:NAME in the kernel; a %call has two */
	/* place.function is NULL if the code could not be found. */
	struct sonde_source_place place;
	/* The line at which the function is defined, or 0. */
	uint32_t function_line;
	/* From the start of the function that holds the code; else as the kernel lists it. */
	uint64_t offset;
	bool is_return;
	const char *module; /* or NULL */
	const char *path;   /* NULL in the kernel */
	/* The names of the event's fields; the list ends with NULL. */
	const char *const *fields;
};

/* A probe that has been added, listed or removed. */
struct sonde_installed_probe {
	const struct sonde_installed_probe *next;
	/* These are linked too. One of a glob's has no sites if the kernel refused them all. */
	const struct sonde_probe *probe;

	/* The rest, up to kept, is set only by listing. The counts are system-wide. */
	uint64_t hits;
	uint64_t missed;
	/* Its file has been replaced, changed or deleted since the probe was added. */
	bool stale;
	/* Who is known to have it open or enabled, in words; else NULL. */
	const char *user;
	/* NULL unless they were asked for. */
	const struct sonde_location *locations;

	/* Set only by removing: why it is still there, or NULL if it is gone. */
	const char *kept;
};

struct sonde_probe_list;

/* NULL for an empty list. Valid as long as the list. */
SONDE_API const struct sonde_installed_probe *
sonde_probe_list_first(const struct sonde_probe_list *list);

/* Accepts NULL. */
SONDE_API void sonde_probe_list_free(struct sonde_probe_list *list);

struct sonde_add_options {
	size_t size;
	/* A probe whose name is taken becomes NAME_1, NAME_2 and so on. */
	bool force;
	/* A probe takes the place of the one that has its name. */
	bool replace;
};

/*
 * Installs all probes of a plan or none, even if the process is killed meanwhile: a short-lived
 * child process sees to that. A forced name is changed in the plan too, which must outlive *added.
 */
SONDE_API struct sonde_error *sonde_probes_add(struct sonde_plan *plan,
					       const struct sonde_add_options *options,
					       struct sonde_probe_list **added);

struct sonde_list_options {
	size_t size;
	/* Globs, [GROUP:]NAME, ending with NULL. Without any, every kprobe and uprobe is listed. */
	const char *const *patterns;
	/* Where to find debuginfo, for other tools' probes and for locations. May be NULL. */
	const struct sonde_target_options *search;
	bool with_locations;
	struct sonde_observer observer;
};

SONDE_API struct sonde_error *sonde_probes_list(const struct sonde_list_options *options,
						struct sonde_probe_list **list);

struct sonde_remove_options {
	size_t size;
	/*
	 * Globs, [GROUP:]NAME, ending with NULL. Without a group, one covers probe, probe_*, sdt_*
	 * and whatever sonde added. A running session's group must be named from its "sonde_" on.
	 */
	const char *const *patterns;
	/* Without it, a pattern that matches nothing is SONDE_ERROR_NOT_FOUND and nothing changes.
	 */
	bool if_exists;
	/* Only list the matches. */
	bool dry_run;
	struct sonde_observer observer;
};

/* Lists each match. One that cannot be removed does not fail the call: see kept. */
SONDE_API struct sonde_error *sonde_probes_remove(const struct sonde_remove_options *options,
						  struct sonde_probe_list **list);

#endif
