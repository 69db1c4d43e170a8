/* Scope owns resources: a variable marked AUTO is released on every way out of its block. */
#ifndef BASE_CLEANUP_H
#define BASE_CLEANUP_H

#include <stdlib.h>
#include <unistd.h>

/* For a struct held by value: release takes its address. */
#define AUTO(release) __attribute__((cleanup(release)))

/* For a pointer: DEFINE_AUTO_POINTER(DIR, closedir) allows AUTO_POINTER(closedir) DIR *dir. */
#define AUTO_POINTER(release) AUTO(release##_if_set)
#define DEFINE_AUTO_POINTER(type, release) \
	static inline void release##_if_set(typeof(type) **pointer) \
	{ \
		if (*pointer) \
			(void)release(*pointer); \
	}

static inline void free_pointee(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_if_open(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

#define AUTO_FREE AUTO(free_pointee)
#define AUTO_CLOSE AUTO(close_if_open)

/* Hands ownership out of an AUTO variable. */
#define TAKE(pointer) \
	({ \
		typeof(pointer) taken = (pointer); \
		(pointer) = nullptr; \
		taken; \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

#endif
