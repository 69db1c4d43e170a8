/*
 * These signals are synchronous: they come from one instruction of ours or of a library, outside
 * the allocator, so the handlers may use stdio. A crash that neither explains stays a crash.
 */
#include "fatal.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "output.h"

/* Several threads may run into the same fault. */
[[noreturn]] static void fail(const struct sonde_error *error)
{
	static atomic_flag is_failing = ATOMIC_FLAG_INIT;

	while (atomic_flag_test_and_set(&is_failing))
		pause();
	print_error(error);
	_exit(EXIT_FAILED);
}

static void crash(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

/* A page of a mapped file has gone. */
static void explain_bus_error(int number, siginfo_t *fault, void *)
{
	FILE *maps = fault->si_code == BUS_ADRERR ? fopen("/proc/self/maps", "re") : nullptr;
	uintptr_t address = (uintptr_t)fault->si_addr;
	char line[2 * PATH_MAX];

	while (maps && fgets(line, sizeof(line), maps)) {
		char *rest;
		const char *path = strchr(line, '/');

		if (path && strtoull(line, &rest, 16) <= address &&
		    address < strtoull(rest + 1, nullptr, 16))
			fail(sonde_error_with_hint(
				sonde_error_new(
					SONDE_ERROR_CORRUPT,
					"%.*s was truncated, or became unreadable, while sonde read it",
					(int)strcspn(path, "\n"), path),
				"run the command again once nothing writes to the file"));
	}
	if (maps)
		fclose(maps);
	crash(number);
}

/* libdw and libtraceevent use some of their allocations without a test. */
static void explain_crash(int number, siginfo_t *fault, void *)
{
	if (errno == ENOMEM && (fault->si_code > 0 || fault->si_pid == getpid()))
		fail(sonde_error_no_memory());
	crash(number);
}

void explain_fatal_signals(void)
{
	const struct sigaction on_bus_error = { .sa_sigaction = explain_bus_error,
						.sa_flags = SA_SIGINFO };
	const struct sigaction on_crash = { .sa_sigaction = explain_crash, .sa_flags = SA_SIGINFO };

	sigaction(SIGBUS, &on_bus_error, nullptr);
	sigaction(SIGSEGV, &on_crash, nullptr);
	sigaction(SIGABRT, &on_crash, nullptr);
}
