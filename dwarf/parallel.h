/* Sharing numbered pieces of work among threads. */
#ifndef DWARF_PARALLEL_H
#define DWARF_PARALLEL_H

#include "base/error.h"

enum { MAX_THREADS = 16 };

struct parallel_job {
	/* Each thread takes pieces in rising order. thread is below thread_count; 0 is the caller. */
	struct sonde_error *(*work)(void *context, size_t thread, size_t piece);
	void *context;
	size_t piece_count;
	size_t thread_count;
	/* Hears of progress, on the calling thread. */
	const struct sonde_observer *observer;
	const char *task;
};

/* How many threads are worth starting for work on this many bytes. */
size_t threads_for(uint64_t bytes);

/* After a failure no more pieces are started. Returns that of the first piece that failed. */
struct sonde_error *parallel_run(const struct parallel_job *job);

#endif
