/* A session's own probes, in a group that is claimed for it and watched by a cleaner. */
#ifndef SESSION_TEMPORARY_H
#define SESSION_TEMPORARY_H

#include "session/child.h"
#include "session/install.h"
#include "tracefs/lock.h"

/* A zeroed one has none. */
struct temporary_probes {
	struct group_claim claim; /* held while its group is not empty */
	struct child cleaner;
	struct installation_vec installations;
	const struct sonde_probe *views;
	struct string_vec twins; /* the names of events in the group: see twins.h */
};

/* Call temporary_remove() whatever the outcome. */
struct sonde_error *temporary_install(int tracefs, const struct sonde_plan *plan,
				      struct arena *arena, struct temporary_probes *probes);

/* A name for a kprobe event, which temporary_remove() deletes. The others need not be installed. */
struct sonde_error *temporary_name_twin(int tracefs, struct arena *arena,
					struct temporary_probes *probes, struct event_name *name);

/* Their events must have been closed. It can be repeated. */
void temporary_remove(int tracefs, struct temporary_probes *probes,
		      const struct sonde_observer *observer);

#endif
