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
	/* Hears of progress, on the calling thread. */
	const struct sonde_observer *observer;
	const char *task;
};

/* After a failure no more pieces are started. Returns that of the first piece that failed. */
struct sonde_error *parallel_run(const struct parallel_job *job);

#endif
