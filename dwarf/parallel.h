/* Sharing numbered pieces of work among threads. */
#ifndef DWARF_PARALLEL_H
#define DWARF_PARALLEL_H

#include "base/error.h"

enum { MAX_THREADS = 16 };

struct parallel_job {
	/* Each thread takes pieces in rising order. thread is below MAX_THREADS. */
	struct sonde_error *(*work)(void *context, size_t thread, size_t piece);
	void *context;
	size_t piece_count;
	/* How much the pieces go through in all, which decides how many threads are worth it. */
	uint64_t bytes;
	/* Hears of progress, on the calling thread; or NULL. */
	const struct sonde_observer *observer;
	const char *task;
};

/* After a failure no more pieces are started. Returns that of the first piece that failed. */
struct sonde_error *parallel_run(const struct parallel_job *job);

/* Does the same for tasks of different kinds, which share a context but change different parts. */
typedef struct sonde_error *parallel_task(void *context);
struct sonde_error *parallel_tasks(parallel_task *const *tasks, size_t count, void *context,
				   uint64_t bytes);

/* Runs own on the calling thread, and side at the same time on another. */
struct sonde_error *parallel_pair(parallel_task *own, parallel_task *side, void *context);

#endif
