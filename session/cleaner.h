/*
 * Nothing runs in a process after SIGKILL, so a second one stands by. It is in a session of its own
 * and holds none of its owner's files. If the owner dies, it takes back an unfinished add and
 * removes the owner's temporary probes.
 */
#ifndef SESSION_CLEANER_H
#define SESSION_CLEANER_H

#include "session/child.h"

/* group is the owner's temporary group, or NULL for an add. */
struct sonde_error *cleaner_start(const char *group, struct child *cleaner);

/* For an owner that is too short of memory or descriptors to clean up. It holds no lock by now. */
void cleaner_take_over(struct child *cleaner);

/* Ends it without its doing anything. Accepts one that was never started. */
void cleaner_dismiss(struct child *cleaner);

#endif
