/* Each check either describes what it found, or fails with the error that a command would give. */
#include <sonde/doctor.h>

#include <errno.h>
#include <linux/capability.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/options.h"
#include "probe/kernel/kernel.h"
#include "session/orphans.h"
#include "tracefs/mount.h"
#include "tracefs/running.h"

struct examination {
	struct sonde_target_options options;
	int tracefs; /* -1 if it cannot be opened */
	struct sonde_check check;
	struct arena arena;
};

static struct sonde_error *conclude(struct examination *exam, enum sonde_check_status status,
				    const char *finding, const char *remedy)
{
	TRY_ALLOC(finding);
	exam->check.status = status;
	exam->check.finding = finding;
	exam->check.remedy = remedy;
	return nullptr;
}

static bool has_capability(unsigned int number)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};

	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[CAP_TO_INDEX(number)].effective >> number % 32 & 1);
}

static struct sonde_error *check_privilege(struct examination *exam)
{
	if (has_capability(CAP_SYS_ADMIN) && geteuid() == 0)
		return conclude(exam, SONDE_CHECK_OK, "root, with CAP_SYS_ADMIN", nullptr);
	if (geteuid() == 0)
		return conclude(exam, SONDE_CHECK_FAILED, "root, but without CAP_SYS_ADMIN",
				"give this container CAP_SYS_ADMIN, or run sonde on the host");
	return conclude(exam, SONDE_CHECK_FAILED,
			"not root: add -n, funcs, lines, vars, script and report still work",
			"run sonde with sudo to add or trace probes");
}

static struct sonde_error *check_tracefs(struct examination *exam)
{
	struct sonde_error *error = tracefs_find(&exam->tracefs);

	if (error_is(error, SONDE_ERROR_NOT_FOUND))
		exam->check.status = SONDE_CHECK_WARNING;
	TRY(error);
	if (faccessat(exam->tracefs, "tracing_on", W_OK, AT_EACCESS))
		return tracefs_open_error(errno, "the control files");
	return conclude(exam, SONDE_CHECK_OK, "mounted and writable", nullptr);
}

/* The same option gives tracefs its file and perf its event source, which anybody can see. */
static struct sonde_error *check_probes(struct examination *exam, const char *file,
					const char *source, const char *remedy)
{
	if (exam->tracefs >= 0 ? faccessat(exam->tracefs, file, F_OK, 0) : access(source, F_OK))
		return conclude(exam, SONDE_CHECK_FAILED, "this kernel was built without them",
				remedy);
	return conclude(exam, SONDE_CHECK_OK, "supported", nullptr);
}

static struct sonde_error *check_kprobes(struct examination *exam)
{
	return check_probes(exam, "kprobe_events", "/sys/bus/event_source/devices/kprobe",
			    "to probe the kernel, boot one built with CONFIG_KPROBE_EVENTS");
}

static struct sonde_error *check_uprobes(struct examination *exam)
{
	return check_probes(exam, "uprobe_events", "/sys/bus/event_source/devices/uprobe",
			    "to probe programs, boot a kernel built with CONFIG_UPROBE_EVENTS");
}

static struct sonde_error *check_lockdown(struct examination *exam)
{
	TRY(lockdown_check());
	return conclude(exam, SONDE_CHECK_OK,
			running_lockdown() == LOCKDOWN_INTEGRITY ? "integrity, which allows probes"
								 : "none",
			nullptr);
}

static struct sonde_error *check_btf(struct examination *exam)
{
	if (access("/sys/kernel/btf/vmlinux", R_OK) == 0)
		return conclude(exam, SONDE_CHECK_OK,
				"present: functions have typed parameters even without debuginfo",
				nullptr);
	return conclude(
		exam, SONDE_CHECK_WARNING,
		"absent: without debuginfo, functions have only $argN and registers",
		"install the kernel's debuginfo, or boot one built with CONFIG_DEBUG_INFO_BTF");
}

static struct sonde_error *check_debuginfo(struct examination *exam)
{
	AUTO_POINTER(sonde_target_close) struct sonde_target *target = nullptr;
	struct image *core;

	exam->check.status = SONDE_CHECK_WARNING;
	TRY(kernel_target_open(&exam->options, &target));
	struct kernel_target *kernel = kernel_of(target);
	TRY(image_of_core(kernel, &core));
	if (!kernel->is_running)
		return conclude(exam, SONDE_CHECK_WARNING,
				arena_printf(&exam->arena,
					     "the file given is for another kernel, Linux %s",
					     kernel->files.release),
				"give the vmlinux of the running kernel, or leave out -k");
	if (!binary_has_debuginfo(core->binary))
		return image_lacks_debuginfo(kernel, core);
	return conclude(exam, SONDE_CHECK_OK, arena_strdup(&exam->arena, binary_path(core->binary)),
			nullptr);
}

static struct sonde_error *check_leftovers(struct examination *exam)
{
	AUTO_LISTING struct listing listing = {};

	exam->check.status = SONDE_CHECK_UNKNOWN;
	if (exam->tracefs < 0)
		return conclude(exam, SONDE_CHECK_UNKNOWN, "it takes tracefs to tell", nullptr);
	TRY(listing_read(exam->tracefs, &listing));
	size_t orphans = orphans_count(exam->tracefs, &listing);
	unsigned int installed = HASH_COUNT(listing.events);
	if (orphans)
		return conclude(exam, SONDE_CHECK_WARNING,
				arena_printf(&exam->arena,
					     "%zu temporary probe%s outlived a killed sonde",
					     orphans, orphans == 1 ? "" : "s"),
				"the next sonde add, del, trace or record removes them");
	if (installed)
		return conclude(exam, SONDE_CHECK_OK,
				arena_printf(&exam->arena,
					     "none from a killed sonde; %u installed on purpose",
					     installed),
				"'sonde list' shows them, and 'sonde del' removes them");
	return conclude(exam, SONDE_CHECK_OK, "no probe is installed", nullptr);
}

static const struct {
	const char *name;
	struct sonde_error *(*run)(struct examination *exam);
} checks[] = {
	{ "privilege", check_privilege }, { "tracefs", check_tracefs },
	{ "kprobes", check_kprobes },	  { "uprobes", check_uprobes },
	{ "lockdown", check_lockdown },	  { "btf", check_btf },
	{ "debuginfo", check_debuginfo }, { "leftovers", check_leftovers },
};

static void examination_end(struct examination *exam)
{
	close_if_open(&exam->tracefs);
	arena_free(&exam->arena);
}

struct sonde_error *sonde_doctor(const struct sonde_target_options *options,
				 sonde_check_handler *handle, void *context)
{
	AUTO(examination_end) struct examination exam = { .tracefs = -1 };

	TRY(OPTIONS_COPY(&exam.options, options));
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		exam.check = (struct sonde_check){ .name = checks[i].name,
						   .status = SONDE_CHECK_FAILED };
		AUTO_POINTER(sonde_error_free) struct sonde_error *error = checks[i].run(&exam);

		if (error_is(error, SONDE_ERROR_NO_MEMORY))
			return TAKE(error);
		if (error) {
			exam.check.finding = sonde_error_message(error);
			exam.check.remedy = sonde_error_hint(error);
		}
		TRY(handle(context, &exam.check));
	}
	return nullptr;
}
