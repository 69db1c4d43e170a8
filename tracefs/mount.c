#include "tracefs/mount.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <tracefs.h>

#include "tracefs/running.h"

#define USUAL_PATH "/sys/kernel/tracing"
#define NEED_ROOT \
	"run sonde as root, for example with sudo; 'add -n', 'funcs', 'lines' and 'vars' " \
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

static struct sonde_error *mount_error(void)
{
	if (errno == ENOMEM)
		return sonde_error_no_memory();
	if (access(USUAL_PATH, F_OK) && errno == ENOENT)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_UNSUPPORTED, "this kernel has no tracefs"),
			"use a kernel built with CONFIG_KPROBE_EVENTS and CONFIG_UPROBE_EVENTS");
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_PERMISSION,
				"tracefs is not mounted, and there is no privilege to mount it"),
		geteuid() ? NEED_ROOT : NEED_CAPABILITY);
}

/* A kernel that boots locked down never fills tracefs. Without securityfs it does not say so. */
static struct sonde_error *empty_error(void)
{
	TRY(lockdown_check());
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_PERMISSION,
				"tracefs is empty: the kernel turned tracing off as it booted"),
		"lockdown does that at 'confidentiality': reboot with lockdown=integrity");
}

struct sonde_error *tracefs_mount(int *tracefs)
{
	errno = 0;
	const char *path = tracefs_tracing_dir();
	if (!path)
		return mount_error();
	AUTO_CLOSE int top = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (top >= 0 && faccessat(top, "README", F_OK, 0) && errno == ENOENT)
		return empty_error();
	if (top >= 0) {
		*tracefs = take_fd(&top);
		return nullptr;
	}
	/* It is in the table of mounts, but under something that a sandbox has mounted. */
	if (errno == ENOENT)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_NOT_FOUND,
					"tracefs at %s is hidden by another mount", path),
			"run sonde outside this container or sandbox");
	if (errno != EACCES)
		return sonde_error_from_errno(errno, "cannot open %s", path);
	return sonde_error_with_hint(
		sonde_error_from_errno(EACCES, "no privilege to use tracefs at %s", path),
		NEED_ROOT);
}

/* Not tracefs_tracing_dir_is_mounted(), which leaks its answer at each call. */
struct sonde_error *tracefs_find(int *tracefs)
{
	struct statfs status;

	if (statfs(USUAL_PATH, &status) || status.f_type == TRACEFS_MAGIC)
		return tracefs_mount(tracefs);
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_NOT_FOUND, "tracefs is not mounted at " USUAL_PATH),
		"sonde mounts it when it is run as root to add, list or trace probes");
}
