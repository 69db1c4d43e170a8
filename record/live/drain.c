#include "record/live/drain.h"

#include <errno.h>
#include <poll.h>
#include <semaphore.h>

#include "base/thread.h"
#include "record/live/threads.h"

/*
 * A hit is delivered two rounds after it happened, at the latest. A round is never shorter: the
 * time between two is what a CPU has to finish writing a record whose time it has already taken.
 */
enum { ROUND_NS = 20 * NS_PER_MS };

enum { END_SIGNALS = ARRAY_SIZE(((struct drain_options *)nullptr)->end_signals) };

struct drain {
	struct drain_options options;
	pthread_t thread;
	sem_t has_started;
	bool is_sampling;
	struct batch_queue queue;
	struct sieve sieve;
	struct pollfd *polled; /* the end signals, then the rings */
	bool *was_online;      /* for each ring */
	struct text records;
	uint64_t round_end;
	uint64_t deadline;
	struct drain_outcome outcome;
	struct sonde_error *error;
};

static void drop_batches(struct drain *drain)
{
	for (struct batch *batch; (batch = queue_pop(&drain->queue));)
		free(batch);
}

static void drain_free(struct drain *drain)
{
	queue_end(&drain->queue);
	drop_batches(drain);
	sonde_error_free(drain->error);
	sem_destroy(&drain->has_started);
	sieve_free(&drain->sieve);
	text_free(&drain->records);
	free(drain->polled);
	free(drain->was_online);
	free(drain);
}
DEFINE_AUTO_POINTER(struct drain, drain_free)

static struct sonde_error *empty_rings(struct drain *drain, bool ends_round)
{
	drain->records.length = 0;
	for (size_t i = 0; i < drain->options.attachment->rings.count; i++)
		sieve_take(&drain->sieve, i, &drain->records);
	if (!drain->records.length && !ends_round)
		return text_check(&drain->records);
	return queue_push(&drain->queue, &drain->records, ends_round);
}

/* A task's events go with it to any CPU, but a CPU's own end when it goes offline. */
static struct sonde_error *follow_cpus(struct drain *drain)
{
	struct attachment *attachment = drain->options.attachment;
	AUTO(selection_free) struct selection online = {};

	if (live_scope_is_per_task(attachment->scope))
		return nullptr;
	TRY(cpus_read("online", &online));
	for (size_t i = 0; i < attachment->rings.count; i++) {
		bool is_online = cpus_include(&online, attachment->rings.items[i].cpu);

		if (is_online && !drain->was_online[i] && drain->is_sampling) {
			TRY(attachment_resume_cpu(attachment, &attachment->rings.items[i]));
			drain->outcome.resumed_cpus += i < attachment->scope->cpus.count;
		}
		drain->was_online[i] = is_online;
	}
	return nullptr;
}

/* Waits for records or for the end of the round. False when the run has been told to end. */
static bool wait_for_work(struct drain *drain, bool wants_records)
{
	nfds_t count = END_SIGNALS + (wants_records ? drain->options.attachment->rings.count : 0);
	uint64_t now = monotonic_ns(), until = MIN(drain->round_end, drain->deadline);
	const struct timespec timeout = { .tv_nsec = (long)(until - MIN(now, until)) };

	if (ppoll(drain->polled, count, &timeout, nullptr) <= 0)
		return true;
	for (size_t i = 0; i < END_SIGNALS; i++)
		if (drain->polled[i].revents)
			return false;
	return true;
}

static bool has_ended(struct drain *drain)
{
	struct attachment *attachment = drain->options.attachment;

	/* A launched command ends the run itself, whatever becomes of its events. */
	return drain->options.must_end(drain->options.context) ||
	       (live_scope_is_per_task(attachment->scope) && !attachment->scope->launched &&
		attachment_is_deserted(attachment));
}

static struct sonde_error *take_records(struct drain *drain, bool has_room, bool ends_round)
{
	if (has_room)
		TRY(empty_rings(drain, ends_round));
	return drain->sieve.saw_new_process ? attachment_follow_children(drain->options.attachment)
					    : nullptr;
}

