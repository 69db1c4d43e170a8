#include "record/live/proc.h"

#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/file.h"

enum { MAX_STATUS_SIZE = 1 << 20 };

struct sonde_error *proc_list_numbers(const char *path, struct pid_vec *numbers)
{
	AUTO_POINTER(closedir) DIR *folder = opendir(path);

	if (!folder)
		return sonde_error_from_errno(errno, "cannot list %s", path);
	for (const struct dirent *entry; (entry = readdir(folder));) {
		char *end;
		long number = strtol(entry->d_name, &end, 10);

		if (!*end)
			TRY(VEC_PUSH(numbers, (pid_t)number));
	}
	return nullptr;
}

static struct sonde_error *unless_gone(struct sonde_error *error)
{
	if (error && (sonde_error_errno(error) == ENOENT || sonde_error_errno(error) == ESRCH))
		return error_tolerate(error);
	return error;
}

struct sonde_error *proc_list_threads(pid_t pid, struct pid_vec *tids)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return unless_gone(proc_list_numbers(path, tids));
}

bool proc_read_comm(pid_t pid, pid_t tid, char comm[COMM_SIZE])
{
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/comm", pid, tid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	memset(comm, 0, COMM_SIZE);
	ssize_t length = fd < 0 ? -1 : read(fd, comm, COMM_SIZE);
	/* The last byte is a newline, or more of a kernel thread's name than a record has. */
	if (length > 0)
		comm[length - 1] = '\0';
	return length > 0;
}

static struct sonde_error *read_status(pid_t tid, struct text *status)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", tid);
	return file_read(AT_FDCWD, path, MAX_STATUS_SIZE, status);
}

/* What follows the key, or an empty string. */
static const char *status_value(struct text *status, const char *key)
{
	const char *line = strstr(text_string(status), key);

	return line ? line + strlen(key) : "";
}

struct sonde_error *proc_process_of(pid_t tid, pid_t *pid)
{
	AUTO_TEXT struct text status = {};

	TRY(read_status(tid, &status));

	const char *process = status_value(&status, "\nTgid:");
	*pid = *process ? (pid_t)strtol(process, nullptr, 10) : tid;
	return nullptr;
}

struct sonde_error *proc_read_nap(pid_t tid, uint64_t *nap)
{
	AUTO_TEXT struct text status = {};

	TRY(unless_gone(read_status(tid, &status)));
	*nap = *status_value(&status, "\nState:\t") == 'S'
		       ? strtoull(status_value(&status, "\nvoluntary_ctxt_switches:"), nullptr, 10)
		       : 0;
	return nullptr;
}

/* The file has the call's number, unless the thread has just woken: then it may be any. */
static struct sonde_error *read_is_cloning(pid_t tid, bool *is_cloning)
{
	AUTO_TEXT struct text call = {};
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/syscall", tid, tid);
	TRY(error_tolerate(file_read(AT_FDCWD, path, MAX_STATUS_SIZE, &call)));

	long number = strtol(text_string(&call), nullptr, 10);
	*is_cloning = number == SYS_clone || number == SYS_clone3 ||
		      starts_with(text_string(&call), "running");
	return nullptr;
}

/* The line is "TID (COMM) STATE", ten more numbers, and the ticks in user and in kernel mode. */
struct sonde_error *proc_read_progress(pid_t tid, struct thread_progress *progress)
{
	enum { USER_TICKS = 11, KERNEL_TICKS };
	AUTO_TEXT struct text line = {};
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", tid, tid);
	TRY(unless_gone(file_read(AT_FDCWD, path, MAX_STATUS_SIZE, &line)));

	const char *word = strrchr(text_string(&line), ')');
	int state = word && word[1] ? word[2] : 'X';
	*progress = (struct thread_progress){ .is_at_rest = state != 'R' && state != 'D' };
	for (int i = 0; i <= KERNEL_TICKS && word && (word = strchr(word + 1, ' ')); i++)
		if (i >= USER_TICKS)
			progress->ticks += strtoull(word, nullptr, 10);
	progress->has_run = state != 'R' || progress->ticks;
	return state == 'D' ? read_is_cloning(tid, &progress->is_cloning) : nullptr;
}

int compare_pids(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}
