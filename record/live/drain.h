/*
 * The thread that empties the rings into a bounded queue, so that a slow terminal or disk loses
 * nothing until the queue is full. It also ends the run, on time however far behind the reader is:
 * it stops the events, takes their counts and closes them. From start to close it owns the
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
	/* Not by one of the end signals. */
	bool ended_by_itself;
};

struct drain;

/* Returns when the events are sampling. If it sets *drain, close that whatever the outcome. */
struct sonde_error *drain_start(const struct drain_options *options, struct drain **drain);

/* As queue_pop(). There is a batch, if only an empty one, many times a second. */
struct batch *drain_next(struct drain *drain);

/* Both need a run that has been told to end. This one drops the batches that are left. */
struct sonde_error *drain_finish(struct drain *drain, struct drain_outcome *outcome);

/* Waits until the events are closed, which takes a grace period for each. */
void drain_close(struct drain *drain);

#endif
