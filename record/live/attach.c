#include "record/live/attach.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "record/events.h"
#include "record/live/attr.h"
#include "record/live/breakpoints.h"
#include "record/live/open.h"
#include "record/live/records.h"
#include "record/live/threads.h"

enum {
	/* A CPU that does nothing but hit a probe fills this in some 50 ms. */
	DEFAULT_RING_SIZE = 4 << 20,
	STACK_DUMP_RING_SIZE = 32 << 20,
	ALL_DEFAULT_RINGS_SIZE = 256 << 20,
	SMALLEST_DEFAULT_RING_SIZE = 512 << 10,
	TRIES_AT_A_GROUP = 100,
};

static constexpr uint32_t INITIAL_PID_NAMESPACE = 0xeffffffcU;

static size_t default_ring_size(const struct attachment *attachment)
{
	size_t size = DEFAULT_RING_SIZE;

	VEC_FOR_EACH(event, attachment->events)
		if (attr_has_stack_dump(&event->description.attr))
			size = STACK_DUMP_RING_SIZE;
	while (size > SMALLEST_DEFAULT_RING_SIZE &&
	       size * attachment->scope->cpus.count > ALL_DEFAULT_RINGS_SIZE)
		size /= 2;
	return size;
}

static struct sonde_error *open_rings(struct attachment *attachment, size_t wanted)
{
	TRY(rings_open(&attachment->scope->cpus, wanted ? wanted : default_ring_size(attachment),
		       &attachment->rings));

	size_t size = attachment->rings.items[0].size;
	if (size < (wanted ? wanted : SMALLEST_DEFAULT_RING_SIZE))
		observer_warn(
			attachment->observer,
			"the rings have only %zu KB each: for more, raise the limit on locked "
			"memory (ulimit -l) or kernel.perf_event_mlock_kb",
			size / 1024);
	return rings_open(&attachment->scope->other_cpus, MIN(size, SMALLEST_DEFAULT_RING_SIZE),
			  &attachment->rings);
}

/* In the sampler's group, so that the two start and stop together. */
static int open_counter(const struct descriptor *sampler, uint64_t tracepoint,
			struct perf_place place)
{
	struct perf_event_attr attr = sampler->event->description.attr;

	attr.config = tracepoint;
	attr.sample_period = 0;
	attr.freq = attr.disabled = attr.enable_on_exec = false;
	return perf_open(&attr, place, sampler->fd, false);
}

static void descriptor_close(struct descriptor *descriptor)
{
	close_if_open(&descriptor->twin);
	close_if_open(&descriptor->counter);
	close_if_open(&descriptor->fd);
}

static struct descriptor descriptor_of(struct live_event *event, int fd, struct perf_place place)
{
	return (struct descriptor){ .fd = fd,
				    .counter = -1,
				    .twin = -1,
				    .tid = place.tid,
				    .cpu = place.cpu,
				    .event = event };
}

/* Takes over the descriptor, whose fd is -1 with errno if it could not be opened. */
static struct sonde_error *add_descriptor(struct attachment *attachment,
					  struct descriptor descriptor, const struct ring *ring)
{
	struct sonde_error *error;

