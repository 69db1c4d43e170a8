#include "tracefs/mount.h"

#include <errno.h>
#include <fcntl.h>
#include <tracefs.h>

#include "tracefs/running.h"

#define NEED_ROOT \
	"run sonde as root, for example with sudo; `add -n`, `funcs`, `lines` and `vars` " \
	"need no privilege"
#define NEED_CAPABILITY "give this container CAP_SYS_ADMIN, or run sonde on the host"

struct sonde_error *tracefs_open_error(int number, const char *name)
{
	struct sonde_error *error =
		sonde_error_from_errno(number, "cannot open %s in tracefs", name);

	if (number == EROFS)
		return sonde_error_with_hint(error, "tracefs is mounted read-only, as containers "
						    "have it: run sonde on the host");
	if (number != EACCES && number != EPERM)
		return error;
	struct sonde_error *lockdown = lockdown_check();
	if (lockdown) {
		sonde_error_free(error);
		return lockdown;
	}
	return sonde_error_with_hint(error, geteuid() ? NEED_ROOT : NEED_CAPABILITY);
}

static struct sonde_error *mount_error(bool tried)
{
	if (access("/sys/kernel/tracing", F_OK) && errno == ENOENT)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_UNSUPPORTED, "this kernel has no tracefs"),
			"use a kernel built with CONFIG_KPROBE_EVENTS and CONFIG_UPROBE_EVENTS");
	if (!tried)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_NOT_FOUND, "tracefs is not mounted"),
			"sonde mounts it when it is run as root to add, list or trace probes");
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_PERMISSION,
				"tracefs is not mounted, and there is no privilege to mount it"),
		geteuid() ? NEED_ROOT : NEED_CAPABILITY);
}

static struct sonde_error *open_top(bool mount, int *tracefs)
{
	const char *path = NULL;

	if (tracefs_tracing_dir_is_mounted(mount, &path) < 0 || !path)
		return mount_error(mount);
	*tracefs = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*tracefs >= 0)
		return NULL;
	if (errno != EACCES)
		return sonde_error_from_errno(errno, "cannot open %s", path);
	return sonde_error_with_hint(
		sonde_error_from_errno(EACCES, "no privilege to use tracefs at %s", path),
		NEED_ROOT);
}

struct sonde_error *tracefs_find(int *tracefs)
{
	return open_top(false, tracefs);
}

struct sonde_error *tracefs_mount(int *tracefs)
{
	return open_top(true, tracefs);
}
