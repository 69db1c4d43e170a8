/* Checks a report's options, learns the events' arguments, and hands hits to its format. */
#include "record/report/report.h"

#include "base/options.h"
#include "record/stage.h"

enum { MAX_ARGUMENTS = 1024 };

static const struct report_format *format_of(const struct sonde_report_options *options)
{
	static const struct report_format *const formats[] = {
		[SONDE_REPORT_TEXT] = &text_format,	    [SONDE_REPORT_JSON] = &json_format,
		[SONDE_REPORT_CSV] = &csv_table_format,	    [SONDE_REPORT_FOLDED] = &folded_format,
		[SONDE_REPORT_PERFETTO] = &perfetto_format, [SONDE_REPORT_HTML] = &html_format,
		[SONDE_REPORT_TREE] = &tree_format,
	};
	bool sums_up = options->by || options->histogram || options->source;

	if (options->format == SONDE_REPORT_CSV && !sums_up)
		return &csv_hits_format;
	return options->format < ARRAY_SIZE(formats) ? formats[options->format] : nullptr;
}

static struct sonde_error *check_options(const struct sonde_report *report)
{
	const struct sonde_report_options *options = &report->options;
	bool has_no_tables = report->format == &folded_format ||
			     report->format == &perfetto_format || report->format == &tree_format;

	if (!report->format || !options->writer.write)
		return sonde_error_new(SONDE_ERROR_USAGE, "a report needs a format and a writer");
	if (has_no_tables && (options->by || options->histogram || options->source))
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_USAGE,
					"this format has no place for --by, --hist or --source"),
			"they go with text, json, csv and html");
	if (report->format == &csv_table_format && options->source &&
	    (options->by || options->histogram))
		return sonde_error_new(SONDE_ERROR_USAGE, "a CSV file holds one table: ask for "
							  "--source, or for --by and --hist");
	return nullptr;
}

struct sonde_error *report_count_by(struct sonde_report *report, const char *const *fields)
{
	struct grouping *grouping = &report->totals.groupings[report->totals.grouping_count++];

	for (; *fields; fields++)
		TRY(grouping_add_field(grouping, *fields));
	return nullptr;
}

static void note_argument(struct sonde_report *report, const char *name)
{
	if (report->has_started || report->arguments.count == MAX_ARGUMENTS)
		return;
	VEC_FOR_EACH(known, &report->arguments)
		if (string_equals(*known, name))
			return;
	struct sonde_error *error = arena_keep(&report->arena, &name);
	if (!error)
		error = VEC_PUSH(&report->arguments, name);
	/* This callback cannot fail, so the output does. */
	report->output.text.failed |= error != nullptr;
	sonde_error_free(error);
}

static bool wants_argument(void *context, const char *name)
{
	struct sonde_report *report = context;
	struct totals *totals = &report->totals;
	bool is_wanted = report->format->needs_all_arguments;

	if (!strcmp(name, DURATION_FIELD))
		return report->has_calls = true;
	note_argument(report, name);
	for (size_t i = 0; i < totals->measure_count; i++)
		is_wanted |= hit_field_claim(&totals->measures[i], name);
	for (size_t i = 0; i < totals->grouping_count; i++)
		for (size_t j = 0; j < totals->groupings[i].field_count; j++)
			is_wanted |= hit_field_claim(&totals->groupings[i].fields[j].field, name);
	return is_wanted;
}

static struct sonde_error *check_field(const struct sonde_report *report,
				       const struct hit_field *field)
{
	AUTO_TEXT struct text arguments = {};

	if (hit_field_is_duration(field) && !report->has_calls)
		return hit_field_no_duration();
	if (hit_field_is_known(field))
		return nullptr;
	VEC_FOR_EACH(name, &report->arguments)
		argument_list_add(&arguments, *name);
	return hit_field_unknown(field, text_string(&arguments));
}

static struct sonde_error *start(struct sonde_report *report)
{
	const struct totals *totals = &report->totals;

	if (report->has_started)
		return nullptr;
	report->has_started = true;
	for (size_t i = 0; i < totals->measure_count; i++)
		TRY(check_field(report, &totals->measures[i]));
	for (size_t i = 0; i < totals->grouping_count; i++)
		for (size_t j = 0; j < totals->groupings[i].field_count; j++)
			if (!totals->groupings[i].fields[j].is_stack)
				TRY(check_field(report, &totals->groupings[i].fields[j].field));
	return report->format->start ? report->format->start(report) : nullptr;
}

static struct sonde_error *take_hit(void *context, const struct sonde_hit *hit)
{
	struct sonde_report *report = context;

	if (!report->has_started)
		TRY(start(report));
	return report->format->hit(report, hit);
}

static struct sonde_error *flush(struct sonde_report *report)
{
	TRY(output_drain(&report->output));
	return text_flush(&report->output.text, &report->options.writer);
}

static struct sonde_error *take_idle(void *context)
{
	struct sonde_report *report = context;

	TRY(start(report));
	if (report->format->idle)
		TRY(report->format->idle(report));
	return flush(report);
}

static struct sonde_error *take_end(void *context, const struct sonde_summary *summary)
{
	struct sonde_report *report = context;

	TRY(start(report));
	for (size_t i = 0; i < report->totals.grouping_count; i++)
		TRY(tally_settle(&report->totals.groupings[i].tally));
	TRY(report->format->end(report, summary));
	return flush(report);
}

struct sonde_error *sonde_report_write(struct sonde_report *report,
				       const struct sonde_summary *summary)
{
	if (report->format != &text_format && report->format != &json_format)
		return sonde_error_new(SONDE_ERROR_USAGE,
				       "only a text or JSON report can be written more than once");
	return take_end(report, summary);
}

static bool shows_stacks(const struct sonde_report *report)
{
	const struct grouping *grouping = &report->totals.groupings[0];

	for (size_t i = 0; i < grouping->field_count; i++)
		if (grouping->fields[i].is_stack)
			return true;
	return report->format == &folded_format;
}

struct sonde_error *sonde_report_open(const struct sonde_report_options *given,
				      struct sonde_report **result)
{
	AUTO_POINTER(sonde_report_close) struct sonde_report *report = calloc(1, sizeof(*report));

	TRY_ALLOC(report);
	struct sonde_report_options *options = &report->options;
	TRY(OPTIONS_COPY(options, given));
	if (options->by && !options->by[0])
		options->by = nullptr;
	report->format = format_of(options);
	report->output.options = options;
	TRY(check_options(report));
	if (options->by)
		TRY(report_count_by(report, options->by));
	if (options->histogram)
		report->totals.measures[report->totals.measure_count++] =
			hit_field_named(options->histogram);
	report->totals.measures_rows = options->by && options->histogram;
	report->consumer = (struct sonde_consumer){
		.hit = take_hit,
		.idle = take_idle,
		.end = take_end,
		.context = report,
		.wants_argument = wants_argument,
		.ignores_stacks = !shows_stacks(report),
	};
	*result = TAKE(report);
	return nullptr;
}

const struct sonde_consumer *sonde_report_consumer(const struct sonde_report *report)
{
	return &report->consumer;
}

void sonde_report_close(struct sonde_report *report)
{
	if (!report)
		return;
	if (report->format && report->format->close)
		report->format->close(report);
	totals_free(&report->totals);
	vec_free(&report->arguments);
	text_free(&report->output.text);
	text_free(&report->output.scratch);
	text_free(&report->output.cells);
	arena_free(&report->arena);
	free(report);
}
