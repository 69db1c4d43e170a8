/*
 * sonde probe: perf probe's flags and wording over the same library calls. Scripts match its
 * messages, so they keep perf 6.1's shape and stream.
 */
#ifndef CLI_PERF_PROBE_H
#define CLI_PERF_PROBE_H

#include "targets.h"

struct perf_probe {
	/* Its specs are the values of -a, -D, -d, -l, -L, -V or -F. */
	struct targets targets;
	struct sonde_plan_options planning;
	const char *filter;
	bool force, is_dry_run, is_verbose, externs, ranges, as_bootconfig, only_cache,
		keeps_mangled;
	/* The point of -V whose heading has not been printed yet. */
	const char *heading;
	struct sonde_plan *plan;
};

struct sonde_error *perf_add(struct perf_probe *probe);
struct sonde_error *perf_define(struct perf_probe *probe);
struct sonde_error *perf_delete(struct perf_probe *probe);
struct sonde_error *perf_list(struct perf_probe *probe);
struct sonde_error *perf_show_lines(struct perf_probe *probe);
struct sonde_error *perf_show_variables(struct perf_probe *probe);
struct sonde_error *perf_show_functions(struct perf_probe *probe);

/* A spec's point, without EVENT= and the arguments. Its length is returned. */
int perf_point_of(const char *spec, const char **point);

/* Says what perf would have said of the cause. action is the letter of the option. */
void perf_print_cause(const struct perf_probe *probe, char action, const struct sonde_error *error);

#endif
