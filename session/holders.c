#include "session/holders.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/file.h"
#include "record/live/proc.h"
#include "tracefs/events.h"
#include "tracefs/lock.h"

enum { MAX_ARGUMENTS_SIZE = 4 << 20, MAX_CANDIDATES = 8 };

static struct sonde_error *has_perf_descriptor(pid_t pid, bool *found)
{
	static const char perf_link[] = "anon_inode:[perf_event]";
	AUTO_VEC struct pid_vec descriptors = {};
	char path[64], link[sizeof(perf_link)];

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	TRY(error_tolerate(proc_list_numbers(path, &descriptors)));
	*found = false;
	for (size_t i = 0; i < descriptors.count && !*found; i++) {
		snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, descriptors.items[i]);
		*found = readlink(path, link, sizeof(link)) == (ssize_t)strlen(perf_link) &&
			 !memcmp(link, perf_link, strlen(perf_link));
	}
	return nullptr;
}

/* Events come as "-e A,B", "-eA", "--event=A" and "A/TERMS/". */
static struct sonde_error *collect_patterns(struct text *arguments, struct arena *arena,
					    struct string_vec *patterns)
{
	for (size_t i = 0; i < arguments->length; i++)
		if (!arguments->bytes[i] || strchr(",=/{}", arguments->bytes[i]))
			arguments->bytes[i] = '\n';
	char *rest = arguments->bytes;
	for (const char *word; (word = next_line(&rest));) {
		if (!strchr(word, ':'))
			continue;
		const char *pattern =
			arena_strdup(arena, starts_with(word, "-e") ? word + 2 : word);
		TRY_ALLOC(pattern);
		TRY(VEC_PUSH(patterns, pattern));
	}
	return nullptr;
}

static struct sonde_error *add_process(struct holders *holders, pid_t pid)
{
	AUTO_TEXT struct text arguments = {};
	AUTO_VEC struct string_vec patterns = {};
	char path[64], comm[COMM_SIZE];
	bool uses_perf;

	TRY(has_perf_descriptor(pid, &uses_perf));
	if (!uses_perf || !proc_read_comm(pid, pid, comm))
		return nullptr;
	snprintf(path, sizeof(path), "/proc/%d/cmdline", pid);
	TRY(file_read(AT_FDCWD, path, MAX_ARGUMENTS_SIZE, &arguments));
	TRY(collect_patterns(&arguments, &holders->arena, &patterns));
	struct perf_process process = { pid, arena_strdup(&holders->arena, comm),
					VEC_COPY_TO(&holders->arena, &patterns), patterns.count };
	TRY_ALLOC(process.comm && process.patterns);
	return VEC_PUSH(&holders->processes, process);
}

static struct sonde_error *make_survey(struct holders *holders)
{
	AUTO_VEC struct pid_vec pids = {};

	if (holders->is_made)
		return nullptr;
	holders->is_made = true;
	TRY(instances_in_use(holders->tracefs, &holders->arena, &holders->instances));
	TRY(error_tolerate(proc_list_numbers("/proc", &pids)));
	VEC_FOR_EACH(pid, &pids)
		TRY(error_tolerate(add_process(holders, *pid)));
	return nullptr;
}

void holders_free(struct holders *holders)
{
	vec_free(&holders->instances);
	vec_free(&holders->processes);
	arena_free(&holders->arena);
}

static bool names_event(const struct perf_process *process, const struct listed_event *event)
{
	for (size_t i = 0; i < process->pattern_count; i++)
		if (!fnmatch(process->patterns[i], event->full_name, 0))
			return true;
	return false;
}

struct sonde_error *holders_describe(struct holders *holders, const struct listed_event *event,
				     struct text *text)
{
	const char *separator = "";
	pid_t owner;

	if (group_is_temporary(event->group, &owner) &&
	    !group_is_orphan(holders->tracefs, event->group)) {
		text_printf(text, "a running trace (pid %d)", owner);
		return text_check(text);
	}
	TRY(make_survey(holders));
	VEC_FOR_EACH(folder, &holders->instances) {
		if (!instance_uses(holders->tracefs, *folder,
				   (struct event_name){ event->group, event->name }))
			continue;
		if (strchr(*folder, '/'))
			text_printf(text, "%sthe ftrace instance %s", separator,
				    path_basename(*folder));
		else
			text_printf(text, "%sthe top ftrace instance", separator);
		separator = ", ";
	}
	VEC_FOR_EACH(process, &holders->processes) {
		if (!names_event(process, event))
			continue;
		text_printf(text, "%s%s (pid %d)", separator, process->comm, process->pid);
		separator = ", ";
	}
	return text_check(text);
}

struct sonde_error *holders_explain_busy(struct holders *holders, const struct listed_event *event,
					 struct text *text)
{
	text_add(text, "in use by ");
	size_t start = text->length;
	TRY(holders_describe(holders, event, text));
	if (text->length > start)
		return nullptr;
	size_t count = holders->processes.count;
	if (count != 1)
		text_add(text,
			 count ? "one of " : "another probe, or a process not visible from here");
	for (size_t i = 0; i < MIN(count, MAX_CANDIDATES); i++)
		text_printf(text, "%s%s (pid %d)", i ? ", " : "", holders->processes.items[i].comm,
			    holders->processes.items[i].pid);
	if (count > MAX_CANDIDATES)
		text_printf(text, " and %zu more", count - MAX_CANDIDATES);
	else if (count == 1)
		text_add(text, ", it seems: no other process here has perf events open");
	return text_check(text);
}
