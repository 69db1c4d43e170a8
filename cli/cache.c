/* sonde cache: list, warm and prune. */
#include <inttypes.h>
#include <sonde/cache.h>
#include <string.h>
#include <time.h>

#include "json.h"
#include "output.h"
#include "targets.h"

enum { OPTION_ALL = OPTION_OWN, OPTION_MAX_SIZE };

static const struct option_entry cache_options[] = {
	{ OPTION_ALL, 'a', "all", nullptr, "prune: remove every entry" },
	{ OPTION_MAX_SIZE, 0, "max-size", "SIZE", "prune: keep at most SIZE, such as 500M" },
	{},
};

struct cache_request {
	const char *action;
	bool json;
	bool names_target;
	struct targets *targets;
	struct sonde_cache_prune_options pruning;
	struct sonde_cache_totals listed;
};

struct size_text {
	char text[16];
};

static struct size_text format_size(uint64_t size)
{
	struct size_text result;
	const char *unit = "kMGT";
	double scaled = (double)size / 1000;

	for (; scaled >= 1000 && unit[1]; unit++)
		scaled /= 1000;
	snprintf(result.text, sizeof(result.text), "%.1f %cB", scaled, *unit);
	return result;
}

static void print_totals(const char *prefix, const struct sonde_cache_totals *totals)
{
	printf("%s%" PRIu64 " %s, %s\n", prefix, totals->entries,
	       totals->entries == 1 ? "entry" : "entries", format_size(totals->size).text);
}

static struct sonde_error *print_entry_json(const struct sonde_cache_entry *entry)
{
	struct json_line line;
	struct json_node object = json_begin(&line);

	json_put_string(object, "binary", entry->binary);
	json_put_string(object, "build_id", entry->build_id);
	json_put_string(object, "kind", entry->kind);
	json_put_number(object, "size", entry->size);
	json_put_number(object, "last_used", (uint64_t)entry->last_used);
	json_put_bool(object, "damaged", !entry->binary);
	json_put_string(object, "file", entry->file);
	return json_print(&line);
}

static struct sonde_error *print_entry(void *context, const struct sonde_cache_entry *entry)
{
	struct cache_request *request = context;
	time_t last_used = entry->last_used;
	char day[sizeof("2000-01-01")] = "";
	struct tm parts;

	if (request->json)
		return print_entry_json(entry);
	if (!request->listed.entries++)
		printf("%9s  %-10s  %-9s %-12s  %s\n", "SIZE", "USED", "KIND", "BUILD ID",
		       "BINARY");
	request->listed.size += entry->size;
	if (localtime_r(&last_used, &parts))
		strftime(day, sizeof(day), "%F", &parts);
	print_safely(stdout, "%9s  %-10s  %-9s %-12.12s  %s\n", format_size(entry->size).text, day,
		     entry->kind, entry->build_id ?: "-", entry->binary ?: "(damaged)");
	return nullptr;
}

static struct sonde_error *list_entries(struct cache_request *request)
{
	SONDE_TRY(sonde_cache_list(nullptr, print_entry, request));
	if (!request->json)
		print_totals("", &request->listed);
	return nullptr;
}

static struct sonde_error *print_warmed(void *context, const struct sonde_cache_warmed *warmed)
{
	const struct cache_request *request = context;
	struct json_line line;

	if (!request->json) {
		print_safely(stdout, "%s: %" PRIu64 " symbols, ", warmed->binary, warmed->symbols);
		if (warmed->functions)
			printf("%" PRIu64 " functions indexed\n", warmed->functions);
		else
			printf("no debuginfo to index\n");
		return nullptr;
	}
	struct json_node object = json_begin(&line);
	json_put_string(object, "binary", warmed->binary);
	json_put_string(object, "build_id", warmed->build_id);
	json_put_number(object, "symbols", warmed->symbols);
	json_put_number(object, "functions", warmed->functions);
	return json_print(&line);
}