	if (descriptor.fd < 0 || ioctl(descriptor.fd, PERF_EVENT_IOC_ID, &descriptor.kernel_id) ||
	    ioctl(descriptor.fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
		error = perf_open_error_unless_gone(errno, descriptor.event->description.name);
	else if (!(error = VEC_PUSH(&attachment->descriptors, descriptor)))
		return nullptr;
	descriptor_close(&descriptor);
	return error;
}

/* -1 with errno if it fails. */
static int open_sampler(const struct attachment *attachment, struct live_event *event,
			struct perf_place place)
{
	struct perf_event_attr *attr = &event->description.attr;
	uint64_t sample_type = attr->sample_type;

	/* The tracker takes no samples, so readers need not know of this. */
	if (attachment->forbids_swaps && event == attachment_tracker(attachment))
		attr_forbid_swaps(attr);
	int fd = perf_open(attr, place, -1, !event->is_open);
	attr->sample_type = sample_type;
	event->is_open |= fd >= 0;
	return fd;
}

/* Returns 0 or an errno. */
static int open_counters(struct descriptor *descriptor, struct perf_place place)
{
	const struct live_event *event = descriptor->event;
	uint64_t tracepoint = event->description.attr.config;

	if (event->filter &&
	    (descriptor->counter = open_counter(descriptor, tracepoint, place)) < 0)
		return errno;
	if (event->twin_id &&
	    (descriptor->twin = open_counter(descriptor, event->twin_id, place)) < 0)
		return errno;
	return 0;
}

/*
 * A task that starts another may swap events with it (see breakpoints.h) before the counters have
 * joined the sampler. They are then refused as if the task were another or gone, so all start anew.
 */
static struct sonde_error *open_event(struct attachment *attachment, struct live_event *event,
				      struct perf_place place, const struct ring *ring)
{
	for (unsigned int tries = 1;; tries++) {
		struct descriptor descriptor =
			descriptor_of(event, open_sampler(attachment, event, place), place);

		if (descriptor.fd < 0 && errno == ENOENT && place.in_cgroup)
			return sonde_error_with_hint(
				sonde_error_new(SONDE_ERROR_UNSUPPORTED,
						"that cgroup has no perf_event controller"),
				"it comes with any other: echo +pids >/sys/fs/cgroup/cgroup.subtree_control");

		int number = descriptor.fd < 0 ? 0 : open_counters(&descriptor, place);
		if (!number)
			return add_descriptor(attachment, descriptor, ring);
		descriptor_close(&descriptor);
		if ((number != EINVAL && number != ENODEV && number != ESRCH) ||
		    tries == TRIES_AT_A_GROUP)
			return perf_open_error(number, event->description.name);
	}
}

/* A task gets its name and maps on any CPU, and perhaps before it joins the cgroup. */
static struct sonde_error *open_on_cpu(struct attachment *attachment, pid_t tid,
				       const struct ring *ring)
{
	const struct live_scope *scope = attachment->scope;
	struct live_event *tracker = attachment_tracker(attachment);
	const struct perf_place anywhere = { tid, false, ring->cpu };
	const struct perf_place in_cgroup = { scope->cgroup, true, ring->cpu };
	bool is_chosen = ring < attachment->rings.items + scope->cpus.count;

	for (struct live_event *event = attachment->events->items; is_chosen && event < tracker;
	     event++)
		TRY(open_event(attachment, event, scope->cgroup >= 0 ? in_cgroup : anywhere, ring));
	return open_event(attachment, tracker, anywhere, ring);
}

/* The kernel tells of its new code only to events of the task that made it, or of every task. */
static struct sonde_error *track_kernel_code(struct attachment *attachment, const struct ring *ring)
{
	struct perf_event_attr attr = attr_of_code_tracker();
	const struct perf_place place = { .tid = -1, .cpu = ring->cpu };

	if (!attachment->tracks_kernel_code)
		return nullptr;

	int fd = perf_open(&attr, place, -1, true);
	if (fd < 0 && errno == EACCES)
		return nullptr;
	return add_descriptor(attachment, descriptor_of(attachment_tracker(attachment), fd, place),
			      ring);
}

static struct sonde_error *open_on_all_cpus(void *context, pid_t tid)
{
	struct attachment *attachment = context;

	VEC_FOR_EACH(ring, &attachment->rings)
		TRY(open_on_cpu(attachment, tid, ring));
	return nullptr;
}

/* A thread's descriptors lie together, and it is mostly the newest that are closed. */
static void close_on_thread(void *context, pid_t tid)
{
	struct attachment *attachment = context;
	struct descriptor *all = attachment->descriptors.items;
	size_t end = attachment->descriptors.count;

	while (end && all[end - 1].tid != tid)
		end--;

	size_t first = end;
	while (first && all[first - 1].tid == tid)
		descriptor_close(&all[--first]);
	if (first < end)
		memmove(all + first, all + end,
			(attachment->descriptors.count - end) * sizeof(*all));
	attachment->descriptors.count -= end - first;
}

static struct sonde_error *open_on_threads(struct attachment *attachment)
{
	const struct live_scope *scope = attachment->scope;
	AUTO_VEC struct pid_vec tids = {};

	if (scope->pids.count && scope->inherit)
		return threads_attach(
			scope,
			&(struct thread_events){ open_on_all_cpus, close_on_thread, attachment });
	TRY(live_scope_list_threads(scope, &tids));
	VEC_SORT(&tids, compare_pids);
	VEC_FOR_EACH(tid, &tids)
		if (tid == tids.items || tid[0] != tid[-1])
			TRY(open_on_all_cpus(attachment, *tid));
	return nullptr;
}

struct sonde_error *attachment_follow_children(struct attachment *attachment)
{
	if (!attachment->needs_pins)
		return nullptr;
	attachment->needs_pins = false;
	TRY(VEC_RESERVE(&attachment->pins, attachment->events->count));
	VEC_FOR_EACH(event, attachment->events) {
		if (!event->is_uprobe)
			continue;
		int pin = pin_breakpoints(&event->description.attr);
		if (pin < 0)
			return perf_open_error(errno, event->description.name);
		attachment->pins.items[attachment->pins.count++] = pin;
	}
	return nullptr;
}

/* Pins slow down all who run the probed code, so a process that is attached to must fork first. */
static struct sonde_error *keep_breakpoints(struct attachment *attachment)
{
	bool inherits_uprobes = false;

	VEC_FOR_EACH(event, attachment->events)
		inherits_uprobes |= event->is_uprobe && event->description.attr.inherit;
	attachment->forbids_swaps = inherits_uprobes && kernel_can_forbid_swaps();
	attachment->needs_pins = inherits_uprobes && !attachment->forbids_swaps;
	return attachment->scope->launched ? attachment_follow_children(attachment) : nullptr;
}

struct sonde_error *attachment_open(struct attachment *attachment, size_t ring_size)
{
	const struct live_scope *scope = attachment->scope;
	bool is_per_task = live_scope_is_per_task(scope);
	uint64_t id = 0;

	VEC_FOR_EACH(event, attachment->events) {
		event->id = ++id;
		event->description.ids = &event->id;
		event->description.id_count = 1;
		event->description.attr.inherit = is_per_task && scope->inherit;
		event->description.attr.enable_on_exec = scope->launched != 0;
	}
	TRY(open_rings(attachment, ring_size));
	TRY(keep_breakpoints(attachment));
	TRY(is_per_task ? open_on_threads(attachment) : open_on_all_cpus(attachment, -1));
	if (!attachment->events->items[0].is_open)
		return sonde_error_new(SONDE_ERROR_NOT_FOUND, "there is nothing to record: %s",
				       is_per_task ? "the tasks have exited"
						   : "those CPUs are offline");
	VEC_FOR_EACH(ring, &attachment->rings)
		TRY(track_kernel_code(attachment, ring));
	return nullptr;
}

static bool is_tracking(const struct attachment *attachment, const struct descriptor *descriptor)
{
	return descriptor->event == attachment_tracker(attachment);
}

void attachment_start_tracking(const struct attachment *attachment)
{
	VEC_FOR_EACH(descriptor, &attachment->descriptors)
		if (is_tracking(attachment, descriptor) && !attachment->scope->launched)
			ioctl(descriptor->fd, PERF_EVENT_IOC_ENABLE, 0);
}

/*
 * What an interrupt does while sonde runs is not sonde's doing. A filter knows threads only by
 * their numbers in the initial PID namespace, which cannot be learnt from inside another.
 */
static void write_self_filter(const struct attachment *attachment, struct text *filter)
{
	struct stat namespace;

	if (!live_scope_is_per_task(attachment->scope) && !stat("/proc/self/ns/pid", &namespace) &&
	    namespace.st_ino == INITIAL_PID_NAMESPACE)
		text_printf(filter, "((common_pid != %d && common_pid != %d) || common_flags & %d)",
			    attachment->own_threads[0], attachment->own_threads[1],
			    INTERRUPT_FLAGS);
}

static bool set_filter(int fd, const char *filter)
{
	return fd >= 0 && *filter && !ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter);
}

/* Every hit is filtered again after decoding, so one that the kernel refuses only costs time. */
static struct sonde_error *set_filters(struct descriptor *descriptor, const char *self_filter)
{
	struct live_event *event = descriptor->event;
	AUTO_TEXT struct text filter = {};

