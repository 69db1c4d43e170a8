/*
 * What lets many sondes share tracefs. The locks are on a file of tracefs itself, which every mount
 * and PID namespace sees as the same inode, and the kernel drops them when their holder dies.
 */
#ifndef TRACEFS_LOCK_H
#define TRACEFS_LOCK_H

#include <sys/types.h>

#include "tracefs/definition.h"

/* Held, until *lock is closed, from checking the names of lasting probes to changing them. */
struct sonde_error *lock_names(int tracefs, int *lock);

/* The same, but SONDE_ERROR_BUSY instead of waiting. */
struct sonde_error *try_lock_names(int tracefs, int *lock);

#define TEMPORARY_GROUP_PREFIX "sonde_"

/* A group sonde_PID_TOKEN, for one run's events. It is owned while byte TOKEN is locked. */
struct group_claim {
	char group[MAX_EVENT_NAME + 1];
	uint32_t token;
	int lock;
};

struct sonde_error *group_claim(int tracefs, struct group_claim *claim);

/* Whether group has that form. *pid is the owner's, in its own PID namespace. */
bool group_is_temporary(const char *group, pid_t *pid);

/* Whether group is temporary and its owner is known to be gone. */
bool group_is_orphan(int tracefs, const char *group);

#endif
