/* Whose hits are recorded, and on which CPUs. */
#ifndef RECORD_LIVE_SCOPE_H
#define RECORD_LIVE_SCOPE_H

#include <sonde/session.h>

#include "record/live/proc.h"
#include "record/selection.h"

struct cpu_vec VEC_OF(int);

struct live_scope {
	/* Tasks that exist. With none, and none launched, it is every task. */
	struct pid_vec pids;
	struct pid_vec tids;
	/* A child that waits to run a command, and is recorded from its exec on; or 0. */
	pid_t launched;
	bool inherit;
	int cgroup; /* its folder, or -1 */
	/* Those that are offline too: they may come back. */
	struct cpu_vec cpus;
	/* The rest. A task in the scope may change its name and its maps there. */
	struct cpu_vec other_cpus;
};

/* Whether options leave the scope to be the launched command. */
bool live_scope_is_command(const struct sonde_scope *options);

/* Free the scope whatever the outcome. */
struct sonde_error *live_scope_resolve(const struct sonde_scope *options, struct live_scope *scope);
void live_scope_free(struct live_scope *scope);

static inline bool live_scope_is_per_task(const struct live_scope *scope)
{
	return scope->launched || scope->pids.count || scope->tids.count;
}

/* Appends the threads that are in the scope now, in no order and perhaps more than once. */
struct sonde_error *live_scope_list_threads(const struct live_scope *scope, struct pid_vec *tids);

/* Appends the processes whose names and maps the hits may need. */
struct sonde_error *live_scope_list_processes(const struct live_scope *scope, struct pid_vec *pids);

/* state is "present" or "online". Free the selection whatever the outcome. */
struct sonde_error *cpus_read(const char *state, struct selection *cpus);
bool cpus_include(const struct selection *cpus, int cpu);

#endif
