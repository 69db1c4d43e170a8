/* The library's own threads, and the clock that they keep time by. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <time.h>

#include "base/util.h"

enum { NS_PER_MS = 1000 * 1000 };

/*
 * As pthread_create(). Signals go on being handled by the program's threads, but for a thread's own
 * faults: blocked, those would end the process without running its handlers.
 */
static inline int thread_start(pthread_t *thread, void *(*body)(void *), void *context)
{
	sigset_t all, before;

	sigfillset(&all);
	sigdelset(&all, SIGBUS);
	sigdelset(&all, SIGSEGV);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int number = pthread_create(thread, nullptr, body, context);
	pthread_sigmask(SIG_SETMASK, &before, nullptr);
	return number;
}

static inline uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return nanoseconds_of(now);
}

#endif
