/* tracefs and the store, opened together and cleared of what killed commands left behind. */
#ifndef SESSION_REGISTRY_H
#define SESSION_REGISTRY_H

#include "session/store.h"

struct registry {
	int tracefs;
	int store; /* -1 if there is none */
	int lock;  /* on names; -1 if it is not held */
	struct listing listing;
};
#define REGISTRY_CLOSED { .tracefs = -1, .store = -1, .lock = -1 }

enum registry_use {
	/* Never waits for the lock and does not keep it: temporary names are unique anyway. */
	REGISTRY_FOR_SESSION,
	/* A store that cannot be trusted is a warning, and is not read. */
	REGISTRY_FOR_LISTING,
	REGISTRY_FOR_ADDING,
};

/* Mounts tracefs if need be. Close the registry whatever the outcome. */
struct sonde_error *registry_open(enum registry_use use, const struct sonde_observer *observer,
				  struct registry *registry);
void registry_close(struct registry *registry);
#define AUTO_REGISTRY AUTO(registry_close)

/* As store_find(). */
struct sonde_error *registry_find(const struct registry *registry, const struct listed_event *event,
				  struct arena *arena, struct stored_probe **stored);

#endif
