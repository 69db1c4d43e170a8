/* Removing lasting probes by pattern. */
#include "base/options.h"
#include "base/suggest.h"
#include "session/holders.h"
#include "session/journal.h"
#include "session/probe_list.h"
#include "session/registry.h"
#include "tracefs/control.h"
#include "tracefs/lock.h"

struct match {
	const struct listed_event *event; /* a probe's first */
	struct stored_probe *stored;	  /* may be NULL for a lone event */
	struct sonde_installed_probe *entry;
	bool is_gone; /* with its whole group */
	UT_hash_handle hh;
};

struct removal {
	struct registry registry;
	struct holders holders;
	struct match *matches;
	struct arena arena;
	struct string_vec whole_groups; /* that a pattern GROUP:* names */
};

static void removal_free(struct removal *removal)
{
	HASH_CLEAR(hh, removal->matches);
	vec_free(&removal->whole_groups);
	arena_free(&removal->arena);
	holders_free(&removal->holders);
	registry_close(&removal->registry);
}

static bool is_default_group(const char *group)
{
	return !strcmp(group, "probe") || starts_with(group, "probe_") ||
	       starts_with(group, "sdt_");
}

static struct sonde_error *consider(struct removal *removal, struct event_pattern pattern,
				    const struct listed_event *event, bool *matched)
{
	struct stored_probe *stored = nullptr;
	struct match *match;
	pid_t owner;

	if (group_is_temporary(event->group, &owner) &&
	    !(pattern.group && starts_with(pattern.group, TEMPORARY_GROUP_PREFIX)))
		return nullptr;
	if (!pattern.group || store_may_have_partner(&removal->registry.listing, event))
		TRY(registry_find(&removal->registry, event, &removal->arena, &stored));
	if (!pattern.group && !stored && !is_default_group(event->group))
		return nullptr;
	*matched = true;
	if (stored)
		event = listing_find(&removal->registry.listing, stored->probe.events[0].group,
				     stored->probe.events[0].name);
	HASH_FIND_PTR(removal->matches, &event, match);
	if (match)
		return nullptr;
	match = ARENA_NEW(&removal->arena, struct match);
	TRY_ALLOC(match);
	*match = (struct match){ .event = event, .stored = stored };
	HASH_ADD_PTR(removal->matches, event, match);
	TRY_ALLOC(HASH_WAS_ADDED(match));
	return nullptr;
}

static struct sonde_error *no_match(const struct listing *listing, const char *text,
				    struct event_pattern pattern)
{
	struct sonde_error *error = sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_NOT_FOUND, "no probe matches '%s'", text),
		"'sonde list' shows the probes; with --if-exists this is no error");
	struct suggestions near = { .wanted = text };

	LISTING_FOR_EACH(event, listing) {
		if (event_pattern_matches(pattern, event))
			return sonde_error_with_hint(
				error,
				"%s belongs to another tool or to a running trace: to remove "
				"it, name its group too",
				event->full_name);
		suggestions_offer(&near, pattern.group ? event->full_name : event->name);
	}
	return suggestions_hint(&near, error);
}

static struct sonde_error *find_matches(struct removal *removal, const char *text, bool if_exists)
{
	const struct listing *listing = &removal->registry.listing;
	struct event_pattern pattern;
	bool matched = false;

	TRY(event_pattern_parse(text, &removal->arena, &pattern));
	/* A script may name thousands of probes one by one. */
	if (pattern.group && !pattern.filter && !is_glob(text)) {
		const struct listed_event *event =
			listing_find(listing, pattern.group, pattern.name);

		if (event)
			TRY(consider(removal, pattern, event, &matched));
	} else {
		LISTING_FOR_EACH(event, listing)
			if (event_pattern_matches(pattern, event))
				TRY(consider(removal, pattern, event, &matched));
	}
	if (matched && pattern.group && !pattern.filter && !is_glob(pattern.group) &&
	    !strcmp(pattern.name, "*"))
		TRY(VEC_PUSH(&removal->whole_groups, pattern.group));
	return matched || if_exists ? nullptr : no_match(listing, text, pattern);
}

