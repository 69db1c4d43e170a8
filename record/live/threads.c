/*
 * Events are opened one by one, so a thread that starts meanwhile inherits all, some or none of
 * them, and the kernel does not say which. With too few it would miss hits. With an event twice
 * its lost hits would count twice, since the kernel counts them by descriptor and not by thread.
 *
 * A thread on which the events were opened is a root. If no thread starts while the roots are
 * made, that is all. Otherwise further roots are made between two markers: inherited events that
 * report whoever runs with them. A thread that reports a root's closing marker has all its events,
 * and one that reports only the opening marker may have some. A root is dropped if it is the newer
 * of two that one thread reports, or if a thread has only some of it. This goes on until listings
 * show only threads with one whole root, as all that they start will have too.
 *
 * Markers cost descriptors, so roots that sleep go without: they have started nobody. When a thread
 * of unknown descent turns up, every such root that has woken is dropped.
 *
 * Silence means something only from a thread that has run, and a listing is complete only once the
 * roots have finished any clone() that they were in. So each pass waits for its new roots to move.
 */
#include "record/live/threads.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "base/hash.h"
#include "base/thread.h"
#include "record/live/attr.h"
#include "record/live/open.h"
#include "record/live/records.h"
#include "record/live/ring.h"

enum {
	MAX_PASSES = 200,
	MAX_ENABLINGS = 12,
	/* A listing can skip a thread while another exits. */
	CLEAN_PASSES = 2,
	/* Each pass starts this much later than the last, so that short-lived threads are gone. */
	PAUSE_MICROSECONDS = 100,
	POLL_MICROSECONDS = 1000,
	/* For a thread that is blocked or starved; and for one that is in clone() or has never run.
	 */
	PATIENCE_NS = 250 * NS_PER_MS,
	FIRST_RUN_PATIENCES = 40,
	/* Two ticks of CPU time are at least one whole tick, which is longer than any clone(). */
	TICKS_OF_PROGRESS = 2,
	MARKER_RING_SIZE = 1 << 20,
	/* A root counts as a sleeper if it sleeps on while this many more are made. */
	ROOTS_ON_WATCH = 128,
};

struct root {
	pid_t tid;
	uint64_t ticks; /* when its events had been opened */
	uint64_t nap;	/* before they were */
	size_t first_marker;
	bool is_marked;
	bool has_moved;
	bool is_dropped;
};

struct marker {
	uint64_t kernel_id;
	int fd;
	size_t root;
	bool is_closing;
};

struct known_thread {
	pid_t tid;
	size_t root;
	bool is_whole;
	bool is_restless; /* it was dropped for waking, and keeps its markers from then on */
	UT_hash_handle hh;
};

struct switch_record {
	struct perf_event_header header;
	struct record_trailer trailer;
};

struct census {
	const struct live_scope *scope;
	const struct thread_events *events;
	struct VEC_OF(struct root) roots;
	struct VEC_OF(struct marker) markers; /* in the order of their IDs and of their roots */
	struct ring_vec rings;		      /* none until markers are needed */
	struct known_thread *threads;
	struct text records;
	struct arena arena;
};

static void census_free(struct census *census)
{
	VEC_FOR_EACH(marker, &census->markers)
		close_if_open(&marker->fd);
	vec_free(&census->markers);
	vec_free(&census->roots);
	rings_close(&census->rings);
	HASH_CLEAR(hh, census->threads);
	text_free(&census->records);
	arena_free(&census->arena);
}

static void close_markers(struct census *census, size_t index)
{
	struct root *root = &census->roots.items[index];

	root->is_marked = false;
	for (size_t i = root->first_marker;
	     i < census->markers.count && census->markers.items[i].root == index; i++)
		close_if_open(&census->markers.items[i].fd);
}

static void drop_root(struct census *census, size_t index)
{
	struct root *root = &census->roots.items[index];

	if (root->is_dropped)
		return;
	root->is_dropped = true;
	census->events->close(census->events->context, root->tid);
	close_markers(census, index);
}

static void drop_all_roots(struct census *census)
{
	for (size_t i = census->roots.count; i--;)
		drop_root(census, i);
}

static struct sonde_error *has_slept_on(const struct root *root, bool *has_slept)
{
	uint64_t nap = 0;

	if (root->nap)
		TRY(proc_read_nap(root->tid, &nap));
	*has_slept = nap && nap == root->nap;
	return nullptr;
}

static struct sonde_error *unmark_if_sleeper(struct census *census, size_t index)
{
	bool is_sleeper = false;

	if (census->roots.items[index].is_marked)
		TRY(has_slept_on(&census->roots.items[index], &is_sleeper));
	if (is_sleeper)
		close_markers(census, index);
	return nullptr;
}

static struct known_thread *find_thread(const struct census *census, pid_t tid)
{
	struct known_thread *thread;

	HASH_FIND_INT(census->threads, &tid, thread);
	return thread;
}

