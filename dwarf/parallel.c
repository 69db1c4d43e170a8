#include "dwarf/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/util.h"

enum { BYTES_WORTH_A_THREAD = 512 * 1024 };

struct thread {
	const struct parallel_job *job;
	atomic_size_t *next_piece;
	size_t number;
	pthread_t handle;
	size_t piece;
	struct sonde_error *error;
};

size_t threads_for(uint64_t bytes)
{
	cpu_set_t allowed;
	/* The call fails where there are more CPUs than the set holds. */
	size_t cpus = sched_getaffinity(0, sizeof(allowed), &allowed) ? MAX_THREADS :
									(size_t)CPU_COUNT(&allowed);

	return MIN(MIN(cpus, MAX_THREADS), bytes / BYTES_WORTH_A_THREAD + 1);
}

static void report(const struct parallel_job *job, const char *task, size_t done)
{
	if (job->observer->progress)
		job->observer->progress(job->observer->context, task, done, job->piece_count);
}

static void *take_pieces(void *context)
{
	struct thread *thread = context;
	const struct parallel_job *job = thread->job;

	while (!thread->error && (thread->piece = (*thread->next_piece)++) < job->piece_count) {
		if (thread->number == 0)
			report(job, job->task, thread->piece);
		thread->error = job->work(job->context, thread->number, thread->piece);
	}
	*thread->next_piece = job->piece_count;
	return NULL;
}

/* Returns how many threads there are, the caller included: fewer only take longer. */
static size_t start_threads(struct thread *threads, size_t wanted)
{
	sigset_t all, before;
	size_t count = 1;

	/* Signals stay with the program's own threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	while (count < wanted &&
	       pthread_create(&threads[count].handle, NULL, take_pieces, &threads[count]) == 0)
		count++;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return count;
}

struct sonde_error *parallel_run(const struct parallel_job *job)
{
	struct thread threads[MAX_THREADS];
	atomic_size_t next_piece = 0;

	for (size_t i = 0; i < MAX_THREADS; i++)
		threads[i] = (struct thread){ .job = job, .next_piece = &next_piece, .number = i };
	size_t count = start_threads(threads, MIN(job->thread_count, job->piece_count));
	take_pieces(&threads[0]);
	struct thread *first = &threads[0];
	for (size_t i = 1; i < count; i++) {
		pthread_join(threads[i].handle, NULL);
		if (threads[i].error && (!first->error || threads[i].piece < first->piece))
			first = &threads[i];
	}
	for (size_t i = 0; i < count; i++)
		if (&threads[i] != first)
			sonde_error_free(threads[i].error);
	report(job, NULL, job->piece_count);
	return first->error;
}
