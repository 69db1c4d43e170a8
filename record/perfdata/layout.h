/* The parts of perf.data that the reader and the writer share. doc/recordings.md has sonde's own.
 */
#ifndef RECORD_PERFDATA_LAYOUT_H
#define RECORD_PERFDATA_LAYOUT_H

#include "record/events.h"

#define PERFDATA_MAGIC "PERFILE2"

struct file_section {
	uint64_t offset;
	uint64_t size;
};

/* A pipe's header ends after size. */
struct file_header {
	[[gnu::nonstring]] char magic[8];
	uint64_t size;
	uint64_t attr_entry_size; /* an attr, and the section of its ids */
	struct file_section attrs;
	struct file_section data; /* its size is 0 until the file is complete */
	struct file_section event_types;
	uint64_t features[4];
};

enum { PIPE_HEADER_SIZE = offsetof(struct file_header, attr_entry_size) };

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CPUDESC = 8,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_COMPRESSED = 27,
};

enum tool_record {
	RECORD_ATTR = FIRST_TOOL_RECORD,
	RECORD_TRACING_DATA = 66, /* the data follows, outside the record's size */
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71, /* the same */
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

enum { EVENT_UPDATE_NAME = 2 };

#define CLOSING_MAGIC "SONDEEND"

/* sonde's last record: a FINISHED_ROUND with a body, at which perf does not look. */
struct closing_record {
	struct perf_event_header header;
	[[gnu::nonstring]] char magic[8];
	uint64_t lost;
	uint64_t missed;
};

static inline void text_add_u32(struct text *text, uint32_t value)
{
	text_add_bytes(text, &value, sizeof(value));
}

static inline void text_add_u64(struct text *text, uint64_t value)
{
	text_add_bytes(text, &value, sizeof(value));
}

static inline void text_add_terminated(struct text *text, const char *string)
{
	text_add_bytes(text, string, strlen(string) + 1);
}

/* Pads with zeros what has been added since start. */
static inline void text_align(struct text *text, size_t start, size_t alignment)
{
	text_add_repeated(text, '\0', -(text->length - start) % alignment);
}

#endif
