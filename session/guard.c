#include "session/guard.h"

#include <fcntl.h>
#include <signal.h>

static int take_lease(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	/* A broken lease sends its owner a signal. There is none, but for a moment: use a harmless
	 * one. */
	if (fd < 0 || fcntl(fd, F_SETSIG, SIGURG) || fcntl(fd, F_SETLEASE, F_RDLCK))
		return -1;
	(void)fcntl(fd, F_SETOWN, 0);
	return take_fd(&fd);
}

struct sonde_error *guard_add(struct guard *guard, const char *path)
{
	if (!path)
		return nullptr;
	VEC_FOR_EACH(file, guard)
		if (!strcmp(file->path, path))
			return nullptr;
	TRY(VEC_RESERVE(guard, 1));
	guard->items[guard->count++] =
		(struct guarded_file){ path, file_stamp_of(path), take_lease(path), false };
	return nullptr;
}

bool guard_is_tripped(struct guard *guard)
{
	VEC_FOR_EACH(file, guard) {
		file->is_wanted_by_writer =
			file->lease >= 0
				? fcntl(file->lease, F_GETLEASE) == F_UNLCK
				: file_state_since(file->path, file->stamp) == FILE_OVERWRITTEN;
		if (file->is_wanted_by_writer)
			return true;
	}
	return false;
}

void guard_release(struct guard *guard, const struct sonde_observer *observer)
{
	VEC_FOR_EACH(file, guard) {
		if (file->is_wanted_by_writer)
			observer_warn(
				observer,
				"tracing stopped early: %s is being overwritten, and its probes "
				"could crash the new code",
				file->path);
		/* A path through /proc ends with its process. */
		else if (!starts_with(file->path, "/proc/") &&
			 file_state_since(file->path, file->stamp) == FILE_REPLACED)
			observer_warn(
				observer,
				"%s was replaced or deleted during the run: only the old file "
				"was probed",
				file->path);
		close_if_open(&file->lease);
	}
	vec_free(guard);
}
