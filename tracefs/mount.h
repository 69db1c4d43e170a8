/* Finding tracefs. All other access goes through the descriptor of its top folder. */
#ifndef TRACEFS_MOUNT_H
#define TRACEFS_MOUNT_H

#include "base/error.h"

/* For questions, such as a dry run asks: it changes nothing. */
struct sonde_error *tracefs_find(int *tracefs);

/* The same, but it mounts tracefs if need be. */
struct sonde_error *tracefs_mount(int *tracefs);

/* The error for a file of tracefs that could not be opened, with the remedy. */
struct sonde_error *tracefs_open_error(int number, const char *name);

#endif
