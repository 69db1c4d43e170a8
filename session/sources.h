/* The events that a session records: its own probes, and what exists under the names it was given.
 */
#ifndef SESSION_SOURCES_H
#define SESSION_SOURCES_H

#include "record/live/attach.h"
#include "record/live/attr.h"
#include "session/guard.h"
#include "session/registry.h"
#include "session/semaphores.h"
#include "session/temporary.h"

/* Set registry, sampling, observer and arena, and leave the rest zero. */
struct sources {
	const struct registry *registry;
	struct sampling sampling;
	const struct sonde_observer *observer;
	struct arena *arena;

	struct live_event_vec events;
	/* Those of the events that are in tracefs, under their names there. */
	struct source *traced;
	struct guard guard;
	struct semaphore_vec semaphores;
	/* Recipes of different plans number their specs and pairs alike, until they are moved
	 * apart. */
	uint32_t spec_count;
	uint32_t pair_count;
};

void sources_free(struct sources *sources);

/* These come before any by name. */
struct sonde_error *sources_add_temporary(struct sources *sources, const struct sonde_plan *plan,
					  const struct installation_vec *installations);

/* The value of one -e. */
struct sonde_error *sources_add_named(struct sources *sources, const char *names);

/* Once all are added: see twins.h. */
struct sonde_error *sources_add_twins(struct sources *sources, struct temporary_probes *probes);

/* The kernel counts missed hits from an event's definition on. This starts the count now. */
struct sonde_error *sources_forget_missed(struct sources *sources);
struct sonde_error *sources_count_missed(struct sources *sources,
					 const struct sonde_missed **missed, uint64_t *total);

#endif
