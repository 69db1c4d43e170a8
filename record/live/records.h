/* The layout that all records of a live session share, and the ones that sonde makes up itself. */
#ifndef RECORD_LIVE_RECORDS_H
#define RECORD_LIVE_RECORDS_H

#include <linux/perf_event.h>

#include "base/text.h"

#define COMMON_SAMPLE_TYPE \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_CPU)

/* The hard, soft and non-maskable interrupt bits of a tracepoint's common_flags. */
enum { INTERRUPT_FLAGS = 0x58 };

/* The period, the call chain and the raw data follow, where an event has them. */
struct sample_head {
	struct perf_event_header header;
	uint64_t id;
	uint64_t ip;
	int32_t pid, tid;
	uint64_t time;
	uint32_t cpu, reserved;
};

/* Ends every other record. */
struct record_trailer {
	int32_t pid, tid;
	uint64_t time;
	uint32_t cpu, reserved;
	uint64_t id;
};

struct fork_head {
	int32_t pid, parent_pid;
};

struct lost_body {
	uint64_t id;
	uint64_t count;
};

/* Appends a record with time 0: body, then name if it is not NULL, then the trailer. */
void record_append(struct text *records, struct perf_event_header header, const void *body,
		   size_t body_size, const char *name, struct record_trailer trailer);

#endif