static struct sonde_error *warm_target(struct cache_request *request)
{
	struct sonde_target *target;

	SONDE_TRY(targets_open(request->targets, 0, &target));
	return sonde_cache_warm(target, print_warmed, request);
}

static struct sonde_error *prune_entries(struct cache_request *request)
{
	struct sonde_cache_totals removed;
	struct json_line line;

	SONDE_TRY(sonde_cache_prune(&request->pruning, &removed));
	if (!request->json) {
		print_totals("removed ", &removed);
		return nullptr;
	}
	struct json_node object = json_begin(&line);
	json_put_number(object, "removed", removed.entries);
	json_put_number(object, "size", removed.size);
	return json_print(&line);
}

static struct sonde_error *take_option(void *context, int id, const char *value)
{
	struct cache_request *request = context;

	switch (id) {
	case OPTION_JSON:
		request->json = true;
		return nullptr;
	case OPTION_ALL:
		request->pruning.all = true;
		return nullptr;
	case OPTION_MAX_SIZE:
		SONDE_TRY(sonde_cache_parse_size(value, &request->pruning.max_size));
		request->pruning.all |= request->pruning.max_size == 0;
		return nullptr;
	case OPTION_WORD:
		if (request->action)
			return sonde_error_with_hint(
				sonde_error_new(SONDE_ERROR_USAGE, "unexpected word '%s'", value),
				"name what to warm with -x, -k or -m");
		request->action = value;
		return nullptr;
	default:
		request->names_target = true;
		return targets_take_option(request->targets, id, value);
	}
}

static struct sonde_error *run_cache(int argc, char **argv, int *status);

const struct command cache_command = {
	.name = "cache",
	.summary = "list, warm or prune the cache of indexed debuginfo",
	.usage = "[list | warm [TARGET] | prune [--all | --max-size SIZE]]",
	.examples = "# What is in the cache\n"
		    "sonde cache\n"
		    "# Index the running kernel now, so that the first probe is quick\n"
		    "sonde cache warm\n"
		    "# Keep only the 200 MiB that were used last\n"
		    "sonde cache prune --max-size 200M\n",
	.description =
		"sonde indexes a small binary at the first question about it, and a large one once a "
		"question needs more than a few of its units. It keeps the index "
		"in $SONDE_CACHE_DIR, else $XDG_CACHE_HOME/sonde, else ~/.cache/sonde. The cache "
		"needs no care: what is stale or damaged is built again, and what was used least "
		"recently goes when the cache passes $SONDE_CACHE_SIZE, by default 2G.\n\n"
		"prune also removes damaged entries, and those of binaries that no longer exist.",
	.options = { cache_options, target_options, target_pid_options, json_options },
	.run = run_cache,
};

static struct sonde_error *run_cache(int argc, char **argv, int *)
{
	AUTO_TARGETS struct targets targets = {};
	struct cache_request request = { .targets = &targets,
					 .pruning = { .size = sizeof(request.pruning) } };
	struct option_parser parser = { .command = &cache_command, .argc = argc, .argv = argv };

	SONDE_TRY(parse_options(&parser, take_option, &request));
	for (char **word = parser.rest; word && *word; word++)
		SONDE_TRY(take_option(&request, OPTION_WORD, *word));
	const char *action = request.action ?: "list";
	if (request.names_target && strcmp(action, "warm"))
		return sonde_error_new(SONDE_ERROR_USAGE, "only 'cache warm' takes a target");
	if ((request.pruning.all || request.pruning.max_size) && strcmp(action, "prune"))
		return sonde_error_new(SONDE_ERROR_USAGE,
				       "only 'cache prune' takes --all and --max-size");
	if (strcmp(action, "list") == 0)
		return list_entries(&request);
	if (strcmp(action, "warm") == 0)
		return warm_target(&request);
	if (strcmp(action, "prune") == 0)
		return prune_entries(&request);
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_USAGE, "unknown action '%s'", action),
		"the actions are list, warm and prune");
}
