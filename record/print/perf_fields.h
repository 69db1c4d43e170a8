/* perf script's -F: which columns each kind of event gets. */
#ifndef RECORD_PRINT_PERF_FIELDS_H
#define RECORD_PRINT_PERF_FIELDS_H

#include "record/events.h"

enum perf_field {
	FIELD_COMM = 1 << 0,
	FIELD_PID = 1 << 1,
	FIELD_TID = 1 << 2,
	FIELD_CPU = 1 << 3,
	FIELD_TIME = 1 << 4,
	FIELD_PERIOD = 1 << 5,
	FIELD_EVENT = 1 << 6,
	FIELD_TRACE = 1 << 7,
	FIELD_ADDR = 1 << 8,
	FIELD_IP = 1 << 9,
	FIELD_SYM = 1 << 10,
	FIELD_SYMOFF = 1 << 11,
	FIELD_DSO = 1 << 12,
	FIELD_SRCLINE = 1 << 13,
};

enum event_class {
	CLASS_HARDWARE,
	CLASS_SOFTWARE,
	CLASS_TRACE,
	CLASS_RAW,
	CLASS_BREAK,
	CLASS_COUNT
};

struct perf_fields {
	struct {
		uint32_t shown;
		uint32_t asked_for; /* by name, so they must have been recorded */
		bool is_chosen;
	} of[CLASS_COUNT];
};

/* options is NULL, or ends with NULL. */
struct sonde_error *perf_fields_parse(const char *const *options, struct perf_fields *fields);

/* The columns of an event. It is an error if one that was asked for was not recorded. */
struct sonde_error *perf_fields_of(const struct perf_fields *fields, const struct event *event,
				   bool shows_stacks, uint32_t *shown);

#endif
