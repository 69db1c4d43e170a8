/* Commands and their options. Help, man pages and completion are all made from these tables. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <sonde/error.h>

enum exit_status { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

/* Options that several commands share. A command numbers its own from OPTION_OWN. */
enum shared_option {
	OPTION_WORD = 1, /* a bare word */
	OPTION_HELP,
	OPTION_JSON,
	OPTION_VMLINUX,
	OPTION_KERNEL,
	OPTION_MODULE,
	OPTION_PROGRAM,
	OPTION_TARGET_PID,
	OPTION_TARGET_NS,
	OPTION_DEBUG_DIR,
	OPTION_SYMFS,
	OPTION_SOURCE_DIR,
	OPTION_SPECS,
	OPTION_PLAN,
	OPTION_NO_INLINES,
	OPTION_OWN = 100,
};

/* A table of these ends with a zeroed one. */
struct option_entry {
	int id;
	char letter;	   /* or 0 */
	const char *name;  /* or NULL */
	const char *value; /* "FILE"; "[FILE]" if it may be left out; NULL for a flag */
	const char *help;  /* NULL keeps it out of the help */
};

enum { MAX_COMMANDS = 32, MAX_OPTION_TABLES = 8, MAX_OPTIONS = 128 };

struct command {
	const char *name;
	const char *summary;
	const char *usage;	 /* after "sonde NAME " */
	const char *examples;	 /* lines; one that starts with "# " explains the next */
	const char *description; /* paragraphs, for the man page and the end of --help */
	/* Where two tables have one letter or name, the first has it. */
	const struct option_entry *options[MAX_OPTION_TABLES];
	/* argv[0] is the command's name. *status starts as EXIT_DONE; an error overrides it. */
	struct sonde_error *(*run)(int argc, char **argv, int *status);
};

/* A parse in progress. Set command, argc and argv. */
struct option_parser {
	const struct command *command;
	int argc;
	char **argv;
	/* The words after "--", or NULL. They are bare words if the usage has no "-- ". */
	char **rest;
	/* A handler sets it on an OPTION_WORD to make that word the start of rest. */
	bool word_starts_rest;
	/* After an error: the letter of the option that had no value, or 0. */
	char lacks_value;
};

typedef struct sonde_error *option_handler(void *context, int id, const char *value);

/* Calls handle for each option and word in order. On --help it prints the help and exits. */
struct sonde_error *parse_options(struct option_parser *parser, option_handler *handle,
				  void *context);

/* A whole decimal number within a range; option names it in the error. */
struct sonde_error *parse_number(const char *option, const char *text, uint64_t least,
				 uint64_t most, uint64_t *number);

/* A command's options from all of its tables, each letter and name once. Returns how many. */
size_t list_options(const struct command *command, struct option_entry options[MAX_OPTIONS]);

struct sonde_error *find_command(const char *name, const struct command **command);

/* For a listing in which finding nothing is no failure. */
struct sonde_error *unless_not_found(struct sonde_error *error);

extern const struct option_entry json_options[];

/* Ends with NULL. */
extern const struct command *const commands[];

/* In the order of the help. */
/* clang-format off */
#define EACH_COMMAND(X) \
	X(trace) \
	X(add) \
	X(list) \
	X(del) \
	X(funcs) \
	X(lines) \
	X(vars) \
	X(record) \
	X(script) \
	X(report) \
	X(probe) \
	X(doctor) \
	X(cache) \
	X(complete) \
	X(help)
/* clang-format on */

#define DECLARE_COMMAND(name) extern const struct command name##_command;
EACH_COMMAND(DECLARE_COMMAND)

#endif
