/*
 * The descriptors of a run: one for each event, CPU and, unless the scope is every task, thread.
 * Tasks that start later inherit their parent's.
 *
 * Each descriptor has an ID of its own, but whoever reads the records gets one ID an event: see
 * sieve.h. So a descriptor can be added during the run, and a recording need not list them all.
 */
#ifndef RECORD_LIVE_ATTACH_H
#define RECORD_LIVE_ATTACH_H

#include "record/core.h"
#include "record/live/ring.h"
#include "record/live/scope.h"

struct live_event {
	struct event_description description; /* attaching sets its ids, and may change its attr */
	/* For the kernel to apply, in ftrace's syntax; or NULL. */
	const char *filter;
	bool is_uprobe;
	/* A tracepoint that is hit whenever this event is, even if its record is dropped; or 0. */
	uint64_t twin_id;

	uint64_t id;
	bool is_open;
	/* The kernel leaves out sonde's own hits; else the sieve must. */
	bool excludes_self;
};
struct live_event_vec VEC_OF(struct live_event);

struct descriptor {
	uint64_t kernel_id;
	int fd;
	/* With a filter: the same event without it, which only counts. Else -1. */
	int counter;
	int twin;  /* counts the event's twin, or is -1 */
	pid_t tid; /* as in struct perf_place */
	int cpu;
	struct live_event *event;
};

/* Set the first four and leave the rest zero. The last event is the tracker. */
struct attachment {
	const struct live_scope *scope;
	struct live_event_vec *events;
	const struct sonde_observer *observer;
	bool tracks_kernel_code;

	struct ring_vec rings; /* of the scope's CPUs, and then of the others */
	struct VEC_OF(struct descriptor) descriptors; /* in the order of their IDs */
	/* The threads of sonde that a scope of every task leaves out. */
	pid_t own_threads[2];
	size_t first_alive;
	/* See breakpoints.h. */
	bool forbids_swaps;
	bool needs_pins;
	struct VEC_OF(int) pins;
};

/* Opens everything, disabled. ring_size is in bytes, or 0 for the default. */
struct sonde_error *attachment_open(struct attachment *attachment, size_t ring_size);

static inline struct live_event *attachment_tracker(const struct attachment *attachment)
{
	return &attachment->events->items[attachment->events->count - 1];
}

/* Those of a launched command start by themselves, at its exec. */
void attachment_start_tracking(const struct attachment *attachment);
struct sonde_error *attachment_enable(const struct attachment *attachment);

/* Before they are enabled, and once own_threads is set. */
struct sonde_error *attachment_set_filters(struct attachment *attachment);

/* For a scope of every task: a CPU that has been offline has lost its events. */
struct sonde_error *attachment_resume_cpu(struct attachment *attachment, const struct ring *ring);

/* For a scope of tasks that exist: one of them has started another process. */
struct sonde_error *attachment_follow_children(struct attachment *attachment);

/* Whether the threads that were attached to, and all that inherited from them, have exited. */
bool attachment_is_deserted(struct attachment *attachment);

void attachment_stop(const struct attachment *attachment);

struct event_counts {
	uint64_t passed;   /* the kernel's filter; for a clock it is time */
	uint64_t filtered; /* by the kernel */
	uint64_t lost;	   /* 0 without PERF_FORMAT_LOST */
	uint64_t too_long; /* for a record, by the twin's count */
};

/* Adds to counts, which has one for each event. */
struct sonde_error *attachment_count(const struct attachment *attachment,
				     struct event_counts *counts);

/* This is what takes breakpoints out of programs. It can be repeated. */
void attachment_close(struct attachment *attachment);

#endif
