/* perf's TRACING_DATA: the formats of the tracepoints, with room in it for sonde's extension. */
#ifndef RECORD_PERFDATA_TRACING_DATA_H
#define RECORD_PERFDATA_TRACING_DATA_H

#include "record/perfdata/layout.h"

struct stored_format {
	uint64_t id; /* of the tracepoint; set only when it is read */
	const char *group;
	const char *text;
};

struct tracing_data {
	const struct stored_format *formats;
	size_t format_count;
	const char *printk_formats;
	/* In the place of tracefs's header_event, which perf steps over. */
	const char *extension;
};

bool is_tracing_data(const void *bytes, size_t size);

/* What data points to is in arena. */
struct sonde_error *tracing_data_parse(const void *bytes, size_t size, struct arena *arena,
				       struct tracing_data *data);

/* Of data that has been read; NULL if it has none with that ID. */
const struct stored_format *tracing_data_format(const struct tracing_data *data, uint64_t id);

void text_add_tracing_data(struct text *text, const struct tracing_data *data);

#endif
