/*
 * The event core. Live rings and perf.data files feed it the same records; it puts them in time
 * order, follows threads and maps, and decodes samples into hits.
 */
#ifndef RECORD_CORE_H
#define RECORD_CORE_H

#include <linux/perf_event.h>

#include "record/stage.h"

/* One opened event, or one attr of a file. */
struct event_description {
	const char *name; /* GROUP:NAME, or perf's name of another kind of event */
	struct perf_event_attr attr;
	const uint64_t *ids;
	size_t id_count;
	const char *format;		   /* a tracepoint's format file, or NULL */
	const struct event_recipe *recipe; /* or NULL */
};

struct core;

struct core_options {
	/* The records come from this machine as it runs, so /proc/kallsyms and its files apply. */
	bool is_live;
	struct sonde_observer observer;
};

struct sonde_error *core_open(const struct core_options *options, struct stage *stage,
			      struct core **core);
void core_close(struct core *core);
DEFINE_AUTO_POINTER(struct core, core_close)

/* What event points to must outlive the core. */
struct sonde_error *core_add_event(struct core *core, const struct event_description *event);

/* Takes whole records, in any mix of rings. They need not outlive the call. */
struct sonde_error *core_feed(struct core *core, const void *records, size_t size);

/* Every ring has been read once more: what is no later than the round before can be delivered. */
struct sonde_error *core_end_round(struct core *core);

/* Delivers all that is left. Adds to summary the loss that the records told of. */
struct sonde_error *core_finish(struct core *core, struct sonde_summary *summary);

#endif
