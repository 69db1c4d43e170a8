#include "command.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "help.h"
#include "output.h"

/* What getopt returns for a long option: this plus its index. */
enum { FIRST_LONG_CODE = 256 };

enum { LONGEST_OPTION = 48 };

const struct option_entry json_options[] = {
	{ OPTION_JSON, 0, "json", nullptr, "print one JSON object a line" },
	{},
};

static const struct option_entry help_options[] = {
	{ OPTION_HELP, 'h', "help", nullptr, "show this help" },
	{},
};

static const struct option_entry bare_word = { .id = OPTION_WORD };

struct sonde_error *find_command(const char *name, const struct command **command)
{
	const char *names[MAX_COMMANDS + 1] = {};

	for (size_t i = 0; commands[i]; i++) {
		if (!strcmp(commands[i]->name, name)) {
			*command = commands[i];
			return nullptr;
		}
		names[i] = commands[i]->name;
	}
	struct sonde_error *error = sonde_error_new(SONDE_ERROR_USAGE, "no command '%s'", name);
	if (name[0] == '-')
		return sonde_error_with_hint(
			error,
			"options go after the command, as in 'sonde trace %s ...'; "
			"'sonde probe' takes those of perf probe",
			name);
	error = sonde_error_with_hint(error, "'sonde --help' lists the commands");
	return sonde_error_with_suggestions(error, name, names);
}

static size_t add_table(const struct option_entry *table, struct option_entry *options,
			size_t count)
{
	for (; table && table->id && count < MAX_OPTIONS; table++) {
		struct option_entry option = *table;

		for (size_t i = 0; i < count; i++) {
			if (options[i].letter == option.letter)
				option.letter = 0;
			if (option.name && options[i].name && !strcmp(options[i].name, option.name))
				option.name = nullptr;
		}
		if (option.letter || option.name)
			options[count++] = option;
	}
	return count;
}

size_t list_options(const struct command *command, struct option_entry options[MAX_OPTIONS])
{
	size_t count = 0;

	for (size_t i = 0; i < MAX_OPTION_TABLES; i++)
		count = add_table(command->options[i], options, count);
	return add_table(help_options, options, count);
}

struct getopt_tables {
	struct option_entry options[MAX_OPTIONS];
	size_t count;
	char letters[3 * MAX_OPTIONS + 3];
	struct option names[MAX_OPTIONS + 1];
};

static void fill_getopt_tables(const struct command *command, struct getopt_tables *tables)
{
	/* "-" keeps words in order among the options, and ":" tells a missing value apart. */
	char *letter = stpcpy(tables->letters, "-:");
	struct option *name = tables->names;

	tables->count = list_options(command, tables->options);
	for (size_t i = 0; i < tables->count; i++) {
		const struct option_entry *option = &tables->options[i];
		int takes = !option->value	      ? no_argument
			    : option->value[0] == '[' ? optional_argument
						      : required_argument;

		if (option->letter) {
			*letter++ = option->letter;
			letter = mempcpy(letter, "::", (size_t)takes);
		}
		if (option->name)
			*name++ = (struct option){ option->name, takes, nullptr,
						   FIRST_LONG_CODE + (int)i };
	}
}

static const struct option_entry *option_of_code(const struct getopt_tables *tables, int code)
{
	if (code >= FIRST_LONG_CODE)
		return &tables->options[code - FIRST_LONG_CODE];
	for (size_t i = 0; i < tables->count; i++)
		if (tables->options[i].letter == code)
			return &tables->options[i];
	return &bare_word;
}

/* typed may have one dash too few, or a value after =. A lone letter suggests nothing. */
static struct sonde_error *suggest_option(const struct getopt_tables *tables, const char *typed,
					  struct sonde_error *error)
{
	char wanted[LONGEST_OPTION], spellings[MAX_OPTIONS][LONGEST_OPTION];
	const char *names[MAX_OPTIONS + 1] = {};
	size_t count = 0;

	const char *word = typed + strspn(typed, "-");
	snprintf(wanted, sizeof(wanted), "--%.*s", (int)strcspn(word, "="), word);
	for (size_t i = 0; i < tables->count; i++) {
		const struct option_entry *option = &tables->options[i];

		if (!option->name || !option->help)
			continue;
		snprintf(spellings[i], LONGEST_OPTION, "--%s", option->name);
		names[count++] = spellings[i];
	}
	return strlen(typed) > 2 ? sonde_error_with_suggestions(error, wanted, names) : error;
}

