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

#endif
