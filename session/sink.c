#include "session/sink.h"

#include <errno.h>

#include "base/options.h"

struct sonde_error *sink_open(struct sink *sink)
{
	const struct sonde_session_options *options = sink->options;
	const struct stage_options stage = { options->filter, options->max_hits };
	struct sonde_target_options search;

	if (!options->consumer == !options->output || (options->output && options->filter))
		return sonde_error_new(SONDE_ERROR_USAGE,
				       "a session needs a consumer, or an output and no filter");
	if (options->output)
		return nullptr;
	TRY(OPTIONS_COPY(&search, options->search));
	sink->search = (struct search_paths){
		.root = search.symfs,
		.debug_dirs = search.debug_dirs,
		.source_dirs = search.source_dirs,
		.cache_dir = search.cache_dir,
		.observer = options->observer,
	};
	sink->machine.vmlinux = search.vmlinux;
	sink->selection.max_stack = options->max_stack;
	TRY(stage_open(&stage, options->consumer, &sink->stage));
	const struct core_options core = {
		.is_live = true,
		.observer = options->observer,
		.machine = &sink->machine,
		.search = &sink->search,
		.selection = &sink->selection,
	};
	return core_open(&core, sink->stage, &sink->core);
}

struct sonde_error *sink_push_down_filter(struct sink *sink, struct live_event_vec *events,
					  struct arena *arena)
{
	/* The kernel's count of what it filtered would run on past the last hit that is shown. */
	if (!sink->options->filter || sink->options->max_hits)
		return nullptr;
	VEC_FOR_EACH(event, events) {
		const struct event_description *description = &event->description;
		AUTO_TEXT struct text filter = {};

		if (description->recipe && !description->attr.freq &&
		    description->attr.sample_period == 1)
			stage_kernel_filter(sink->stage, description->recipe, &filter);
		TRY(text_check(&filter));
		if (filter.length)
			TRY_ALLOC(event->filter = text_keep(&filter, arena));
	}
	return nullptr;
}

struct sonde_error *sink_describe(struct sink *sink, const struct live_event_vec *events)
{
	if (sink->core) {
		VEC_FOR_EACH(event, events)
			TRY(core_add_event(sink->core, &event->description));
		return stage_check_filter(sink->stage);
	}
	VEC_FOR_EACH(event, events)
		TRY(VEC_PUSH(&sink->descriptions, event->description));
	const struct perfdata_options options = {
		.path = sink->options->output,
		.compression_level = sink->options->compression_level,
		.events = sink->descriptions.items,
		.event_count = sink->descriptions.count,
		.command_line = sink->options->command_line,
	};
	return perfdata_create(&options, &sink->writer);
}

/* How much of records to write so as to keep to the limit on hits. */
static size_t size_within_limit(struct sink *sink, const char *records, size_t size)
{
	uint64_t samples = perfdata_sample_count(sink->writer);

	for (size_t offset = 0; sink->options->max_hits && offset < size;) {
		const struct perf_event_header *header = (const void *)(records + offset);

		offset += header->size;
		if (header->type == PERF_RECORD_LOST)
			sink->has_gap = true;
		if (header->type == PERF_RECORD_SAMPLE && ++samples == sink->options->max_hits) {
			sink->is_satisfied = true;
			return offset;
		}
	}
	return size;
}

static struct sonde_error *write_records(struct sink *sink, const void *records, size_t size,
					 bool ends_round)
{
	if (size)
		TRY(perfdata_write(sink->writer, records, size_within_limit(sink, records, size)));
	return ends_round ? perfdata_end_round(sink->writer) : nullptr;
}

static struct sonde_error *let_consumer_idle(const struct sink *sink)
{
	const struct sonde_consumer *consumer = sink->options->consumer;

	return consumer->idle ? consumer->idle(consumer->context) : nullptr;
}

static struct sonde_error *decode_records(struct sink *sink, const void *records, size_t size,
					  bool ends_round)
{
	if (size)
		TRY(core_feed(sink->core, records, size));
	if (!ends_round)
		return nullptr;
	TRY(core_end_round(sink->core));
	return let_consumer_idle(sink);
}

static struct sonde_error *note_if_stopped(struct sink *sink, struct sonde_error *error)
{
	if (!error || (!error_is(error, SONDE_ERROR_STOPPED) && sonde_error_errno(error) != EPIPE))
		return error;
	sink->is_satisfied = true;
	sonde_error_free(error);
	return nullptr;
}

struct sonde_error *sink_take(struct sink *sink, const void *records, size_t size, bool ends_round)
{
	return note_if_stopped(sink, sink->core ? decode_records(sink, records, size, ends_round)
						: write_records(sink, records, size, ends_round));
}

struct sonde_error *sink_flush(struct sink *sink)
{
	if (!sink->core)
		return nullptr;
	if (!sink->is_satisfied)
		TRY(note_if_stopped(sink, core_finish(sink->core, &(struct sonde_summary){})));
	return note_if_stopped(sink, let_consumer_idle(sink));
}

/* A run that was cut at a limit ends there: what was lost later is no part of it. */
struct sonde_error *sink_finish(struct sink *sink, const struct run_counts *counts,
				struct sonde_summary *summary)
{
	summary->filtered = counts->filtered;
	if (sink->writer) {
		summary->hits = perfdata_sample_count(sink->writer);
		summary->lost = sink->is_satisfied && !sink->has_gap ? 0 : counts->lost;
		summary->lost += counts->too_long;
		return note_if_stopped(sink, perfdata_finish(sink->writer, summary));
	}
	summary->lost =
		sink->is_satisfied ? MIN(core_lost(sink->core), counts->lost) : counts->lost;
	summary->lost += counts->too_long;
	return note_if_stopped(sink, stage_finish(sink->stage, summary));
}

void sink_close(struct sink *sink)
{
	if (sink->writer)
		perfdata_close(sink->writer);
	if (sink->stage)
		stage_close(sink->stage);
	core_close(sink->core);
	vec_free(&sink->descriptions);
}
