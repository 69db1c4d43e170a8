/* The names of errno values, those that stay inside the kernel included. */
#ifndef VALUE_ERRNO_NAMES_H
#define VALUE_ERRNO_NAMES_H

#include <stdint.h>

enum { MAX_ERRNO = 4095 };

/* Whether a word is minus an errno, as ERR_PTR() makes it. */
static inline bool is_error_pointer(uint64_t word)
{
	return word >= -(uint64_t)MAX_ERRNO;
}

/* number is positive. NULL if it has no name. */
const char *errno_name(int number);

bool errno_of_name(const char *name, int *number);

#endif
