#include "record/live/open.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "record/live/attr.h"
#include "tracefs/running.h"

/* The kernel's own ENOTSUPP, which libc does not know. */
enum { KERNEL_ENOTSUPP = 524 };

/* Descriptors to keep free of events: for the output, /proc and debuginfo. */
enum { SPARE_DESCRIPTORS = 16 };

static bool raise_file_limit(rlim_t needed)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= MIN(needed, limit.rlim_max))
		return false;
	limit.rlim_cur = limit.rlim_max;
	return !setrlimit(RLIMIT_NOFILE, &limit);
}

int perf_open(struct perf_event_attr *attr, struct perf_place place, int leader, bool may_step_back)
{
	unsigned long flags = PERF_FLAG_FD_CLOEXEC | (place.in_cgroup ? PERF_FLAG_PID_CGROUP : 0);

	for (;;) {
		int fd = (int)syscall(SYS_perf_event_open, attr, place.tid, place.cpu, leader,
				      flags);
		int number = errno;

		if (fd >= 0) {
			(void)raise_file_limit((rlim_t)fd + SPARE_DESCRIPTORS);
			return fd;
		}
		if (number == EMFILE
			    ? !raise_file_limit(RLIM_INFINITY)
			    : number != EINVAL || !may_step_back || !attr_step_back(attr)) {
			errno = number;
			return -1;
		}
	}
}

static struct sonde_error *permission_error(int number, const char *event)
{
	AUTO_TEXT struct text level = {};

	TRY(lockdown_check());
	TRY(error_tolerate(
		file_read(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", 64, &level)));
	return sonde_error_with_hint(
		sonde_error_from_errno(number, "no privilege to record %s", event),
		"kernel.perf_event_paranoid is %ld: run as root with CAP_PERFMON or CAP_SYS_ADMIN, or "
		"set it to -1\nin a container, its seccomp profile must allow perf_event_open too",
		strtol(text_string(&level), nullptr, 10));
}

static struct sonde_error *explained(enum sonde_error_code code, const char *event,
				     const char *cause, const char *remedy)
{
	return sonde_error_with_hint(sonde_error_new(code, "cannot record %s: %s", event, cause),
				     "%s", remedy);
}

struct sonde_error *perf_open_error(int number, const char *event)
{
	switch (number) {
	case EACCES:
	case EPERM:
		return permission_error(number, event);
	case EMFILE:
		return explained(SONDE_ERROR_LIMIT, event, "too many open files",
				 "each event takes a descriptor for each CPU and thread: raise the "
				 "hard limit (ulimit -Hn), or use -a, -G or -C, or fewer events");
	case ENOSYS:
		return explained(SONDE_ERROR_UNSUPPORTED, event, "there is no perf_event_open",
				 "use a kernel built with CONFIG_PERF_EVENTS, outside any sandbox");
	case EINTR:
		return explained(SONDE_ERROR_BUSY, event, "an ftrace instance has it enabled",
				 "a uprobe serves ftrace or perf, not both: disable it there, or "
				 "give its spec instead of -e");
	case ENOEXEC:
	case KERNEL_ENOTSUPP:
		return explained(SONDE_ERROR_REJECTED, event,
				 "the kernel cannot probe that instruction",
				 "probe a line or an offset next to it");
	case EOVERFLOW:
		return explained(SONDE_ERROR_LIMIT, event, "its stacks would be too deep",
				 "lower max-stack, or raise kernel.perf_event_max_stack");
	case EINVAL:
		return explained(
			SONDE_ERROR_REJECTED, event, "the kernel refuses it",
			"the probe may have been deleted or its file cut short; a frequency "
			"must be within kernel.perf_event_max_sample_rate");
	default:
		return sonde_error_from_errno(number, "cannot record %s", event);
	}
}

struct sonde_error *perf_open_error_unless_gone(int number, const char *event)
{
	return number == ESRCH || number == ENODEV ? nullptr : perf_open_error(number, event);
}
