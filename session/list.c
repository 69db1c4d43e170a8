/* Listing the installed probes: sonde's from the store, and other tools' through debuginfo. */
#include "base/options.h"
#include "session/holders.h"
#include "session/locate.h"
#include "session/probe_list.h"
#include "session/registry.h"

/* Reading a stored probe takes about as long as indexing this much debuginfo. */
enum { BYTES_PER_STORED_PROBE = 4096 };

struct wanted_event {
	const struct listed_event *event;
	struct stored_probe *stored;
};

struct lister {
	struct sonde_list_options options;
	struct VEC_OF(struct event_pattern) patterns;
	struct VEC_OF(struct wanted_event) wanted;
	struct registry registry;
	struct holders holders;
	struct locator locator;
	struct sonde_probe_list *list;
};

static void lister_free(struct lister *lister)
{
	sonde_probe_list_free(lister->list);
	locator_free(&lister->locator);
	holders_free(&lister->holders);
	registry_close(&lister->registry);
	vec_free(&lister->wanted);
	vec_free(&lister->patterns);
}

static bool is_wanted(const struct lister *lister, const struct listed_event *event)
{
	VEC_FOR_EACH(pattern, &lister->patterns)
		if (event_pattern_matches(*pattern, event))
			return true;
	return !lister->patterns.count;
}

/* location points into event and definition. A stale offset says nothing of the file now there. */
static struct sonde_error *locate(struct lister *lister, const char *event,
				  const struct definition *definition,
				  const struct sonde_source_place *planned, bool is_stale,
				  struct sonde_location *location)
{
	struct arena *arena = &lister->list->arena;
	const char **fields = ARENA_ARRAY(arena, const char *, definition->fetch_count + 1);
	const struct probe_place *place = &definition->place;

	TRY_ALLOC(fields);
	for (size_t i = 0; i < definition->fetch_count; i++)
		fields[i] = definition->fetches[i].name;
	*location = (struct sonde_location){
		.event = event,
		.offset = place->offset,
		.is_return = place->is_return,
		.module = place->module,
		.path = place->path,
		.fields = fields,
	};
	return is_stale ? nullptr : locator_find(&lister->locator, place, planned, arena, location);
}

static struct sonde_error *describe_foreign(struct lister *lister, const struct listed_event *event,
					    struct sonde_installed_probe *entry,
					    struct sonde_probe *view)
{
	struct arena *arena = &lister->list->arena;
	const struct sonde_location *locations = nullptr, **next_location = &locations;
	const struct sonde_site **next_site = &view->sites;

	view->event = arena_strdup(arena, event->full_name);
	TRY_ALLOC(view->event);
	for (const struct listed_site *listed = event->sites; listed; listed = listed->next) {
		struct sonde_site *site = ARENA_NEW(arena, struct sonde_site);
		const char *line = arena_strdup(arena, listed->line);
		struct parsed_definition parsed;
		struct sonde_location *location = ARENA_NEW(arena, struct sonde_location);

		TRY_ALLOC(site && line && location);
		TRY(definition_parse(line, event->kind, arena, &parsed));
		const char *path = parsed.definition.place.path;
		bool is_stale = path && path[0] == '/' && !starts_with(path, "/proc/") &&
				!file_stamp_of(path).inode;
		TRY(locate(lister, view->event, &parsed.definition, nullptr, is_stale, location));
		*site = (struct sonde_site){ .place = location->place, .definition = line };
		entry->stale |= is_stale;
		*next_site = site;
		next_site = &site->next;
		*next_location = location;
		next_location = &location->next;
	}
	entry->locations = lister->options.with_locations ? locations : nullptr;
	return nullptr;
}

static struct sonde_error *locate_stored(struct lister *lister, const struct stored_probe *stored,
					 struct sonde_installed_probe *entry)
{
	const struct sonde_location **next = &entry->locations;

