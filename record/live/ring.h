/* One CPU's ring, which all events on that CPU write to. */
#ifndef RECORD_LIVE_RING_H
#define RECORD_LIVE_RING_H

#include <linux/perf_event.h>

#include "base/text.h"

struct ring {
	int cpu;
	/* A dummy event of sonde's own, so the ring outlasts any task and never hangs up. */
	int fd;
	struct perf_event_mmap_page *control;
	size_t size; /* of the data; a power of two */
};

/* The errno of the error is EPERM or ENOMEM if a smaller one might do. */
struct sonde_error *ring_open(int cpu, size_t size, struct ring *ring);
void ring_close(struct ring *ring);

/*
 * Moves all that the ring holds to the end of records. *was_full tells that a record of largest
 * bytes would not have fitted at some time, so that some may be missing after those that were
 * moved.
 */
void ring_take(struct ring *ring, size_t largest, struct text *records, bool *was_full);

#endif