static struct sonde_error *drop_woken_sleepers(struct census *census)
{
	for (size_t i = census->roots.count; i--;) {
		const struct root *root = &census->roots.items[i];
		bool has_slept;

		if (root->is_marked || root->is_dropped)
			continue;
		TRY(has_slept_on(root, &has_slept));
		if (has_slept)
			continue;
		find_thread(census, root->tid)->is_restless = true;
		drop_root(census, i);
	}
	return nullptr;
}

/* NULL for a thread that is not known to have a root. */
static struct known_thread *rooted_thread(const struct census *census, pid_t tid)
{
	struct known_thread *thread = find_thread(census, tid);

	return thread && !census->roots.items[thread->root].is_dropped ? thread : nullptr;
}

static struct sonde_error *note_root_of(struct census *census, pid_t tid, size_t root,
					bool is_whole)
{
	struct known_thread *thread = rooted_thread(census, tid);

	if (thread && thread->root != root)
		drop_root(census, MAX(thread->root, root));
	if (census->roots.items[root].is_dropped)
		return nullptr;
	thread = find_thread(census, tid);
	if (!thread) {
		TRY_ALLOC(thread = ARENA_NEW(&census->arena, struct known_thread));
		thread->tid = tid;
		HASH_ADD_INT(census->threads, tid, thread);
		TRY_ALLOC(HASH_WAS_ADDED(thread));
	}
	thread->is_whole = is_whole || (thread->root == root && thread->is_whole);
	thread->root = root;
	return nullptr;
}

static struct sonde_error *take_report(struct census *census, const struct switch_record *report)
{
	const struct marker *markers = census->markers.items;
	size_t count = COUNT_UP_TO(markers, census->markers.count, kernel_id, report->trailer.id);

	if (!count || census->roots.items[markers[count - 1].root].is_dropped)
		return nullptr;
	return note_root_of(census, report->trailer.tid, markers[count - 1].root,
			    markers[count - 1].is_closing);
}

static struct sonde_error *read_reports(struct census *census)
{
	struct text *records = &census->records;
	bool is_complete = true;

	records->length = 0;
	VEC_FOR_EACH(ring, &census->rings) {
		bool was_full;

		ring_take(ring, sizeof(struct switch_record), records, &was_full);
		is_complete &= !was_full;
	}
	TRY(text_check(records));
	if (!is_complete)
		drop_all_roots(census);
	for (size_t at = 0; at < records->length;) {
		const struct switch_record *report = (const void *)(records->bytes + at);

		if (report->header.type == PERF_RECORD_SWITCH)
			TRY(take_report(census, report));
		at += report->header.size;
	}
	return nullptr;
}

static struct sonde_error *open_markers(struct census *census, pid_t tid, bool is_closing)
{
	TRY(VEC_RESERVE(&census->markers, census->rings.count));
	VEC_FOR_EACH(ring, &census->rings) {
		struct perf_event_attr attr = attr_of_marker();
		struct marker marker = { .root = census->roots.count - 1,
					 .is_closing = is_closing };
		AUTO_CLOSE int fd = perf_open(
			&attr, (struct perf_place){ .tid = tid, .cpu = ring->cpu }, -1, true);

		if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_ID, &marker.kernel_id) ||
		    ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd)) {
			TRY(perf_open_error_unless_gone(errno, "threads"));
			continue;
		}
		marker.fd = take_fd(&fd);
		census->markers.items[census->markers.count++] = marker;
	}
	return nullptr;
}

static struct sonde_error *add_root(struct census *census, pid_t tid)
{
	struct thread_progress progress;
	const struct known_thread *thread = find_thread(census, tid);
	uint64_t nap = 0;

	if (census->roots.count >= ROOTS_ON_WATCH)
		TRY(unmark_if_sleeper(census, census->roots.count - ROOTS_ON_WATCH));
	if (!thread || !thread->is_restless)
		TRY(proc_read_nap(tid, &nap));
	TRY(VEC_PUSH(&census->roots, (struct root){ .tid = tid,
						    .nap = nap,
						    .first_marker = census->markers.count,
						    .is_marked = census->rings.count }));
	TRY(open_markers(census, tid, false));
	TRY(census->events->open(census->events->context, tid));
	TRY(open_markers(census, tid, true));

	struct root *root = &census->roots.items[census->roots.count - 1];
	TRY(proc_read_progress(tid, &progress));
	root->ticks = progress.ticks;
	root->has_moved = progress.is_at_rest;
	TRY(note_root_of(census, tid, census->roots.count - 1, true));
	return read_reports(census);
}

static struct sonde_error *cannot_catch_up(void)
{
	return sonde_error_with_hint(
		sonde_error_new(
			SONDE_ERROR_BUSY,
			"cannot attach: threads start faster than they can be given events"),
		"use -G with the process's cgroup, -a, or -t; or fewer events");
}

