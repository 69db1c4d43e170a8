/* sonde lines: source, with the lines that can be probed marked. */
#include <sonde/lines.h>
#include <stdlib.h>
#include <string.h>

#include "explore.h"
#include "json.h"
#include "output.h"

enum { TAB_WIDTH = 8 };

static struct sonde_error *print_json(void *, const struct sonde_listing *listing)
{
	for (const struct sonde_line *line = listing->lines; line; line = line->next) {
		struct json_line json;
		struct json_node object = json_begin(&json);

		json_put_string(object, "file", listing->file);
		json_put_number(object, "line", line->number);
		json_put_bool(object, "probeable", line->probeable);
		json_put_string(object, "text", line->text);
		if (listing->function) {
			json_put_string(object, "function", listing->function);
			json_put_number(object, "relative_line",
					line->number - listing->function_line);
		}
		if (line->reason)
			json_put_string(object, "reason", line->reason);
		SONDE_TRY(json_print(&json));
	}
	return nullptr;
}

/* Tabs become spaces, as the margin would shift their stops. */
static void print_source(const char *text)
{
	for (size_t column = 0; *text;) {
		size_t length = strcspn(text, "\t");

		print_safely(stdout, "%.*s", (int)length, text);
		text += length;
		if (!*text)
			break;
		size_t stop = (column + length) / TAB_WIDTH * TAB_WIDTH + TAB_WIDTH;
		printf("%*s", (int)(stop - column - length), "");
		column = stop;
		text++;
	}
}

static void print_line(const struct sonde_listing *listing, const struct sonde_line *line)
{
	char mark[sizeof(":4294967295")] = "";
	bool has_text = line->text && *line->text;

	if (line->probeable && listing->function)
		snprintf(mark, sizeof(mark), ":%u", line->number - listing->function_line);
	else if (line->probeable || line->reason)
		mark[0] = line->probeable ? '*' : '!';
	set_style(stdout, line->probeable ? STYLE_GREEN : line->reason ? STYLE_RED : STYLE_DIM);
	printf("%6u", line->number);
	if (mark[0] || has_text)
		printf(" %*s", listing->function ? 5 : 1, mark);
	set_style(stdout, line->probeable ? STYLE_PLAIN : STYLE_DIM);
	if (has_text) {
		fputs("  ", stdout);
		print_source(line->text);
	}
	set_style(stdout, STYLE_PLAIN);
	putchar('\n');
}

static void print_refusals(const struct sonde_listing *listing)
{
	const char *last = "";

	for (const struct sonde_line *line = listing->lines; line; line = line->next) {
		if (!line->reason || strcmp(line->reason, last) == 0)
			continue;
		print_safely(stdout, "! %s: %s\n", *last ? "or" : "cannot be probed", line->reason);
		last = line->reason;
	}
}

static struct sonde_error *print_text(void *context, const struct sonde_listing *listing)
{
	bool *has_started = context;

	if (*has_started)
		putchar('\n');
	else
		start_pager();
	*has_started = true;
	set_style(stdout, STYLE_BOLD);
	if (listing->function)
		print_safely(stdout, "%s  %s:%u", listing->function, listing->file,
			     listing->function_line);
	else
		print_safely(stdout, "%s", listing->file);
	set_style(stdout, STYLE_PLAIN);
	putchar('\n');
	for (const struct sonde_line *line = listing->lines; line; line = line->next)
		print_line(listing, line);
	print_refusals(listing);
	return nullptr;
}

static struct sonde_error *run(int argc, char **argv, int *status);

const struct command lines_command = {
	.name = "lines",
	.summary = "show source, with the lines that can be probed",
	.usage = "[TARGET] FUNC[@FILE]|FILE[:FIRST[-LAST|+COUNT]]",
	.examples = "# A kernel function, with the source from a tree\n"
		    "sonde lines -s ~/linux vfs_read\n"
		    "# Twenty lines of a file\n"
		    "sonde lines fs/read_write.c:550+20\n"
		    "# A program that was built in another folder\n"
		    "sonde lines -x ./server -s /build=/home/me/src handle_request\n",
	.description =
		"In a function, a line that can be probed is marked :N, and FUNC:N names it. In a file "
		"it is marked *. FILE:LINE names either. A line that has code but cannot be probed is "
		"marked !. Without the source, only the numbers are shown. It needs no privilege.",
	.options = { json_options, target_options, target_pid_options },
	.run = run,
};

static struct sonde_error *run(int argc, char **argv, int *)
{
	struct option_parser parser = { .command = &lines_command, .argc = argc, .argv = argv };
	AUTO_EXPLORATION struct exploration exploration = {};
	bool has_started = false;

	SONDE_TRY(exploration_open(&exploration, &parser, "function or file", false));
	return sonde_target_lines(exploration.target, exploration.word,
				  exploration.json ? print_json : print_text, &has_started);
}
