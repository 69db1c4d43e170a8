/* The TARGET options and the specs between them. */
#ifndef CLI_TARGETS_H
#define CLI_TARGETS_H

#include <sonde/plan.h>

#include "command.h"
#include "words.h"

/* -k, --kernel, -m, -x, --target-ns, --debug-dir, --symfs and -s. */
extern const struct option_entry target_options[];
/* -p, for a command in which it only finds a process's files. */
extern const struct option_entry target_pid_options[];
/* --specs, --plan and --no-inlines. */
extern const struct option_entry spec_options[];

/* Start with a zeroed one. */
struct targets {
	/* What all targets share. Set pid and command here for a trace's scope. */
	struct sonde_target_options options;
	struct word_list specs; /* the bare words */
	struct word_list plans;
	struct word_list debug_dirs;
	struct word_list source_dirs;
	bool no_inlines;
	bool pid_is_target;
	struct target_choice *choices;
	size_t choice_count;
};

void targets_free(struct targets *targets);
#define AUTO_TARGETS __attribute__((cleanup(targets_free)))

/* Takes the options of the three tables, and OPTION_WORD. */
struct sonde_error *targets_take_option(struct targets *targets, int id, const char *value);

/* What all targets share, which says where to find debuginfo. */
struct sonde_target_options targets_search_options(const struct targets *targets);

/* The target of specs.items[index], or the only one if there are no specs. targets owns it. */
struct sonde_error *targets_open(struct targets *targets, size_t index,
				 struct sonde_target **target);

/* For a command that runs nothing: fails if its first word should have come after -x. */
struct sonde_error *targets_refuse_bare_program(const struct targets *targets);

/* The -x that holds for specs.items[index], or NULL. */
const char *targets_program_of(const struct targets *targets, size_t index);

/* Plans every spec and saved plan. Set *plan to NULL first, and free it whatever the outcome. */
struct sonde_error *targets_plan(struct targets *targets, struct sonde_plan_options options,
				 struct sonde_plan **plan);

/* Tells on stderr what was skipped, and which counts may not be exact. */
void print_plan_notes(const struct sonde_probe *probes);

#endif
