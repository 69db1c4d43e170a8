/* The events of a run, and how to tell from a record's bytes which it belongs to and when it was.
 */
#ifndef RECORD_EVENTS_H
#define RECORD_EVENTS_H

#include "base/vec.h"
#include "record/core.h"

/* Types from this one on are the perf tool's, not the kernel's. */
enum { FIRST_TOOL_RECORD = 64 };

struct event {
	struct event_description description;
	const struct event_table *table;
	size_t number;		     /* its place there */
	struct trace_format *format; /* of a tracepoint, or NULL */
	struct decoder *decoder;
};

struct event_id {
	uint64_t id;
	const struct event *event;
};

enum { RECENT_IDS = 256 };

/* A zeroed one is empty. */
struct event_table {
	struct arena arena;
	struct VEC_OF(struct event *) events;
	struct VEC_OF(struct event_id) ids;
	bool ids_sorted;
	struct event_id recent[RECENT_IDS];
	/* Where every sample has its time; 0 if the events differ in that. */
	size_t time_offset;
	size_t longest_name;
};

struct sonde_error *event_table_add(struct event_table *table,
				    const struct event_description *description,
				    struct event **event);
void event_table_free(struct event_table *table);

/* These give NULL for an id that no event has. */
const struct event *event_with_id(struct event_table *table, uint64_t id);
const struct event *event_of_record(struct event_table *table, const uint8_t *record);

/* Records in old files are not aligned. */
static inline struct perf_event_header record_header(const uint8_t *record)
{
	struct perf_event_header header;

	memcpy(&header, record, sizeof(header));
	return header;
}

/* The size of the record at the start of size bytes, or 0 if it is not whole. */
static inline size_t whole_record_size(const uint8_t *records, size_t size)
{
	size_t least = sizeof(struct perf_event_header);
	size_t record_size = size >= least ? record_header(records).size : 0;

	return record_size >= least && record_size <= size ? record_size : 0;
}

static inline uint64_t word_at(const uint8_t *bytes, size_t index)
{
	uint64_t word;

	memcpy(&word, bytes + index * sizeof(word), sizeof(word));
	return word;
}

/* How many bytes at the end of the event's other records say where and when they were made. */
size_t attr_trailer_size(const struct perf_event_attr *attr);

uint64_t record_time_by_event(struct event_table *table, const uint8_t *record);

/* 0 for a record that has no time. */
static inline uint64_t record_time(struct event_table *table, const uint8_t *record)
{
	struct perf_event_header header = record_header(record);

	if (header.type == PERF_RECORD_SAMPLE && table->time_offset &&
	    header.size >= table->time_offset + sizeof(uint64_t))
		return word_at(record + table->time_offset, 0);
	return record_time_by_event(table, record);
}

/* One that is long enough to unwind, and so makes up most of a sample. */
static inline bool attr_has_stack_dump(const struct perf_event_attr *attr)
{
	return attr->sample_stack_user > 1024;
}

/* The event that only carries the records of tasks and maps. */
static inline bool attr_is_dummy(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
}

#endif
