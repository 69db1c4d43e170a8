/*
 * A uprobe stays at its offset when its file is overwritten in place, as cp does it, and there it
 * can crash the new code. So a session holds a lease on each probed file: whoever opens one for
 * writing waits until the session has noticed, and has taken its breakpoints out.
 */
#ifndef SESSION_GUARD_H
#define SESSION_GUARD_H

#include "session/stamp.h"

struct guarded_file {
	const char *path;
	struct file_stamp stamp;
	int lease; /* -1 where the file system or another writer does not allow one */
	bool is_wanted_by_writer;
};
struct guard VEC_OF(struct guarded_file);

/* path must outlive the guard. It may be NULL, or one that is guarded already. */
struct sonde_error *guard_add(struct guard *guard, const char *path);

/* Whether the events must be closed now. */
bool guard_is_tripped(struct guard *guard);

/* After the events are closed. Warns of the files that changed, and leaves the guard empty. */
void guard_release(struct guard *guard, const struct sonde_observer *observer);

#endif
