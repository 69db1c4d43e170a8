#include "dwarf/parallel.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#include "base/thread.h"
#include "base/util.h"

enum { BYTES_WORTH_A_THREAD = 512 * 1024, REPORTS_A_SECOND = 10, NANOSECONDS = 1000000000 };

struct crew {
	const struct parallel_job *job;
	atomic_size_t next_piece;
	atomic_size_t finished_pieces;
};

struct thread {
	struct crew *crew;
	size_t number;
	pthread_t handle;
	size_t piece;
	struct sonde_error *error;
};

static size_t threads_for(const struct parallel_job *job)
{
	cpu_set_t allowed;
	/* The call fails where there are more CPUs than the set holds. */
	size_t cpus = sched_getaffinity(0, sizeof(allowed), &allowed) ? MAX_THREADS
								      : (size_t)CPU_COUNT(&allowed);

	return MIN(MIN(cpus, MAX_THREADS),
		   MIN(job->bytes / BYTES_WORTH_A_THREAD, job->piece_count));
}

static void *take_pieces(void *context)
{
	struct thread *thread = context;
	struct crew *crew = thread->crew;
	const struct parallel_job *job = crew->job;

	while (!thread->error && (thread->piece = crew->next_piece++) < job->piece_count) {
		thread->error = job->work(job->context, thread->number, thread->piece);
		crew->finished_pieces++;
	}
	crew->next_piece = job->piece_count;
	return nullptr;
}

/* Returns how many were started: fewer only take longer. */
static size_t start_threads(struct thread *threads, size_t wanted)
{
	size_t count = 0;

	while (count < wanted &&
	       !thread_start(&threads[count].handle, take_pieces, &threads[count]))
		count++;
	return count;
}

static void report(const struct crew *crew, const char *task)
{
	const struct sonde_observer *observer = crew->job->observer;

	if (observer && observer->progress)
		observer->progress(observer->context, task, crew->finished_pieces,
				   crew->job->piece_count);
}

static void wait_for(const struct thread *thread)
{
	struct timespec until;

	do {
		report(thread->crew, thread->crew->job->task);
		clock_gettime(CLOCK_REALTIME, &until);
		until.tv_nsec += NANOSECONDS / REPORTS_A_SECOND;
		until.tv_sec += until.tv_nsec / NANOSECONDS;
		until.tv_nsec %= NANOSECONDS;
	} while (pthread_timedjoin_np(thread->handle, nullptr, &until) == ETIMEDOUT);
}

struct sonde_error *parallel_run(const struct parallel_job *job)
{
	struct thread threads[MAX_THREADS], *first = &threads[0];
	struct crew crew = { .job = job };

	for (size_t i = 0; i < MAX_THREADS; i++)
		threads[i] = (struct thread){ .crew = &crew, .number = i };
	size_t count = start_threads(threads, threads_for(job));
	if (!count) {
		take_pieces(first);
		return first->error;
	}
	for (size_t i = 0; i < count; i++) {
		wait_for(&threads[i]);
		if (threads[i].error && (!first->error || threads[i].piece < first->piece))
			first = &threads[i];
	}
	for (size_t i = 0; i < count; i++)
		if (&threads[i] != first)
			sonde_error_free(threads[i].error);
	report(&crew, nullptr);
	return first->error;
}

struct task_list {
	parallel_task *const *tasks;
	void *context;
};

static struct sonde_error *run_task(void *context, size_t, size_t piece)
{
	const struct task_list *list = context;

	return list->tasks[piece](list->context);
}

struct sonde_error *parallel_tasks(parallel_task *const *tasks, size_t count, void *context,
				   uint64_t bytes)
{
	struct task_list list = { tasks, context };
	struct parallel_job job = { run_task, &list, count, bytes, nullptr, nullptr };

	return parallel_run(&job);
}

struct sonde_error *parallel_pair(parallel_task *own, parallel_task *side, void *context)
{
	struct task_list list = { &side, context };
	struct parallel_job job = { .work = run_task, .context = &list, .piece_count = 1 };
	struct crew crew = { .job = &job };
	struct thread thread = { .crew = &crew };
	bool has_started = start_threads(&thread, 1);
	struct sonde_error *error = own(context);

	if (has_started)
		pthread_join(thread.handle, nullptr);
	else
		take_pieces(&thread);
	if (error)
		sonde_error_free(thread.error);
	return error ?: thread.error;
}
