/* What adding, listing and removing hand back, and the patterns that choose among events. */
#ifndef SESSION_PROBE_LIST_H
#define SESSION_PROBE_LIST_H

#include <sonde/probes.h>

#include "dwarf/parallel.h"
#include "session/store.h"

struct sonde_probe_list {
	struct sonde_installed_probe *first, *last;
	struct sonde_probe *last_view;
	struct arena arena;
	struct arena thread_arenas[MAX_THREADS];
};
DEFINE_AUTO_POINTER(struct sonde_probe_list, sonde_probe_list_free)

struct sonde_error *probe_list_new(struct sonde_probe_list **list);

/* Appends an entry and its view. The caller fills them before it appends another. */
struct sonde_error *probe_list_append(struct sonde_probe_list *list,
				      struct sonde_installed_probe **entry,
				      struct sonde_probe **view);

struct event_pattern {
	const char *group; /* NULL for a bare NAME */
	const char *name;
	/* For globs joined by !, & and |. They are whole GROUP:NAMEs if there is a group. */
	const struct name_filter *filter;
};

/* Cuts GROUP:NAME or GROUP/NAME in two. */
struct sonde_error *event_pattern_parse(const char *text, struct arena *arena,
					struct event_pattern *pattern);

/* A bare name matches in every group. */
bool event_pattern_matches(struct event_pattern pattern, const struct listed_event *event);

#endif
