/*
 * A live run from start to end. The order matters at both ends:
 *
 * - The cleaner and the command are forked before any event is opened, so neither holds one.
 * - Tasks are tracked before /proc is read, and sampled after, so no change falls between and the
 *   reading is not itself recorded. The command is run last.
 * - The events are closed before the probes are deleted and the leases on their files released.
 */
#include <errno.h>
#include <inttypes.h>
#include <sys/eventfd.h>

#include "base/options.h"
#include "record/live/bpf_programs.h"
#include "record/live/drain.h"
#include "session/existing.h"
#include "session/launch.h"
#include "session/sink.h"
#include "session/sources.h"
#include "session/temporary.h"

struct sonde_session {
	struct sonde_session_options options;
	struct arena arena;
	struct registry registry;
	struct live_scope scope;
	struct temporary_probes temporary;
	struct launch launch;
	struct sources sources;
	struct attachment attachment;
	struct sink sink;
	struct drain *drain; /* while it runs */
	int end_signal;
	bool needs_maps;
	bool is_started;
	bool was_stopped;  /* set by any thread */
	bool file_changed; /* set by the draining thread */
	struct sonde_summary summary;
	struct sonde_summary so_far;
	struct sonde_outcome outcome;
};
DEFINE_AUTO_POINTER(struct sonde_session, sonde_session_close)

static struct sonde_error *choose_sampling(const struct sonde_session_options *options,
					   struct sampling *sampling)
{
	*sampling = (struct sampling){
		.max_stack = options->max_stack,
		.period = options->period,
		.frequency = options->frequency,
	};
	if (options->period && options->frequency)
		return sonde_error_new(SONDE_ERROR_USAGE, "-c and -F exclude each other");
	return options->call_graph ? sampling_set_call_graph(sampling, options->call_graph)
				   : nullptr;
}

