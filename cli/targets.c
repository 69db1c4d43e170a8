#include "targets.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "output.h"

/* One -x, -m or --kernel. The first choice is the kernel, for specs that come before any. */
struct target_choice {
	size_t first_spec;
	const char *module;
	const char *program;
	struct sonde_target *target;
};

const struct option_entry target_options[] = {
	{ OPTION_PROGRAM, 'x', "exec", "PROGRAM",
	  "a program or library: a path, a command on PATH, or a short name such as libc" },
	{ OPTION_MODULE, 'm', "module", "MODULE", "a kernel module, by its name or its file" },
	{ OPTION_KERNEL, 0, "kernel", nullptr, "the kernel, beside a -x or -m for other specs" },
	{ OPTION_VMLINUX, 'k', "vmlinux", "FILE", "the kernel's image with its debuginfo" },
	{ OPTION_TARGET_NS, 0, "target-ns", "PID", "find files in the mount namespace of PID" },
	{ OPTION_DEBUG_DIR, 0, "debug-dir", "DIR", "look for debuginfo in DIR too" },
	{ OPTION_SYMFS, 0, "symfs", "DIR", "look for binaries and debuginfo under the root DIR" },
	{ OPTION_SOURCE_DIR, 's', "source-dir", "DIR",
	  "look for source files in DIR; FROM=TO replaces the start of their paths" },
	{},
};

const struct option_entry target_pid_options[] = {
	{ OPTION_TARGET_PID, 'p', "pid", "PID",
	  "use the files that this process maps; without -x, its program" },
	{},
};

const struct option_entry spec_options[] = {
	{ OPTION_SPECS, 0, "specs", "FILE", "read specs from FILE, one a line, with # comments" },
	{ OPTION_PLAN, 0, "plan", "FILE", "use a plan that 'sonde add --save' wrote" },
	{ OPTION_NO_INLINES, 0, "no-inlines", nullptr, "leave out inlined copies of functions" },
	{},
};

void targets_free(struct targets *targets)
{
	for (size_t i = 0; i < targets->choice_count; i++)
		sonde_target_close(targets->choices[i].target);
	free(targets->choices);
	word_list_free(&targets->specs);
	word_list_free(&targets->plans);
	word_list_free(&targets->debug_dirs);
	word_list_free(&targets->source_dirs);
}

static struct sonde_error *add_choice(struct targets *targets, struct target_choice choice)
{
	struct target_choice *choices =
		reallocarray(targets->choices, targets->choice_count + 1, sizeof(choice));

	if (!choices)
		return sonde_error_no_memory();
	targets->choices = choices;
	choices[targets->choice_count++] = choice;
	return nullptr;
}

static struct sonde_error *need_default_choice(struct targets *targets)
{
	return targets->choice_count ? nullptr : add_choice(targets, (struct target_choice){});
}

static struct sonde_error *choose(struct targets *targets, const char *module, const char *program)
{
	SONDE_TRY(need_default_choice(targets));
	return add_choice(targets,
			  (struct target_choice){ targets->specs.count, module, program, nullptr });
}

static struct sonde_error *parse_pid(const char *option, const char *text, pid_t *pid)
{
	uint64_t number;

	SONDE_TRY(parse_number(option, text, 1, INT_MAX, &number));
	*pid = (pid_t)number;
	return nullptr;
}

struct sonde_error *targets_take_option(struct targets *targets, int id, const char *value)
{
	switch (id) {
	case OPTION_PROGRAM:
		return choose(targets, nullptr, value);
	case OPTION_MODULE:
		return choose(targets, value, nullptr);
	case OPTION_KERNEL:
		return choose(targets, nullptr, nullptr);
	case OPTION_VMLINUX:
		targets->options.vmlinux = value;
		return nullptr;
	case OPTION_TARGET_PID:
		targets->pid_is_target = true;
		return parse_pid("--pid", value, &targets->options.pid);
	case OPTION_TARGET_NS:
		return parse_pid("--target-ns", value, &targets->options.namespace_pid);
	case OPTION_DEBUG_DIR:
		return word_list_add(&targets->debug_dirs, value);
	case OPTION_SYMFS:
		targets->options.symfs = value;
		return nullptr;
	case OPTION_SOURCE_DIR:
		return word_list_add(&targets->source_dirs, value);
	case OPTION_SPECS:
		return word_list_read(&targets->specs, value);
	case OPTION_PLAN:
		return word_list_add(&targets->plans, value);
	case OPTION_NO_INLINES:
		targets->no_inlines = true;
		return nullptr;
	default:
		return word_list_add(&targets->specs, value);
	}
}

