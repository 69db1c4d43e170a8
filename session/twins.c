#include "session/twins.h"

#include "tracefs/control.h"
#include "tracefs/record_size.h"

static bool can_overflow(const struct listed_event *event, const struct probe_features *features)
{
	for (const struct listed_site *site = event->sites; site; site = site->next)
		if (record_size_at_most(&site->definition) > record_size_limit(features))
			return true;
	return false;
}

/* The kernel takes two sites at one address only if their fetches differ. */
static struct sonde_error *define_site(int tracefs, const struct probe_place *place, size_t number,
				       struct event_name twin, struct arena *arena)
{
	const struct fetch site = { "site", arena_printf(arena, "\\%zu", number), "u32" };

	TRY_ALLOC(site.fetch);
	if (!place->symbol)
		return sonde_error_new(SONDE_ERROR_UNSUPPORTED,
				       "the kernel hides the address that it was defined by");
	return control_define(tracefs, &(struct definition){ *place, &site, 1 }, twin.group,
			      twin.name);
}

struct sonde_error *twin_install(int tracefs, const struct listed_event *event,
				 const struct probe_features *features, struct arena *arena,
				 struct temporary_probes *probes, uint64_t *id)
{
	struct event_name twin;
	size_t number = 0;

	*id = 0;
	if (!can_overflow(event, features))
		return nullptr;
	TRY(temporary_name_twin(tracefs, arena, probes, &twin));
	for (const struct listed_site *site = event->sites; site; site = site->next)
		TRY(define_site(tracefs, &site->definition.place, number++, twin, arena));
	return event_read_id(tracefs, twin, id);
}
