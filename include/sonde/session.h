/*
 * Live sessions: install temporary probes, take the hits of a scope, and remove the probes again.
 * Opening one forks: a process that removes the probes if this one is killed, and the command. It
 * may raise the soft limit on open files. These calls need root.
 */
#ifndef SONDE_SESSION_H
#define SONDE_SESSION_H

#include <sonde/hit.h>
#include <sonde/plan.h>

struct sonde_session;

/* All zero means the command and its children; with no command, every task. This never grows. */
struct sonde_scope {
	/* Lists with commas and ranges: "812,815", "0,2-5". */
	const char *pids;
	const char *tids;
	const char *cpus;
	/* As /proc/PID/cgroup names it, or its folder. */
	const char *cgroup;
	bool all;
	/* Leave out the threads and processes that start later. tids implies it. */
	bool no_inherit;
};

/* Lists end with NULL. What the options point to must outlive the session. */
struct sonde_session_options {
	size_t size;

	/* Probes for this session alone, best from a plan that is temporary. May be NULL. */
	const struct sonde_plan *plan;
	/*
	 * Events that exist, as perf names them: lasting probes, tracepoints and software events,
	 * with globs, commas between them, and terms such as /max-stack=4/.
	 */
	const char *const *events;

	struct sonde_scope scope;
	/* Is launched, and ends the session when it exits. May be NULL. */
	char *const *command;
	uint64_t duration_ns;
	uint64_t max_hits;

	/* Stacks: "fp", "dwarf" or "dwarf,SIZE"; and the most frames to take. */
	const char *call_graph;
	uint32_t max_stack;
	/* Take only every so many hits, or so many a second. */
	uint64_t period;
	uint64_t frequency;
	/* Of each CPU's ring, in bytes; it is rounded up to a power of two of pages. */
	size_t ring_size;

	/* The hits go either to a consumer, on the thread that runs the session, ... */
	const struct sonde_consumer *consumer;
	const char *filter;
	/* Where to find debuginfo for stacks. May be NULL. */
	const struct sonde_target_options *search;
	/* ... or to a perf.data file, which is "-" for standard output. */
	const char *output;
	int compression_level;
	/* For the file's header. */
	const char *const *command_line;

	struct sonde_observer observer;
};

enum sonde_session_end {
	SONDE_END_EXITED,  /* the command */
	SONDE_END_STOPPED, /* by sonde_session_stop() */
	/* The duration, max_hits, a consumer's SONDE_ERROR_STOPPED, or no task left in the scope.
	 */
	SONDE_END_LIMIT,
	/* A probed file was about to be overwritten, and the probes could have crashed new code. */
	SONDE_END_FILE_CHANGED,
};

/* A kprobe event that the kernel skipped at times, anywhere in the system. */
struct sonde_missed {
	const struct sonde_missed *next;
	const char *event;
	uint64_t count;
};

struct sonde_outcome {
	enum sonde_session_end end;
	const struct sonde_summary *summary;
	const struct sonde_missed *missed;
	/* Of a recording. */
	uint64_t bytes;
	uint64_t wakeups;
	/* No event is one of sonde's own probes, other than those made with perf_compatible. */
	bool has_perf_layout;
	/* The lost hits whose record passed the kernel's limit. The others found a ring full. */
	uint64_t too_long;
};

/* Installs and opens everything. Nothing is recorded yet, and the command has not been run. */
SONDE_API struct sonde_error *sonde_session_open(const struct sonde_session_options *options,
						 struct sonde_session **session);

/* The plan's first probe as it was installed, or NULL: the kernel may refuse sites of a glob. */
SONDE_API const struct sonde_probe *sonde_session_probes(const struct sonde_session *session);

/* Starts recording, and then the command. */
SONDE_API struct sonde_error *sonde_session_start(struct sonde_session *session);

/*
 * Starts the session if need be, and hands over hits until it ends. When it returns, the events are
 * closed and the probes are gone. It can be called once; *outcome is valid as long as the session.
 */
SONDE_API struct sonde_error *sonde_session_run(struct sonde_session *session,
						const struct sonde_outcome **outcome);

/*
 * For a consumer's idle function: the counts so far, valid until the next call. What the kernel has
 * filtered out, and the latest loss, are known only at the end.
 */
SONDE_API struct sonde_error *sonde_session_count(struct sonde_session *session,
						  const struct sonde_summary **summary);

/* Ends the run, after the hits so far. Safe in a signal handler and on any thread. */
SONDE_API void sonde_session_stop(struct sonde_session *session);

/*
 * After the run: waits for the command and gives its status as waitpid() does. With terminate, one
 * that still runs is sent SIGTERM first.
 */
SONDE_API int sonde_session_wait(struct sonde_session *session, bool terminate);

/* Accepts NULL. A command that still runs is sent SIGTERM, and is waited for. */
SONDE_API void sonde_session_close(struct sonde_session *session);

#endif
