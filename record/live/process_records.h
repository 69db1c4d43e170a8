/* The records that would have told of a running process, made up from /proc. Their time is 0. */
#ifndef RECORD_LIVE_PROCESS_RECORDS_H
#define RECORD_LIVE_PROCESS_RECORDS_H

#include <sys/types.h>

#include "base/text.h"

/* Set the first two and leave the rest zero. */
struct process_describer {
	uint64_t tracker_id;
	bool with_data; /* the mappings of files that are not code too */
	struct text records;
	struct known_file *files;
	struct arena arena;
};

void process_describer_free(struct process_describer *describer);

/* Appends a COMM record for each thread. */
struct sonde_error *describe_names(struct process_describer *describer, pid_t pid);
/* Appends an MMAP2 record for each mapping of code. This can block for any length of time. */
struct sonde_error *describe_maps(struct process_describer *describer, pid_t pid);

#endif
