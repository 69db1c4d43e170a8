#include "session/install.h"

#include <errno.h>

#include "tracefs/control.h"

struct sonde_error *installation_init(const struct planned_probe *probe, struct arena *arena,
				      struct installation *installation)
{
	*installation = (struct installation){ .probe = probe };
	for (size_t i = 0; i < probe->event_count; i++) {
		const struct planned_event *planned = &probe->events[i];
		struct installed_event *event = &installation->events[i];

		event->name = (struct event_name){ planned->group, planned->name };
		event->refusals = ARENA_ARRAY(arena, const char *, planned->recipe->site_count);
		TRY_ALLOC(event->refusals);
	}
	return nullptr;
}

static bool is_half_of_call(const struct site_recipe *site)
{
	return site->role == ROLE_CALL_ENTRY || site->role == ROLE_CALL_RETURN;
}

/* Half a %call would show every call as unfinished. Returns whether refused has other halves. */
static bool refuse_partners(struct installation *installation, const struct site_recipe *refused,
			    const char *reason)
{
	bool found = false;

	for (size_t i = 0; is_half_of_call(refused) && i < installation->probe->event_count; i++) {
		const struct event_recipe *recipe = installation->probe->events[i].recipe;
		const char **refusals = installation->events[i].refusals;

		for (size_t site = 0; site < recipe->site_count; site++) {
			if (!refusals[site] && is_half_of_call(&recipe->sites[site]) &&
			    recipe->sites[site].pair_number == refused->pair_number) {
				refusals[site] = reason;
				found = true;
			}
		}
	}
	return found;
}

/* Sites keep the order of the plan, which decides how those at one address fire. */
static struct sonde_error *define_event(int tracefs, struct installation *installation,
					size_t index, struct arena *arena, bool *broke_pair)
{
	const struct planned_probe *probe = installation->probe;
	const struct planned_event *planned = &probe->events[index];
	struct installed_event *event = &installation->events[index];

	for (size_t i = 0; i < planned->recipe->site_count; i++) {
		const struct site_recipe *site = &planned->recipe->sites[i];

		if (event->refusals[i])
			continue;
		AUTO_POINTER(sonde_error_free)
		struct sonde_error *error = control_define(tracefs, &planned->definitions[i],
							   event->name.group, event->name.name);
		if (!error) {
			event->exists = true;
			continue;
		}
		if (!probe->is_optional || !error_is(error, SONDE_ERROR_REJECTED))
			return error_within(TAKE(error), "%s", site->event);
		event->refusals[i] = arena_strdup(arena, sonde_error_message(error));
		TRY_ALLOC(event->refusals[i]);
		*broke_pair |= refuse_partners(installation, site, event->refusals[i]);
	}
	return nullptr;
}

struct sonde_error *installation_define(int tracefs, struct installation *installation,
					struct arena *arena)
{
	for (;;) {
		bool broke_pair = false;

		for (size_t i = 0; i < installation->probe->event_count; i++)
			if (!installation->events[i].exists)
				TRY(define_event(tracefs, installation, i, arena, &broke_pair));
		if (!broke_pair)
			return nullptr;
		/* A partner may have gone in before it was known to be one too many. */
		TRY(installation_delete(tracefs, installation));
	}
}

struct sonde_error *installation_delete(int tracefs, struct installation *installation)
{
	for (size_t i = 0; i < installation->probe->event_count; i++) {
		struct installed_event *event = &installation->events[i];

		if (!event->exists)
			continue;
		struct sonde_error *error =
			control_delete(tracefs, planned_event_kind(&installation->probe->events[i]),
				       event->name.group, event->name.name);
		if (error && !error_is(error, SONDE_ERROR_NOT_FOUND))
			return error;
		sonde_error_free(error);
		event->exists = false;
	}
	return nullptr;
}

struct sonde_error *installations_check_any(const struct installation_vec *installations)
{
	if (!installations->count)
		return nullptr;
	VEC_FOR_EACH(installation, installations)
		if (installation->events[0].exists)
			return nullptr;
	const struct installation *first = &installations->items[0];
	return sonde_error_new(SONDE_ERROR_REJECTED, "no site of '%s' could be probed: %s",
			       first->probe->spec, first->events[0].refusals[0]);
}

/* Moves the refused sites of a copy of an event to skipped, which has room for them. */
static struct sonde_error *take_out_refused(struct planned_event *event, const char **refusals,
					    struct arena *arena, struct skipped_site *skipped,
					    size_t *skipped_count)
{
	const struct event_recipe *whole = event->recipe;
	struct event_recipe *recipe = arena_copy(arena, whole, sizeof(*whole));
	struct site_recipe *sites = ARENA_ARRAY(arena, struct site_recipe, whole->site_count);
	struct definition *definitions = ARENA_ARRAY(arena, struct definition, whole->site_count);
	size_t count = 0;

	TRY_ALLOC(recipe && sites && definitions);
	for (size_t i = 0; i < whole->site_count; i++) {
		if (!refusals[i]) {
			sites[count] = whole->sites[i];
			definitions[count++] = event->definitions[i];
		} else if (whole->sites[i].role != ROLE_CALL_RETURN) {
			skipped[(*skipped_count)++] =
				(struct skipped_site){ .place = whole->sites[i].place,
						       .reason = refusals[i] };
		}
	}
	recipe->sites = sites;
	recipe->site_count = count;
	event->recipe = recipe;
	event->definitions = definitions;
	return nullptr;
}

struct sonde_error *installation_describe(const struct installation *installation,
					  struct arena *arena, struct sonde_probe *view)
{
	struct planned_probe shown = *installation->probe;
	size_t room = shown.skipped_count;

	for (size_t i = 0; i < shown.event_count; i++)
		room += shown.events[i].recipe->site_count;
	struct skipped_site *skipped = ARENA_ARRAY(arena, struct skipped_site, room);
	TRY_ALLOC(skipped);
	for (size_t i = 0; i < shown.skipped_count; i++)
		skipped[i] = shown.skipped[i];
	shown.skipped = skipped;
	for (size_t i = 0; i < shown.event_count; i++)
		TRY(take_out_refused(&shown.events[i], installation->events[i].refusals, arena,
				     skipped, &shown.skipped_count));
	return plan_describe_probe(&shown, arena, view);
}

bool error_is_shortage(const struct sonde_error *error)
{
	return error_is(error, SONDE_ERROR_NO_MEMORY) ||
	       (error && sonde_error_errno(error) == EMFILE);
}

uint32_t probe_first_pair(const struct planned_probe *probe)
{
	uint32_t first = UINT32_MAX;

	for (size_t i = 0; i < probe->event_count; i++)
		for (size_t site = 0; site < probe->events[i].recipe->site_count; site++)
			first = MIN(first, probe->events[i].recipe->sites[site].pair_number);
	return first;
}

uint32_t probe_renumber(const struct planned_probe *probe, uint32_t spec, uint32_t first_pair)
{
	uint32_t shift = first_pair - probe_first_pair(probe), last = 0;

	for (size_t i = 0; i < probe->event_count; i++) {
		const struct event_recipe *recipe = probe->events[i].recipe;

		for (size_t site = 0; site < recipe->site_count; site++) {
			recipe->sites[site].spec_number = spec;
			recipe->sites[site].pair_number += shift;
			last = MAX(last, recipe->sites[site].pair_number);
		}
	}
	return last;
}
