#include "session/cleaner.h"

#include "session/registry.h"

enum { RETRY_MICROSECONDS = 50 * 1000, MAX_RETRIES = 2400 };

static bool group_is_listed(const struct listing *listing, const char *group)
{
	LISTING_FOR_EACH(event, listing)
		if (string_equals(event->group, group))
			return true;
	return false;
}

/* Opening the registry does the work. False if it is worth trying again. */
static bool try_to_clean(const char *group)
{
	AUTO_REGISTRY struct registry registry = REGISTRY_CLOSED;
	AUTO_POINTER(sonde_error_free)
	struct sonde_error *error = registry_open(
		group ? REGISTRY_FOR_SESSION : REGISTRY_FOR_LISTING, nullptr, &registry);

	return error || !group_is_listed(&registry.listing, group);
}

static int stand_by(int socket, const void *group)
{
	socket = child_isolate(socket, "sonde-cleaner");
	setsid();
	if (child_wait_for_word(socket))
		return 0;
	/* A dying process closes its files one by one, and each event keeps it for a while. */
	for (int tries = 0; tries < MAX_RETRIES && !try_to_clean(group); tries++)
		usleep(RETRY_MICROSECONDS);
	return 0;
}

struct sonde_error *cleaner_start(const char *group, struct child *cleaner)
{
	return child_start(stand_by, group, cleaner);
}

void cleaner_take_over(struct child *cleaner)
{
	(void)child_reap(cleaner);
}

void cleaner_dismiss(struct child *cleaner)
{
	if (cleaner->pid)
		child_send_word(cleaner);
	(void)child_reap(cleaner);
}