/* Whether a thread is out of any clone() that it was in at since, when it had those ticks. */
static struct sonde_error *check_progress(pid_t tid, uint64_t ticks, uint64_t since,
					  bool *has_moved)
{
	struct thread_progress progress;
	uint64_t waited = monotonic_ns() - since;

	TRY(proc_read_progress(tid, &progress));
	*has_moved = progress.is_at_rest || progress.ticks >= ticks + TICKS_OF_PROGRESS ||
		     (progress.has_run && !progress.is_cloning && waited > PATIENCE_NS);
	if (*has_moved)
		return nullptr;
	if (waited / FIRST_RUN_PATIENCES > PATIENCE_NS)
		return cannot_catch_up();
	usleep(POLL_MICROSECONDS);
	return nullptr;
}

static struct sonde_error *wait_for_root(struct census *census, size_t index, uint64_t since)
{
	for (struct root *root = &census->roots.items[index];
	     !root->has_moved && !root->is_dropped;) {
		TRY(check_progress(root->tid, root->ticks, since, &root->has_moved));
		TRY(read_reports(census));
	}
	return nullptr;
}

/* The newest come first: a thread that lives only to start the next must be caught alive. */
static struct sonde_error *add_missing_roots(struct census *census, const struct pid_vec *tids)
{
	size_t first = census->roots.count;

	for (size_t i = tids->count; i--;)
		if (!rooted_thread(census, tids->items[i]))
			TRY(add_root(census, tids->items[i]));

	uint64_t since = monotonic_ns();
	for (size_t i = first; i < census->roots.count; i++)
		TRY(wait_for_root(census, i, since));
	return read_reports(census);
}

static bool has_stranger(const struct census *census, const struct pid_vec *tids)
{
	VEC_FOR_EACH(tid, tids)
		if (!find_thread(census, *tid))
			return true;
	return false;
}

/* *is_clean tells that each listed thread had all the events, once, before the pass. */
static struct sonde_error *make_pass(struct census *census, bool *is_clean)
{
	AUTO_VEC struct pid_vec tids = {};
	size_t old_roots = census->roots.count;

	TRY(live_scope_list_threads(census->scope, &tids));
	TRY(read_reports(census));

	bool may_have_inherited = old_roots && has_stranger(census, &tids);
	if (may_have_inherited && !census->rings.count) {
		TRY(rings_open(&census->scope->cpus, MARKER_RING_SIZE, &census->rings));
		TRY(rings_open(&census->scope->other_cpus, MARKER_RING_SIZE, &census->rings));
	}
	TRY(add_missing_roots(census, &tids));
	if (may_have_inherited)
		TRY(drop_woken_sleepers(census));
	*is_clean = true;
	VEC_FOR_EACH(tid, &tids) {
		const struct known_thread *thread = rooted_thread(census, *tid);

		*is_clean &= thread && thread->is_whole && thread->root < old_roots;
		if (thread && !thread->is_whole)
			drop_root(census, thread->root);
	}
	return nullptr;
}

struct sonde_error *threads_attach(const struct live_scope *scope,
				   const struct thread_events *events)
{
	AUTO(census_free) struct census census = { .scope = scope, .events = events };
	unsigned int clean_passes = 0;

	for (unsigned int pass = 0; clean_passes < CLEAN_PASSES; pass++) {
		bool is_clean;

		if (pass == MAX_PASSES)
			return cannot_catch_up();
		if (!clean_passes)
			usleep(pass * PAUSE_MICROSECONDS);
		TRY(make_pass(&census, &is_clean));
		clean_passes = is_clean ? clean_passes + 1 : 0;
	}
	return nullptr;
}

static struct sonde_error *wait_for_clones(const struct pid_vec *tids,
					   const struct thread_enabling *enabling)
{
	uint64_t since = monotonic_ns();

	VEC_FOR_EACH(tid, tids) {
		struct thread_progress start;

		TRY(proc_read_progress(*tid, &start));
		TRY(enabling->drain(enabling->context));
		for (bool has_moved = start.is_at_rest; !has_moved;) {
			TRY(check_progress(*tid, start.ticks, since, &has_moved));
			/* Not for each busy thread: an enabling takes a call for every thread. */
			if (!has_moved)
				TRY(enabling->enable(enabling->context));
			TRY(enabling->drain(enabling->context));
		}
	}
	return nullptr;
}

/*
 * A new task copies its parent's state before the kernel lists it among the heirs of an event, and
 * may wait long for a lock in between. An enabling then passes it by, and all that it starts. So
 * there are more until those clones are over, and for as long as threads keep starting: for each
 * event, it takes only one that meets no clone between the two steps.
 */
struct sonde_error *threads_enable(const struct live_scope *scope,
				   const struct thread_enabling *enabling)
{
	for (unsigned int round = 1; round < MAX_ENABLINGS; round++) {
		AUTO_VEC struct pid_vec before = {}, after = {};

		TRY(live_scope_list_threads(scope, &before));
		TRY(enabling->enable(enabling->context));
		TRY(wait_for_clones(&before, enabling));
		TRY(live_scope_list_threads(scope, &after));
		if (before.count == after.count &&
		    (!after.count ||
		     !memcmp(before.items, after.items, after.count * sizeof(*after.items))))
			break;
	}
	return enabling->enable(enabling->context);
}
