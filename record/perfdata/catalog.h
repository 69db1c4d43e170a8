/* What a recording says of itself, gathered from a file's sections or from a pipe's records. */
#ifndef RECORD_PERFDATA_CATALOG_H
#define RECORD_PERFDATA_CATALOG_H

#include "base/cursor.h"
#include "record/perfdata/extension.h"
#include "record/perfdata/stream.h"
#include "record/perfdata/tracing_data.h"

/* A zeroed one is empty. All that it points to is in its arena. */
struct catalog {
	struct arena arena;
	struct VEC_OF(struct event_description) events;
	size_t completed_events;
	size_t format_bytes; /* of those, a shared format counted each time */
	struct VEC_OF(struct recorded_build) builds;
	struct tracing_data tracing_data;
	struct extension extension;
	bool is_sondes;
	struct provenance provenance;
	const char *cpu_description;
	uint32_t cpus_online;
	uint32_t cpus_available;
};

void catalog_free(struct catalog *catalog);

/* attr is of any age. */
struct sonde_error *catalog_add_event(struct catalog *catalog, struct cursor attr,
				      struct cursor ids);

/* Whether catalog_take_feature() has a use for it. */
bool catalog_wants_feature(unsigned int feature);
struct sonde_error *catalog_take_feature(struct catalog *catalog, uint64_t feature,
					 struct cursor payload);

/* Takes one of the tool's records, and ignores those that say nothing of the recording. */
struct sonde_error *catalog_take_record(struct catalog *catalog, const struct record_batch *record);

/* Gives the events that have been added since the last call their names, formats and recipes. */
struct sonde_error *catalog_complete_events(struct catalog *catalog);

/* Writes what is known as lines that start with '#'. */
void text_add_catalog(struct text *text, const struct catalog *catalog);

#endif