static struct sonde_error *delete_match(struct removal *removal, const struct match *match)
{
	const struct registry *registry = &removal->registry;
	const struct listed_event *event = match->event;
	struct installation *installation = match->stored ? &match->stored->installation : nullptr;
	struct sonde_error *error = nullptr;

	if (!match->is_gone)
		error = installation ? installation_delete(registry->tracefs, installation)
				     : control_delete(registry->tracefs, event->kind, event->group,
						      event->name);
	if (!error || error_is(error, SONDE_ERROR_NOT_FOUND))
		store_forget(registry->store, (struct event_name){ event->group, event->name });
	else if (installation && !installation->events[0].exists)
		sonde_error_free(restore_probe(registry->store, registry->tracefs, match->stored,
					       &removal->arena));
	return error;
}

static struct sonde_error *list_match(struct match *match, struct sonde_probe_list *list)
{
	struct sonde_probe *view;

	TRY(probe_list_append(list, &match->entry, &view));
	TRY_ALLOC(view->event = arena_strdup(&list->arena, match->event->full_name));
	return nullptr;
}

static struct sonde_error *remove_match(struct removal *removal, const struct match *match,
					struct arena *arena)
{
	AUTO_POINTER(sonde_error_free) struct sonde_error *error = delete_match(removal, match);
	AUTO_TEXT struct text reason = {};

	if (!error || error_is(error, SONDE_ERROR_NOT_FOUND))
		return nullptr;
	if (error_is(error, SONDE_ERROR_BUSY))
		TRY(holders_explain_busy(&removal->holders, match->event, &reason));
	else
		text_add(&reason, sonde_error_message(error));
	TRY_ALLOC(match->entry->kept = text_keep(&reason, arena));
	return nullptr;
}

static void delete_group(struct removal *removal, enum probe_kind kind, const char *group)
{
	if (!control_delete_group(removal->registry.tracefs, kind, group))
		return;
	for (struct match *match = removal->matches; match; match = match->hh.next)
		match->is_gone |= match->event->kind == kind && !strcmp(match->event->group, group);
}

/* The kernel seeks an event among the newest first, so those go first. */
static struct sonde_error *remove_matches(struct removal *removal, struct arena *arena)
{
	const struct match *match = removal->matches;

	VEC_FOR_EACH(group, &removal->whole_groups)
		for (enum probe_kind kind = PROBE_KERNEL; kind <= PROBE_USER; kind++)
			delete_group(removal, kind, *group);
	while (match && match->hh.next)
		match = match->hh.next;
	for (; match; match = match->hh.prev)
		TRY(remove_match(removal, match, arena));
	return nullptr;
}

struct sonde_error *sonde_probes_remove(const struct sonde_remove_options *given,
					struct sonde_probe_list **removed)
{
	AUTO_POINTER(sonde_probe_list_free) struct sonde_probe_list *list = nullptr;
	AUTO(removal_free) struct removal removal = { .registry = REGISTRY_CLOSED };
	struct sonde_remove_options options;

	TRY(OPTIONS_COPY(&options, given));
	TRY(probe_list_new(&list));
	TRY(registry_open(REGISTRY_FOR_LISTING, &options.observer, &removal.registry));
	removal.holders.tracefs = removal.registry.tracefs;
	store_prune(removal.registry.store, &removal.registry.listing);
	for (const char *const *text = options.patterns; text && *text; text++)
		TRY(find_matches(&removal, *text, options.if_exists));
	for (struct match *match = removal.matches; match; match = match->hh.next)
		TRY(list_match(match, list));
	if (!options.dry_run)
		TRY(remove_matches(&removal, &list->arena));
	*removed = TAKE(list);
	return nullptr;
}
