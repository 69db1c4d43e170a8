/* Gives each thread of running processes the events exactly once, while they start others. */
#ifndef RECORD_LIVE_THREADS_H
#define RECORD_LIVE_THREADS_H

#include "record/live/scope.h"

struct thread_events {
	/* Opens the events, to be inherited. A thread that has exited is no failure. */
	struct sonde_error *(*open)(void *context, pid_t tid);
	/* Closes them, which also takes them from all who inherited them. */
	void (*close)(void *context, pid_t tid);
	void *context;
};

/* SONDE_ERROR_BUSY if the threads come and go so fast that it never catches up. */
struct sonde_error *threads_attach(const struct live_scope *scope,
				   const struct thread_events *events);

struct thread_enabling {
	/* Turns on all the events. */
	struct sonde_error *(*enable)(void *context);
	/* Called often from then on, so that the rings do not fill. */
	struct sonde_error *(*drain)(void *context);
	void *context;
};

/* Enables as often as it takes to reach the threads that are being started. */
struct sonde_error *threads_enable(const struct live_scope *scope,
				   const struct thread_enabling *enabling);

#endif
