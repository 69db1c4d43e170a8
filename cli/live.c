#include "live.h"

#include <ctype.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "output.h"

static constexpr uint64_t MAX_RING_SIZE = UINT64_C(1) << 31;
static constexpr double MAX_DURATION_NS = 1e18;

const struct option_entry live_options[] = {
	{ OPTION_EVENT, 'e', "event", "EVENT",
	  "an added probe, a tracepoint or a software event; globs and commas work" },
	{ OPTION_PID, 'p', "pid", "PIDS",
	  "these processes, with the threads and children they start" },
	{ OPTION_TID, 't', "tid", "TIDS", "only these threads" },
	{ OPTION_CPU, 'C', "cpu", "CPUS", "only these CPUs, such as 0,2-5" },
	{ OPTION_CGROUP, 'G', "cgroup", "CGROUP", "the tasks in this cgroup and below it" },
	{ OPTION_ALL, 'a', "all-cpus", nullptr, "every task; the default without a command" },
	{ OPTION_NO_INHERIT, 'i', "no-inherit", nullptr, "leave out tasks that start later" },
	{ OPTION_DURATION, 0, "duration", "TIME", "stop after TIME: seconds, or 500ms, 10m, 1h" },
	{ OPTION_MAX_HITS, 0, "max-hits", "N", "stop after N hits" },
	{ OPTION_STACKS, 'g', nullptr, nullptr, "take stacks, by frame pointers" },
	{ OPTION_CALL_GRAPH, 0, "call-graph", "MODE",
	  "take stacks by fp, or by dwarf[,SIZE] in code without frame pointers" },
	{ OPTION_MAX_STACK, 0, "max-stack", "N", "take at most N frames of a stack" },
	{ OPTION_PERIOD, 'c', "count", "N", "take only every Nth hit" },
	{ OPTION_FREQUENCY, 'F', "freq", "N", "take about N hits a second" },
	{ OPTION_PAGES_OR_MODULE, 'm', nullptr, "SIZE|MODULE",
	  "--mmap-pages or --module, by its value" },
	{ OPTION_PAGES, 0, "mmap-pages", "SIZE",
	  "each CPU's ring: pages, or bytes with K, M or G" },
	{ OPTION_QUIET, 'q', "quiet", nullptr, "print no opening and closing lines" },
	{},
};

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };
static struct sonde_session *volatile running_session;
static volatile sig_atomic_t stop_is_wanted;

void live_free(struct live *live)
{
	running_session = nullptr;
	sonde_session_close(live->session);
	sonde_plan_free(live->plan);
	word_list_free(&live->events);
	targets_free(&live->targets);
}

static bool is_ring_size(const char *text)
{
	size_t digits = strspn(text, "0123456789");

	return digits && (!text[digits] || (strchr("BKMGbkmg", text[digits]) && !text[digits + 1]));
}

static struct sonde_error *parse_ring_size(const char *text, size_t *size)
{
	static const char units[] = "BKMG";
	char *unit;
	uint64_t number = strtoull(text, &unit, 10), scale = (uint64_t)getpagesize();

	if (is_ring_size(text) && *unit)
		scale = UINT64_C(1) << 10 * (strchr(units, toupper(*unit)) - units);
	if (!is_ring_size(text) || !number || number > MAX_RING_SIZE / scale)
		return sonde_error_new(
			SONDE_ERROR_USAGE,
			"a ring's size is a number of pages, or of bytes with K, M or "
			"G, up to 2G; not '%s'",
			text);
	*size = number * scale;
	return nullptr;
}

struct sonde_error *parse_duration(const char *option, const char *text, uint64_t *nanoseconds)
{
	static const struct {
		const char *name;
		double nanoseconds;
	} units[] = { { "", 1e9 }, { "s", 1e9 }, { "ms", 1e6 }, { "m", 60e9 }, { "h", 3600e9 } };
	char *unit;
	double number = strtod(text, &unit);

