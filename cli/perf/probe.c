/* The options of sonde probe. */
#include "perf/probe.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "help.h"
#include "output.h"

enum {
	OPTION_FORCE = OPTION_OWN,
	OPTION_DRY_RUN,
	OPTION_VERBOSE,
	OPTION_QUIET,
	OPTION_EXTERNS,
	OPTION_RANGE,
	OPTION_FILTER,
	OPTION_MAX_PROBES,
	OPTION_CACHE,
	OPTION_BOOTCONFIG,
	OPTION_DEMANGLE,
	OPTION_NO_DEMANGLE,
	/* Plus the option's letter. */
	OPTION_ACTION,
};

static const struct option_entry probe_options[] = {
	{ OPTION_ACTION + 'a', 'a', "add", "SPEC", "add a probe; bare words make one SPEC too" },
	{ OPTION_ACTION + 'D', 'D', "definition", "SPEC", "print a probe's lines for tracefs" },
	{ OPTION_ACTION + 'd', 'd', "del", "EVENT", "remove the probes that match [GROUP:]EVENT" },
	{ OPTION_ACTION + 'l', 'l', "list", "[EVENT]", "list the probes that match" },
	{ OPTION_ACTION + 'L', 'L', "line", "RANGE",
	  "show source lines, numbered where probeable" },
	{ OPTION_ACTION + 'V', 'V', "vars", "POINT", "show the variables at a point" },
	{ OPTION_ACTION + 'F', 'F', "funcs", "[FILTER]", "show the functions that have symbols" },
	{ OPTION_FORCE, 'f', "force", nullptr, "if a name is taken, use NAME_1, NAME_2 and so on" },
	{ OPTION_DRY_RUN, 'n', "dry-run", nullptr,
	  "say what would be added or removed, and do not" },
	{ OPTION_VERBOSE, 'v', "verbose", nullptr, "add sonde's own account of an error" },
	{ OPTION_QUIET, 'q', "quiet", nullptr, "print no messages" },
	{ OPTION_EXTERNS, 0, "externs", nullptr, "with --vars, show globals too" },
	{ OPTION_RANGE, 0, "range", nullptr, "with --vars, show where each can be read" },
	{ OPTION_FILTER, 0, "filter", "FILTER",
	  "with --vars or --funcs, only the names that match" },
	{ OPTION_NO_INLINES, 0, "no-inlines", nullptr, "leave out inlined copies of functions" },
	{ OPTION_MAX_PROBES, 0, "max-probes", "N", "refuse a spec with more than N sites" },
	{ OPTION_BOOTCONFIG, 0, "bootconfig", nullptr,
	  "with -D, print boot-time tracing's format" },
	{ OPTION_CACHE, 0, "cache", nullptr,
	  "with --list, the SDT markers of -x; sonde stores no probes by name" },
	{ OPTION_DEMANGLE, 0, "demangle", nullptr, "with --funcs, demangle names (the default)" },
	{ OPTION_NO_DEMANGLE, 0, "no-demangle", nullptr, "with --funcs, show names as they are" },
	{ OPTION_DEMANGLE, 0, "demangle-kernel", nullptr, "the same as --demangle" },
	{ OPTION_NO_DEMANGLE, 0, "no-demangle-kernel", nullptr, "the same as --no-demangle" },
	{ OPTION_SOURCE_DIR, 's', "source", "DIR", "look for source files in DIR" },
	{},
};

struct action {
	char letter;
	struct sonde_error *(*run)(struct perf_probe *probe);
	const char *failure;
};

static const struct action actions[] = {
	{ 'a', perf_add, "add events" },
	{ 'D', perf_define, "add events" },
	{ 'd', perf_delete, "delete events" },
	{ 'l', perf_list, "show event list" },
	{ 'L', perf_show_lines, "show lines" },
	{ 'V', perf_show_variables, "show vars" },
	{ 'F', perf_show_functions, "show functions" },
};

struct invocation {
	struct perf_probe probe;
	struct word_list words;
	char action;
	bool is_quiet;
};

static void invocation_free(struct invocation *invocation)
{
	sonde_plan_free(invocation->probe.plan);
	targets_free(&invocation->probe.targets);
	word_list_free(&invocation->words);
}

static struct sonde_error *take_action(struct invocation *invocation, char letter,
				       const char *value)
{
	if (invocation->action && invocation->action != letter)
		return sonde_error_new(SONDE_ERROR_USAGE,
				       "switch `%c' cannot be used with switch `%c'", letter,
				       invocation->action);
	invocation->action = letter;
	return value ? targets_take_option(&invocation->probe.targets, OPTION_WORD, value)
		     : nullptr;
}

static bool *flag_of(struct invocation *invocation, int id)
{
	struct perf_probe *probe = &invocation->probe;

	switch (id) {
	case OPTION_FORCE:
		return &probe->force;
	case OPTION_DRY_RUN:
		return &probe->is_dry_run;
	case OPTION_VERBOSE:
		return &probe->is_verbose;
	case OPTION_QUIET:
		return &invocation->is_quiet;
	case OPTION_EXTERNS:
		return &probe->externs;
	case OPTION_RANGE:
		return &probe->ranges;
	case OPTION_CACHE:
		return &probe->only_cache;
	case OPTION_BOOTCONFIG:
		return &probe->as_bootconfig;
	default:
		return nullptr;
	}
}

/* A first word that is an absolute path is the target. */
static struct sonde_error *take_word(struct invocation *invocation, const char *word)
{
	struct targets *targets = &invocation->probe.targets;

	if (word[0] == '/' && !invocation->words.count && !targets->choice_count &&
	    !access(word, F_OK))
		return targets_take_option(
			targets, strstr(word, ".ko") ? OPTION_MODULE : OPTION_PROGRAM, word);
	return word_list_add(&invocation->words, word);
}

