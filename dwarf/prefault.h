/* Page faults are a fifth of the time that a kernel's index takes to build. */
#ifndef DWARF_PREFAULT_H
#define DWARF_PREFAULT_H

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* For memory that is about to be filled: takes its faults in one call. Older kernels refuse. */
static inline void prefault(void *memory, size_t size)
{
	enum { WORTH_A_CALL = 128 * 1024 };
	size_t skipped = -(uintptr_t)memory % (size_t)getpagesize();

	if (size >= WORTH_A_CALL)
		(void)madvise((char *)memory + skipped, size - skipped, MADV_POPULATE_WRITE);
}

/* VEC_RESERVE for a vector that will get that many more items. */
#define VEC_PREPARE(vec, extra) \
	({ \
		struct sonde_error *reserve_failure = VEC_RESERVE(vec, extra); \
		if (!reserve_failure && (extra)) \
			prefault((vec)->items + (vec)->count, (extra) * sizeof(*(vec)->items)); \
		reserve_failure; \
	})

#endif
