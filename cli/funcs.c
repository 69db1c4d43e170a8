/* sonde funcs: the functions and markers that a target has. */
#include <sonde/functions.h>
#include <string.h>

#include "json.h"
#include "output.h"
#include "targets.h"

enum { NAME_COLUMN = 36 };

struct settings {
	struct targets *targets;
	bool json;
	bool has_started;
};

static struct sonde_error *take_option(void *context, int id, const char *value)
{
	struct settings *settings = context;

	if (id != OPTION_JSON)
		return targets_take_option(settings->targets, id, value);
	settings->json = true;
	return NULL;
}

static void put_if_set(struct json_node object, const char *key, const char *value)
{
	if (value)
		json_put_string(object, key, value);
}

static struct sonde_error *print_json(void *context, const struct sonde_function *function)
{
	struct json_line line;
	struct json_node object = json_begin(&line);

	(void)context;
	json_put_string(object, "name", function->name);
	json_put_string(object, "file", function->file);
	if (function->line)
		json_put_number(object, "line", function->line);
	else
		json_put_string(object, "line", NULL);
	json_put_number(object, "copies", function->copies);
	json_put_number(object, "inlined", function->inlined);
	json_put_bool(object, "probeable", !function->reason);
	put_if_set(object, "reason", function->reason);
	put_if_set(object, "signature", function->signature);
	put_if_set(object, "linkage_name", function->linkage_name);
	put_if_set(object, "version", function->version);
	put_if_set(object, "module", function->module);
	if (function->clones)
		json_put_number(object, "clones", function->clones);
	if (function->is_marker)
		json_put_bool(object, "marker", true);
	return json_print(&line);
}

/* A kernel has a hundred thousand lines of these, for which printf is too slow. */
static void print_number(uint32_t number)
{
	if (number >= 10)
		print_number(number / 10);
	putchar_unlocked((int)('0' + number % 10));
}

static void print_count(const char **separator, const char *label, uint32_t count)
{
	fputs_unlocked(*separator, stdout);
	fputs_unlocked(label, stdout);
	print_number(count);
	*separator = ", ";
}

static void print_counts(const struct sonde_function *function)
{
	const char *separator = "  ";

	if (function->is_marker)
		print_count(&separator, "marker, sites: ", function->copies);
	else if (function->copies > 1 && function->copies > function->clones)
		print_count(&separator, "copies: ", function->copies);
	if (function->clones)
		print_count(&separator, "cloned: ", function->clones);
	if (function->inlined)
		print_count(&separator,
			    function->copies ? "inlined: " : "only inlined: ", function->inlined);
}

/* As a spec would have it. *width grows by the bytes written. */
static struct sonde_error *print_name(const struct sonde_function *function, size_t *width)
{
	const char *parts[] = { function->module, function->module ? ":" : NULL,
				function->signature ?: function->name,
				function->version ? "@" : NULL, function->version };
	struct sonde_writer writer = stream_writer(stdout);

	for (size_t i = 0; i < sizeof(parts) / sizeof(parts[0]); i++) {
		if (!parts[i])
			continue;
		SONDE_TRY(sonde_write_printable(&writer, parts[i]));
		*width += strlen(parts[i]);
	}
	return NULL;
}

static struct sonde_error *print_text(void *context, const struct sonde_function *function)
{
	struct sonde_writer writer = stream_writer(stdout);
	struct settings *settings = context;
	size_t width = 0;

	if (!settings->has_started)
		start_pager();
	settings->has_started = true;
	SONDE_TRY(print_name(function, &width));
	if (function->file || function->reason || function->is_marker || function->copies > 1 ||
	    function->clones)
		for (; width < NAME_COLUMN; width++)
			putchar_unlocked(' ');
	if (function->file) {
		fputs_unlocked("  ", stdout);
		SONDE_TRY(sonde_write_printable(&writer, function->file));
		putchar_unlocked(':');
		print_number(function->line);
	}
	set_style(stdout, STYLE_DIM);
	print_counts(function);
	if (function->reason) {
		set_style(stdout, STYLE_RED);
		fputs_unlocked("  cannot be probed: ", stdout);
		SONDE_TRY(sonde_write_printable(&writer, function->reason));
	}
	set_style(stdout, STYLE_PLAIN);
	putchar_unlocked('\n');
	return NULL;
}

static struct sonde_error *run(int argc, char **argv, int *status);

const struct command funcs_command = {
	.name = "funcs",
	.summary = "List functions, inlined ones too, and SDT markers",
	.usage = "[TARGET] [PATTERN]",
	.examples = "# The kernel's functions whose names start with vfs_\n"
		    "sonde funcs 'vfs_*'\n"
		    "# Those of one file\n"
		    "sonde funcs '*@fs/namei.c'\n"
		    "# Globs joined by !, & and |\n"
		    "sonde funcs -x libc '*alloc* & !_*'\n"
		    "# A program's SDT markers\n"
		    "sonde funcs -x python3 '%*'\n",
	.description =
		"Lists each function with the place of its definition, and says which are inlined, "
		"cloned by the compiler, or cannot be probed. It needs no privilege.\n\n"
		"PATTERN is a function as a spec names it, a glob, or a filter made of globs. MODULE: "
		"before it and @FILE after it narrow the list.",
	.options = { json_options, target_options, target_pid_options },
	.run = run,
};

static struct sonde_error *run(int argc, char **argv, int *status)
{
	struct option_parser parser = { .command = &funcs_command, .argc = argc, .argv = argv };
	struct sonde_function_options options = { .size = sizeof(options) };
	AUTO_TARGETS struct targets targets = { 0 };
	struct settings settings = { .targets = &targets };
	struct sonde_target *target = NULL;

	(void)status;
	SONDE_TRY(parse_options(&parser, take_option, &settings));
	if (targets.specs.count > 1 || parser.rest)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_USAGE, "funcs takes one pattern"),
			"quote it, and join several with |: 'vfs_read|vfs_write'");
	options.pattern = targets.specs.count ? targets.specs.items[0] : NULL;
	SONDE_TRY(targets_open(&targets, 0, &target));
	return sonde_target_functions(target, &options, settings.json ? print_json : print_text,
				      &settings);
}
