/*
 * The kernel raises a marker's semaphore in the first writable mapping of its page. lld puts that
 * page in two, and the first is made read-only only after exec. So in a process that starts while
 * the marker is probed, the kernel raises a copy that nobody reads, and later lowers the real one.
 */
#ifndef SESSION_SEMAPHORES_H
#define SESSION_SEMAPHORES_H

#include "probe/plan.h"

struct semaphore {
	uint64_t inode;
	uint64_t offset; /* in the file */
};
struct semaphore_vec VEC_OF(struct semaphore);

/* Adds those of the probe that the kernel may miss. */
struct sonde_error *semaphores_add(struct semaphore_vec *semaphores,
				   const struct planned_probe *probe);

/* In a child that is stopped after its exec: gives each real semaphore the value of its copy. */
void semaphores_repair(const struct semaphore_vec *semaphores, pid_t pid);

#endif
