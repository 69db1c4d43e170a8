/* sonde probe -a, -D, -d and -l. */
#include <inttypes.h>
#include <sonde/functions.h>
#include <sonde/probes.h>
#include <stdlib.h>
#include <string.h>

#include "output.h"
#include "perf/probe.h"

enum { LONGEST_FILE = 30 };

static void list_free(struct sonde_probe_list **list)
{
	sonde_probe_list_free(*list);
}
#define AUTO_LIST __attribute__((cleanup(list_free)))

/* perf writes FILE:LINE as @FILE:LINE, and leaves out a lazy pattern or an empty line. */
static void print_typed_point(const struct sonde_probe *probe, const struct sonde_site *site)
{
	const char *point;
	int length = perf_point_of(probe->spec, &point), name = (int)strcspn(point, "@+:;% \t");
	const char *arguments = point + length + strspn(point + length, " \t");
	const char *file = site->place.file ? basename(site->place.file) : "";
	int file_length = (int)strlen(file);
	bool names_file = file_length && name >= file_length &&
			  !strncmp(point + name - file_length, file, (size_t)file_length);
	int shown = (int)strcspn(point, "; \t");

	print_safely(stderr, "  %-20s (on %s%.*s", probe->event, names_file ? "@" : "",
		     shown - (shown && point[shown - 1] == ':'), point);
	if (site->path || site->module)
		print_safely(stderr, " in %s", site->path ? site->path : site->module);
	print_safely(stderr, "%s%s)\n", *arguments ? " with " : "", arguments);
}

static void print_added(const struct sonde_probe *probe)
{
	const char *spec = nullptr, *last = nullptr;

	print_plan_notes(probe);
	for (; probe; probe = probe->next) {
		if (!probe->sites)
			continue;
		if (probe->spec != spec) {
			bool is_one = !probe->sites->next &&
				      !(probe->next && probe->next->spec == probe->spec);

			fputs(is_one ? "Added new event:\n" : "Added new events:\n", stderr);
		}
		for (const struct sonde_site *site = probe->sites; site; site = site->next)
			print_typed_point(probe, site);
		spec = probe->spec;
		last = probe->event;
	}
	if (last)
		fprintf(stderr,
			"\nYou can now use it in all perf tools, such as:\n\n"
			"\tperf record -e %s -aR sleep 1\n\n",
			last);
}

struct sonde_error *perf_add(struct perf_probe *probe)
{
	const struct sonde_add_options options = { .size = sizeof(options), .force = probe->force };
	AUTO_LIST struct sonde_probe_list *added = nullptr;
	const struct sonde_probe *first = nullptr;

	SONDE_TRY(targets_plan(&probe->targets, probe->planning, &probe->plan));
	if (probe->is_dry_run) {
		SONDE_TRY(sonde_plan_probes(probe->plan, &first));
	} else {
		SONDE_TRY(sonde_probes_add(probe->plan, &options, &added));
		first = sonde_probe_list_first(added) ? sonde_probe_list_first(added)->probe
						      : nullptr;
	}
	print_added(first);
	return nullptr;
}

struct sonde_error *perf_define(struct perf_probe *probe)
{
	const struct sonde_writer writer = stream_writer(stdout);
	const struct sonde_probe *first;

	SONDE_TRY(targets_plan(&probe->targets, probe->planning, &probe->plan));
	SONDE_TRY(sonde_plan_probes(probe->plan, &first));
	print_plan_notes(first);
	if (probe->as_bootconfig)
		return sonde_plan_write_bootconfig(probe->plan, &writer);
	for (; first; first = first->next)
		for (const struct sonde_site *site = first->sites; site; site = site->next)
			print_safely(stdout, "%s\n", site->definition);
	return nullptr;
}

static const char *const *patterns_of(const struct perf_probe *probe)
{
	return (const char *const *)probe->targets.specs.items;
}

static struct sonde_error *refuse_patterns(const struct perf_probe *probe)
{
	char *joined;

	SONDE_TRY(word_list_join(&probe->targets.specs, "|", &joined));
	struct sonde_error *error =
		sonde_error_new(SONDE_ERROR_NOT_FOUND, "\"%s\" does not hit any event.", joined);
	free(joined);
	return error;
}

