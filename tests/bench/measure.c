/*
 * Usage: measure REPORT COMMAND...
 * Runs a command, and writes its exit status, wall and CPU seconds and peak bytes to REPORT.
 * A child's peak memory starts at its parent's, which is why Python cannot do this itself.
 */
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
	FILE *report = argc > 2 ? fopen(argv[1], "we") : nullptr;
	struct rusage usage;
	pid_t child;
	int status;

	if (!report) {
		fputs("usage: measure REPORT COMMAND...\n", stderr);
		return 2;
	}
	double start = now();
	int failure = posix_spawnp(&child, argv[2], nullptr, nullptr, argv + 2, environ);
	if (failure || wait4(child, &status, 0, &usage) < 0) {
		fprintf(stderr, "cannot run %s: %s\n", argv[2], strerror(failure));
		return 1;
	}
	fprintf(report, "%d %.6f %.6f %ld\n",
		WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), now() - start,
		seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), usage.ru_maxrss * 1024);
	return fclose(report) ? 1 : 0;
}
