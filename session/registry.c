#include "session/registry.h"

#include "session/journal.h"
#include "session/orphans.h"
#include "tracefs/lock.h"
#include "tracefs/mount.h"

static struct sonde_error *open_store(enum registry_use use, const struct sonde_observer *observer,
				      int *store)
{
	if (use == REGISTRY_FOR_ADDING)
		return store_create(store);
	struct sonde_error *error = store_open(store);
	if (error && !error_is(error, SONDE_ERROR_NO_MEMORY))
		observer_warn(observer, "%s, so the specs and types of added probes are not known",
			      sonde_error_message(error));
	return error_tolerate(error);
}

/* If another command holds the lock, that one has already undone any unfinished add. */
static struct sonde_error *undo_unless_locked(const struct registry *registry)
{
	AUTO_CLOSE int lock = -1;

	TRY(error_tolerate(try_lock_names(registry->tracefs, &lock)));
	return lock < 0 ? nullptr : journal_undo(registry->store, registry->tracefs);
}

struct sonde_error *registry_open(enum registry_use use, const struct sonde_observer *observer,
				  struct registry *registry)
{
	TRY(tracefs_mount(&registry->tracefs));
	if (use != REGISTRY_FOR_SESSION)
		TRY(lock_names(registry->tracefs, &registry->lock));
	TRY(open_store(use, observer, &registry->store));
	TRY(use == REGISTRY_FOR_SESSION ? undo_unless_locked(registry)
					: journal_undo(registry->store, registry->tracefs));
	TRY(listing_read(registry->tracefs, &registry->listing));
	return orphans_remove(registry->tracefs, &registry->listing);
}

void registry_close(struct registry *registry)
{
	listing_free(&registry->listing);
	close_if_open(&registry->lock);
	close_if_open(&registry->store);
	close_if_open(&registry->tracefs);
}

struct sonde_error *registry_find(const struct registry *registry, const struct listed_event *event,
				  struct arena *arena, struct stored_probe **stored)
{
	return store_find(registry->store, registry->tracefs, &registry->listing, event, arena,
			  stored);
}