static struct sonde_error *drain_until_end(struct drain *drain)
{
	for (;;) {
		bool has_room = !queue_is_full(&drain->queue);

		if (!wait_for_work(drain, has_room))
			return nullptr;
		uint64_t now = monotonic_ns();
		bool ends_round = now >= drain->round_end;
		drain->outcome.ended_by_itself =
			now >= drain->deadline || (ends_round && has_ended(drain));
		if (drain->outcome.ended_by_itself)
			return nullptr;
		TRY(take_records(drain, has_room, ends_round));
		if (ends_round) {
			drain->round_end = monotonic_ns() + ROUND_NS;
			TRY(error_tolerate(follow_cpus(drain)));
		}
	}
}

static struct sonde_error *enable_events(void *drain)
{
	return attachment_enable(((struct drain *)drain)->options.attachment);
}

static struct sonde_error *take_early_records(void *context)
{
	struct drain *drain = context;

	return take_records(drain, !queue_is_full(&drain->queue), false);
}

static struct sonde_error *start_sampling(struct drain *drain)
{
	struct attachment *attachment = drain->options.attachment;
	uint64_t duration = drain->options.duration_ns;

	attachment->own_threads[1] = gettid();
	TRY(follow_cpus(drain));
	TRY(attachment_set_filters(attachment));
	if (attachment->scope->pids.count && attachment->scope->inherit)
		TRY(threads_enable(
			attachment->scope,
			&(struct thread_enabling){ enable_events, take_early_records, drain }));
	else
		TRY(attachment_enable(attachment));
	drain->round_end = monotonic_ns() + ROUND_NS;
	drain->deadline = duration ? monotonic_ns() + duration : UINT64_MAX;
	drain->is_sampling = true;
	return nullptr;
}

static struct sonde_error *run(struct drain *drain)
{
	struct sonde_error *error = start_sampling(drain);

	sem_post(&drain->has_started);
	TRY(error);
	TRY(drain_until_end(drain));
	attachment_stop(drain->options.attachment);
	TRY(empty_rings(drain, false));
	return sieve_count(&drain->sieve, &drain->outcome.counts);
}

static void *drain_thread(void *context)
{
	struct drain *drain = context;

	drain->error = run(drain);
	queue_end(&drain->queue);
	/* The reader finishes its output meanwhile. */
	attachment_close(drain->options.attachment);
	return nullptr;
}

struct sonde_error *drain_start(const struct drain_options *options, struct drain **started)
{
	AUTO_POINTER(drain_free) struct drain *drain = malloc(sizeof(*drain));
	struct attachment *attachment = options->attachment;

	TRY_ALLOC(drain);
	*drain = (struct drain){ .options = *options, .queue = BATCH_QUEUE_EMPTY };
	sem_init(&drain->has_started, 0, 0);
	TRY(sieve_init(&drain->sieve, attachment));
	drain->polled = calloc(END_SIGNALS + attachment->rings.count, sizeof(struct pollfd));
	drain->was_online = calloc(attachment->rings.count, sizeof(bool));
	TRY_ALLOC(drain->polled && drain->was_online);
	for (size_t i = 0; i < END_SIGNALS + attachment->rings.count; i++) {
		drain->polled[i].fd = i < END_SIGNALS ? options->end_signals[i]
						      : attachment->rings.items[i - END_SIGNALS].fd;
		drain->polled[i].events = POLLIN;
	}
	attachment->own_threads[0] = gettid();
	int number = thread_start(&drain->thread, drain_thread, drain);
	if (number)
		return sonde_error_from_errno(number, "cannot start a thread");
	TEMP_FAILURE_RETRY(sem_wait(&drain->has_started));
	*started = TAKE(drain);
	return (*started)->is_sampling ? nullptr
				       : drain_finish(*started, &(struct drain_outcome){});
}

struct batch *drain_next(struct drain *drain)
{
	return queue_pop(&drain->queue);
}

struct sonde_error *drain_finish(struct drain *drain, struct drain_outcome *outcome)
{
	drop_batches(drain);
	*outcome = drain->outcome;
	return TAKE(drain->error);
}

void drain_close(struct drain *drain)
{
	pthread_join(drain->thread, nullptr);
	drain_free(drain);
}
