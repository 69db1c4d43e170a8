#include <sonde/recording.h>

#include "base/options.h"
#include "dwarf/binary.h"
#include "record/perfdata/dump.h"

struct sonde_recording {
	struct sonde_recording_options options;
	struct perfdata_reader reader;
	bool was_read;
};

/* One pass of a recording through the core. */
struct replay {
	struct sonde_recording *recording;
	const struct sonde_consumer *consumer;
	struct core *core;
	size_t added_events;
};

DEFINE_AUTO_POINTER(struct sonde_recording, sonde_recording_close)

static struct sonde_error *within_file(struct sonde_error *error,
				       const struct sonde_recording *recording)
{
	const char *path = recording->options.path;

	return error_within(error, "%s", strcmp(path, "-") ? path : "standard input");
}

struct sonde_error *sonde_recording_open(const struct sonde_recording_options *options,
					 struct sonde_recording **opened)
{
	AUTO_POINTER(sonde_recording_close)
	struct sonde_recording *recording = malloc(sizeof(*recording));

	TRY_ALLOC(recording);
	*recording = (struct sonde_recording){ .reader.fd = -1 };
	TRY(OPTIONS_COPY(&recording->options, options));
	if (!recording->options.path)
		recording->options.path = "perf.data";
	TRY(within_file(perfdata_reader_open(recording->options.path, recording->options.force,
					     &recording->reader),
			recording));
	*opened = TAKE(recording);
	return nullptr;
}

void sonde_recording_close(struct sonde_recording *recording)
{
	if (!recording)
		return;
	perfdata_reader_close(&recording->reader);
	free(recording);
}

struct sonde_error *sonde_recording_describe(const struct sonde_recording *recording,
					     const struct sonde_writer *writer)
{
	AUTO_TEXT struct text text = {};

	text_add_catalog(&text, &recording->reader.catalog);
	return text_flush(&text, writer);
}

static struct sonde_error *begin_reading(struct sonde_recording *recording)
{
	if (recording->was_read)
		return sonde_error_new(SONDE_ERROR_USAGE, "a recording can be read only once");
	recording->was_read = true;
	return nullptr;
}

struct sonde_error *sonde_recording_dump(struct sonde_recording *recording,
					 const struct sonde_writer *writer)
{
	TRY(begin_reading(recording));
	return perfdata_dump(&recording->reader, writer);
}

/* The builds are a copy, as the catalog of a pipe can still grow. */
static struct sonde_error *describe_machine(struct sonde_recording *recording,
					    struct machine *machine)
{
	struct catalog *catalog = &recording->reader.catalog;

	VEC_SORT(&catalog->builds, compare_strings);
	*machine = (struct machine){
		.arch = catalog->provenance.arch ? arch_named(catalog->provenance.arch) : nullptr,
		.release = catalog->provenance.release,
		.recorded_at = nanoseconds_of(recording->reader.modified_at),
		.builds = VEC_COPY_TO(&catalog->arena, &catalog->builds),
		.build_count = catalog->builds.count,
		.vmlinux = recording->options.vmlinux,
		.kallsyms = recording->options.kallsyms,
		.printk_formats = catalog->tracing_data.printk_formats,
	};
	TRY_ALLOC(machine->builds);
	return nullptr;
}

static struct sonde_error *add_new_events(struct replay *replay)
{
	struct catalog *catalog = &replay->recording->reader.catalog;

	TRY(catalog_complete_events(catalog));
	for (; replay->added_events < catalog->events.count; replay->added_events++) {
		const struct event_description *event =
			&catalog->events.items[replay->added_events];

		if (event->attr.type == PERF_TYPE_TRACEPOINT && !event->format)
			observer_warn(
				&replay->recording->options.observer,
				"the recording lacks the format of %s, so its hits have no values",
				event->name);
		TRY(core_add_event(replay->core, event));
	}
	return nullptr;
}

static struct sonde_error *replay_batch(struct replay *replay, const struct record_batch *batch)
{
	struct perfdata_reader *reader = &replay->recording->reader;
	const struct sonde_consumer *consumer = replay->consumer;
	uint32_t type = record_header(batch->bytes).type;

	if (type == RECORD_FINISHED_ROUND) {
		TRY(core_end_round(replay->core));
		/* Someone may be watching the other end of a pipe. */
		return !reader->is_seekable && consumer->idle ? consumer->idle(consumer->context)
							      : nullptr;
	}
	if (type >= FIRST_TOOL_RECORD)
		return nullptr;
	TRY(add_new_events(replay));
	if (batch->was_packed || !reader->is_seekable)
		return core_feed(replay->core, batch->bytes, batch->size);
	return core_feed_stored(
		replay->core, batch->bytes, batch->size,
		(struct file_position){ reader->fd, batch->offset,
					reader->mapped.bytes ? &reader->mapped : nullptr });
}

/* What came before any damage is still delivered. */
static struct sonde_error *replay_records(struct replay *replay, struct sonde_summary *summary)
{
	struct perfdata_reader *reader = &replay->recording->reader;
	AUTO_POINTER(sonde_error_free) struct sonde_error *damage = nullptr;
	struct record_batch batch;

	while (!(damage = perfdata_read(reader, &batch)) && batch.size)
		TRY(replay_batch(replay, &batch));
	summary->cut = reader->is_cut;
	TRY(core_finish(replay->core, summary));
	if (reader->is_closed) {
		summary->lost = reader->closing.lost;
		summary->missed = reader->closing.missed;
	}
	return TAKE(damage);
}

static struct sonde_error *replay_into(struct replay *replay, struct stage *stage,
				       struct sonde_summary *summary)
{
	TRY(within_file(add_new_events(replay), replay->recording));
	TRY(stage_check_filter(stage));

	AUTO_POINTER(sonde_error_free) struct sonde_error *error = replay_records(replay, summary);
	if (error_is(error, SONDE_ERROR_CORRUPT)) {
		summary->cut = true;
		error = within_file(error, replay->recording);
	} else if (error && !error_is(error, SONDE_ERROR_STOPPED)) {
		return TAKE(error);
	}
	TRY(stage_finish(stage, summary));
	return error_is(error, SONDE_ERROR_STOPPED) ? nullptr : TAKE(error);
}

struct sonde_error *sonde_recording_read(struct sonde_recording *recording,
					 const struct sonde_selection *given,
					 const struct sonde_consumer *consumer,
					 struct sonde_summary *summary)
{
	const struct sonde_recording_options *options = &recording->options;
	const struct search_paths search = { .root = options->symfs,
					     .debug_dirs = options->debug_dirs,
					     .cache_dir = options->cache_dir,
					     .observer = options->observer };
	AUTO_POINTER(core_close) struct core *core = nullptr;
	AUTO_POINTER(stage_close) struct stage *stage = nullptr;
	struct sonde_selection selection;
	struct machine machine;

	*summary = (struct sonde_summary){};
	TRY(OPTIONS_COPY(&selection, given));
	TRY(begin_reading(recording));
	TRY(describe_machine(recording, &machine));
	TRY(stage_open(&(struct stage_options){ .filter = selection.filter,
						.max_hits = selection.max_hits },
		       consumer, &stage));
	TRY(core_open(&(struct core_options){ .observer = options->observer,
					      .machine = &machine,
					      .search = &search,
					      .selection = &selection },
		      stage, &core));
	return replay_into(
		&(struct replay){ .recording = recording, .consumer = consumer, .core = core },
		stage, summary);
}