/* Maps name the frames of stacks, and the addresses in samples and in a program's values. */
static bool needs_maps(const struct sonde_session *session)
{
	VEC_FOR_EACH(event, &session->sources.events) {
		const struct event_description *description = &event->description;

		if (!description->recipe || !description->recipe->in_kernel ||
		    (description->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
			return true;
	}
	return false;
}

/* A BPF program can be in a kernel stack, and be where a clock's sample lands. */
static bool needs_kernel_code(const struct sonde_session *session)
{
	VEC_FOR_EACH(event, &session->sources.events) {
		const struct perf_event_attr *attr = &event->description.attr;

		if (!event->is_uprobe && (attr->type != PERF_TYPE_TRACEPOINT ||
					  attr->sample_type & PERF_SAMPLE_CALLCHAIN))
			return true;
	}
	return false;
}

static struct sonde_error *choose_events(struct sonde_session *session)
{
	const struct sonde_session_options *options = &session->options;
	struct sources *sources = &session->sources;

	if (options->plan && options->plan->probes.count) {
		TRY(temporary_install(session->registry.tracefs, options->plan, &session->arena,
				      &session->temporary));
		TRY(sources_add_temporary(sources, options->plan,
					  &session->temporary.installations));
	}
	for (const char *const *names = options->events; names && *names; names++)
		TRY(sources_add_named(sources, *names));
	if (!sources->events.count)
		return sonde_error_new(SONDE_ERROR_USAGE, "a session needs a probe or an event");
	TRY(sources_add_twins(sources, &session->temporary));
	session->outcome.has_perf_layout = true;
	VEC_FOR_EACH(event, &sources->events)
		if (event->description.recipe && !event->description.recipe->perf_layout)
			session->outcome.has_perf_layout = false;
	TRY(sink_push_down_filter(&session->sink, &sources->events, &session->arena));
	session->needs_maps = needs_maps(session);
	session->attachment.tracks_kernel_code = needs_kernel_code(session);
	struct event_description tracker = {
		.name = "dummy:u", .attr = attr_of_tracker(session->needs_maps || options->output)
	};
	/* Stock perf finds a file's unwind tables only through the mapping that holds them. */
	VEC_FOR_EACH(event, &sources->events)
		if (options->output && event->description.attr.exclude_callchain_user)
			tracker.attr.mmap_data = true;
	return VEC_PUSH(&sources->events, (struct live_event){ .description = tracker });
}

static struct sonde_error *prepare(struct sonde_session *session)
{
	const struct sonde_session_options *options = &session->options;

	session->end_signal = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (session->end_signal < 0)
		return sonde_error_from_errno(errno, "cannot make an eventfd");
	TRY(choose_sampling(options, &session->sources.sampling));
	TRY(sink_open(&session->sink));
	TRY(live_scope_resolve(&options->scope, &session->scope));
	TRY(registry_open(REGISTRY_FOR_SESSION, &options->observer, &session->registry));
	if (options->command && options->command[0]) {
		session->launch.command = options->command;
		session->launch.diverts_output = string_equals(options->output, "-");
		TRY(launch_prepare(&session->launch));
		if (live_scope_is_command(&options->scope))
			session->scope.launched = session->launch.child.pid;
	}
	TRY(choose_events(session));
	TRY(attachment_open(&session->attachment, options->ring_size));
	return sink_describe(&session->sink, &session->sources.events);
}

struct sonde_error *sonde_session_open(const struct sonde_session_options *options,
				       struct sonde_session **opened)
{
	AUTO_POINTER(sonde_session_close) struct sonde_session *session = malloc(sizeof(*session));

	TRY_ALLOC(session);
	*session = (struct sonde_session){
		.registry = REGISTRY_CLOSED,
		.scope.cgroup = -1,
		.launch.exited = -1,
		.sources = { .registry = &session->registry,
			     .observer = &session->options.observer,
			     .arena = &session->arena },
		.attachment = { .scope = &session->scope,
				.events = &session->sources.events,
				.observer = &session->options.observer },
		.sink.options = &session->options,
		.end_signal = -1,
		.outcome.summary = &session->summary,
	};
	TRY(OPTIONS_COPY(&session->options, options));
	TRY(prepare(session));
	*opened = TAKE(session);
	return nullptr;
}

const struct sonde_probe *sonde_session_probes(const struct sonde_session *session)
{
	return session->temporary.views;
}

static struct sonde_error *describe_start(struct sonde_session *session)
{
	const struct live_event *tracker = attachment_tracker(&session->attachment);
	const struct existing_options options = {
		.scope = &session->scope,
		.with_maps = session->needs_maps,
		.with_data = tracker->description.attr.mmap_data,
		.tracker_id = tracker->id,
		.observer = &session->options.observer,
	};
	AUTO_TEXT struct text records = {};

	TRY(describe_existing(&options, &records));
	if (session->attachment.tracks_kernel_code)
		TRY(describe_bpf_programs(options.tracker_id, &records));
	/* The end of a round lets a consumer refuse the events before the command is run. */
	return sink_take(&session->sink, records.bytes, records.length, true);
}

static bool file_is_changing(void *context)
{
	struct sonde_session *session = context;

	session->file_changed = guard_is_tripped(&session->sources.guard);
	return session->file_changed;
}

static bool was_stopped(const struct sonde_session *session)
{
	return __atomic_load_n(&session->was_stopped, __ATOMIC_RELAXED);
}

static struct sonde_error *begin_run(struct sonde_session *session)
{
	const struct drain_options options = {
		.attachment = &session->attachment,
		.end_signals = { session->end_signal, session->launch.exited },
		.duration_ns = session->options.duration_ns,
		.must_end = file_is_changing,
		.context = session,
	};

	TRY(sources_forget_missed(&session->sources));
	attachment_start_tracking(&session->attachment);
	TRY(describe_start(session));
	TRY(drain_start(&options, &session->drain));
	if (!session->launch.child.pid || was_stopped(session))
		return nullptr;
	return launch_run(&session->launch, &session->sources.semaphores);
}

struct sonde_error *sonde_session_start(struct sonde_session *session)
{
	if (session->is_started)
		return sonde_error_new(SONDE_ERROR_USAGE, "a session can be run only once");
	session->is_started = true;
	struct sonde_error *error = begin_run(session);
	if (error && session->sink.writer)
		perfdata_take_back(session->sink.writer);
	return error;
}

static void signal_end(const struct sonde_session *session)
{
	int number = errno;

	(void)eventfd_write(session->end_signal, 1);
	errno = number;
}

void sonde_session_stop(struct sonde_session *session)
{
	__atomic_store_n(&session->was_stopped, true, __ATOMIC_RELAXED);
	signal_end(session);
}

struct sonde_error *sonde_session_count(struct sonde_session *session,
					const struct sonde_summary **summary)
{
	struct sonde_summary *so_far = &session->so_far;
	const struct sonde_missed *missed;

	if (!session->sink.core)
		return sonde_error_new(SONDE_ERROR_USAGE, "only a consumer's hits can be counted");
	*so_far = (struct sonde_summary){ .lost = core_lost(session->sink.core) };
	stage_count(session->sink.stage, so_far);
	*summary = so_far;
	return sources_count_missed(&session->sources, &missed, &so_far->missed);
}

static struct sonde_error *pass_on_batches(struct sonde_session *session)
{
	while (!session->sink.is_satisfied) {
		AUTO_FREE struct batch *batch = drain_next(session->drain);

		if (!batch)
			break;
		session->outcome.wakeups += batch->size != 0;
		TRY(sink_take(&session->sink, batch->records, batch->size, batch->ends_round));
	}
	return nullptr;
}

static void take_down(struct sonde_session *session)
{
	const struct sonde_observer *observer = &session->options.observer;

	if (session->drain) {
		signal_end(session);
		drain_close(TAKE(session->drain));
	}
	attachment_close(&session->attachment);
	temporary_remove(session->registry.tracefs, &session->temporary, observer);
	guard_release(&session->sources.guard, observer);
}

static enum sonde_session_end reason_for_end(const struct sonde_session *session,
					     const struct drain_outcome *drained)
{
	if (session->file_changed)
		return SONDE_END_FILE_CHANGED;
	if (was_stopped(session))
		return SONDE_END_STOPPED;
	return session->sink.is_satisfied || drained->ended_by_itself ? SONDE_END_LIMIT
								      : SONDE_END_EXITED;
}

static void warn_of_gaps(const struct sonde_session *session, const struct drain_outcome *drained)
{
	const struct sonde_observer *observer = &session->options.observer;

	if (drained->counts.lost_tracking)
		observer_warn(observer,
			      "%" PRIu64 " records of tasks and their maps were lost too, so some "
			      "names and symbols may be missing or out of date",
			      drained->counts.lost_tracking);
	if (drained->resumed_cpus)
		observer_warn(observer, "a CPU came online during the run: hits in its first "
					"moments are neither shown nor counted");
}

static struct sonde_error *run_to_end(struct sonde_session *session)
{
	struct drain_outcome drained = {};

	if (!session->drain)
		TRY(sonde_session_start(session));
	TRY(pass_on_batches(session));
	signal_end(session);
	TRY(drain_finish(session->drain, &drained));
	/* Before anything that waits for the events to close. */
	TRY(sink_flush(&session->sink));
	TRY(sources_count_missed(&session->sources, &session->outcome.missed,
				 &session->summary.missed));
	TRY(sink_finish(&session->sink, &drained.counts, &session->summary));
	session->outcome.too_long = drained.counts.too_long;
	warn_of_gaps(session, &drained);
	session->outcome.end = reason_for_end(session, &drained);
	if (session->sink.writer)
		session->outcome.bytes = perfdata_size(session->sink.writer);
	return nullptr;
}

struct sonde_error *sonde_session_run(struct sonde_session *session,
				      const struct sonde_outcome **outcome)
{
	struct sonde_error *error = run_to_end(session);

	take_down(session);
	*outcome = &session->outcome;
	return error;
}

int sonde_session_wait(struct sonde_session *session, bool terminate)
{
	return launch_wait(&session->launch, terminate);
}

void sonde_session_close(struct sonde_session *session)
{
	if (!session)
		return;
	take_down(session);
	(void)launch_wait(&session->launch, true);
	sink_close(&session->sink);
	sources_free(&session->sources);
	live_scope_free(&session->scope);
	registry_close(&session->registry);
	close_if_open(&session->end_signal);
	arena_free(&session->arena);
	free(session);
}
