#include "record/tasks.h"

#include <stdio.h>

/* In all processes together. A fork copies them, so a small file could ask for any number. */
enum { MAX_MAPPINGS = 1 << 24 };

static void leave_process(struct tasks *tasks, struct thread *thread)
{
	struct process *process = TAKE(thread->process);

	if (!process || --process->users)
		return;
	tasks->mapping_count -= process->maps.sorted.count;
	vec_free(&process->maps.sorted);
	free(process);
}

static void join_process(struct tasks *tasks, struct thread *thread, struct process *process)
{
	process->users++;
	leave_process(tasks, thread);
	thread->process = process;
}

static struct sonde_error *start_process(struct tasks *tasks, struct thread *thread)
{
	struct process *process = calloc(1, sizeof(*process));

	TRY_ALLOC(process);
	process->serial = ++tasks->process_count;
	join_process(tasks, thread, process);
	return nullptr;
}

static struct thread *known_thread(const struct tasks *tasks, int32_t tid)
{
	struct thread *thread;

	HASH_FIND(hh, tasks->threads, &tid, sizeof(tid), thread);
	return thread;
}

static void forget_thread(struct tasks *tasks, struct thread *thread)
{
	if (!thread)
		return;
	HASH_DEL(tasks->threads, thread);
	leave_process(tasks, thread);
	free(thread);
	tasks->last_found = nullptr;
}

static struct sonde_error *add_thread(struct tasks *tasks, int32_t pid, int32_t tid,
				      struct thread **added)
{
	AUTO_FREE struct thread *thread = calloc(1, sizeof(*thread));
	struct thread *leader = nullptr;

	TRY_ALLOC(thread);
	if (pid != tid && pid != -1)
		TRY(tasks_look_up(tasks, pid, pid, &leader));
	thread->pid = pid;
	thread->tid = tid;
	snprintf(thread->comm, sizeof(thread->comm), tid ? ":%d" : "swapper", tid);
	if (leader)
		join_process(tasks, thread, leader->process);
	else
		TRY(start_process(tasks, thread));
	HASH_ADD(hh, tasks->threads, tid, sizeof(thread->tid), thread);
	if (!HASH_WAS_ADDED(thread)) {
		leave_process(tasks, thread);
		return sonde_error_no_memory();
	}
	*added = TAKE(thread);
	return nullptr;
}

struct sonde_error *tasks_look_up(struct tasks *tasks, int32_t pid, int32_t tid,
				  struct thread **thread)
{
	*thread = known_thread(tasks, tid);
	/* The number has gone to a thread of another process, whose FORK was not seen. */
	if (*thread && (*thread)->pid != pid && pid != -1)
		forget_thread(tasks, TAKE(*thread));
	if (!*thread)
		TRY(add_thread(tasks, pid, tid, thread));
	tasks->last_found = *thread;
	return nullptr;
}

static struct sonde_error *count_mappings(struct tasks *tasks, size_t before, size_t now)
{
	tasks->mapping_count = tasks->mapping_count - before + now;
	if (tasks->mapping_count <= MAX_MAPPINGS)
		return nullptr;
	return sonde_error_new(SONDE_ERROR_LIMIT, "the processes have more than %d mappings",
			       MAX_MAPPINGS);
}

static struct sonde_error *inherit_maps(struct tasks *tasks, struct process *child,
					const struct process *parent)
{
	VEC_FOR_EACH(mapping, &parent->maps.sorted)
		TRY(VEC_PUSH(&child->maps.sorted, *mapping));
	return count_mappings(tasks, 0, child->maps.sorted.count);
}

static struct sonde_error *follow_fork(struct tasks *tasks, const struct side_record *record)
{
	const struct task_record *fork = &record->task;
	struct thread *child;

	forget_thread(tasks, known_thread(tasks, fork->tid));
	TRY(add_thread(tasks, fork->pid, fork->tid, &child));

	const struct thread *parent = known_thread(tasks, fork->parent_tid);
	if (!parent || parent == child || parent->pid != fork->parent_pid)
		return nullptr;
	if (parent->has_comm)
		memcpy(child->comm, parent->comm, sizeof(child->comm));
	child->has_comm = parent->has_comm;
	/* perf marks the FORK that it makes up for a process that was already running. */
	if (fork->pid != fork->tid || parent->process == child->process ||
	    record->header.misc & PERF_RECORD_MISC_FORK_EXEC)
		return nullptr;
	return inherit_maps(tasks, child->process, parent->process);
}

static struct sonde_error *follow_comm(struct tasks *tasks, const struct side_record *record)
{
	struct thread *thread;

	TRY(tasks_find(tasks, record->task.pid, record->task.tid, &thread));
	memset(thread->comm, 0, sizeof(thread->comm));
	memcpy(thread->comm, record->task.comm, strnlen(record->task.comm, COMM_SIZE - 1));
	thread->has_comm = true;
	if (!(record->header.misc & PERF_RECORD_MISC_COMM_EXEC))
		return nullptr;
	/* A thread that runs exec takes the number of its leader, which has exited by now. */
	thread->has_exited = false;
	return start_process(tasks, thread);
}

static void follow_exit(struct tasks *tasks, int32_t tid)
{
	struct thread *thread = known_thread(tasks, tid);

	if (!thread || thread->has_exited)
		return;
	thread->has_exited = true;

	int32_t *slot = &tasks->exited[tasks->exit_count++ % EXITED_THREADS_KEPT];
	struct thread *oldest = known_thread(tasks, *slot);

	*slot = tid;
	if (!oldest || !oldest->has_exited || oldest == thread)
		return;
	/* New threads find their process through its leader. */
	if (oldest->tid != oldest->pid || oldest->process->users == 1)
		forget_thread(tasks, oldest);
}

struct sonde_error *tasks_follow(struct tasks *tasks, const struct side_record *record)
{
	if (record->header.type == PERF_RECORD_FORK)
		return follow_fork(tasks, record);
	if (record->header.type == PERF_RECORD_COMM)
		return follow_comm(tasks, record);
	follow_exit(tasks, record->task.tid);
	return nullptr;
}

struct sonde_error *tasks_map(struct tasks *tasks, const struct mmap_record *record,
			      struct image *image)
{
	struct thread *thread;

	TRY(tasks_find(tasks, record->pid, record->tid, &thread));

	struct maps *maps = &thread->process->maps;
	size_t before = maps->sorted.count;

	TRY(maps_add(maps, (struct mapping){ record->start, record->start + record->length,
					     record->file_offset, image }));
	return count_mappings(tasks, before, maps->sorted.count);
}

void tasks_free(struct tasks *tasks)
{
	while (tasks->threads)
		forget_thread(tasks, tasks->threads);
}
