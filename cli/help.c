#include "help.h"

#include <string.h>

#include "output.h"

enum { OPTION_COLUMN = 28, HELP_WIDTH = 80 };

static void print_heading(FILE *stream, const char *heading)
{
	set_style(stream, STYLE_BOLD);
	fprintf(stream, "\n%s\n", heading);
	set_style(stream, STYLE_PLAIN);
}

static void print_examples(FILE *stream, const char *examples)
{
	print_heading(stream, "Examples:");
	while (*examples) {
		int length = (int)strcspn(examples, "\n");

		set_style(stream, examples[0] == '#' ? STYLE_DIM : STYLE_PLAIN);
		fprintf(stream, "  %.*s\n", length, examples);
		examples += length + (examples[length] == '\n');
	}
	set_style(stream, STYLE_PLAIN);
}

/* Starts in column, and indents the lines after the first as far. */
static void print_wrapped(FILE *stream, const char *text, int column)
{
	for (int used = column; *text;) {
		int length = (int)strcspn(text, " \n");

		if (used > column && used + 1 + length > HELP_WIDTH)
			used = fprintf(stream, "\n%*s", column, "") - 1;
		used += fprintf(stream, "%s%.*s", used > column ? " " : "", length, text);
		text += length;
		if (*text == '\n' && text[1])
			used = fprintf(stream, "\n%*s", column, "") - 1;
		text += *text != '\0';
	}
	fputc('\n', stream);
}

static void print_option(FILE *stream, const struct option_entry *option)
{
	int used = option->letter
			   ? fprintf(stream, "  -%c%s", option->letter, option->name ? ", " : "")
			   : fprintf(stream, "      ");

	if (option->name)
		used += fprintf(stream, "--%s", option->name);
	if (option->value && option->value[0] == '[')
		used += fprintf(stream, "[%s%s", option->name ? "=" : "", option->value + 1);
	else if (option->value)
		used += fprintf(stream, " %s", option->value);
	if (used + 2 > OPTION_COLUMN)
		used = fprintf(stream, "\n") - 1;
	fprintf(stream, "%*s", OPTION_COLUMN - used, "");
	print_wrapped(stream, option->help, OPTION_COLUMN);
}

void print_command_options(FILE *stream, const struct command *command)
{
	struct option_entry options[MAX_OPTIONS];
	size_t count = list_options(command, options);

	print_heading(stream, "Options:");
	for (size_t i = 0; i < count; i++)
		if (options[i].help)
			print_option(stream, &options[i]);
}

void print_command_help(const struct command *command)
{
	printf("sonde %s: %s\n", command->name, command->summary);
	print_examples(stdout, command->examples);
	print_heading(stdout, "Usage:");
	printf("  sonde %s %s\n", command->name, command->usage);
	print_command_options(stdout, command);
	if (command->description) {
		putchar('\n');
		print_wrapped(stdout, command->description, 0);
	}
}

const char overview_summary[] = "probe any function or line of a running kernel or program";
const char overview_examples[] =
	"# Which files does cat fail to open?\n"
	"sonde trace 'do_sys_openat2%call filename $retval' --filter '$retval < 0' -- cat /nope\n"
	"# What can be read at a line of a program?\n"
	"sonde vars -x ./server server.c:120";

void print_overview(FILE *stream)
{
	fprintf(stream, "sonde: %s\n", overview_summary);
	print_examples(stream, overview_examples);
	print_heading(stream, "Commands:");
	for (const struct command *const *command = commands; *command; command++)
		fprintf(stream, "  %-8s %s\n", (*command)->name, (*command)->summary);
	fputs("\nSee 'sonde COMMAND --help', and 'man sonde-spec' for the syntax of probes.\n",
	      stream);
}

enum { OPTION_MAN = OPTION_OWN };

static const struct option_entry own_options[] = {
	{ OPTION_MAN, 0, "man", nullptr, "print the source of the man page" },
	{},
};

struct help_request {
	const struct command *topic;
	bool as_manual;
};

static struct sonde_error *take_option(void *context, int id, const char *value)
{
	struct help_request *request = context;

	request->as_manual |= id == OPTION_MAN;
	return id == OPTION_WORD ? find_command(value, &request->topic) : nullptr;
}

static struct sonde_error *run_help(int argc, char **argv, int *)
{
	struct option_parser parser = { .command = &help_command, .argc = argc, .argv = argv };
	struct help_request request = {};

	SONDE_TRY(parse_options(&parser, take_option, &request));
	if (request.topic)
		(request.as_manual ? print_command_manual : print_command_help)(request.topic);
	else if (request.as_manual)
		print_overview_manual();
	else
		print_overview(stdout);
	return nullptr;
}

const struct command help_command = {
	.name = "help",
	.summary = "show the commands, or the options of one",
	.usage = "[--man] [COMMAND]",
	.examples = "sonde help trace",
	.options = { own_options },
	.run = run_help,
};
