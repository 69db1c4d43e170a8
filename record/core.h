/*
 * The event core. Live rings and perf.data files feed it the same records; it puts them in time
 * order, follows threads and maps, and decodes samples into hits.
 */
#ifndef RECORD_CORE_H
#define RECORD_CORE_H

#include <linux/perf_event.h>
#include <sonde/recording.h>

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

struct recorded_build {
	const char *path;
	const char *build_id;
};

/* What a recording says of the machine that made it, and what the user adds. Any may be zero. */
struct machine {
	bool is_live;
	const struct arch *arch;
	const char *release;		     /* of its kernel */
	uint64_t recorded_at;		     /* nanoseconds since 1970 */
	const struct recorded_build *builds; /* sorted by path */
	size_t build_count;
	const char *vmlinux;
	const char *kallsyms;
	const char *printk_formats; /* the kernel's constant strings, as tracefs lists them */
};

struct mapped_file;

struct file_position {
	int fd;
	uint64_t offset;
	/* If it is not NULL, the records lie in it, and are never copied. */
	struct mapped_file *mapped;
};

struct core;

/* What the options point to must outlive the core. */
struct core_options {
	/* The records come from this machine as it runs, so /proc/kallsyms and its files apply. */
	bool is_live;
	struct sonde_observer observer;
	/* The rest may be NULL. */
	const struct machine *machine;
	const struct search_paths *search;
	const struct sonde_selection *selection; /* but for its filter and max_hits: see stage */
};

struct sonde_error *core_open(const struct core_options *options, struct stage *stage,
			      struct core **core);
/* Not before stage_finish(): the calls that are still open point into the core. */
void core_close(struct core *core);
DEFINE_AUTO_POINTER(struct core, core_close)

/* What event points to must outlive the core. */
struct sonde_error *core_add_event(struct core *core, const struct event_description *event);

/* Takes whole records, in any mix of rings. They need not outlive the call. */
struct sonde_error *core_feed(struct core *core, const void *records, size_t size);

/* The same for records that can be read again from a file, and so need not be kept in memory. */
struct sonde_error *core_feed_stored(struct core *core, const void *records, size_t size,
				     struct file_position position);

/* Every ring has been read once more: what is no later than the round before can be delivered. */
struct sonde_error *core_end_round(struct core *core);

/* The loss that the records have told of so far. */
uint64_t core_lost(const struct core *core);

/* Delivers all that is left. Adds to summary the loss that the records told of. */
struct sonde_error *core_finish(struct core *core, struct sonde_summary *summary);

#endif
