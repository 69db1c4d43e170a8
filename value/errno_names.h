/* The names of errno values, those that stay inside the kernel included. */
#ifndef VALUE_ERRNO_NAMES_H
#define VALUE_ERRNO_NAMES_H

#include <stdbool.h>

enum { MAX_ERRNO = 4095 };

/* number is positive. NULL if it has no name. */
const char *errno_name(int number);

bool errno_of_name(const char *name, int *number);

#endif
