/* The kernel tells only of changes, so the tasks and maps that exist are made up from /proc. */
#ifndef RECORD_LIVE_EXISTING_H
#define RECORD_LIVE_EXISTING_H

#include "base/text.h"
#include "record/live/proc.h"

struct existing_options {
	bool with_maps;
	uint64_t tracker_id;
	const struct sonde_observer *observer;
};

/* Appends COMM and MMAP2 records, with time 0. A process that is gone has none. */
struct sonde_error *describe_existing(const struct pid_vec *pids,
				      const struct existing_options *options, struct text *records);

#endif
