/* sonde script: prints the hits of a recording. */
#include <inttypes.h>
#include <sonde/printer.h>
#include <sys/stat.h>

#include "output.h"
#include "recording_options.h"

enum {
	OPTION_FIELDS = OPTION_OWN,
	OPTION_NS,
	OPTION_HIDE_STACKS,
	OPTION_HEADER,
	OPTION_HEADER_ONLY,
	OPTION_DUMP,
	/* Plus the enum sonde_record_class to show. */
	OPTION_SHOW,
};

static const struct option_entry script_options[] = {
	{ OPTION_FIELDS, 'F', "fields", "LIST",
	  "use perf's layout with these columns; +NAME adds one and -NAME removes one" },
	{ OPTION_NS, 0, "ns", nullptr, "show times to the nanosecond" },
	{ OPTION_HIDE_STACKS, 'G', "hide-call-graph", nullptr, "leave out the stacks" },
	{ OPTION_HEADER, 0, "header", nullptr, "first say where and how it was recorded" },
	{ OPTION_HEADER_ONLY, 0, "header-only", nullptr, "say only that" },
	{ OPTION_SHOW + SONDE_RECORDS_TASK, 0, "show-task-events", nullptr,
	  "show tasks as they start, end and change names" },
	{ OPTION_SHOW + SONDE_RECORDS_MMAP, 0, "show-mmap-events", nullptr,
	  "show files being mapped" },
	{ OPTION_SHOW + SONDE_RECORDS_LOST, 0, "show-lost-events", nullptr,
	  "show where hits were lost" },
	{ OPTION_SHOW + SONDE_RECORDS_SWITCH, 0, "show-switch-events", nullptr,
	  "show context switches" },
	{ OPTION_SHOW + SONDE_RECORDS_BPF, 0, "show-bpf-events", nullptr,
	  "show BPF programs as they are loaded and unloaded" },
	{ OPTION_DUMP, 'D', "dump-raw-trace", nullptr,
	  "dump every record, in the order of the file" },
	{ OPTION_SOURCE_DIR, 0, "source-dir", "DIR",
	  "look for the lines of FUNC:* in DIR; FROM=TO replaces the start of their paths" },
	{},
};

struct script {
	struct recording_request request;
	struct sonde_printer_options printing;
	struct word_list fields;
	struct word_list source_dirs;
	bool json;
	bool header;
	bool header_only;
	bool dump;
	struct sonde_recording *recording;
	struct sonde_printer *printer;
};

static void script_free(struct script *script)
{
	sonde_printer_close(script->printer);
	sonde_recording_close(script->recording);
	recording_request_free(&script->request);
	word_list_free(&script->fields);
	word_list_free(&script->source_dirs);
}

static struct sonde_error *take_option(void *context, int id, const char *value)
{
	struct script *script = context;

	switch (id) {
	case OPTION_FIELDS:
		return word_list_add(&script->fields, value);
	case OPTION_SOURCE_DIR:
		return word_list_add(&script->source_dirs, value);
	case OPTION_JSON:
		script->json = true;
		return nullptr;
	case OPTION_NS:
		script->printing.nanoseconds = true;
		return nullptr;
	case OPTION_HIDE_STACKS:
		script->printing.hide_stacks = true;
		return nullptr;
	case OPTION_HEADER:
	case OPTION_HEADER_ONLY:
		script->header = true;
		script->header_only |= id == OPTION_HEADER_ONLY;
		return nullptr;
	case OPTION_DUMP:
		script->dump = true;
		return nullptr;
	case OPTION_SHOW + SONDE_RECORDS_TASK:
	case OPTION_SHOW + SONDE_RECORDS_MMAP:
	case OPTION_SHOW + SONDE_RECORDS_LOST:
	case OPTION_SHOW + SONDE_RECORDS_SWITCH:
	case OPTION_SHOW + SONDE_RECORDS_BPF:
		script->request.selection.records |= (uint32_t)(id - OPTION_SHOW);
		return nullptr;
	default:
		return recording_take_option(&script->request, id, value);
	}
}

