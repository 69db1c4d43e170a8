/* perf.data, through every printer and report, and the formats of events that it holds. */
#include <sonde/printer.h>
#include <sonde/recording.h>
#include <sonde/report.h>

#include "record/stacks/symbolizer.h"
#include "record/tracepoint/library.h"
#include "record/tracepoint/program.h"
#include "tests/fuzz/fuzz.h"
#include "value/format.h"

enum { LAYOUTS = SONDE_LAYOUT_BY_EVENT + 1, FORMATS = SONDE_REPORT_TREE + 1 };

/* Reading a recording is what takes the time, so one pass feeds all consumers. */
struct audience {
	struct sonde_printer *printers[LAYOUTS];
	struct sonde_report *reports[FORMATS];
	const struct sonde_consumer *consumers[LAYOUTS + FORMATS];
	struct text outputs[LAYOUTS + FORMATS];
};

#define TELL_ALL(context, function, what) \
	for (size_t i = 0; i < LAYOUTS + FORMATS; i++) { \
		const struct sonde_consumer *each = ((struct audience *)(context))->consumers[i]; \
		if (each->function) \
			TRY(each->function(each->context, what)); \
	} \
	return nullptr

static struct sonde_error *tell_hit(void *context, const struct sonde_hit *hit)
{
	TELL_ALL(context, hit, hit);
}

static struct sonde_error *tell_record(void *context, const struct sonde_record *record)
{
	TELL_ALL(context, record, record);
}

static struct sonde_error *tell_end(void *context, const struct sonde_summary *summary)
{
	TELL_ALL(context, end, summary);
}

static void audience_open(struct audience *audience)
{
	static const char *const keys[] = { "comm", "stack", nullptr };

	for (size_t i = 0; i < LAYOUTS; i++) {
		struct sonde_printer_options options = { .size = sizeof(options),
							 .layout = (enum sonde_layout)i,
							 .writer = writer_into(
								 &audience->outputs[i]) };

		must(sonde_printer_open(&options, &audience->printers[i]));
		audience->consumers[i] = sonde_printer_consumer(audience->printers[i]);
	}
	for (size_t i = 0; i < FORMATS; i++) {
		struct sonde_report_options options = {
			.size = sizeof(options),
			.format = (enum sonde_report_format)i,
			.writer = writer_into(&audience->outputs[LAYOUTS + i]),
			.by = i == SONDE_REPORT_JSON ? keys : nullptr,
			.histogram = i == SONDE_REPORT_HTML ? "cpu" : nullptr,
			.width = 80,
		};

		must(sonde_report_open(&options, &audience->reports[i]));
		audience->consumers[LAYOUTS + i] = sonde_report_consumer(audience->reports[i]);
	}
}

static void require_json_lines(const struct text *text)
{
	const char *end;

	for (size_t at = 0; at < text->length; at = (size_t)(end - text->bytes) + 1) {
		REQUIRE((end = memchr(text->bytes + at, '\n', text->length - at)));
		require_json(text->bytes + at, (size_t)(end - text->bytes) - at);
	}
}

static void audience_close(struct audience *audience)
{
	for (size_t i = 0; i < LAYOUTS; i++)
		sonde_printer_close(audience->printers[i]);
	for (size_t i = 0; i < FORMATS; i++)
		sonde_report_close(audience->reports[i]);
	require_json_lines(&audience->outputs[SONDE_LAYOUT_JSON]);
	require_json_lines(&audience->outputs[LAYOUTS + SONDE_REPORT_JSON]);
	for (size_t i = 0; i < LAYOUTS + FORMATS; i++)
		text_free(&audience->outputs[i]);
}

static void read_hits(struct sonde_recording *recording)
{
	AUTO(audience_close) struct audience audience = {};
	const struct sonde_consumer consumer = {
		.hit = tell_hit, .record = tell_record, .end = tell_end, .context = &audience
	};
	const struct sonde_selection selection = { .size = sizeof(selection),
						   .records = SONDE_RECORDS_TASK |
							      SONDE_RECORDS_MMAP |
							      SONDE_RECORDS_LOST |
							      SONDE_RECORDS_SWITCH };
	struct sonde_summary summary;

	audience_open(&audience);
	succeeds(sonde_recording_read(recording, &selection, &consumer, &summary));
}

void fuzz_perfdata(struct input input)
{
	/* The files that a recording names are sought where there are none. */
	const struct sonde_recording_options options = { .size = sizeof(options),
							 .path = file_holding(input),
							 .kallsyms = "/dev/null",
							 .symfs = NO_CACHE,
							 .cache_dir = NO_CACHE };
	AUTO_TEXT struct text text = {};
	const struct sonde_writer writer = writer_into(&text);
	struct sonde_recording *recording;
	uint8_t sum = 0;

	if (!succeeds(sonde_recording_open(&options, &recording)))
		return;
	must(sonde_recording_describe(recording, &writer));
	for (size_t i = 0; i < input.size; i++)
		sum = (uint8_t)(sum + input.bytes[i]);
	if (sum % 8 == 7)
		succeeds(sonde_recording_dump(recording, &writer));
	else
		read_hits(recording);
	sonde_recording_close(recording);
}

static void run_print_format(const char *file, const struct trace_format *format,
			     struct sample *sample, struct arena *arena)
{
	AUTO(parsed_format_free) struct parsed_format parsed = {};
	AUTO_TEXT struct text text = {};
	const struct print_step *program;

	if (format->fixed_size > sample->raw_size || !library_can_parse(file))
		return;
	must(library_parse(file, &parsed));
	if (!parsed.event ||
	    !succeeds(print_program_compile(parsed.event, format, 64, arena, &program)) || !program)
		return;
	must(symbolizer_open(&(struct machine){ .kallsyms = "/dev/null" },
			     &(struct search_paths){ .root = NO_CACHE, .cache_dir = NO_CACHE },
			     &sample->symbolizer));
	succeeds(print_program_run(program, sample, &(struct constant_strings){}, arena, &text));
	symbolizer_close(sample->symbolizer);
	REQUIRE(!strchr(text_string(&text), '\n'));
}

/* A format file, for one record. */
void fuzz_format(struct input input)
{
	static const uint8_t raw[64] = { [8] = 0xfb, 0xff, 0xff, 0xff, 5,   0,	  0,  0x80,
					 [24] = 2,   0,	   0,	 80,   10,  0,	  0,  1,
					 [40] = 44,  0,	   4,	 0,    'a', '\n', 'c' };
	AUTO(arena_free) struct arena arena = {};
	struct sample sample = { .raw = raw, .raw_size = sizeof(raw) };
	struct trace_format *format;

	if (!succeeds(trace_format_parse(input.bytes, &arena, &format)))
		return;
	for (size_t i = 0; i < format->field_count; i++) {
		AUTO_TEXT struct text json = {};
		struct sonde_value value;

		must(trace_field_value(&format->fields[i], raw, sizeof(raw), &arena, &value));
		value_format_json(&value, &json);
		require_json(json.bytes, json.length);
	}
	run_print_format(input.bytes, format, &sample, &arena);
}
