/* Threads and their processes, as they are at the time of the last record. */
#ifndef RECORD_TASKS_H
#define RECORD_TASKS_H

#include "base/hash.h"
#include "record/maps.h"
#include "record/sample.h"

enum { EXITED_THREADS_KEPT = 1024 };

/* One address space: exec makes a new one. */
struct process {
	struct maps maps;
	uint64_t serial; /* no other has it */
	size_t users;
};

struct thread {
	int32_t tid;
	int32_t pid;
	char comm[COMM_SIZE]; /* ":TID" until it is known */
	bool has_comm;
	bool has_exited;
	struct process *process;
	UT_hash_handle hh;
};

/* A zeroed one is empty. */
struct tasks {
	struct thread *threads;
	struct thread *last_found;
	/* A thread still runs, and hits probes, for a while after its EXIT record. */
	int32_t exited[EXITED_THREADS_KEPT];
	uint64_t exit_count;
	uint64_t process_count;
	size_t mapping_count;
};

void tasks_free(struct tasks *tasks);

struct sonde_error *tasks_look_up(struct tasks *tasks, int32_t pid, int32_t tid,
				  struct thread **thread);

/* Makes the thread if nothing has told of it. It is valid until the tasks next change. */
static inline struct sonde_error *tasks_find(struct tasks *tasks, int32_t pid, int32_t tid,
					     struct thread **thread)
{
	*thread = tasks->last_found;
	if (*thread && (*thread)->tid == tid && (*thread)->pid == pid)
		return nullptr;
	return tasks_look_up(tasks, pid, tid, thread);
}

/* Takes a COMM, FORK or EXIT record. */
struct sonde_error *tasks_follow(struct tasks *tasks, const struct side_record *record);

struct sonde_error *tasks_map(struct tasks *tasks, const struct mmap_record *record,
			      struct image *image);

#endif
