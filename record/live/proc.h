/* Small questions to /proc. A task may be gone at any moment. */
#ifndef RECORD_LIVE_PROC_H
#define RECORD_LIVE_PROC_H

#include <sys/types.h>

#include "base/vec.h"

struct pid_vec VEC_OF(pid_t);

/* Appends the entries of a folder whose names are numbers. */
struct sonde_error *proc_list_numbers(const char *path, struct pid_vec *numbers);

/* Appends a process's threads; none if it is gone. */
struct sonde_error *proc_list_threads(pid_t pid, struct pid_vec *tids);

bool proc_read_comm(pid_t pid, pid_t tid, char comm[COMM_SIZE]);

/* SONDE_ERROR_NOT_FOUND if there is no such thread. */
struct sonde_error *proc_process_of(pid_t tid, pid_t *pid);

struct thread_progress {
	uint64_t ticks;	 /* of CPU time */
	bool is_at_rest; /* asleep, stopped or gone, and so not in the middle of a clone() */
	bool is_cloning; /* blocked, in what may be a clone() */
	bool has_run;	 /* false if that is not certain */
};

struct sonde_error *proc_read_progress(pid_t tid, struct thread_progress *progress);

/* *nap stays the same for as long as a thread sleeps on. It is 0 for one that is awake or gone. */
struct sonde_error *proc_read_nap(pid_t tid, uint64_t *nap);

int compare_pids(const void *a, const void *b);

#endif
