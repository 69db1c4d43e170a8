/* perf_event_open() itself, with a cause and a remedy for each way in which it fails. */
#ifndef RECORD_LIVE_OPEN_H
#define RECORD_LIVE_OPEN_H

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/error.h"

struct perf_place {
	pid_t tid; /* -1 for every task; or, with in_cgroup, the descriptor of a cgroup's folder */
	bool in_cgroup;
	int cpu;
};

/*
 * A descriptor, or -1 with errno. Out of descriptors, it raises the process's limit as far as it
 * may be raised. With may_step_back, it takes features out of attr until the kernel accepts it.
 */
int perf_open(struct perf_event_attr *attr, struct perf_place place, int leader,
	      bool may_step_back);

struct sonde_error *perf_open_error(int number, const char *event);
/* The same, but a thread that has exited and a CPU that is offline are passed over. */
struct sonde_error *perf_open_error_unless_gone(int number, const char *event);

#endif
