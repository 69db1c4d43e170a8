/* libFuzzer's way in. The name of the program, a link that mk/fuzz.mk makes, picks the target. */
#include <signal.h>
#include <stdio.h>
#include <sys/times.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"

/* libFuzzer looks some of these up by name. */
#pragma GCC visibility push(default)
/* NOLINTBEGIN(misc-use-internal-linkage) */
int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned int seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t most);
const char *__lsan_default_suppressions(void);
/* NOLINTEND(misc-use-internal-linkage) */
#pragma GCC visibility pop

static const struct fuzz_target *target = fuzz_targets;

int LLVMFuzzerInitialize(const int *, char ***argv)
{
	while (target->name && strcmp(target->name, path_basename(**argv)))
		target++;
	REQUIRE(target->name);
	return 0;
}

/* libFuzzer's own limit is on the wall clock, which a busy machine would cut short. */
static void stop_after_cpu_seconds(void)
{
	static unsigned long runs;
	static bool is_stopping;
	const char *limit = getenv("FUZZ_CPU_SECONDS");
	struct tms cpu;

	/* Formats are tried in a child first. */
	times(&cpu);
	long used = (cpu.tms_utime + cpu.tms_stime + cpu.tms_cutime + cpu.tms_cstime) /
		    sysconf(_SC_CLK_TCK);

	runs++;
	if (is_stopping || !limit || used < strtol(limit, nullptr, 10))
		return;
	is_stopping = true;
	fprintf(stderr, "Done %lu runs in %ld s of CPU\n", runs, used);
	/* Its request for a graceful exit. */
	raise(SIGUSR1);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	fuzz_run(target, bytes, size);
	stop_after_cpu_seconds();
	return 0;
}

/* Where there are offsets, most changes stay inside a window, and all other bytes in place. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned int seed)
{
	enum { WINDOW = 24, ONE_FREE_IN = 16 };

	if (!target->has_offsets || size <= WINDOW || seed % ONE_FREE_IN == 0)
		return LLVMFuzzerMutate(bytes, size, most);
	LLVMFuzzerMutate(bytes + seed / ONE_FREE_IN % (size - WINDOW + 1), WINDOW, WINDOW);
	return size;
}

/* libtraceevent loses a token at many a syntax error. */
const char *__lsan_default_suppressions(void)
{
	/* The stacks that are kept here are too short to reach tep_parse_format(). */
	return "leak:libtraceevent.so\n";
}
