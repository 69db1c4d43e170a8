/* sonde trace: add probes, print their hits as they come, and remove them. */
#include <errno.h>
#include <fcntl.h>
#include <sonde/printer.h>
#include <string.h>
#include <unistd.h>

#include "live.h"
#include "live_report.h"
#include "output.h"

enum {
	OPTION_OUTPUT = OPTION_AFTER_LIVE,
	OPTION_FILTER,
	OPTION_NANOSECONDS,
	OPTION_SUMMARY,
	OPTION_INTERVAL
};

static const struct option_entry trace_options[] = {
	{ OPTION_FILTER, 0, "filter", "EXPR",
	  "show only hits for which EXPR holds: 'count > 4096 && name ~ \"*.log\"'" },
	{ OPTION_OUTPUT, 'o', "output", "FILE", "write the hits to FILE, apart from CMD's output" },
	{ OPTION_NANOSECONDS, 0, "ns", nullptr, "show times in nanoseconds" },
	{ OPTION_SUMMARY, 0, "summary", nullptr,
	  "sum the hits up, without storing them; --by, --hist and --source imply it" },
	{ OPTION_INTERVAL, 0, "interval", "TIME", "show the summary so far this often" },
	{},
};

struct trace {
	struct live live;
	const char *path;
	bool json;
	bool nanoseconds;
	FILE *stream;
	struct sonde_printer *printer;
	struct live_report summary;
};

static void trace_free(struct trace *trace)
{
	live_free(&trace->live);
	sonde_printer_close(trace->printer);
	live_report_free(&trace->summary);
	if (trace->stream)
		fclose(trace->stream);
}

static struct sonde_error *take_option(void *context, int id, const char *value)
{
	struct trace *trace = context;

	switch (id) {
	case OPTION_JSON:
		trace->json = true;
		return nullptr;
	case OPTION_NANOSECONDS:
		trace->nanoseconds = true;
		return nullptr;
	case OPTION_SUMMARY:
		trace->summary.request.is_wanted = true;
		return nullptr;
	case OPTION_INTERVAL:
		trace->summary.request.is_wanted = true;
		return parse_duration("--interval", value, &trace->summary.interval_ns);
	case OPTION_OUTPUT:
		trace->path = strcmp(value, "-") ? value : nullptr;
		return nullptr;
	case OPTION_FILTER:
		if (trace->live.options.filter)
			return sonde_error_new(
				SONDE_ERROR_USAGE,
				"--filter can be given only once: join them with &&");
		trace->live.options.filter = value;
		return nullptr;
	default:
		return is_report_option(id) ? report_take_option(&trace->summary.request, id, value)
					    : live_take_option(&trace->live, id, value);
	}
}

/* Unbuffered: the printer gathers lines itself, and they must not wait once it lets them go. */
static struct sonde_error *open_stream(struct trace *trace)
{
	int fd = trace->path ? open(trace->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)
			     : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return sonde_error_from_errno(errno, "cannot write to %s",
					      trace->path ? trace->path : "standard output");
	trace->stream = fdopen(fd, "w");
	if (!trace->stream) {
		close(fd);
		return sonde_error_no_memory();
	}
	setvbuf(trace->stream, nullptr, _IONBF, 0);
	return nullptr;
}

/* Not when it is opened: a request that is refused must leave the last trace there. */
static struct sonde_error *empty_file(const struct trace *trace)
{
	/* A pipe or a terminal gives EINVAL. */
	if (trace->path && ftruncate(fileno(trace->stream), 0) && errno != EINVAL)
		return sonde_error_from_errno(errno, "cannot write to %s", trace->path);
	return nullptr;
}

static struct sonde_error *open_consumer(struct trace *trace,
					 const struct sonde_consumer **consumer)
{
	const struct sonde_printer_options options = {
		.size = sizeof(options),
		.layout = trace->json ? SONDE_LAYOUT_JSON : SONDE_LAYOUT_TEXT,
		.writer = stream_writer(trace->stream),
		.colour = wants_colour(trace->stream),
		.nanoseconds = trace->nanoseconds,
		.source_dirs = (const char *const *)trace->live.targets.source_dirs.items,
	};

	if (trace->summary.request.is_wanted)
		return live_report_open(&trace->summary, &trace->live, trace->json, trace->stream,
					consumer);
	SONDE_TRY(sonde_printer_open(&options, &trace->printer));
	*consumer = sonde_printer_consumer(trace->printer);
	return nullptr;
}

static struct sonde_error *run_trace(int argc, char **argv, int *status);

const struct command trace_command = {
	.name = "trace",
	.summary = "add probes, print their hits as they come, and remove them",
	.usage = "[TARGET] [SCOPE] [OPTIONS] SPEC... [-- CMD...]",
	.examples = "# Which files does a command fail to open?\n"
		    "sonde trace 'do_sys_openat2%call filename $retval' --filter '$retval < 0' -- "
		    "cat /nope\n"
		    "# A line of a running program, with its variables\n"
		    "sonde trace -x ./server -p 812 'parse.c:120 req->path length'\n"
		    "# How long do reads take, second by second?\n"
		    "sonde trace 'vfs_read%call' --hist duration --interval 1\n"
		    "# Who allocates, for five seconds, with stacks\n"
		    "sonde trace -x libc -g --duration 5 'malloc bytes'\n",
	.description =
		"The scope is CMD and its children, or what -p, -t, -C, -G or -a says; beside one of "
		"those, CMD only sets the duration. With neither, it is every task.\n\n"
		"The probes are removed when sonde ends, also if it is killed. The last line counts "
		"the hits that were shown, filtered out, lost and missed. The exit status is CMD's.",
	.options = { trace_options, json_options, report_options, live_options, target_options,
		     spec_options },
	.run = run_trace,
};

static struct sonde_error *run_trace(int argc, char **argv, int *status)
{
	__attribute__((cleanup(trace_free))) struct trace trace = {
		.live.parser = { .command = &trace_command, .argc = argc, .argv = argv },
	};
	const struct sonde_outcome *outcome;

	SONDE_TRY(parse_options(&trace.live.parser, take_option, &trace));
	if (report_needs_stacks(&trace.summary.request))
		SONDE_TRY(live_take_option(&trace.live, OPTION_STACKS, nullptr));
	SONDE_TRY(live_plan(&trace.live));
	SONDE_TRY(open_stream(&trace));
	SONDE_TRY(open_consumer(&trace, &trace.live.options.consumer));
	SONDE_TRY(live_open(&trace.live));
	SONDE_TRY(empty_file(&trace));
	SONDE_TRY(live_run(&trace.live, &outcome));
	live_print_losses(outcome);
	if (!trace.live.is_quiet && !live_report_has_stated_counts(&trace.summary))
		print_summary(outcome->summary);
	*status = live_exit_status(&trace.live, outcome);
	return nullptr;
}
