/*
 * The thread that empties the rings into a bounded queue, so that a slow terminal or disk loses
 * nothing until the queue is full. It also ends the run, on time however far behind the reader is:
 * it stops the events, takes their counts and closes them. From start to join it owns the
 * attachment.
 */
#ifndef RECORD_LIVE_DRAIN_H
#define RECORD_LIVE_DRAIN_H

#include "record/live/queue.h"
#include "record/live/sieve.h"

struct drain_options {
	struct attachment *attachment;
	/* The run ends when one of these can be read; -1 for none. */
	int end_signals[2];
	uint64_t duration_ns; /* 0 for no limit */
	/* Asked on the draining thread, many times a second. */
	bool (*must_end)(void *context);
	void *context;
};

struct drain_outcome {
	struct run_counts counts;
	/* How often a CPU came online, and had no events for a moment. */
	unsigned int resumed_cpus;
	bool timed_out;
};

struct drain;

/* Returns when the events are sampling. */
struct sonde_error *drain_start(const struct drain_options *options, struct drain **drain);

/* As queue_pop(). There is a batch, if only an empty one, many times a second. */
struct batch *drain_next(struct drain *drain);

/* The run must have been told to end. Drops the batches that are left, and frees the drain. */
struct sonde_error *drain_join(struct drain *drain, struct drain_outcome *outcome);

#endif