/* word is the one that getopt was reading. */
static struct sonde_error *refuse_option(const struct option_parser *parser,
					 const struct getopt_tables *tables, const char *word,
					 bool lacks_value)
{
	const char letter[] = { '-', (char)optopt, '\0' };
	const char *typed = optopt && optopt < FIRST_LONG_CODE ? letter : word;
	const char *command = parser->command->name;
	struct sonde_error *error;

	if (lacks_value)
		error = sonde_error_new(SONDE_ERROR_USAGE, "option %s needs a value", typed);
	else if (optopt >= FIRST_LONG_CODE)
		error = sonde_error_new(SONDE_ERROR_USAGE, "option %s takes no value", typed);
	else
		error = sonde_error_new(SONDE_ERROR_USAGE, "sonde %s has no option %s", command,
					typed);
	error = sonde_error_with_hint(error, "'sonde %s --help' lists the options", command);
	return lacks_value || optopt >= FIRST_LONG_CODE ? error
							: suggest_option(tables, word, error);
}

static struct sonde_error *take_rest(struct option_parser *parser, char **words,
				     option_handler *handle, void *context)
{
	if (strstr(parser->command->usage, "-- ")) {
		/* With "-- $UNSET", the scope would silently be every task. */
		if (!*words && !strcmp(words[-1], "--"))
			return sonde_error_with_hint(
				sonde_error_new(SONDE_ERROR_USAGE, "no command follows --"),
				"name one, or leave out the dashes to watch every task");
		parser->rest = *words ? words : nullptr;
		return nullptr;
	}
	for (; *words; words++)
		SONDE_TRY(handle(context, OPTION_WORD, *words));
	return nullptr;
}

/* To getopt, a value that may be left out is never a word of its own: "--members 2". */
static const char *take_number(const struct option_parser *parser,
			       const struct option_entry *option)
{
	const char *next = parser->argv[optind];

	if (!option->value || !next || !*next || next[strspn(next, "0123456789")])
		return nullptr;
	optind++;
	return next;
}

/* What is only one of several places to look in would otherwise be passed over in silence. */
static void warn_if_missing(const struct option_entry *option, const char *path)
{
	if (option->id != OPTION_DEBUG_DIR && option->id != OPTION_SYMFS &&
	    option->id != OPTION_SOURCE_DIR)
		return;
	if (option->id == OPTION_SOURCE_DIR && strchr(path, '='))
		return;
	if (access(path, F_OK))
		print_warning("--%s %s: %s", option->name, path, strerror(errno));
}

struct sonde_error *parse_options(struct option_parser *parser, option_handler *handle,
				  void *context)
{
	struct getopt_tables tables = {};
	int code;

	fill_getopt_tables(parser->command, &tables);
	optind = 0;
	for (int word = 1; (code = getopt_long(parser->argc, parser->argv, tables.letters,
					       tables.names, nullptr)) != -1;
	     word = optind) {
		if (code == ':')
			parser->lacks_value =
				(char)(optopt < FIRST_LONG_CODE
					       ? optopt
					       : tables.options[optopt - FIRST_LONG_CODE].letter);
		if (code == '?' || code == ':')
			return refuse_option(parser, &tables, parser->argv[word], code == ':');
		const struct option_entry *option = option_of_code(&tables, code);
		if (option->id == OPTION_HELP) {
			print_command_help(parser->command);
			SONDE_TRY(finish_output());
			exit(EXIT_DONE);
		}
		const char *value = optarg ? optarg : take_number(parser, option);
		warn_if_missing(option, value);
		SONDE_TRY(handle(context, option->id, value));
		if (parser->word_starts_rest) {
			parser->rest = parser->argv + optind - 1;
			return nullptr;
		}
	}
	return take_rest(parser, parser->argv + optind, handle, context);
}

struct sonde_error *parse_number(const char *option, const char *text, uint64_t least,
				 uint64_t most, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, 10);
	if (text[0] >= '0' && text[0] <= '9' && !*end && !errno && *number >= least &&
	    *number <= most)
		return nullptr;
	return sonde_error_new(SONDE_ERROR_USAGE,
			       "%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			       option, least, most, text);
}

struct sonde_error *unless_not_found(struct sonde_error *error)
{
	if (!error || sonde_error_get_code(error) != SONDE_ERROR_NOT_FOUND)
		return error;
	sonde_error_free(error);
	return nullptr;
}