static bool same_name(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static struct target_choice *choice_of_spec(const struct targets *targets, size_t index)
{
	struct target_choice *choice = &targets->choices[targets->choice_count - 1];
	bool is_lone = targets->choice_count == 2;

	while (!is_lone && choice->first_spec > index)
		choice--;
	/* A target that is named twice is opened once. */
	struct target_choice *first = targets->choices;
	while (!same_name(first->module, choice->module) ||
	       !same_name(first->program, choice->program))
		first++;
	return first;
}

struct sonde_target_options targets_search_options(const struct targets *targets)
{
	struct sonde_target_options options = targets->options;

	options.size = sizeof(options);
	options.debug_dirs = (const char *const *)targets->debug_dirs.items;
	options.source_dirs = (const char *const *)targets->source_dirs.items;
	options.observer = stderr_observer;
	return options;
}

const char *targets_program_of(const struct targets *targets, size_t index)
{
	return targets->choice_count ? choice_of_spec(targets, index)->program : nullptr;
}

/* With several, each holds for the specs after it, so one that has none is a slip. */
static struct sonde_error *check_choices(const struct targets *targets)
{
	for (size_t i = 1; i < targets->choice_count && targets->choice_count > 2; i++) {
		const struct target_choice *choice = &targets->choices[i];
		size_t end =
			i + 1 < targets->choice_count ? choice[1].first_spec : targets->specs.count;

		if (choice->first_spec == end)
			return sonde_error_with_hint(
				sonde_error_new(SONDE_ERROR_USAGE, "nothing is asked of %s",
						choice->program ?: choice->module ?: "the kernel"),
				"with several of -x, -m and --kernel, each goes before its own specs");
	}
	return nullptr;
}

struct sonde_error *targets_open(struct targets *targets, size_t index,
				 struct sonde_target **target)
{
	struct sonde_target_options options = targets_search_options(targets);

	SONDE_TRY(need_default_choice(targets));
	SONDE_TRY(index ? nullptr : check_choices(targets));
	struct target_choice *choice = choice_of_spec(targets, index);
	options.module = choice->module;
	options.program = choice->program;
	if (!choice->program && !(targets->pid_is_target && targets->choice_count == 1)) {
		options.pid = 0;
		options.command = nullptr;
	}
	if (!choice->target)
		SONDE_TRY(sonde_target_open(&options, &choice->target));
	*target = choice->target;
	return nullptr;
}

static bool word_is_program(const char *word)
{
	return strchr(word, '/') && !access(word, X_OK);
}

/* Some trees have executable source files. */
static bool is_elf_file(const char *path)
{
	char magic[SELFMAG];
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return false;
	bool is_elf = read(fd, magic, SELFMAG) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG);
	close(fd);
	return is_elf;
}

struct sonde_error *targets_refuse_bare_program(const struct targets *targets)
{
	const char *word = targets->specs.count ? targets->specs.items[0] : "";

	if (targets->choice_count || targets->pid_is_target || !word_is_program(word) ||
	    !is_elf_file(word))
		return nullptr;
	return sonde_error_with_hint(sonde_error_new(SONDE_ERROR_USAGE, "%s is a program", word),
				     "make it the target with -x %s", word);
}

static bool succeeds(struct sonde_error *error)
{
	bool has_failed = error;

	sonde_error_free(error);
	return !has_failed;
}

static bool fits_program(const struct targets *targets, struct sonde_plan *plan, const char *spec)
{
	struct sonde_target_options options = targets_search_options(targets);
	struct sonde_target *target = nullptr;

	options.program = options.command;
	options.observer = (struct sonde_observer){};
	bool fits = succeeds(sonde_target_open(&options, &target)) &&
		    succeeds(sonde_plan_add(plan, target, spec));
	sonde_target_close(target);
	return fits;
}

/* Quotes, -x and -- are easily forgotten. Each guess is tried on the plan, which is given up. */
static struct sonde_error *hint_at_slip(const struct targets *targets, size_t index,
					struct sonde_plan *plan, struct sonde_error *error)
{
	const struct target_choice *choice = choice_of_spec(targets, index);
	const char *word = targets->specs.items[index];
	char *joined;

	if (sonde_error_get_code(error) != SONDE_ERROR_NOT_FOUND)
		return error;
	if (word_is_program(word))
		return sonde_error_with_hint(
			error, "a program to probe goes after -x, and a command to run after --");
	if (targets->choice_count == 1 && (targets->options.command || targets->options.pid) &&
	    !targets->pid_is_target && fits_program(targets, plan, word))
		return sonde_error_with_hint(
			error, "without -x a spec is for the kernel: add -x %s",
			targets->options.command ?: "and the process's program or library");
	if (!index || asprintf(&joined, "%s %s", targets->specs.items[index - 1], word) < 0)
		return error;
	if (succeeds(sonde_plan_add(plan, choice->target, joined)))
		error = sonde_error_with_hint(error, "a spec is one word: write '%s'", joined);
	free(joined);
	return error;
}

struct sonde_error *targets_plan(struct targets *targets, struct sonde_plan_options options,
				 struct sonde_plan **plan)
{
	options.size = sizeof(options);
	options.no_inlines |= targets->no_inlines;
	SONDE_TRY(sonde_plan_new(&options, plan));
	/* A slip in the last spec should not wait for the debuginfo of the first. */
	for (size_t i = 0; i < targets->specs.count && !options.perf_compatible; i++)
		SONDE_TRY(sonde_spec_check(targets->specs.items[i]));
	for (size_t i = 0; i < targets->plans.count; i++)
		SONDE_TRY(sonde_plan_load(*plan, targets->plans.items[i]));
	for (size_t i = 0; i < targets->specs.count; i++) {
		struct sonde_target *target;

		SONDE_TRY(targets_open(targets, i, &target));
		struct sonde_error *error = sonde_plan_add(*plan, target, targets->specs.items[i]);
		if (error)
			return hint_at_slip(targets, i, *plan, error);
	}
	return nullptr;
}
