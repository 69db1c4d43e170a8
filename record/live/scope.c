#include "record/live/scope.h"

#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>

#include "base/file.h"

enum { MAX_CPU_LIST_SIZE = 1 << 20 };

DEFINE_AUTO_POINTER(FILE, endmntent)

bool live_scope_is_command(const struct sonde_scope *options)
{
	return !options->pids && !options->tids && !options->cpus && !options->cgroup &&
	       !options->all;
}

struct sonde_error *cpus_read(const char *state, struct selection *cpus)
{
	AUTO_TEXT struct text list = {};
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/%s", state);
	TRY(file_read(AT_FDCWD, path, MAX_CPU_LIST_SIZE, &list));
	char *rest = list.bytes;
	return selection_parse(&(struct sonde_selection){ .cpus = next_line(&rest) }, cpus);
}

bool cpus_include(const struct selection *cpus, int cpu)
{
	return selection_has(cpus, &(struct origin){ .cpu = cpu }, "");
}

static struct sonde_error *choose_cpus(const struct interval_vec *wanted, struct live_scope *scope)
{
	AUTO(selection_free) struct selection present = {};
	const struct selection chosen = { .cpus = *wanted };

	TRY(cpus_read("present", &present));
	VEC_FOR_EACH(range, wanted)
		for (uint64_t cpu = range->first; cpu <= range->last; cpu++)
			if (!cpus_include(&present, (int)cpu))
				return sonde_error_with_hint(
					sonde_error_new(SONDE_ERROR_NOT_FOUND, "there is no CPU %d",
							(int)cpu),
					"/sys/devices/system/cpu/present lists them");
	VEC_FOR_EACH(range, &present.cpus)
		for (uint64_t cpu = range->first; cpu <= range->last; cpu++)
			TRY(cpus_include(&chosen, (int)cpu)
				    ? VEC_PUSH(&scope->cpus, (int)cpu)
				    : VEC_PUSH(&scope->other_cpus, (int)cpu));
	return nullptr;
}

static struct sonde_error *choose_tasks(const struct interval_vec *wanted, const char *what,
					struct pid_vec *tasks)
{
	VEC_FOR_EACH(range, wanted) {
		for (uint64_t id = range->first; id <= range->last; id++) {
			pid_t process;
			struct sonde_error *error = proc_process_of((pid_t)id, &process);

			if (error_is(error, SONDE_ERROR_NOT_FOUND)) {
				sonde_error_free(error);
				return sonde_error_new(SONDE_ERROR_NOT_FOUND, "there is no %s %d",
						       what, (pid_t)id);
			}
			TRY(error);
			TRY(VEC_PUSH(tasks, (pid_t)id));
		}
	}
	return nullptr;
}

/* perf events follow the hierarchy of version 1 that has their controller, and else version 2. */
static struct sonde_error *find_cgroup_root(struct text *root)
{
	AUTO_POINTER(endmntent) FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent mount;
	char line[2 * PATH_MAX];

	if (!mounts)
		return sonde_error_from_errno(errno, "cannot list the mounts");
	while (getmntent_r(mounts, &mount, line, sizeof(line))) {
		if ((!strcmp(mount.mnt_type, "cgroup") && hasmntopt(&mount, "perf_event")) ||
		    (!strcmp(mount.mnt_type, "cgroup2") && !root->length)) {
			root->length = 0;
			text_add(root, mount.mnt_dir);
		}
	}
	TRY(text_check(root));
	if (root->length)
		return nullptr;
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_NOT_FOUND, "no cgroups are mounted"),
		"mount -t cgroup2 none /sys/fs/cgroup");
}

static struct sonde_error *open_cgroup(const char *name, int *cgroup)
{
	AUTO_TEXT struct text path = {};

	TRY(find_cgroup_root(&path));
	if (starts_with(name, text_string(&path)))
		name += path.length;
	text_printf(&path, "/%s", name + (*name == '/'));
	TRY(text_check(&path));
	*cgroup = open(text_string(&path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*cgroup >= 0)
		return nullptr;
	return sonde_error_with_hint(
		sonde_error_from_errno(errno, "cannot open the cgroup %s", text_string(&path)),
		"name it as /proc/PID/cgroup does");
}

struct sonde_error *live_scope_resolve(const struct sonde_scope *options, struct live_scope *scope)
{
	const struct sonde_selection lists = { .pids = options->pids,
					       .tids = options->tids,
					       .cpus = options->cpus };
	AUTO(selection_free) struct selection wanted = {};

	*scope = (struct live_scope){ .inherit = !options->no_inherit, .cgroup = -1 };
	if ((options->pids || options->tids) && (options->all || options->cgroup))
		return sonde_error_new(SONDE_ERROR_USAGE, "-p and -t exclude -a and -G");
	if (options->tids && options->pids)
		return sonde_error_new(SONDE_ERROR_USAGE, "-p and -t exclude each other");
	if (options->tids)
		scope->inherit = false;
	TRY(selection_parse(&lists, &wanted));
	TRY(choose_cpus(&wanted.cpus, scope));
	TRY(choose_tasks(&wanted.pids, "process", &scope->pids));
	TRY(choose_tasks(&wanted.tids, "thread", &scope->tids));
	return options->cgroup ? open_cgroup(options->cgroup, &scope->cgroup) : nullptr;
}

void live_scope_free(struct live_scope *scope)
{
	vec_free(&scope->pids);
	vec_free(&scope->tids);
	vec_free(&scope->cpus);
	vec_free(&scope->other_cpus);
	close_if_open(&scope->cgroup);
}

struct sonde_error *live_scope_list_threads(const struct live_scope *scope, struct pid_vec *tids)
{
	VEC_FOR_EACH(pid, &scope->pids)
		TRY(proc_list_threads(*pid, tids));
	VEC_FOR_EACH(tid, &scope->tids)
		TRY(VEC_PUSH(tids, *tid));
	return scope->launched ? VEC_PUSH(tids, scope->launched) : nullptr;
}

struct sonde_error *live_scope_list_processes(const struct live_scope *scope, struct pid_vec *pids)
{
	const struct pid_vec *named = scope->pids.count ? &scope->pids : &scope->tids;

	if (!live_scope_is_per_task(scope))
		return proc_list_numbers("/proc", pids);
	VEC_FOR_EACH(task, named) {
		pid_t pid = 0;

		TRY(error_tolerate(proc_process_of(*task, &pid)));
		if (pid)
			TRY(VEC_PUSH(pids, pid));
	}
	return nullptr;
}
