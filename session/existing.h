/* The kernel tells only of changes, so what exists when a run begins is made up as records. */
#ifndef SESSION_EXISTING_H
#define SESSION_EXISTING_H

#include "base/text.h"
#include "record/live/scope.h"

struct existing_options {
	const struct live_scope *scope;
	bool with_maps;
	bool with_data;
	uint64_t tracker_id;
	const struct sonde_observer *observer;
};

/* Appends the COMM and MMAP2 records of the scope's processes. One that is gone has none. */
struct sonde_error *describe_existing(const struct existing_options *options, struct text *records);

#endif
