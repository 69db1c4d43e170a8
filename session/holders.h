/*
 * Who keeps an event from being deleted. tracefs tells which ftrace instances have it enabled, but
 * the kernel does not tell which event a perf descriptor is for. So a process counts as a holder if
 * it has such descriptors, and either owns the temporary group or names the event in its arguments.
 */
#ifndef SESSION_HOLDERS_H
#define SESSION_HOLDERS_H

#include "tracefs/listing.h"

struct perf_process {
	int pid;
	const char *comm;
	/* The words of its arguments that look like GROUP:NAME; they may be globs. */
	const char *const *patterns;
	size_t pattern_count;
};

/* A survey, made when first needed. Set tracefs and leave the rest zero. */
struct holders {
	int tracefs;
	bool is_made;
	struct string_vec instances;
	struct VEC_OF(struct perf_process) processes;
	struct arena arena;
};

void holders_free(struct holders *holders);
#define AUTO_HOLDERS AUTO(holders_free)

/* Writes who is known to hold event, or nothing. */
struct sonde_error *holders_describe(struct holders *holders, const struct listed_event *event,
				     struct text *text);

/* For an event that the kernel says is busy: "in use by" the holders, or else the candidates. */
struct sonde_error *holders_explain_busy(struct holders *holders, const struct listed_event *event,
					 struct text *text);

#endif