	for (size_t i = 0; i < stored->probe.event_count; i++) {
		const struct planned_event *event = &stored->probe.events[i];
		const char *name =
			arena_printf(&lister->list->arena, "%s:%s", event->group, event->name);

		TRY_ALLOC(name);
		for (size_t site = 0; site < event->recipe->site_count; site++) {
			if (stored->installation.events[i].refusals[site])
				continue;
			struct sonde_location *location =
				ARENA_NEW(&lister->list->arena, struct sonde_location);
			TRY_ALLOC(location);
			TRY(locate(lister, name, &event->definitions[site],
				   &event->recipe->sites[site].place, entry->stale, location));
			*next = location;
			next = &location->next;
		}
	}
	return nullptr;
}

static struct sonde_error *describe_stored(struct lister *lister, const struct stored_probe *stored,
					   struct sonde_installed_probe *entry,
					   struct sonde_probe *view)
{
	TRY(installation_describe(&stored->installation, &lister->list->arena, view));
	entry->stale = stored_probe_state(stored) != FILE_SAME;
	/* The hits of a %call are those of its first event, but either half can be missed. */
	if (stored->probe.event_count > 1) {
		const struct planned_event *second = &stored->probe.events[1];

		entry->missed +=
			listing_find(&lister->registry.listing, second->group, second->name)
				->missed;
	}
	return lister->options.with_locations ? locate_stored(lister, stored, entry) : nullptr;
}

static struct sonde_error *read_stored(void *context, size_t thread, size_t piece)
{
	struct lister *lister = context;
	struct wanted_event *wanted = &lister->wanted.items[piece];

	return registry_find(&lister->registry, wanted->event, &lister->list->thread_arenas[thread],
			     &wanted->stored);
}

static struct sonde_error *find_wanted(struct lister *lister)
{
	LISTING_FOR_EACH(event, &lister->registry.listing)
		if (is_wanted(lister, event))
			TRY(VEC_PUSH(&lister->wanted, (struct wanted_event){ .event = event }));
	return parallel_run(&(struct parallel_job){
		.work = read_stored,
		.context = lister,
		.piece_count = lister->wanted.count,
		.bytes = lister->wanted.count * BYTES_PER_STORED_PROBE,
	});
}

static struct sonde_error *list_event(struct lister *lister, const struct listed_event *event,
				      const struct stored_probe *stored)
{
	struct arena *arena = &lister->list->arena;
	AUTO_TEXT struct text user = {};
	struct sonde_installed_probe *entry;
	struct sonde_probe *view;

	/* The second event of a %call is shown with the first. */
	if (stored && strcmp(stored->probe.events[0].name, event->name))
		return nullptr;
	TRY(probe_list_append(lister->list, &entry, &view));
	entry->hits = event->hits;
	entry->missed = event->missed;
	TRY(holders_describe(&lister->holders, event, &user));
	if (user.length) {
		entry->user = text_keep(&user, arena);
		TRY_ALLOC(entry->user);
	}
	return stored ? describe_stored(lister, stored, entry, view)
		      : describe_foreign(lister, event, entry, view);
}

struct sonde_error *sonde_probes_list(const struct sonde_list_options *options,
				      struct sonde_probe_list **list)
{
	AUTO(lister_free) struct lister lister = { .registry = REGISTRY_CLOSED };
	struct registry *registry = &lister.registry;

	TRY(OPTIONS_COPY(&lister.options, options));
	TRY(OPTIONS_COPY(&lister.locator.search, lister.options.search));
	TRY(probe_list_new(&lister.list));
	for (const char *const *text = lister.options.patterns; text && *text; text++) {
		struct event_pattern pattern;

		TRY(event_pattern_parse(*text, &lister.list->arena, &pattern));
		TRY(VEC_PUSH(&lister.patterns, pattern));
	}
	TRY(registry_open(REGISTRY_FOR_LISTING, &lister.options.observer, registry));
	TRY(listing_read_counts(registry->tracefs, &registry->listing));
	/* Finding debuginfo can take long, and others need not wait for that. */
	close_if_open(&registry->lock);
	lister.holders.tracefs = registry->tracefs;
	TRY(find_wanted(&lister));
	VEC_FOR_EACH(wanted, &lister.wanted)
		TRY(list_event(&lister, wanted->event, wanted->stored));
	*list = TAKE(lister.list);
	return nullptr;
}