/* A terminal sets its own pace, and /dev/null takes no time. */
static bool takes_time_to_write(FILE *stream)
{
	struct stat status;

	return !fstat(fileno(stream), &status) && !S_ISCHR(status.st_mode);
}

static struct sonde_error *open_printer(struct script *script)
{
	struct sonde_printer_options *printing = &script->printing;

	if (script->json && (script->fields.count || script->header || script->dump))
		return sonde_error_new(SONDE_ERROR_USAGE,
				       "--json does not go with -F, -D or --header");
	printing->size = sizeof(*printing);
	printing->layout = script->json		  ? SONDE_LAYOUT_JSON
			   : script->fields.count ? SONDE_LAYOUT_PERF
						  : SONDE_LAYOUT_BY_EVENT;
	printing->writer = stream_writer(stdout);
	printing->writes_in_background = takes_time_to_write(stdout);
	printing->colour = wants_colour(stdout);
	printing->fields = (const char *const *)script->fields.items;
	printing->source_dirs = (const char *const *)script->source_dirs.items;
	return sonde_printer_open(printing, &script->printer);
}

/* Like perf, it says nothing of a recording that is whole. */
static void warn_of_gaps(const struct sonde_summary *summary)
{
	fflush(stdout);
	if (summary->lost)
		print_warning("%" PRIu64 " hits were lost while recording", summary->lost);
	if (summary->missed)
		print_warning("the kernel missed up to %" PRIu64 " hits while recording",
			      summary->missed);
	if (summary->cut)
		print_warning(
			"the recording was cut short; it was read up to its last whole sample");
}

static struct sonde_error *run_script(int argc, char **argv, int *status);

const struct command script_command = {
	.name = "script",
	.summary = "print the hits of a recording",
	.usage = "[-i FILE] [OPTIONS]",
	.examples = "# Print what sonde record or perf record wrote to perf.data\n"
		    "sonde script\n"
		    "# Only the calls that failed, as JSON\n"
		    "sonde script --json --filter '$retval < 0'\n"
		    "# One second of one process, in perf's layout with chosen columns\n"
		    "sonde script --pid 812 --time 19.5,20.5 -F comm,time,event,trace\n"
		    "# While it is being recorded\n"
		    "sonde record -o - 'vfs_read count' -- ls | sonde script -i -\n",
	.description =
		"Hits come in time order. sonde's own probes are shown as sonde trace shows them, "
		"with typed values, on any machine. Other events, and those of sonde probe, get the "
		"lines of perf script.\n\n"
		"The columns of -F are comm, pid, tid, cpu, time, period, event, trace, addr, ip, sym, "
		"symoff, dso and srcline. A list that starts with hw:, sw:, trace:, raw: or break: "
		"holds for that kind of event only.",
	.options = { script_options, recording_options, json_options },
	.run = run_script,
};

static struct sonde_error *run_script(int argc, char **argv, int *)
{
	__attribute__((cleanup(script_free))) struct script script = {};
	struct option_parser parser = { .command = &script_command, .argc = argc, .argv = argv };
	struct sonde_summary summary;

	SONDE_TRY(parse_options(&parser, take_option, &script));
	if (parser.rest && *parser.rest)
		return recording_take_option(&script.request, OPTION_WORD, *parser.rest);
	SONDE_TRY(open_printer(&script));
	SONDE_TRY(recording_request_open(&script.request, &script.recording));
	start_pager();
	if (script.header)
		SONDE_TRY(sonde_recording_describe(script.recording, &script.printing.writer));
	if (script.header_only)
		return nullptr;
	if (script.dump)
		return sonde_recording_dump(script.recording, &script.printing.writer);
	SONDE_TRY(sonde_recording_read(script.recording, &script.request.selection,
				       sonde_printer_consumer(script.printer), &summary));
	warn_of_gaps(&summary);
	return nullptr;
}
