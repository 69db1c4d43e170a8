/*
 * What happens to each record as it leaves a ring. It gets its event's ID in place of its
 * descriptor's; sonde's own hits are dropped; and all are counted, so
 * that at the end the kernel's counts tell exactly how many are missing.
 */
#ifndef RECORD_LIVE_SIEVE_H
#define RECORD_LIVE_SIEVE_H

#include "record/live/attach.h"

struct sieve {
	const struct attachment *attachment;
	pid_t own_pid; /* 0 if sonde is not in the scope */
	struct event_tally *tallies;
	size_t largest_sample;
	uint64_t reported_lost;
	bool saw_new_process;
};

/* Free the sieve whatever the outcome. */
struct sonde_error *sieve_init(struct sieve *sieve, const struct attachment *attachment);
void sieve_free(struct sieve *sieve);

/* Appends what the ring with this index holds. */
void sieve_take(struct sieve *sieve, size_t ring, struct text *records);

struct run_counts {
	uint64_t lost; /* to full rings */
	uint64_t too_long;
	uint64_t filtered;
	uint64_t lost_tracking; /* records of tasks and maps */
};

/* After the events have been stopped and the rings emptied. */
struct sonde_error *sieve_count(const struct sieve *sieve, struct run_counts *counts);

#endif