	if (event->description.attr.type != PERF_TYPE_TRACEPOINT)
		return nullptr;
	(void)set_filter(descriptor->twin, self_filter);
	if (event->filter)
		text_printf(&filter, "%s%s(%s)", self_filter, *self_filter ? " && " : "",
			    event->filter);
	TRY(text_check(&filter));
	if (set_filter(descriptor->fd, text_string(&filter))) {
		(void)set_filter(descriptor->counter, self_filter);
		event->excludes_self = *self_filter;
		return nullptr;
	}
	close_if_open(&descriptor->counter);
	event->excludes_self = set_filter(descriptor->fd, self_filter);
	return nullptr;
}

/*
 * A hit reaches an event and its twin one after the other, and a switch between the two would make
 * their counts differ. No hit is under way on a CPU while this thread runs there. It keeps off the
 * CPUs that it was denied, where a real-time task might never let it go. Returns an errno.
 */
static int switch_event(const struct descriptor *descriptor, unsigned long request)
{
	cpu_set_t allowed, own = {};

	CPU_SET((size_t)descriptor->cpu, &own);
	bool has_moved = descriptor->twin >= 0 &&
			 !sched_getaffinity(0, sizeof(allowed), &allowed) &&
			 CPU_ISSET((size_t)descriptor->cpu, &allowed) &&
			 !sched_setaffinity(0, sizeof(own), &own);
	int failure = ioctl(descriptor->fd, request, 0) ? errno : 0;

	if (has_moved)
		(void)sched_setaffinity(0, sizeof(allowed), &allowed);
	return failure;
}

static struct sonde_error *enable_from(const struct attachment *attachment, size_t first)
{
	const struct descriptor *descriptors = attachment->descriptors.items;