	for (size_t i = 0; i < sizeof(units) / sizeof(*units); i++) {
		double product = number * units[i].nanoseconds;

		if (!strcmp(unit, units[i].name) && product >= 1 && product <= MAX_DURATION_NS) {
			*nanoseconds = (uint64_t)product;
			return nullptr;
		}
	}
	return sonde_error_new(SONDE_ERROR_USAGE,
			       "%s takes a time such as 10, 0.5s, 200ms, 5m or 1h, not '%s'",
			       option, text);
}

static bool has_double_dash(const struct option_parser *parser)
{
	for (int i = optind; i < parser->argc; i++)
		if (!strcmp(parser->argv[i], "--"))
			return true;
	return false;
}

static struct sonde_error *set_once(const char *option, const char **list, const char *value)
{
	if (*list)
		return sonde_error_new(SONDE_ERROR_USAGE, "%s can be given only once", option);
	*list = value;
	return nullptr;
}

static struct sonde_error *take_scope_option(struct live *live, int id, const char *value)
{
	struct sonde_scope *scope = &live->options.scope;

	switch (id) {
	case OPTION_PID:
		return set_once("-p, with commas between its processes,", &scope->pids, value);
	case OPTION_TID:
		return set_once("-t, with commas between its threads,", &scope->tids, value);
	case OPTION_CPU:
		return set_once("-C, with commas between its CPUs,", &scope->cpus, value);
	case OPTION_CGROUP:
		return set_once("-G", &scope->cgroup, value);
	case OPTION_ALL:
		scope->all = true;
		return nullptr;
	case OPTION_NO_INHERIT:
		scope->no_inherit = true;
		return nullptr;
	default:
		return targets_take_option(&live->targets, id, value);
	}
}

struct sonde_error *live_take_option(struct live *live, int id, const char *value)
{
	struct sonde_session_options *options = &live->options;
	uint64_t frames;

	switch (id) {
	case OPTION_WORD:
		live->parser.word_starts_rest =
			live->events.count && !has_double_dash(&live->parser);
		return live->parser.word_starts_rest
			       ? nullptr
			       : targets_take_option(&live->targets, id, value);
	case OPTION_EVENT:
		return word_list_add(&live->events, value);
	case OPTION_PAGES_OR_MODULE:
		return live_take_option(
			live, is_ring_size(value) ? OPTION_PAGES : (int)OPTION_MODULE, value);
	case OPTION_PAGES:
		return parse_ring_size(value, &options->ring_size);
	case OPTION_DURATION:
		return parse_duration("--duration", value, &options->duration_ns);
	case OPTION_MAX_HITS:
		return parse_number("--max-hits", value, 1, UINT64_MAX, &options->max_hits);
	case OPTION_STACKS:
		options->call_graph = options->call_graph ? options->call_graph : "fp";
		return nullptr;
	case OPTION_CALL_GRAPH:
		options->call_graph = value;
		return nullptr;
	case OPTION_MAX_STACK:
		SONDE_TRY(parse_number("--max-stack", value, 1, UINT16_MAX, &frames));
		options->max_stack = (uint32_t)frames;
		return live_take_option(live, OPTION_STACKS, nullptr);
	case OPTION_PERIOD:
		return parse_number("--count", value, 1, INT64_MAX, &options->period);
	case OPTION_FREQUENCY:
		return parse_number("--freq", value, 1, INT32_MAX, &options->frequency);
	case OPTION_QUIET:
		live->is_quiet = true;
		return nullptr;
	default:
		return take_scope_option(live, id, value);
	}
}

struct sonde_error *live_plan(struct live *live)
{
	struct targets *targets = &live->targets;
	const struct sonde_scope *scope = &live->options.scope;
	const char *tasks = scope->pids ? scope->pids : scope->tids;