struct sonde_error *perf_delete(struct perf_probe *probe)
{
	const struct sonde_remove_options options = {
		.size = sizeof(options),
		.patterns = patterns_of(probe),
		.if_exists = true,
		.observer = stderr_observer,
		.dry_run = probe->is_dry_run,
	};
	AUTO_LIST struct sonde_probe_list *list = nullptr;
	const char *kept = nullptr;

	if (probe->only_cache)
		return nullptr;
	SONDE_TRY(sonde_probes_remove(&options, &list));
	const struct sonde_installed_probe *item = sonde_probe_list_first(list);
	if (!item)
		return refuse_patterns(probe);
	for (; item; item = item->next) {
		if (item->kept)
			kept = item->kept;
		else
			print_safely(stderr, "Removed event: %s\n", item->probe->event);
	}
	return kept ? sonde_error_new(SONDE_ERROR_BUSY, "Failed to delete event: %s", kept)
		    : nullptr;
}

/* perf keeps the end of a long path, from a slash if it can. */
static const char *shorten(const char *file)
{
	size_t length = strlen(file);

	if (length <= LONGEST_FILE)
		return file;
	const char *end = file + length - LONGEST_FILE, *slash = strchr(end, '/');
	return slash ? slash + 1 : end;
}

/* The fields that only sonde's recipes read are __NAME and NAME__N. */
static bool is_helper_field(const char *name)
{
	size_t stem = strlen(name);

	while (stem && name[stem - 1] >= '0' && name[stem - 1] <= '9')
		stem--;
	return !strcmp(name, "__site") || !strcmp(name, "__end") ||
	       (name[stem] && stem >= 2 && !strncmp(name + stem - 2, "__", 2));
}

static void print_location(const struct sonde_location *location)
{
	const struct sonde_source_place *place = &location->place;
	const char *separator = " with ";

	print_safely(stdout, "  %-20s (on ", location->event);
	if (place->function)
		print_safely(stdout, "%s", place->function);
	if (!place->function)
		printf("0x%" PRIx64, location->offset);
	else if (location->is_return)
		fputs("%return", stdout);
	else if (place->line > location->function_line && location->function_line)
		printf(":%u", place->line - location->function_line);
	else if (location->offset && !place->line)
		printf("+%" PRIu64, location->offset);
	if (place->file)
		print_safely(stdout, "@%s", shorten(place->file));
	if (location->path || location->module)
		print_safely(stdout, " in %s", location->path ? location->path : location->module);
	for (const char *const *field = location->fields; *field; field++) {
		if (is_helper_field(*field))
			continue;
		print_safely(stdout, "%s%s", separator, *field);
		separator = " ";
	}
	puts(")");
}

static struct sonde_error *print_marker(void *, const struct sonde_function *marker)
{
	print_safely(stdout, "sdt_%s=%s\n", marker->name + 1, strchr(marker->name, ':') + 1);
	return nullptr;
}

static struct sonde_error *list_markers(struct perf_probe *probe)
{
	const struct sonde_function_options options = { .size = sizeof(options), .pattern = "%*" };
	struct sonde_target *target;

	if (!targets_program_of(&probe->targets, 0))
		return nullptr;
	SONDE_TRY(targets_open(&probe->targets, 0, &target));
	return unless_not_found(sonde_target_functions(target, &options, print_marker, nullptr));
}

struct sonde_error *perf_list(struct perf_probe *probe)
{
	const struct sonde_target_options search = targets_search_options(&probe->targets);
	const struct sonde_list_options options = {
		.size = sizeof(options),
		.patterns = patterns_of(probe),
		.search = &search,
		.with_locations = true,
		.observer = stderr_observer,
	};
	AUTO_LIST struct sonde_probe_list *list = nullptr;

	if (probe->only_cache)
		return list_markers(probe);
	SONDE_TRY(sonde_probes_list(&options, &list));
	start_pager();
	for (const struct sonde_installed_probe *item = sonde_probe_list_first(list); item;
	     item = item->next)
		for (const struct sonde_location *next = item->locations; next; next = next->next)
			print_location(next);
	return nullptr;
}
