/* What trace and record share: the scope and sampling options, and running a session to its end. */
#ifndef CLI_LIVE_H
#define CLI_LIVE_H

#include <sonde/session.h>

#include "targets.h"

/* A command that uses these numbers its own options from OPTION_AFTER_LIVE. */
enum live_option {
	OPTION_EVENT = OPTION_OWN,
	OPTION_PID,
	OPTION_TID,
	OPTION_CPU,
	OPTION_CGROUP,
	OPTION_ALL,
	OPTION_NO_INHERIT,
	OPTION_PAGES_OR_MODULE,
	OPTION_PAGES,
	OPTION_DURATION,
	OPTION_MAX_HITS,
	OPTION_STACKS,
	OPTION_CALL_GRAPH,
	OPTION_MAX_STACK,
	OPTION_PERIOD,
	OPTION_FREQUENCY,
	OPTION_QUIET,
	OPTION_AFTER_LIVE,
};

/* It must come before target_options. */
extern const struct option_entry live_options[];

/* Set the parser's command, argc and argv, and leave the rest zero. */
struct live {
	struct option_parser parser;
	struct targets targets;
	struct word_list events;
	/* The command sets where the hits go. */
	struct sonde_session_options options;
	bool is_quiet;
	struct sonde_target_options search;
	struct sonde_plan *plan;
	struct sonde_session *session;
};

/* Ends a command that still runs. */
void live_free(struct live *live);

/* Takes the options of live_options, target_options and spec_options, and OPTION_WORD. */
struct sonde_error *live_take_option(struct live *live, int id, const char *value);

/* "10", "200ms", "5m"; option names it in the error. */
struct sonde_error *parse_duration(const char *option, const char *text, uint64_t *nanoseconds);

/* After the options have been parsed. */
struct sonde_error *live_plan(struct live *live);

/* Installs the probes and opens the events: after this, little can be wrong with the request. */
struct sonde_error *live_open(struct live *live);

/* Until the scope ends, a limit is reached or a signal comes. The probes are then gone. */
struct sonde_error *live_run(struct live *live, const struct sonde_outcome **outcome);

/* What was lost or missed, and how to avoid it. */
void live_print_losses(const struct sonde_outcome *outcome);

/* Ends the command if need be, waits for it, and gives sonde's exit status. */
int live_exit_status(struct live *live, const struct sonde_outcome *outcome);

#endif
