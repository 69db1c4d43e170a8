/* One CPU's ring, which all events on that CPU write to. */
#ifndef RECORD_LIVE_RING_H
#define RECORD_LIVE_RING_H

#include <linux/perf_event.h>

#include "base/text.h"
#include "record/live/scope.h"

struct ring {
	int cpu;
	/* A dummy event of sonde's own, so the ring outlasts any task and never hangs up. */
	int fd;
	struct perf_event_mmap_page *control;
	size_t size; /* of the data; a power of two */
};

struct ring_vec VEC_OF(struct ring);

/* Appends one for each CPU, of the wanted size, or less if the limit on locked memory demands it.
 */
struct sonde_error *rings_open(const struct cpu_vec *cpus, size_t wanted, struct ring_vec *rings);
void rings_close(struct ring_vec *rings);

/*
 * Moves all that the ring holds to the end of records. *was_full tells that a record of largest
 * bytes would not have fitted at some time, so that some may be missing after those that were
 * moved.
 */
void ring_take(struct ring *ring, size_t largest, struct text *records, bool *was_full);

#endif
