/* sonde del: remove probes. */
#include <sonde/probes.h>

#include "command.h"
#include "json.h"
#include "output.h"
#include "words.h"

enum { OPTION_IF_EXISTS = OPTION_OWN, OPTION_QUIET };

static const struct option_entry del_options[] = {
	{ OPTION_IF_EXISTS, 0, "if-exists", nullptr, "a pattern that matches nothing is no error" },
	{ OPTION_QUIET, 'q', "quiet", nullptr, "do not list what was removed" },
	{},
};

struct del {
	struct word_list patterns;
	bool json, if_exists, is_quiet;
	struct sonde_probe_list *matches;
};

static void del_free(struct del *del)
{
	sonde_probe_list_free(del->matches);
	word_list_free(&del->patterns);
}

static struct sonde_error *take_option(void *context, int id, const char *value)
{
	struct del *del = context;

	if (id == OPTION_JSON)
		del->json = true;
	else if (id == OPTION_IF_EXISTS)
		del->if_exists = true;
	else if (id == OPTION_QUIET)
		del->is_quiet = true;
	else
		return word_list_add(&del->patterns, value);
	return nullptr;
}

static struct sonde_error *print_json(const struct sonde_installed_probe *entry)
{
	struct json_line line;
	struct json_node root = json_begin(&line);

	json_put_string(root, "event", entry->probe->event);
	json_put_bool(root, "removed", !entry->kept);
	if (entry->kept)
		json_put_string(root, "reason", entry->kept);
	return json_print(&line);
}

static void print_kept(const struct sonde_installed_probe *entry)
{
	struct sonde_error *error = sonde_error_new(SONDE_ERROR_BUSY, "%s was not removed: %s",
						    entry->probe->event, entry->kept);

	print_error(error);
	sonde_error_free(error);
}

static struct sonde_error *run_del(int argc, char **argv, int *status);

const struct command del_command = {
	.name = "del",
	.summary = "remove probes",
	.usage = "[OPTIONS] PATTERN...",
	.examples = "# By name\n"
		    "sonde del mine\n"
		    "# A whole group, in a script\n"
		    "sonde del --if-exists 'probe_libc:*'\n",
	.description =
		"A pattern is a glob, [GROUP:]NAME. Without a group it covers probe, probe_*, "
		"sdt_* and whatever sonde added, and so leaves other tools' groups and running "
		"traces alone. A probe that is in use stays, and sonde says who has it.",
	.options = { del_options, json_options },
	.run = run_del,
};

static struct sonde_error *run_del(int argc, char **argv, int *status)
{
	__attribute__((cleanup(del_free))) struct del del = {};
	struct option_parser parser = { .command = &del_command, .argc = argc, .argv = argv };

	SONDE_TRY(parse_options(&parser, take_option, &del));
	if (!del.patterns.count)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_USAGE, "nothing to remove"),
			"give a name or a glob; 'sonde list' shows the probes");
	const struct sonde_remove_options options = {
		.size = sizeof(options),
		.patterns = (const char *const *)del.patterns.items,
		.if_exists = del.if_exists,
		.observer = stderr_observer,
	};
	SONDE_TRY(sonde_probes_remove(&options, &del.matches));
	for (const struct sonde_installed_probe *entry = sonde_probe_list_first(del.matches); entry;
	     entry = entry->next) {
		if (entry->kept) {
			print_kept(entry);
			*status = EXIT_FAILED;
		}
		if (del.json)
			SONDE_TRY(print_json(entry));
		else if (!entry->kept && !del.is_quiet)
			print_safely(stdout, "removed %s\n", entry->probe->event);
	}
	return nullptr;
}
