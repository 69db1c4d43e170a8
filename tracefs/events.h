/* The events/ folder: tracepoints and probes alike. */
#ifndef TRACEFS_EVENTS_H
#define TRACEFS_EVENTS_H

#include "base/text.h"
#include "base/vec.h"

struct event_name {
	const char *group;
	const char *name;
};
struct event_name_vec VEC_OF(struct event_name);

bool event_exists(int tracefs, struct event_name event);
struct sonde_error *event_read_id(int tracefs, struct event_name event, uint64_t *id);
struct sonde_error *event_read_format(int tracefs, struct event_name event, struct text *format);

/* Appends the events whose group and name match these globs, in alphabetical order. */
struct sonde_error *events_matching(int tracefs, struct event_name pattern, struct arena *arena,
				    struct event_name_vec *events);

/* Appends the folders of the ftrace instances that use any event; the top one is ".". */
struct sonde_error *instances_in_use(int tracefs, struct arena *arena, struct string_vec *folders);

/* Whether an instance records the event, or keeps it enabled for a trigger. */
bool instance_uses(int tracefs, const char *folder, struct event_name event);

#endif
