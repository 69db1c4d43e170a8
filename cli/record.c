/* sonde record: write hits to a perf.data file. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "live.h"
#include "output.h"

enum {
	OPTION_OUTPUT = OPTION_AFTER_LIVE,
	OPTION_COMPRESS,
	OPTION_AS_ALWAYS,
	OPTION_STAT,
	OPTION_FILTER
};
enum { MAX_COMPRESSION_LEVEL = 22 };

static const struct option_entry record_options[] = {
	{ OPTION_OUTPUT, 'o', "output", "FILE",
	  "write to FILE, not perf.data; - is standard output" },
	{ OPTION_COMPRESS, 'z', "compression-level", "[LEVEL]",
	  "compress with zstd, at level 1 to 22" },
	/* perf's flags for what sonde does anyway. */
	{ OPTION_AS_ALWAYS, 'R', "raw-samples", nullptr, nullptr },
	{ OPTION_AS_ALWAYS, 'N', "no-buildid-cache", nullptr, nullptr },
	{ OPTION_AS_ALWAYS, 'T', "timestamp", nullptr, nullptr },
	{ OPTION_AS_ALWAYS, 0, "sample-cpu", nullptr, nullptr },
	/* It would otherwise be taken for --source-dir, and swallow the next word. */
	{ OPTION_STAT, 's', "stat", nullptr, nullptr },
	{ OPTION_FILTER, 0, "filter", "EXPR", nullptr },
	{},
};

static struct sonde_error *take_option(void *context, int id, const char *value)
{
	struct live *live = context;
	uint64_t level = 1;

	switch (id) {
	case OPTION_OUTPUT:
		live->options.output = value;
		return nullptr;
	case OPTION_COMPRESS:
		if (value)
			SONDE_TRY(parse_number("-z", value, 0, MAX_COMPRESSION_LEVEL, &level));
		live->options.compression_level = (int)level;
		return nullptr;
	case OPTION_AS_ALWAYS:
		return nullptr;
	case OPTION_STAT:
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_USAGE,
					"sonde record does not have perf's -s, --stat"),
			"'sonde report --by tid' counts by thread; a source folder is --source-dir");
	case OPTION_FILTER:
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_USAGE, "sonde record has no option --filter"),
			"a recording has every hit: give the filter to 'sonde script' or 'sonde report'");
	default:
		return live_take_option(live, id, value);
	}
}

/* Scripts match perf's lines. */
static void print_closing_lines(const char *path, const struct sonde_outcome *outcome)
{
	const struct sonde_summary *summary = outcome->summary;
	double megabytes = (double)outcome->bytes / (1024 * 1024);

	if (!outcome->has_perf_layout) {
		print_summary(summary);
		print_safely(stderr, "wrote %.3f MB to %s\n", megabytes,
			     strcmp(path, "-") ? path : "standard output");
		return;
	}
	fprintf(stderr, "[ perf record: Woken up %" PRIu64 " times to write data ]\n",
		outcome->wakeups);
	print_safely(stderr, "[ perf record: Captured and wrote %.3f MB %s", megabytes, path);
	if (summary->hits)
		fprintf(stderr, " (%" PRIu64 " samples)", summary->hits);
	fputs(" ]\n", stderr);
}

static struct sonde_error *run_record(int argc, char **argv, int *status);

const struct command record_command = {
	.name = "record",
	.summary = "write the hits of probes and other events to perf.data",
	.usage = "[TARGET] [SCOPE] [OPTIONS] [-e EVENT]... [SPEC...] [-- CMD...]",
	.examples = "# Record a probe while a command runs, then read it\n"
		    "sonde record 'vfs_read count' -- ls && sonde script\n"
		    "# Added probes and a tracepoint, everywhere, with stacks\n"
		    "sonde record -e 'probe:*' -e sched:sched_switch -a -g sleep 10\n",
	.description =
		"sonde script and sonde report read the file, and so does perf. It holds all that is "
		"needed to show typed values on another machine, and can be read up to its last "
		"sample even if sonde is killed. It has mode 0600; an older one is kept as "
		"FILE.old.\n\n"
		"The scope is as for sonde trace. With -e and no --, the first bare word starts the "
		"command, as in perf.",
	.options = { record_options, live_options, target_options, spec_options },
	.run = run_record,
};

static struct sonde_error *run_record(int argc, char **argv, int *status)
{
	__attribute__((cleanup(live_free))) struct live live = {
		.parser = { .command = &record_command, .argc = argc, .argv = argv },
		.options.output = "perf.data",
		/* The program's own name comes just before the command's. */
		.options.command_line = (const char *const *)argv - 1,
	};
	const struct sonde_outcome *outcome;

	SONDE_TRY(parse_options(&live.parser, take_option, &live));
	if (!strcmp(live.options.output, "-") && isatty(STDOUT_FILENO))
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_USAGE, "a recording is not for a terminal"),
			"send it into a pipe: sonde record -o - ... | sonde script -i -");
	SONDE_TRY(live_plan(&live));
	SONDE_TRY(live_open(&live));
	SONDE_TRY(live_run(&live, &outcome));
	live_print_losses(outcome);
	if (!live.is_quiet)
		print_closing_lines(live.options.output, outcome);
	*status = live_exit_status(&live, outcome);
	return nullptr;
}
