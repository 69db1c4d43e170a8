/* One planned probe as events of the kernel, lasting or temporary. */
#ifndef SESSION_INSTALL_H
#define SESSION_INSTALL_H

#include "probe/plan.h"
#include "tracefs/events.h"

enum { MAX_PROBE_EVENTS = ARRAY_SIZE(((struct planned_probe *)nullptr)->events) };

struct installed_event {
	struct event_name name;
	/* For each site, why the kernel does not have it, or NULL. Only a glob's may be missing. */
	const char **refusals;
	/* It is in the kernel, with at least one site. */
	bool exists;
};

struct installation {
	const struct planned_probe *probe;
	struct installed_event events[MAX_PROBE_EVENTS];
};
struct installation_vec VEC_OF(struct installation);

/* Nothing is installed or refused yet, and the names are the plan's. */
struct sonde_error *installation_init(const struct planned_probe *probe, struct arena *arena,
				      struct installation *installation);

/* Makes the events that do not exist, under names that are free. After an error some may exist. */
struct sonde_error *installation_define(int tracefs, struct installation *installation,
					struct arena *arena);

/* Deletes the events that exist. Allocates only for an error. */
struct sonde_error *installation_delete(int tracefs, struct installation *installation);

/* Fails, with the first reason, if the kernel took no site of any of them. */
struct sonde_error *installations_check_any(const struct installation_vec *installations);

/* The public view, with the refused sites among the skipped ones. */
struct sonde_error *installation_describe(const struct installation *installation,
					  struct arena *arena, struct sonde_probe *view);

/* Whether memory or descriptors ran out, so that another process might succeed. */
bool error_is_shortage(const struct sonde_error *error);

uint32_t probe_first_pair(const struct planned_probe *probe);

/* Specs and pairs are numbered within a plan. Moves a probe into another; returns its last pair. */
uint32_t probe_renumber(const struct planned_probe *probe, uint32_t spec, uint32_t first_pair);

static inline enum probe_kind planned_event_kind(const struct planned_event *event)
{
	return event->definitions[0].place.kind;
}

#endif
