#include "record/core.h"

#include <sys/utsname.h>

#include "record/decoder.h"
#include "record/order.h"
#include "record/record_text.h"
#include "record/selection.h"
#include "record/stacks/walker.h"
#include "record/tracepoint/text.h"

/* Hits that perf's BPF filter dropped, which it reports as if they were lost. */
enum { MISC_LOST_SAMPLES_FILTERED = 1 << 15 };

/*
 * LOST records count what a ring dropped. Where events have PERF_FORMAT_LOST, perf ends a file with
 * a LOST_SAMPLES for each: the same loss, but complete and without the records of tasks and maps.
 * Otherwise LOST_SAMPLES comes from the hardware, and adds to that of the rings.
 */
struct loss {
	uint64_t in_rings;
	uint64_t in_hardware;
	uint64_t by_event;
	bool is_known_by_event;
	uint64_t unknown_samples;
};

struct core {
	struct stage *stage;
	const struct sonde_consumer *consumer;
	struct sonde_observer observer;
	struct machine machine;
	struct utsname host;
	struct selection selection;
	uint32_t shown_records;
	struct event_table events;
	struct order *order;
	struct tasks tasks;
	struct symbolizer *symbolizer;
	struct stack_walker walker;
	struct tracepoint_printer *tracepoints;
	struct loss loss;
	/* Used again for each sample: clearing a new one would cost more than filling it. */
	struct hit hit;
	struct arena scratch;
};

static struct sonde_error *too_short(const uint8_t *record)
{
	AUTO_TEXT struct text type = {};

	text_add_record_type(&type, record_header(record).type);
	return sonde_error_new(SONDE_ERROR_CORRUPT, "a %s of %u bytes is too short for its fields",
			       text_string(&type), record_header(record).size);
}

static bool needs_stack(const struct core *core, const struct hit *hit)
{
	return hit->sample->event->description.attr.sample_type & PERF_SAMPLE_CALLCHAIN &&
	       !core->consumer->ignores_stacks &&
	       (!core->selection.is_narrowed || selection_has_hit(&core->selection, &hit->public));
}

static struct sonde_error *take_sample(struct core *core, const uint8_t *record)
{
	const struct event *event = event_of_record(&core->events, record);
	struct sample sample;
	struct thread *thread;
	bool is_hit;

	if (!event) {
		core->loss.unknown_samples++;
		return nullptr;
	}
	if (!sample_parse(event, record, &sample))
		return too_short(record);
	TRY(tasks_find(&core->tasks, sample.origin.pid, sample.origin.tid, &thread));
	sample.thread = thread;
	sample.symbolizer = core->symbolizer;
	sample.tracepoints = core->tracepoints;

	struct hit *hit = &core->hit;
	hit->sample = &sample;
	hit->public.time_ns = sample.origin.time;
	hit->public.comm = thread->comm;
	hit->public.pid = sample.origin.pid;
	hit->public.tid = sample.origin.tid;
	hit->public.cpu = sample.origin.cpu;
	hit->public.stack = nullptr;
	arena_reset(&core->scratch);
	TRY(decode_sample(&sample, &core->scratch, hit, &is_hit));
	if (!is_hit)
		return nullptr;
	if (needs_stack(core, hit))
		TRY(stack_of_sample(&core->walker, &sample, &core->scratch, &hit->public.stack));
	return stage_hit(core->stage, hit);
}

static void count_lost_samples(struct loss *loss, const struct side_record *record)
{
	const struct perf_event_attr *attr =
		record->event ? &record->event->description.attr : nullptr;

	if (record->header.misc & MISC_LOST_SAMPLES_FILTERED)
		return;
	if (!attr || !(attr->read_format & PERF_FORMAT_LOST) || record->origin.time) {
		loss->in_hardware += record->lost;
		return;
	}
	loss->is_known_by_event = true;
	if (!attr_is_dummy(attr))
		loss->by_event += record->lost;
}

static struct sonde_error *follow_task(struct core *core, const struct side_record *record)
{
	/* A FORK can reuse the number of a thread whose EXIT was not seen. */
	if (record->header.type != PERF_RECORD_COMM ||
	    record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
		TRY(stage_thread_ended(core->stage, record->task.tid));
	return tasks_follow(&core->tasks, record);
}

static struct sonde_error *follow(struct core *core, const struct side_record *record,
				  uint32_t *class)
{
	switch (record->header.type) {
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		*class = SONDE_RECORDS_TASK;
		return follow_task(core, record);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		*class = SONDE_RECORDS_MMAP;
		return symbolizer_follow(core->symbolizer, &core->tasks, record);
	case PERF_RECORD_KSYMBOL:
		*class = SONDE_RECORDS_BPF;
		return symbolizer_follow(core->symbolizer, &core->tasks, record);
	case PERF_RECORD_BPF_EVENT:
		/* The program's code has come, or gone, with KSYMBOL records just before. */
		*class = SONDE_RECORDS_BPF;
		return nullptr;
	case PERF_RECORD_LOST:
		*class = record->lost ? SONDE_RECORDS_LOST : 0;
		core->loss.in_rings += record->lost;
		return stage_lost(core->stage);
	case PERF_RECORD_LOST_SAMPLES:
		count_lost_samples(&core->loss, record);
		return nullptr;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		*class = SONDE_RECORDS_SWITCH;
		return nullptr;
	default:
		return nullptr;
	}
}

static struct sonde_error *show_record(struct core *core, const struct side_record *record)
{
	const struct origin *origin = &record->origin;
	/* A made-up record was made by nobody: it goes by the task that it tells of. */
	bool is_named = record->header.type == PERF_RECORD_COMM;
	AUTO_TEXT struct text text = {};
	struct thread *thread;

