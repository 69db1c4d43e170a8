#include "record/live/proc.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>

#include "base/file.h"

enum { MAX_STATUS_SIZE = 1 << 20 };

DEFINE_AUTO_POINTER(DIR, closedir)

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
	return NULL;
}

struct sonde_error *proc_list_threads(pid_t pid, struct pid_vec *tids)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	struct sonde_error *error = proc_list_numbers(path, tids);
	if (error && (sonde_error_errno(error) == ENOENT || sonde_error_errno(error) == ESRCH))
		return error_tolerate(error);
	return error;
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

struct sonde_error *proc_process_of(pid_t tid, pid_t *pid)
{
	static const char key[] = "\nTgid:";
	AUTO_TEXT struct text status = { 0 };
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", tid);
	TRY(file_read(AT_FDCWD, path, MAX_STATUS_SIZE, &status));
	const char *line = strstr(text_string(&status), key);
	*pid = line ? (pid_t)strtol(line + strlen(key), NULL, 10) : tid;
	return NULL;
}

int compare_pids(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}
