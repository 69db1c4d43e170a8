#include "tracefs/lock.h"

#include <errno.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/random.h>

#include "tracefs/mount.h"

/* It exists wherever either kind of probe does, and other users cannot open it. */
#define LOCKED_FILE "dynamic_events"

enum { TOKEN_DIGITS = 8, MAX_PID_DIGITS = 7 };

static struct sonde_error *open_locked_file(int tracefs, int *fd)
{
	*fd = openat(tracefs, LOCKED_FILE, O_RDONLY | O_CLOEXEC);
	if (*fd >= 0)
		return nullptr;
	if (errno != ENOENT)
		return tracefs_open_error(errno, LOCKED_FILE);
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_UNSUPPORTED,
				"this kernel has no kprobes and no uprobes"),
		"use a kernel built with CONFIG_KPROBE_EVENTS and CONFIG_UPROBE_EVENTS");
}

static struct sonde_error *take_names_lock(int tracefs, int operation, int *lock)
{
	AUTO_CLOSE int fd = -1;

	TRY(open_locked_file(tracefs, &fd));
	if (TEMP_FAILURE_RETRY(flock(fd, operation)))
		return errno == EWOULDBLOCK ? sonde_error_new(SONDE_ERROR_BUSY,
							      "another sonde is changing probes")
					    : sonde_error_from_errno(errno, "cannot lock tracefs");
	*lock = take_fd(&fd);
	return nullptr;
}

struct sonde_error *lock_names(int tracefs, int *lock)
{
	return take_names_lock(tracefs, LOCK_EX, lock);
}

struct sonde_error *try_lock_names(int tracefs, int *lock)
{
	return take_names_lock(tracefs, LOCK_EX | LOCK_NB, lock);
}

static struct flock byte_at(uint32_t token, short type)
{
	return (struct flock){ .l_type = type, .l_whence = SEEK_SET, .l_start = token, .l_len = 1 };
}

struct sonde_error *group_claim(int tracefs, struct group_claim *claim)
{
	AUTO_CLOSE int fd = -1;

	TRY(open_locked_file(tracefs, &fd));
	if (getrandom(&claim->token, sizeof(claim->token), 0) < 0)
		return sonde_error_from_errno(errno, "cannot get a random name");
	claim->token &= INT32_MAX;
	struct flock byte = byte_at(claim->token, F_RDLCK);
	if (fcntl(fd, F_OFD_SETLK, &byte))
		return sonde_error_from_errno(errno, "cannot lock tracefs");
	snprintf(claim->group, sizeof(claim->group), TEMPORARY_GROUP_PREFIX "%d_%0*x", getpid(),
		 TOKEN_DIGITS, claim->token);
	claim->lock = take_fd(&fd);
	return nullptr;
}

bool group_is_temporary(const char *group, pid_t *pid)
{
	if (!starts_with(group, TEMPORARY_GROUP_PREFIX))
		return false;
	const char *number = group + strlen(TEMPORARY_GROUP_PREFIX);
	size_t digits = strspn(number, "0123456789");
	if (!digits || digits > MAX_PID_DIGITS || number[digits] != '_')
		return false;
	const char *token = number + digits + 1;
	*pid = (pid_t)strtol(number, nullptr, 10);
	return strspn(token, "0123456789abcdef") == TOKEN_DIGITS && !token[TOKEN_DIGITS];
}

bool group_is_orphan(int tracefs, const char *group)
{
	pid_t pid;

	if (!group_is_temporary(group, &pid))
		return false;
	AUTO_CLOSE int fd = openat(tracefs, LOCKED_FILE, O_RDONLY | O_CLOEXEC);
	struct flock byte =
		byte_at((uint32_t)strtoul(strrchr(group, '_') + 1, nullptr, 16), F_WRLCK);
	return fd >= 0 && !fcntl(fd, F_OFD_GETLK, &byte) && byte.l_type == F_UNLCK;
}
