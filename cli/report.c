/* sonde report: counts, histograms, annotated source and exports of a recording. */
#include <string.h>

#include "output.h"
#include "recording_options.h"
#include "report_options.h"

enum { OPTION_SORT = OPTION_OWN, OPTION_CALL_GRAPH, OPTION_NO_EFFECT };

static const struct option_entry own_options[] = {
	{ OPTION_SOURCE_DIR, 0, "source-dir", "DIR",
	  "look for source files in DIR; FROM=TO replaces the start of their paths" },
	{ OPTION_SORT, 's', "sort", "KEY,...", "--by, with perf's keys too: symbol and srcline" },
	{ OPTION_SORT, 'F', "fields", "KEY,...", "the same as --sort" },
	{ OPTION_CALL_GRAPH, 'g', "call-graph", nullptr, "--by stack" },
	{ OPTION_NO_EFFECT, 0, "stdio", nullptr, "as with perf; a report is always plain output" },
	{ OPTION_NO_EFFECT, 'n', "show-nr-samples", nullptr,
	  "as with perf; hits are always shown" },
	{ OPTION_NO_EFFECT, 'q', "quiet", nullptr, "as with perf; a report has no preamble" },
	{},
};

struct report {
	struct recording_request input;
	struct report_request output;
	struct word_list source_dirs;
	struct word_list keys;
	bool json;
	struct sonde_recording *recording;
	struct sonde_report *report;
};

static void report_free(struct report *report)
{
	sonde_report_close(report->report);
	sonde_recording_close(report->recording);
	recording_request_free(&report->input);
	report_request_free(&report->output);
	word_list_free(&report->source_dirs);
	word_list_free(&report->keys);
}

static struct sonde_error *take_option(void *context, int id, const char *value)
{
	struct report *report = context;

	switch (id) {
	case OPTION_JSON:
		report->json = true;
		return nullptr;
	case OPTION_SOURCE_DIR:
		return word_list_add(&report->source_dirs, value);
	case OPTION_SORT:
		return word_list_split(&report->keys, value);
	case OPTION_CALL_GRAPH:
		return word_list_add(&report->keys, "stack");
	case OPTION_NO_EFFECT:
		return nullptr;
	default:
		return is_report_option(id) ? report_take_option(&report->output, id, value)
					    : recording_take_option(&report->input, id, value);
	}
}

/* NULL for a column that every table has. */
static const char *field_of_perf_key(const char *key)
{
	static const char *const fields[][2] = {
		{ "sym", "function" },	 { "symbol", "function" }, { "srcline", "line" },
		{ "overhead", nullptr }, { "sample", nullptr },	   { "period", nullptr },
	};

	for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++)
		if (!strcmp(fields[i][0], key))
			return fields[i][1];
	return key;
}

static struct sonde_error *run_report(int argc, char **argv, int *status);

const struct command report_command = {
	.name = "report",
	.summary = "sum up a recording: counts, histograms, annotated source, exports",
	.usage = "[-i FILE] [--by FIELD,...] [--hist FIELD] [--source] [--format FORMAT]",
	.examples = "# Which files were opened most, and by whom?\n"
		    "sonde report --by filename,comm\n"
		    "# How slow were the calls that failed?\n"
		    "sonde report --hist duration --filter '$retval < 0'\n"
		    "# Which lines ran, after recording 'FUNC:*'?\n"
		    "sonde report --source\n"
		    "# One page with all of that\n"
		    "sonde report --format html > report.html\n",
	.description =
		"A field is an argument's name as in the spec, or a part of one such as "
		"req.ids[0]. Where an argument has a built-in field's name, write the "
		"built-in one with a $, as in $pid.\n\n"
		"csv gives a row for each key of --by, each bar of --hist, or else each hit. "
		"folded is for flame graph tools, and perfetto for Perfetto's trace viewer.",
	.options = { report_options, own_options, recording_options, json_options },
	.run = run_report,
};

static struct sonde_error *run_report(int argc, char **argv, int *)
{
	__attribute__((cleanup(report_free))) struct report report = {};
	struct option_parser parser = { .command = &report_command, .argc = argc, .argv = argv };
	struct sonde_summary summary;

	SONDE_TRY(parse_options(&parser, take_option, &report));
	for (size_t i = 0; i < report.keys.count; i++)
		if (field_of_perf_key(report.keys.items[i]))
			SONDE_TRY(word_list_add(&report.output.by,
						field_of_perf_key(report.keys.items[i])));
	report.output.options.source_dirs = (const char *const *)report.source_dirs.items;
	SONDE_TRY(report_request_open(&report.output, report.json, stdout, &report.report));
	SONDE_TRY(recording_request_open(&report.input, &report.recording));
	start_pager();
	SONDE_TRY(sonde_recording_read(report.recording, &report.input.selection,
				       sonde_report_consumer(report.report), &summary));
	if (!report_states_counts(&report.output))
		print_summary(&summary);
	return nullptr;
}
