/*
 * The kernel drops a kprobe's record that is too long before perf has counted it. So an event whose
 * records can be gets a twin: the same sites without the fields, which is opened in the same scope
 * and only counts. What the twin has more was dropped.
 */
#ifndef SESSION_TWINS_H
#define SESSION_TWINS_H

#include "session/temporary.h"
#include "tracefs/features.h"
#include "tracefs/listing.h"

/* *id is the twin's tracepoint, or 0 if the event needs none. It goes with the other probes. */
struct sonde_error *twin_install(int tracefs, const struct listed_event *event,
				 const struct probe_features *features, struct arena *arena,
				 struct temporary_probes *probes, uint64_t *id);

#endif
