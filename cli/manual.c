/* Man pages, from the same tables as the help and the parser, so that they cannot drift apart. */
#include <ctype.h>
#include <string.h>

#include "help.h"

static void print_roff(const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '.' && (!i || text[i - 1] == '\n'))
			fputs("\\&", stdout);
		if (text[i] == '\\' || text[i] == '-' || text[i] == '\'')
			fputs(text[i] == '\\' ? "\\e" : text[i] == '-' ? "\\-" : "\\(aq", stdout);
		else
			putchar(text[i]);
	}
}

static void print_line(const char *before, const char *text)
{
	fputs(before, stdout);
	print_roff(text, strlen(text));
	putchar('\n');
}

/* Calls print for each line that is not empty. */
static void for_each_line(const char *text, void print(const char *line, size_t length))
{
	for (size_t length; *(text += strspn(text, "\n")); text += length) {
		length = strcspn(text, "\n");
		print(text, length);
	}
}

static void print_paragraph(const char *line, size_t length)
{
	puts(".PP");
	print_roff(line, length);
	putchar('\n');
}

static void print_example(const char *line, size_t length)
{
	if (line[0] == '#') {
		print_paragraph(line + 2, length - 2);
		return;
	}
	puts(".IP\n.EX");
	print_roff(line, length);
	puts("\n.EE");
}

static void print_head(const char *command, const char *summary)
{
	fputs(command ? ".TH SONDE\\-" : ".TH SONDE", stdout);
	for (const char *letter = command; letter && *letter; letter++)
		putchar(toupper(*letter));
	printf(" 1 \"\" \"sonde %s\" \"sonde manual\"\n.nh\n.ad l\n.SH NAME\nsonde%s%s",
	       sonde_version(), command ? "\\-" : "", command ? command : "");
	print_line(" \\- ", summary);
}

static void print_option(const struct option_entry *option)
{
	fputs(".TP\n\\fB", stdout);
	if (option->letter)
		printf("\\-%c%s", option->letter, option->name ? "\\fR, \\fB" : "");
	if (option->name) {
		fputs("\\-\\-", stdout);
		print_roff(option->name, strlen(option->name));
	}
	if (option->value) {
		bool is_optional = option->value[0] == '[';

		fputs(is_optional ? option->name ? "\\fR[=\\fI" : "\\fR[\\fI" : " \\fI", stdout);
		print_roff(option->value + is_optional, strlen(option->value + is_optional));
	}
	print_line("\\fR\n", option->help);
}

void print_command_manual(const struct command *command)
{
	struct option_entry options[MAX_OPTIONS];
	size_t count = list_options(command, options);

	print_head(command->name, command->summary);
	printf(".SH SYNOPSIS\n.B sonde %s\n", command->name);
	print_line("", command->usage);
	if (command->description) {
		puts(".SH DESCRIPTION");
		for_each_line(command->description, print_paragraph);
	}
	puts(".SH EXAMPLES");
	for_each_line(command->examples, print_example);
	puts(".SH OPTIONS");
	for (size_t i = 0; i < count; i++)
		if (options[i].help)
			print_option(&options[i]);
	puts(".SH SEE ALSO\n.BR sonde (1),\n.BR sonde\\-spec (7)");
}

void print_overview_manual(void)
{
	print_head(nullptr, overview_summary);
	puts(".SH SYNOPSIS\n.B sonde\nCOMMAND [OPTIONS]\n.SH DESCRIPTION\n"
	     "sonde puts a probe on a function or a source line and shows the variables there.\n"
	     "It needs no compiler, no eBPF and no restart.\n"
	     "A value is right, or is marked unavailable with the reason, and every hit is\n"
	     "shown, filtered out or counted as lost.\n.SH EXAMPLES");
	for_each_line(overview_examples, print_example);
	puts(".SH COMMANDS");
	for (const struct command *const *command = commands; *command; command++) {
		printf(".TP\n.BR sonde\\-%s (1)\n", (*command)->name);
		print_line("", (*command)->summary);
	}
	puts(".SH EXIT STATUS\n0 when done, 1 on failure, 2 for wrong usage or a spec that does not parse.\n"
	     "With \\fB\\-\\-\\fR CMD, the status of CMD once tracing has worked.\n"
	     ".SH ENVIRONMENT\n"
	     ".TP\n.B SONDE_CACHE_DIR\nThe cache; by default $XDG_CACHE_HOME/sonde or ~/.cache/sonde.\n"
	     ".TP\n.B SONDE_CACHE_SIZE\nThe most that the cache may hold; by default 2G.\n"
	     ".TP\n.B DEBUGINFOD_URLS\nServers to ask for debuginfo and sources.\n"
	     ".TP\n.B PAGER\nShows long listings on a terminal; set it empty for none.\n"
	     ".TP\n.B NO_COLOR\nTurns colour off.\n"
	     ".SH SEE ALSO\n.BR sonde\\-spec (7)");
}
