/* The command of a session: forked first, so that events can be opened on it, and run later. */
#ifndef SESSION_LAUNCH_H
#define SESSION_LAUNCH_H

#include "session/child.h"
#include "session/semaphores.h"

/* Set command and diverts_output. */
struct launch {
	char *const *command;
	/* Standard output is taken, so the command's goes to standard error. */
	bool diverts_output;
	struct child child;
	int exited; /* can be read once it has; open while child.pid is set */
	bool is_running;
};

/* If this process dies before launch_run(), the child exits without running the command. */
struct sonde_error *launch_prepare(struct launch *launch);

/* Returns once the command has replaced the child, or failed to. */
struct sonde_error *launch_run(struct launch *launch, const struct semaphore_vec *semaphores);

bool launch_has_exited(const struct launch *launch);

/* The wait status; 0 if there is no child. One that was never run just exits. */
int launch_wait(struct launch *launch, bool terminate);

#endif
