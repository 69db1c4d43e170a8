/*
 * Linked into a copy of sonde, to fail its allocations and those of its libraries. A site is the
 * last few calls that led to an allocation. By the environment:
 *
 *	FAIL_SITE=N     the first allocation from the Nth new site fails
 *	KEEP_FAILING=1  so do all after it
 *	SITE_DEPTH=N    how many calls make a site
 *
 * stderr gets the failed allocation's stack, for addr2line, and at exit a line with the number of
 * sites and of the blocks that were not freed.
 */
#include <errno.h>
#include <execinfo.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/util.h"
#include "dwarf/fast_hash.h"

#define EXPORTED __attribute__((visibility("default")))

enum { SLOTS = 1 << 16, DEFAULT_DEPTH = 3, OWN_FRAMES = 2, SHOWN_FRAMES = 14, POISON = 0xa5 };

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *block);
void __libc_freeres(void);

static struct {
	pid_t pid; /* 0 until the program starts */
	long failing_site;
	long depth;
	bool keeps_failing;
} settings;

static _Atomic uint64_t seen[SLOTS];
static atomic_long sites, blocks;
static atomic_bool has_failed;

static bool is_new(uint64_t hash)
{
	for (uint64_t slot = hash >> 32;; slot++) {
		uint64_t found = 0;

		if (atomic_compare_exchange_strong(&seen[slot % SLOTS], &found, hash))
			return true;
		if (found == hash)
			return false;
	}
}

/* Children are spared: the cleaner is one. */
static __attribute__((noinline)) bool must_fail(void)
{
	void *frames[SHOWN_FRAMES];

	if (getpid() != settings.pid || (has_failed && !settings.keeps_failing))
		return false;
	if (!has_failed) {
		int count = backtrace(frames, (int)MIN(settings.depth + OWN_FRAMES, SHOWN_FRAMES));

		if (!is_new(fast_hash(frames, (size_t)count * sizeof(*frames))) ||
		    ++sites != settings.failing_site)
			return false;
		has_failed = true;
		backtrace_symbols_fd(frames, backtrace(frames, SHOWN_FRAMES), STDERR_FILENO);
	}
	errno = ENOMEM;
	return true;
}

static void *counted(void *block)
{
	blocks += block != nullptr;
	return block;
}

EXPORTED void *malloc(size_t size)
{
	return must_fail() ? nullptr : counted(__libc_malloc(size));
}

EXPORTED void *calloc(size_t count, size_t size)
{
	return must_fail() ? nullptr : counted(__libc_calloc(count, size));
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
	return must_fail() ? nullptr : counted(__libc_memalign(alignment, size));
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
	*block = aligned_alloc(alignment, size);
	return *block ? 0 : ENOMEM;
}

EXPORTED void *realloc(void *block, size_t size)
{
	if (must_fail())
		return nullptr;
	blocks -= block != nullptr;
	return counted(__libc_realloc(block, size));
}

EXPORTED void free(void *block)
{
	blocks -= block != nullptr;
	__libc_free(block);
}

static long setting(const char *name, long otherwise)
{
	const char *value = getenv(name);

	return value ? strtol(value, nullptr, 10) : otherwise;
}

static void report(void)
{
	if (getpid() != settings.pid)
		return;
	settings.pid = 0;
	__libc_freeres();
	fprintf(stderr, "scarce memory: %ld sites, %ld blocks\n", sites, blocks);
}

__attribute__((constructor)) static void start(void)
{
	settings.failing_site = setting("FAIL_SITE", 0);
	settings.depth = setting("SITE_DEPTH", DEFAULT_DEPTH);
	settings.keeps_failing = setting("KEEP_FAILING", false);
	/* Its first call allocates. */
	backtrace(&(void *){ nullptr }, 1);
	mallopt(M_PERTURB, POISON);
	atexit(report);
	settings.pid = getpid();
}