	if (!targets->specs.count && !targets->plans.count && !live->events.count)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_USAGE, "nothing to %s",
					live->parser.command->name),
			"give a spec, such as 'vfs_read count', or an event with -e");
	live->options.command = live->parser.rest;
	/* -x means the file that the scope's first task maps. */
	if (tasks)
		targets->options.pid = (pid_t)strtol(tasks, nullptr, 10);
	else if (live->parser.rest && !scope->all && !scope->cpus && !scope->cgroup)
		targets->options.command = live->parser.rest[0];
	return targets_plan(targets, (struct sonde_plan_options){ .temporary = true }, &live->plan);
}

static void request_stop(int)
{
	stop_is_wanted = true;
	if (running_session)
		sonde_session_stop(running_session);
}

/*
 * A second signal of a kind kills sonde, even if its output is stuck; the cleaner then removes the
 * probes. nohup's choice is kept, but not a shell's: it ignores SIGINT for whatever it runs with &.
 */
static void catch_stop_signals(void)
{
	const struct sigaction stop = { .sa_handler = request_stop,
					.sa_flags = (int)(SA_RESTART | SA_RESETHAND) };
	struct sigaction before;

	for (size_t i = 0; i < sizeof(stop_signals) / sizeof(*stop_signals); i++)
		if (!sigaction(stop_signals[i], nullptr, &before) &&
		    (stop_signals[i] != SIGHUP || before.sa_handler != SIG_IGN))
			sigaction(stop_signals[i], &stop, nullptr);
}

struct sonde_error *live_open(struct live *live)
{
	struct sonde_session_options *options = &live->options;

	live->search = targets_search_options(&live->targets);
	options->size = sizeof(*options);
	options->plan = live->plan;
	options->events = (const char *const *)live->events.items;
	options->search = &live->search;
	options->observer = stderr_observer;
	catch_stop_signals();
	/* If it came ignored, the command's status would be thrown away. */
	signal(SIGCHLD, SIG_DFL);
	SONDE_TRY(sonde_session_open(options, &live->session));
	running_session = live->session;
	if (stop_is_wanted)
		sonde_session_stop(live->session);
	print_plan_notes(sonde_session_probes(live->session));
	return nullptr;
}

struct sonde_error *live_run(struct live *live, const struct sonde_outcome **outcome)
{
	const struct sonde_session_options *options = &live->options;

	SONDE_TRY(sonde_session_start(live->session));
	/* A script can wait for this line: no hit is missed after it. */
	if (!live->is_quiet && !options->command)
		fprintf(stderr, "%s; press Ctrl-C to stop\n",
			options->output ? "recording" : "tracing");
	return sonde_session_run(live->session, outcome);
}

void live_print_losses(const struct sonde_outcome *outcome)
{
	if (outcome->summary->lost > outcome->too_long)
		print_warning("%" PRIu64
			      " hits were lost because a ring was full: use a larger -m, "
			      "a narrower scope or a faster output",
			      outcome->summary->lost - outcome->too_long);
	if (outcome->too_long)
		print_warning("%" PRIu64 " hits were lost because their text was too long for one "
			      "record of the kernel: spread the arguments over several probes",
			      outcome->too_long);
	for (const struct sonde_missed *missed = outcome->missed; missed; missed = missed->next)
		print_warning("%s: the kernel skipped %" PRIu64 " hits, in any task: they came "
			      "inside another probe, or too many calls were open at once",
			      missed->event, missed->count);
}

int live_exit_status(struct live *live, const struct sonde_outcome *outcome)
{
	/* Whatever is overwriting the file may be the command itself: let it finish. */
	int status = sonde_session_wait(live->session, outcome->end != SONDE_END_FILE_CHANGED);

	if (outcome->end == SONDE_END_FILE_CHANGED)
		return EXIT_FAILED;
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	/* It is no failure of the command that sonde had seen enough. */
	if (outcome->end == SONDE_END_LIMIT && WTERMSIG(status) == SIGTERM)
		return EXIT_DONE;
	return 128 + WTERMSIG(status);
}