	TRY(tasks_find(&core->tasks, is_named ? record->task.pid : origin->pid,
		       is_named ? record->task.tid : origin->tid, &thread));
	if (!selection_has(&core->selection, origin, thread->comm))
		return nullptr;
	text_add_side_record(&text, record);
	TRY(text_check(&text));
	return core->consumer->record(core->consumer->context,
				      &(struct sonde_record){ origin->time, thread->comm,
							      origin->pid, origin->tid, origin->cpu,
							      text_string(&text) });
}

static struct sonde_error *take_side_record(struct core *core, const uint8_t *record)
{
	uint32_t class = 0;
	struct side_record side;

	if (!side_record_parse(event_of_record(&core->events, record), record, &side))
		return too_short(record);
	TRY(follow(core, &side, &class));
	return core->shown_records & class ? show_record(core, &side) : nullptr;
}

static struct sonde_error *take_record(void *core, const uint8_t *record)
{
	uint32_t type = record_header(record).type;

	if (type == PERF_RECORD_SAMPLE)
		return take_sample(core, record);
	return type < FIRST_TOOL_RECORD ? take_side_record(core, record) : nullptr;
}

static struct sonde_error *apply_selection(struct core *core, const struct sonde_selection *given)
{
	core->walker.max_stack = given->max_stack;
	core->walker.wants_source = !given->no_inlines;
	core->shown_records = core->consumer->record ? given->records : 0;
	TRY(selection_parse(given, &core->selection));
	if (core->selection.is_narrowed)
		stage_select(core->stage, &core->selection);
	return nullptr;
}

struct sonde_error *core_open(const struct core_options *options, struct stage *stage,
			      struct core **opened)
{
	AUTO_POINTER(core_close) struct core *core = calloc(1, sizeof(*core));
	const struct search_paths usual = { .observer = options->observer };
	const struct sonde_selection all = {};

	TRY_ALLOC(core);
	core->stage = stage;
	core->consumer = stage_consumer(stage);
	core->hit.all_sites = stage_sites(stage);
	core->observer = options->observer;
	if (options->machine)
		core->machine = *options->machine;
	if (options->is_live) {
		uname(&core->host);
		core->machine.is_live = true;
		core->machine.release = core->host.release;
		core->machine.arch = arch_of_host();
	}
	core->walker.arch = core->machine.arch;
	TRY(apply_selection(core, options->selection ? options->selection : &all));
	TRY(order_open(&core->events, take_record, core, &core->order));
	TRY(symbolizer_open(&core->machine, options->search ? options->search : &usual,
			    &core->symbolizer));
	TRY(tracepoint_printer_open(&core->machine, &core->tracepoints));
	*opened = TAKE(core);
	return nullptr;
}

void core_close(struct core *core)
{
	if (!core)
		return;
	tracepoint_printer_close(core->tracepoints);
	stack_walker_free(&core->walker);
	symbolizer_close(core->symbolizer);
	order_close(core->order);
	tasks_free(&core->tasks);
	event_table_free(&core->events);
	selection_free(&core->selection);
	arena_free(&core->scratch);
	free(core);
}

struct sonde_error *core_add_event(struct core *core, const struct event_description *description)
{
	struct event *event;

	TRY(event_table_add(&core->events, description, &event));
	return decoder_prepare(event, core->stage, &core->events.arena);
}

struct sonde_error *core_feed(struct core *core, const void *records, size_t size)
{
	return order_add(core->order, records, size, nullptr);
}

struct sonde_error *core_feed_stored(struct core *core, const void *records, size_t size,
				     struct file_position position)
{
	return order_add(core->order, records, size, &position);
}

struct sonde_error *core_end_round(struct core *core)
{
	return order_end_round(core->order);
}

uint64_t core_lost(const struct core *core)
{
	const struct loss *loss = &core->loss;

	return (loss->is_known_by_event ? loss->by_event : loss->in_rings) + loss->in_hardware +
	       loss->unknown_samples;
}

struct sonde_error *core_finish(struct core *core, struct sonde_summary *summary)
{
	const struct loss *loss = &core->loss;
	struct sonde_error *error = order_deliver_all(core->order);

	if (loss->unknown_samples)
		observer_warn(&core->observer, "%zu samples belong to no event, and count as lost",
			      (size_t)loss->unknown_samples);
	summary->lost += core_lost(core);
	return error;
}
