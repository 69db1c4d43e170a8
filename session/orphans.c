#include "session/orphans.h"

#include "tracefs/control.h"
#include "tracefs/lock.h"

size_t orphans_count(int tracefs, const struct listing *listing)
{
	size_t count = 0;

	LISTING_FOR_EACH(event, listing)
		count += group_is_orphan(tracefs, event->group);
	return count;
}

/* A group is claimed before its first event is made, so an unclaimed one is never a new one. */
struct sonde_error *orphans_remove(int tracefs, struct listing *listing)
{
	bool found = false;

	LISTING_FOR_EACH(event, listing) {
		if (!group_is_orphan(tracefs, event->group))
			continue;
		TRY(error_tolerate(
			control_delete(tracefs, event->kind, event->group, event->name)));
		found = true;
	}
	return found ? listing_read(tracefs, listing) : nullptr;
}
