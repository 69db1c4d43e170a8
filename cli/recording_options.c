#include "recording_options.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output.h"

/* Above those of any command. */
enum {
	OPTION_INPUT = 2 * OPTION_OWN,
	OPTION_FORCE,
	OPTION_FILTER,
	OPTION_PIDS,
	OPTION_TIDS,
	OPTION_COMMS,
	OPTION_CPUS,
	OPTION_TIMES,
	OPTION_MAX_HITS,
	OPTION_MAX_STACK,
	OPTION_INLINE,
	OPTION_NO_INLINE,
	OPTION_KALLSYMS,
};

const struct option_entry recording_options[] = {
	{ OPTION_INPUT, 'i', "input", "FILE", "the recording, not perf.data; - is standard input" },
	{ OPTION_FORCE, 'f', "force", nullptr, "read a file that belongs to another user" },
	{ OPTION_FILTER, 0, "filter", "EXPR", "only the hits for which EXPR holds" },
	{ OPTION_PIDS, 0, "pid", "PID,...", "only these processes" },
	{ OPTION_TIDS, 0, "tid", "TID,...", "only these threads" },
	{ OPTION_COMMS, 'c', "comms", "NAME,...", "only the threads with these names" },
	{ OPTION_CPUS, 'C', "cpu", "CPUS", "only these CPUs, such as 0,2-5" },
	{ OPTION_TIMES, 0, "time", "START,STOP",
	  "only between these seconds; either may be left out" },
	{ OPTION_MAX_HITS, 0, "max-hits", "N", "stop after N hits" },
	{ OPTION_MAX_STACK, 0, "max-stack", "N", "cut stacks to N frames" },
	{ OPTION_INLINE, 0, "inline", nullptr,
	  "give stacks their lines and inlined frames (the default)" },
	{ OPTION_NO_INLINE, 0, "no-inline", nullptr, "give stacks their symbols only" },
	{ OPTION_VMLINUX, 'k', "vmlinux", "FILE", "the recorded kernel's image" },
	{ OPTION_KALLSYMS, 0, "kallsyms", "FILE",
	  "a copy of the recorded kernel's /proc/kallsyms" },
	{ OPTION_SYMFS, 0, "symfs", "DIR", "look for binaries and debuginfo under the root DIR" },
	{ OPTION_DEBUG_DIR, 0, "debug-dir", "DIR", "look for debuginfo in DIR too" },
	{},
};

void recording_request_free(struct recording_request *request)
{
	word_list_free(&request->debug_dirs);
}

static const char **text_of_option(struct recording_request *request, int id)
{
	switch (id) {
	case OPTION_INPUT:
		return &request->options.path;
	case OPTION_VMLINUX:
		return &request->options.vmlinux;
	case OPTION_KALLSYMS:
		return &request->options.kallsyms;
	case OPTION_SYMFS:
		return &request->options.symfs;
	case OPTION_FILTER:
		return &request->selection.filter;
	case OPTION_PIDS:
		return &request->selection.pids;
	case OPTION_TIDS:
		return &request->selection.tids;
	case OPTION_COMMS:
		return &request->selection.comms;
	case OPTION_CPUS:
		return &request->selection.cpus;
	case OPTION_TIMES:
		return &request->selection.times;
	default:
		return nullptr;
	}
}

struct sonde_error *recording_take_option(struct recording_request *request, int id,
					  const char *value)
{
	const char **text = text_of_option(request, id);
	uint64_t number;

	if (text) {
		*text = value;
		return nullptr;
	}
	switch (id) {
	case OPTION_FORCE:
		request->options.force = true;
		return nullptr;
	case OPTION_INLINE:
	case OPTION_NO_INLINE:
		request->selection.no_inlines = id == OPTION_NO_INLINE;
		return nullptr;
	case OPTION_MAX_HITS:
		return parse_number("--max-hits", value, 1, UINT64_MAX,
				    &request->selection.max_hits);
	case OPTION_MAX_STACK:
		SONDE_TRY(parse_number("--max-stack", value, 1, UINT32_MAX, &number));
		request->selection.max_stack = (uint32_t)number;
		return nullptr;
	case OPTION_DEBUG_DIR:
		return word_list_add(&request->debug_dirs, value);
	default:
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_USAGE, "unexpected word '%s'", value),
			"name a recording with -i");
	}
}

/* Takes nothing out of the pipe, which may be a shell loop's. */
static bool pipe_holds_recording(void)
{
	static const char magic[] = "PERFILE2";
	char start[sizeof(magic)] = "";
	int copy[2];

	if (pipe2(copy, O_CLOEXEC))
		return false;
	if (tee(STDIN_FILENO, copy[1], strlen(magic), SPLICE_F_NONBLOCK) > 0)
		(void)!read(copy[0], start, strlen(magic));
	close(copy[0]);
	close(copy[1]);
	return !strcmp(start, magic);
}

/* As with perf, `record -o - | script` needs no -i. But ssh's idle pipe must not hang a script. */
static bool comes_through_stdin(void)
{
	enum { PATIENCE_SECONDS = 2 };
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	struct stat status;

	if (fstat(STDIN_FILENO, &status) || !S_ISFIFO(status.st_mode))
		return false;
	if (access("perf.data", F_OK))
		return true;
	if (poll(&input, 1, PATIENCE_SECONDS * 1000))
		return pipe_holds_recording();
	print_warning("nothing came through standard input in %d seconds, so this is from "
		      "perf.data; choose with '-i -' or '-i perf.data'",
		      PATIENCE_SECONDS);
	return false;
}

struct sonde_error *recording_request_open(struct recording_request *request,
					   struct sonde_recording **recording)
{
	request->selection.size = sizeof(request->selection);
	request->options.size = sizeof(request->options);
	request->options.observer = stderr_observer;
	request->options.debug_dirs = (const char *const *)request->debug_dirs.items;
	if (request->options.path || !comes_through_stdin())
		return sonde_recording_open(&request->options, recording);
	request->options.path = "-";

	struct sonde_error *error = sonde_recording_open(&request->options, recording);
	if (!error || sonde_error_hint(error) || !access("perf.data", F_OK))
		return error;
	return sonde_error_with_hint(error, "there is no perf.data here either: make one with "
					    "'sonde record', or name one with -i");
}
