/* The lines by which scripts recognise perf probe's failures. Other causes keep sonde's words. */
#include <string.h>

#include "output.h"
#include "perf/probe.h"

int perf_point_of(const char *spec, const char **point)
{
	spec += strspn(spec, " \t");
	size_t name = strcspn(spec, "=@+;%(< \t");

	*point = spec[name] == '=' ? spec + name + 1 : spec;
	return (int)strcspn(*point, " \t");
}

/* Of an argument such as NAME=VARIABLE->MEMBER:TYPE, perf names the variable. */
static void print_missing_variable(const char *argument)
{
	size_t label = strcspn(argument, "= \t");
	const char *name = argument[label] == '=' ? argument + label + 1 : argument;
	int length = (int)strcspn(name, "-.[:@ \t");

	print_safely(stderr,
		     "Failed to find the location of the '%.*s' variable at this address.\n",
		     length, name);
	fputs(" Perhaps it has been optimized out.\n", stderr);
	print_safely(stderr, " Use -V with the --range option to show '%.*s' location range.\n",
		     length, name);
}

static void print_missing_point(char action, const char *spec, const struct sonde_error *error)
{
	const char *point, *message = sonde_error_message(error);
	int length = perf_point_of(spec, &point);

	if (action == 'L') {
		fputs("Specified source line is not found.\n", stderr);
		return;
	}
	if (strstr(message, "blacklist") || strstr(message, "noinstr"))
		print_safely(stderr, "%.*s is blacklisted function, skip it.\n", length, point);
	else if (sonde_error_get_code(error) == SONDE_ERROR_UNPROBEABLE)
		print_safely(stderr, "%s\n", message);
	if (action == 'V')
		print_safely(stderr, "Failed to find the address of %.*s\n", length, point);
	else
		print_safely(stderr, "Probe point '%.*s' not found.\n", length, point);
}

/* The message names the event that was in the way. */
static void print_duplicate(struct sonde_plan *plan, const struct sonde_error *error)
{
	const struct sonde_probe *probe = nullptr, *longest = nullptr;

	sonde_error_free(sonde_plan_probes(plan, &probe));
	for (; probe; probe = probe->next)
		if (strstr(sonde_error_message(error), probe->event) &&
		    (!longest || strlen(probe->event) > strlen(longest->event)))
			longest = probe;
	if (longest)
		print_safely(stderr, "Error: event \"%s\" already exists.\n",
			     strchr(longest->event, ':') + 1);
	else
		print_safely(stderr, "%s\n", sonde_error_message(error));
	fputs(" Hint: Remove existing event by 'perf probe -d'\n"
	      "       or force duplicates by 'perf probe -f'\n",
	      stderr);
}

void perf_print_cause(const struct perf_probe *probe, char action, const struct sonde_error *error)
{
	enum sonde_error_code code = sonde_error_get_code(error);
	size_t start, length;
	const char *spec = sonde_error_text(error, &start, &length);
	bool is_member = spec && start && strchr(".>", spec[start - 1]);

	if (code == SONDE_ERROR_SYNTAX)
		print_safely(stderr, "Semantic error :%s\n", sonde_error_message(error));
	else if (code == SONDE_ERROR_EXISTS && probe->plan)
		print_duplicate(probe->plan, error);
	else if (spec && (code == SONDE_ERROR_NOT_FOUND || code == SONDE_ERROR_UNPROBEABLE))
		print_missing_point(action, spec, error);
	else if (spec && !is_member &&
		 (code == SONDE_ERROR_NO_VARIABLE || code == SONDE_ERROR_UNAVAILABLE))
		print_missing_variable(spec + start);
	else if (code == SONDE_ERROR_NO_DEBUGINFO && targets_program_of(&probe->targets, 0))
		print_safely(stderr, "The %s file has no debug information.\n",
			     targets_program_of(&probe->targets, 0));
	else if (code == SONDE_ERROR_NO_DEBUGINFO)
		print_safely(stderr, "Failed to find the path for the kernel: %s\n",
			     sonde_error_message(error));
	else
		print_safely(stderr, "%s\n", sonde_error_message(error));
}
