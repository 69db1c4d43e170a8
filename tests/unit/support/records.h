/* Makes the kernel's records by hand, for an event whose sample_type is TEST_SAMPLE_TYPE. */
#ifndef TESTS_UNIT_SUPPORT_RECORDS_H
#define TESTS_UNIT_SUPPORT_RECORDS_H

#include "record/perfdata/layout.h"
#include "record/sample.h"

enum {
	TEST_EVENT_ID = 7,
	TEST_SAMPLE_TYPE = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			   PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_CALLCHAIN |
			   PERF_SAMPLE_RAW,
};

/* A probe with one argument, the s32 n. */
struct event_description test_event(void);

/* begin_record() gives what end_record() takes. */
size_t begin_record(struct text *records, uint32_t type, uint16_t misc);
void end_record(struct text *records, size_t start);

/* Its stack is the one frame at ip. */
void add_sample(struct text *records, struct origin origin, uint16_t cpu_mode, uint64_t ip,
		int32_t n);

void add_comm(struct text *records, struct origin origin, const char *comm, bool is_exec);
void add_fork(struct text *records, struct origin child, int32_t parent_pid, int32_t parent_tid);
void add_exit(struct text *records, struct origin origin);
/* A pid of -1 is the kernel. */
void add_mmap(struct text *records, struct origin origin, struct address_range range,
	      const char *path);
void add_ksymbol(struct text *records, uint64_t time, struct address_range range, const char *name,
		 bool is_removed);
/* type is PERF_RECORD_LOST or PERF_RECORD_LOST_SAMPLES. */
void add_loss(struct text *records, uint32_t type, uint64_t time, uint64_t count);

#endif
