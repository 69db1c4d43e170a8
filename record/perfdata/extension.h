/* What sonde adds to perf.data: all that decoding needs, stored before the first sample. */
#ifndef RECORD_PERFDATA_EXTENSION_H
#define RECORD_PERFDATA_EXTENSION_H

#include "record/perfdata/layout.h"

/* Where and how a recording was made. What is unknown is NULL or 0. */
struct provenance {
	const char *hostname;
	const char *release;
	const char *arch;
	const char *tool_version;
	const char *command_line;
	int64_t started_at; /* seconds since 1970 */
};

struct stored_event {
	uint64_t id; /* the first that its samples have */
	const char *name;
	const struct event_recipe *recipe;
};

struct extension {
	struct provenance provenance;
	struct stored_event *events; /* sorted by id when it has been read */
	size_t event_count;
};

struct sonde_error *text_add_extension(struct text *text, const struct extension *extension);

bool is_extension(const char *text);

/* SONDE_ERROR_UNSUPPORTED for one of a later version. */
struct sonde_error *extension_parse(const char *text, struct arena *arena,
				    struct extension *extension);

#endif