static struct sonde_error *take_option(void *context, int id, const char *value)
{
	struct invocation *invocation = context;
	struct perf_probe *probe = &invocation->probe;
	bool *flag = flag_of(invocation, id);
	uint64_t number;

	if (flag) {
		*flag = true;
		return nullptr;
	}
	switch (id) {
	case OPTION_WORD:
		return take_word(invocation, value);
	case OPTION_FILTER:
		probe->filter = value;
		return nullptr;
	case OPTION_DEMANGLE:
	case OPTION_NO_DEMANGLE:
		probe->keeps_mangled = id == OPTION_NO_DEMANGLE;
		return nullptr;
	case OPTION_MAX_PROBES:
		SONDE_TRY(parse_number("--max-probes", value, 0, UINT32_MAX, &number));
		probe->planning.max_sites = (uint32_t)number;
		return nullptr;
	default:
		return id > OPTION_ACTION
			       ? take_action(invocation, (char)(id - OPTION_ACTION), value)
			       : targets_take_option(&probe->targets, id, value);
	}
}

/* The bare words are one spec, or the optional value of -l or -F. */
static struct sonde_error *join_words(struct invocation *invocation)
{
	char *joined;

	if (!invocation->words.count)
		return nullptr;
	if (!invocation->action)
		invocation->action = 'a';
	if (!strchr("aDlF", invocation->action))
		return sonde_error_new(SONDE_ERROR_USAGE,
				       "a probe cannot be added with switch `%c'",
				       invocation->action);
	SONDE_TRY(word_list_join(&invocation->words, " ", &joined));
	struct sonde_error *error = take_action(invocation, invocation->action, joined);
	free(joined);
	return error;
}

static void refuse_usage(const struct option_parser *parser, struct sonde_error *error)
{
	if (error && parser->lacks_value)
		fprintf(stderr, " Error: switch `%c' requires a value\n", parser->lacks_value);
	else if (error)
		print_safely(stderr, " Error: %s\n", sonde_error_message(error));
	if (error && sonde_error_hint(error) && !parser->lacks_value)
		print_safely(stderr, " Hint: %s\n", sonde_error_hint(error));
	sonde_error_free(error);
	fputs("\n Usage: sonde probe [<options>] 'PROBEDEF', as with perf probe\n", stderr);
	print_command_options(stderr, &probe_command);
}

/* Where perf would store a probe or look for one, sonde does less, and says so. */
static void warn_of_cache(const struct invocation *invocation)
{
	const struct perf_probe *probe = &invocation->probe;
	bool lists_markers = invocation->action == 'l' && targets_program_of(&probe->targets, 0);

	if (probe->only_cache && !lists_markers && strchr("adl", invocation->action))
		fputs("Warning: sonde keeps no cache of probes, so --cache stores, lists and removes none.\n"
		      " To add a probe again without debuginfo, use 'sonde add --save FILE' and 'sonde add --plan FILE'.\n",
		      stderr);
}

static bool run_action(struct invocation *invocation)
{
	const struct action *action = actions;

	while (action->letter != invocation->action)
		action++;
	struct sonde_error *error = action->run(&invocation->probe);
	bool has_failed = error && sonde_error_get_code(error) != SONDE_ERROR_STOPPED;
	if (has_failed) {
		perf_print_cause(&invocation->probe, action->letter, error);
		if (invocation->probe.is_verbose)
			print_error(error);
		if (sonde_error_get_code(error) == SONDE_ERROR_SYNTAX)
			fputs("  Error: Command Parse Error.\n", stderr);
		else
			fprintf(stderr, "  Error: Failed to %s.\n", action->failure);
	}
	sonde_error_free(error);
	return !has_failed;
}

static struct sonde_error *run_probe(int argc, char **argv, int *status)
{
	__attribute__((cleanup(invocation_free))) struct invocation invocation = {
		.probe.planning.perf_compatible = true,
	};
	struct option_parser parser = { .command = &probe_command, .argc = argc, .argv = argv };
	struct sonde_error *error = parse_options(&parser, take_option, &invocation);

	if (!error)
		error = join_words(&invocation);
	if (!error && invocation.is_quiet && invocation.probe.is_verbose)
		error = sonde_error_new(SONDE_ERROR_USAGE, "-v and -q are exclusive.");
	if (error || !invocation.action) {
		refuse_usage(&parser, error);
		*status = EXIT_USAGE;
		return nullptr;
	}
	if (invocation.is_quiet && !freopen("/dev/null", "we", stderr))
		return sonde_error_new(SONDE_ERROR_SYSTEM, "cannot open /dev/null");
	warn_of_cache(&invocation);
	*status = run_action(&invocation) ? EXIT_DONE : EXIT_FAILED;
	return nullptr;
}

const struct command probe_command = {
	.name = "probe",
	.summary = "take perf probe's flags, and answer in its words",
	.usage = "[OPTIONS] SPEC | -a SPEC | -d EVENT | -l | -L RANGE | -V POINT | -F | -D SPEC",
	.examples = "# Where a script said perf probe\n"
		    "sonde probe -x /lib/x86_64-linux-gnu/libc.so.6 -a 'malloc bytes'\n"
		    "perf record -e probe_libc:malloc -- ls\n"
		    "sonde probe -d probe_libc:malloc\n",
	.description =
		"Events get perf's names, field names and field types, so perf record, perf trace and "
		"trace-cmd use them as before. Where perf would record a wrong value or count, sonde "
		"records the right one. A pattern without a group removes only from probe, probe_*, "
		"sdt_* and the groups that sonde made.",
	.options = { probe_options, target_options },
	.run = run_probe,
};