	for (size_t i = first; i < attachment->descriptors.count; i++) {
		int failure = switch_event(&descriptors[i], PERF_EVENT_IOC_ENABLE);

		if (failure)
			return perf_open_error(failure, descriptors[i].event->description.name);
	}
	return nullptr;
}

static struct sonde_error *set_filters_from(struct attachment *attachment, size_t first)
{
	struct descriptor *descriptors = attachment->descriptors.items;
	AUTO_TEXT struct text self_filter = {};

	write_self_filter(attachment, &self_filter);
	TRY(text_check(&self_filter));
	for (size_t i = first; i < attachment->descriptors.count; i++)
		TRY(set_filters(&descriptors[i], text_string(&self_filter)));
	return nullptr;
}

struct sonde_error *attachment_set_filters(struct attachment *attachment)
{
	return set_filters_from(attachment, 0);
}

struct sonde_error *attachment_enable(const struct attachment *attachment)
{
	return attachment->scope->launched ? nullptr : enable_from(attachment, 0);
}

struct sonde_error *attachment_resume_cpu(struct attachment *attachment, const struct ring *ring)
{
	size_t first = attachment->descriptors.count;

	/* The old ones stay open for their counts. */
	VEC_FOR_EACH(descriptor, &attachment->descriptors)
		if (descriptor->cpu == ring->cpu)
			ioctl(descriptor->fd, PERF_EVENT_IOC_DISABLE, 0);
	TRY(open_on_cpu(attachment, -1, ring));
	TRY(track_kernel_code(attachment, ring));
	TRY(set_filters_from(attachment, first));
	return enable_from(attachment, first);
}

bool attachment_is_deserted(struct attachment *attachment)
{
	for (; attachment->first_alive < attachment->descriptors.count; attachment->first_alive++) {
		const struct descriptor *descriptor =
			&attachment->descriptors.items[attachment->first_alive];
		struct pollfd event = { .fd = descriptor->fd };

		if (descriptor->tid != -1 &&
		    (poll(&event, 1, 0) != 1 || !(event.revents & POLLHUP)))
			return false;
	}
	return true;
}

void attachment_stop(const struct attachment *attachment)
{
	VEC_FOR_EACH(descriptor, &attachment->descriptors)
		(void)switch_event(descriptor, PERF_EVENT_IOC_DISABLE);
}

struct reading {
	uint64_t count;
	uint64_t lost;
};

static struct sonde_error *read_count(int fd, struct reading *reading)
{
	*reading = (struct reading){};
	if (fd >= 0 && read(fd, reading, sizeof(*reading)) < 0)
		return sonde_error_from_errno(errno, "cannot read how many hits there were");
	return nullptr;
}

struct sonde_error *attachment_count(const struct attachment *attachment,
				     struct event_counts *counts)
{
	VEC_FOR_EACH(descriptor, &attachment->descriptors) {
		struct event_counts *sum = &counts[descriptor->event - attachment->events->items];
		struct reading passed, all, twin;

		TRY(read_count(descriptor->fd, &passed));
		TRY(read_count(descriptor->counter, &all));
		TRY(read_count(descriptor->twin, &twin));
		all.count = MAX(all.count, passed.count);
		sum->passed += passed.count;
		sum->lost += passed.lost;
		sum->filtered += all.count - passed.count;
		sum->too_long += twin.count - MIN(twin.count, all.count);
	}
	return nullptr;
}

void attachment_close(struct attachment *attachment)
{
	VEC_FOR_EACH(descriptor, &attachment->descriptors)
		descriptor_close(descriptor);
	vec_free(&attachment->descriptors);
	VEC_FOR_EACH(pin, &attachment->pins)
		close(*pin);
	vec_free(&attachment->pins);
	rings_close(&attachment->rings);
}
