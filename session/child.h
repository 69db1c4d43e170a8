/* A forked process that waits for its parent's word, and learns of the parent's death. */
#ifndef SESSION_CHILD_H
#define SESSION_CHILD_H

#include <sys/types.h>

#include "base/error.h"

struct child {
	pid_t pid;  /* 0 before it is started and after it is reaped */
	int socket; /* open while pid is set, until it is hung up */
};

/* Runs body in a new process, which exits with what it returns. Returns once it is waiting. */
struct sonde_error *child_start(int (*body)(int socket, const void *context), const void *context,
				struct child *child);

/* In the child: blocks signals, takes a name and closes all other files. Returns the new socket. */
int child_isolate(int socket, const char *name);
/* In the child: says that it is ready, and waits. False if the parent died or hung up instead. */
bool child_wait_for_word(int socket);

void child_send_word(const struct child *child);

/* Hangs up, waits for the child to end and gives its wait status; 0 if there is no child. */
int child_reap(struct child *child);
/* For an isolated child. One that is stuck even against SIGKILL is not waited for. */
void child_kill(struct child *child);

#endif
