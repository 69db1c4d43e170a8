/* Picks the command, and turns its outcome into a message and an exit status. */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "fatal.h"
#include "help.h"
#include "output.h"

#define LIST_COMMAND(name) &name##_command,

const struct command *const commands[] = { EACH_COMMAND(LIST_COMMAND) nullptr };
static_assert(sizeof(commands) / sizeof(*commands) <= MAX_COMMANDS, "raise MAX_COMMANDS");

static void ignore_signal(int)
{
}

static struct sonde_error *run(int argc, char **argv, int *status)
{
	const struct command *command;

	if (argc < 2) {
		print_overview(stderr);
		*status = EXIT_USAGE;
		return nullptr;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "version")) {
		printf("sonde %s\n", sonde_version());
		return nullptr;
	}
	bool wants_help = !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h");
	SONDE_TRY(find_command(wants_help ? "help" : argv[1], &command));
	return command->run(argc - 1, argv + 1, status);
}

static int report_failure(struct sonde_error *error, int status)
{
	if (!error)
		return status;
	enum sonde_error_code code = sonde_error_get_code(error);
	if (code != SONDE_ERROR_STOPPED) {
		print_error(error);
		status = code == SONDE_ERROR_USAGE || code == SONDE_ERROR_SYNTAX ? EXIT_USAGE
										 : EXIT_FAILED;
	}
	sonde_error_free(error);
	return status;
}

/* A file that took the number of a closed stream would get its messages. This one takes none. */
static void fill_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			(void)open("/dev/null", O_PATH | O_CLOEXEC);
}

int main(int argc, char **argv)
{
	/*
	 * A closed pipe or a file size limit must be a failed write, so that probes are removed.
	 * Unlike SIG_IGN, a handler is not inherited by a launched command.
	 */
	const struct sigaction ignore = { .sa_handler = ignore_signal, .sa_flags = SA_RESTART };
	int status = EXIT_DONE;

	/* Each small step by which a heap grows stops the other threads: a tenth of indexing. */
	(void)mallopt(M_TOP_PAD, 4 << 20);
	fill_closed_streams();
	sigaction(SIGPIPE, &ignore, nullptr);
	sigaction(SIGXFSZ, &ignore, nullptr);
	explain_fatal_signals();
	struct sonde_error *error = run(argc, argv, &status);
	struct sonde_error *output_error = finish_output();
	if (error)
		sonde_error_free(output_error);
	return report_failure(error ? error : output_error, status);
}
