/* sonde funcs: the functions and markers that a target has. */
#include <sonde/functions.h>
#include <string.h>

#include "explore.h"
#include "json.h"
#include "output.h"

enum { NAME_COLUMN = 36 };

/* A kernel has a hundred thousand lines of functions, for which stdio's calls are too slow. */
struct page {
	size_t length;
	struct sonde_error *error;
	char bytes[1 << 16];
};

struct printer {
	bool has_started;
	bool has_colour;
	struct page page;
};

static void put_if_set(struct json_node object, const char *key, const char *value)
{
	if (value)
		json_put_string(object, key, value);
}

static struct sonde_error *print_json(void *, const struct sonde_function *function)
{
	struct json_line line;
	struct json_node object = json_begin(&line);

	json_put_string(object, "name", function->name);
	json_put_position(object, function->file, function->line);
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

static void write_out(struct page *page, const char *bytes, size_t length)
{
	struct sonde_writer writer = stream_writer(stdout);

	if (!page->error)
		page->error = writer.write(writer.context, bytes, length);
}

static void flush_page(struct page *page)
{
	write_out(page, page->bytes, page->length);
	page->length = 0;
}

static inline struct sonde_error *add_bytes(void *context, const char *bytes, size_t length)
{
	struct page *page = context;

	if (length > sizeof(page->bytes) - page->length) {
		flush_page(page);
		write_out(page, bytes, length);
	} else {
		memcpy(page->bytes + page->length, bytes, length);
		page->length += length;
	}
	return nullptr;
}

static inline void add(struct page *page, const char *text)
{
	(void)add_bytes(page, text, strlen(text));
}

/* Returns its length. */
static size_t add_name(struct page *page, const char *name)
{
	if (!page->error)
		page->error =
			sonde_write_printable(&(struct sonde_writer){ add_bytes, page }, name);
	return strlen(name);
}

static void add_number(struct page *page, uint32_t number)
{
	if (number >= 10)
		add_number(page, number / 10);
	(void)add_bytes(page, &"0123456789"[number % 10], 1);
}

static void add_style(struct printer *printer, enum style style)
{
	if (!printer->has_colour)
		return;
	flush_page(&printer->page);
	set_style(stdout, style);
}

static void add_count(struct page *page, const char **separator, const char *label, uint32_t count)
{
	add(page, *separator);
	add(page, label);
	add_number(page, count);
	*separator = ", ";
}

static void add_counts(struct page *page, const struct sonde_function *function)
{
	const char *separator = "  ";

	if (function->is_marker)
		add_count(page, &separator, "marker, sites: ", function->copies);
	else if (function->copies > 1 && function->copies > function->clones)
		add_count(page, &separator, "copies: ", function->copies);
	if (function->clones)
		add_count(page, &separator, "cloned: ", function->clones);
	if (function->inlined)
		add_count(page, &separator,
			  function->copies ? "inlined: " : "only inlined: ", function->inlined);
}

/* As a spec would have it, and padded if anything follows. */
static void add_first_column(struct page *page, const struct sonde_function *function)
{
	static const char blanks[NAME_COLUMN] = { [0 ... NAME_COLUMN - 1] = ' ' };
	size_t width = 0;

	if (function->module) {
		width += add_name(page, function->module) + 1;
		add(page, ":");
	}
	width += add_name(page, function->signature ?: function->name);
	if (function->version) {
		add(page, "@");
		width += 1 + add_name(page, function->version);
	}
	if (width < NAME_COLUMN && (function->file || function->reason || function->is_marker ||
				    function->copies > 1 || function->clones))
		(void)add_bytes(page, blanks, NAME_COLUMN - width);
}

static struct sonde_error *print_text(void *context, const struct sonde_function *function)
{
	struct printer *printer = context;
	struct page *page = &printer->page;

	if (!printer->has_started) {
		start_pager();
		printer->has_colour = wants_colour(stdout);
		printer->has_started = true;
	}
	add_first_column(page, function);
	if (function->file) {
		add(page, "  ");
		add_name(page, function->file);
		add(page, ":");
		add_number(page, function->line);
	}
	add_style(printer, STYLE_DIM);
	add_counts(page, function);
	if (function->reason) {
		add_style(printer, STYLE_RED);
		add(page, "  cannot be probed: ");
		add_name(page, function->reason);
	}
	add_style(printer, STYLE_PLAIN);
	add(page, "\n");

	struct sonde_error *error = page->error;
	page->error = nullptr;
	return error;
}

static struct sonde_error *run(int argc, char **argv, int *status);

const struct command funcs_command = {
	.name = "funcs",
	.summary = "list functions, inlined ones too, and SDT markers",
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

static struct sonde_error *run(int argc, char **argv, int *)
{
	struct option_parser parser = { .command = &funcs_command, .argc = argc, .argv = argv };
	struct sonde_function_options options = { .size = sizeof(options) };
	AUTO_EXPLORATION struct exploration exploration = {};
	struct printer printer = {};

	SONDE_TRY(exploration_open(&exploration, &parser, "pattern", true));
	options.pattern = exploration.word;
	SONDE_TRY(sonde_target_functions(exploration.target, &options,
					 exploration.json ? print_json : print_text, &printer));
	flush_page(&printer.page);
	return printer.page.error;
}
