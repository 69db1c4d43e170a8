/* sonde list: the installed probes, whoever made them. */
#include <inttypes.h>
#include <sonde/probes.h>

#include "json.h"
#include "output.h"
#include "probe_text.h"
#include "targets.h"

enum { OPTION_VERBOSE = OPTION_OWN };

static const struct option_entry list_command_options[] = {
	{ OPTION_VERBOSE, 'v', "verbose", nullptr, "show every site, with its line in tracefs" },
	{ OPTION_VMLINUX, 'k', "vmlinux", "FILE", "the kernel's image with its debuginfo" },
	{ OPTION_DEBUG_DIR, 0, "debug-dir", "DIR", "look for debuginfo in DIR too" },
	{ OPTION_SYMFS, 0, "symfs", "DIR", "look for binaries and debuginfo under the root DIR" },
	{},
};

struct list {
	struct targets targets; /* its specs are the patterns */
	bool json, is_verbose;
	struct sonde_probe_list *probes;
};

static void list_free(struct list *list)
{
	sonde_probe_list_free(list->probes);
	targets_free(&list->targets);
}

static struct sonde_error *take_option(void *context, int id, const char *value)
{
	struct list *list = context;

	if (id == OPTION_JSON)
		list->json = true;
	else if (id == OPTION_VERBOSE)
		list->is_verbose = true;
	else
		return targets_take_option(&list->targets, id, value);
	return nullptr;
}

static struct sonde_error *print_json(const struct sonde_installed_probe *entry)
{
	struct json_line line;
	struct json_node root = json_begin(&line);

	json_put_probe(root, entry->probe);
	json_put_number(root, "hits", entry->hits);
	json_put_number(root, "missed", entry->missed);
	json_put_bool(root, "stale", entry->stale);
	json_put_bool(root, "in_use", entry->user != nullptr);
	json_put_string(root, "used_by", entry->user);
	return json_print(&line);
}

static void print_text(const struct sonde_installed_probe *entry, bool is_verbose)
{
	size_t skipped = 0;

	print_probe_heading(entry->probe);
	printf("  %" PRIu64 " hit%s", entry->hits, entry->hits == 1 ? "" : "s");
	if (entry->missed)
		printf(", %" PRIu64 " missed", entry->missed);
	if (entry->user)
		print_safely(stdout, ", in use by %s", entry->user);
	if (entry->stale) {
		set_style(stdout, STYLE_YELLOW);
		fputs(", stale: its file has changed", stdout);
		set_style(stdout, STYLE_PLAIN);
	}
	putchar('\n');
	print_probe_sites(entry->probe, is_verbose);
	for (const struct sonde_site *site = entry->probe->skipped; site; site = site->next)
		skipped++;
	if (skipped)
		printf("    %zu site%s skipped, so the count is partial; --json says why\n",
		       skipped, skipped == 1 ? "" : "s");
}

static struct sonde_error *run_list(int argc, char **argv, int *status);

const struct command list_command = {
	.name = "list",
	.summary = "show the installed probes, with their places and hits",
	.usage = "[OPTIONS] [PATTERN...]",
	.examples = "# Every kprobe and uprobe, whoever made it\n"
		    "sonde list\n"
		    "# The stale ones of one group\n"
		    "sonde list --json 'probe_libc:*' | jq -r 'select(.stale).event'\n",
	.description =
		"A pattern is a glob, [GROUP:]NAME. Hits are the kernel's count since the probe "
		"was added, while anybody recorded it. A probe is stale if its file has been "
		"replaced or changed since.",
	.options = { list_command_options, json_options },
	.run = run_list,
};

static struct sonde_error *run_list(int argc, char **argv, int *)
{
	__attribute__((cleanup(list_free))) struct list list = {};
	struct option_parser parser = { .command = &list_command, .argc = argc, .argv = argv };

	SONDE_TRY(parse_options(&parser, take_option, &list));
	const struct sonde_target_options search = targets_search_options(&list.targets);
	const struct sonde_list_options options = {
		.size = sizeof(options),
		.patterns = (const char *const *)list.targets.specs.items,
		.search = &search,
		.observer = stderr_observer,
	};
	SONDE_TRY(sonde_probes_list(&options, &list.probes));
	const struct sonde_installed_probe *entry = sonde_probe_list_first(list.probes);
	if (entry && !list.json)
		start_pager();
	for (; entry; entry = entry->next) {
		if (list.json)
			SONDE_TRY(print_json(entry));
		else
			print_text(entry, list.is_verbose);
	}
	return nullptr;
}
