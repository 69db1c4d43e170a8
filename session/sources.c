#include "session/sources.h"

#include "base/suggest.h"
#include "session/probe_list.h"
#include "session/twins.h"
#include "tracefs/lock.h"

struct source {
	uint64_t tracepoint_id;
	size_t index; /* in the events */
	struct event_name name;
	struct sonde_missed missed;
	uint64_t missed_before;
	bool may_miss;
	UT_hash_handle hh;
};

void sources_free(struct sources *sources)
{
	HASH_CLEAR(hh, sources->traced);
	vec_free(&sources->events);
	vec_free(&sources->semaphores);
	guard_release(&sources->guard, nullptr);
}

/* perf takes an event's name from its format, and a temporary name means nothing afterwards. */
static struct sonde_error *read_format(struct sources *sources, struct event_name name,
				       const char *shown_name, const char **format)
{
	AUTO_TEXT struct text text = {};

	TRY(event_read_format(sources->registry->tracefs, name, &text));
	*format = arena_printf(sources->arena, "name: %s%s", shown_name,
			       strchrnul(text_string(&text), '\n'));
	TRY_ALLOC(*format);
	return nullptr;
}

/* An event that is named twice is recorded once. planned may be NULL. */
static struct sonde_error *add_traced(struct sources *sources, struct event_name name,
				      const struct planned_event *planned,
				      const struct sampling *sampling)
{
	struct event_name shown =
		planned ? (struct event_name){ planned->group, planned->name } : name;
	struct live_event event = { .description.recipe = planned ? planned->recipe : nullptr };
	const struct listed_event *listed =
		listing_find(&sources->registry->listing, name.group, name.name);
	struct source *source;
	uint64_t id;

	TRY(event_read_id(sources->registry->tracefs, name, &id));
	HASH_FIND(hh, sources->traced, &id, sizeof(id), source);
	if (source)
		return nullptr;
	event.description.name = arena_printf(sources->arena, "%s:%s", shown.group, shown.name);
	event.description.attr = attr_of_tracepoint(id, sampling);
	source = ARENA_NEW(sources->arena, struct source);
	TRY_ALLOC(source && event.description.name);
	TRY(read_format(sources, name, shown.name, &event.description.format));
	event.is_uprobe = planned ? planned_event_kind(planned) == PROBE_USER
				  : listed && listed->kind == PROBE_USER;
	*source = (struct source){
		.tracepoint_id = id,
		.index = sources->events.count,
		.name = name,
		.missed.event = event.description.name,
		.may_miss = (planned || listed) && !event.is_uprobe,
	};
	HASH_ADD(hh, sources->traced, tracepoint_id, sizeof(id), source);
	TRY_ALLOC(HASH_WAS_ADDED(source));
	return VEC_PUSH(&sources->events, event);
}

static struct sonde_error *add_installation(struct sources *sources,
					    const struct installation *installation,
					    const struct sampling *sampling)
{
	const struct planned_probe *probe = installation->probe;

	for (size_t i = 0; i < probe->event_count; i++) {
		const struct installed_event *event = &installation->events[i];
		const struct event_recipe *recipe = probe->events[i].recipe;

		for (size_t site = 0; site < recipe->site_count; site++)
			recipe->sites[site].was_refused = event->refusals[site];
		if (event->exists)
			TRY(add_traced(sources, event->name, &probe->events[i], sampling));
	}
	TRY(semaphores_add(&sources->semaphores, probe));
	return guard_add(&sources->guard, planned_probe_path(probe));
}

struct sonde_error *sources_add_temporary(struct sources *sources, const struct sonde_plan *plan,
					  const struct installation_vec *installations)
{
	sources->spec_count = plan->spec_count;
	sources->pair_count = plan->pair_count;
	VEC_FOR_EACH(installation, installations)
		TRY(add_installation(sources, installation, &sources->sampling));
	return nullptr;
}

static struct sonde_error *check_fresh(const struct sources *sources,
				       const struct stored_probe *stored, const char *event)
{
	const char *path = planned_probe_path(&stored->probe);
	enum file_state state = stored_probe_state(stored);

	if (state == FILE_REPLACED)
		observer_warn(sources->observer,
			      "%s is stale: %s has been replaced, and only the old file is probed",
			      event, path);
	if (state != FILE_OVERWRITTEN)
		return nullptr;
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_MISMATCH,
				"%s is stale: %s has been changed, and the probe could crash it",
				event, path),
		"add it again: sonde add --replace -x %s '%s'", path, stored->probe.spec);
}

static struct sonde_error *add_existing(struct sources *sources, struct event_name name,
					const struct sampling *sampling)
{
	const struct listed_event *listed =
		listing_find(&sources->registry->listing, name.group, name.name);
	struct stored_probe *stored = nullptr;

	if (listed)
		TRY(registry_find(sources->registry, listed, sources->arena, &stored));
	if (!stored)
		return add_traced(sources, name, nullptr, sampling);
	TRY(check_fresh(sources, stored, listed->full_name));
	sources->pair_count =
		probe_renumber(&stored->probe, ++sources->spec_count, sources->pair_count + 1);
	return add_installation(sources, &stored->installation, sampling);
}

static struct sonde_error *no_such_event(const struct sources *sources, const char *text,
					 struct event_name pattern)
{
	AUTO_VEC struct event_name_vec others = {};
	struct suggestions near = { .wanted = pattern.name };

	pattern.name = "*";
	TRY(events_matching(sources->registry->tracefs, pattern, sources->arena, &others));
	VEC_FOR_EACH(other, &others)
		suggestions_offer(&near, other->name);
	return suggestions_hint(
		&near,
		sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_NOT_FOUND, "no event matches '%s'", text),
			"-e takes the probes of 'sonde list', tracepoints and software events;\n"
			"to probe a function for this run only, give it without -e"));
}

static bool is_reachable(struct event_name pattern, struct event_name name)
{
	pid_t owner;

	/* To open another session's event would keep that session from removing it. */
	if (group_is_temporary(name.group, &owner))
		return false;
	/* These are ftrace's own records, and most have no ID. */
	return strcmp(name.group, "ftrace") || !is_glob(pattern.group);
}

static struct sonde_error *add_matching(struct sources *sources, const char *text,
					const struct sampling *sampling)
{
	AUTO_VEC struct event_name_vec names = {};
	struct event_pattern parsed;
	bool found = false;

	TRY(event_pattern_parse(text, sources->arena, &parsed));
	const struct event_name pattern = { parsed.group ? parsed.group : "*", parsed.name };
	TRY(events_matching(sources->registry->tracefs, pattern, sources->arena, &names));
	VEC_FOR_EACH(name, &names) {
		if (!is_reachable(pattern, *name))
			continue;
		TRY(add_existing(sources, *name, sampling));
		found = true;
	}
	return found ? nullptr : no_such_event(sources, text, pattern);
}

static struct sonde_error *add_one(struct sources *sources, const char *name, char *terms)
{
	struct sampling sampling = sources->sampling;
	struct live_event event = { .description.name = name };

	TRY(sampling_set_terms(&sampling, terms));
	if (attr_of_software_event(name, &sampling, &event.description.attr))
		return VEC_PUSH(&sources->events, event);
	return add_matching(sources, name, &sampling);
}

/* NAME[/TERMS/][,NAME[/TERMS/]]... */
struct sonde_error *sources_add_named(struct sources *sources, const char *names)
{
	char *rest = arena_strdup(sources->arena, names);

	TRY_ALLOC(rest);
	while (rest) {
		bool has_terms = rest[strcspn(rest, ",/")] == '/';
		const char *name = strsep(&rest, ",/");
		char *terms = has_terms ? strsep(&rest, "/") : nullptr;

		if (!*name || (has_terms && (!rest || *strsep(&rest, ","))))
			return sonde_error_with_hint(
				sonde_error_new(SONDE_ERROR_USAGE, "'%s' is not a list of events",
						names),
				"write it like sched:sched_switch,probe:vfs_read/max-stack=4/");
		TRY(add_one(sources, name, terms));
	}
	return nullptr;
}

/* Whoever may record an event may not be allowed to define one. */
static struct sonde_error *do_without_twin(const struct sources *sources, const char *event,
					   struct sonde_error *error)
{
	if (!error || error_is_shortage(error))
		return error;
	observer_warn(sources->observer,
		      "%s: a hit with kilobytes of text would be dropped without a count: %s",
		      event, sonde_error_message(error));
	sonde_error_free(error);
	return nullptr;
}

struct sonde_error *sources_add_twins(struct sources *sources, struct temporary_probes *probes)
{
	AUTO_LISTING struct listing listing = {};
	int tracefs = sources->registry->tracefs;
	struct probe_features features = {};

	for (struct source *source = sources->traced; source; source = source->hh.next) {
		if (!source->may_miss)
			continue;
		if (!listing.events) {
			TRY(listing_read(tracefs, &listing));
			TRY(features_detect(&features));
		}
		struct live_event *event = &sources->events.items[source->index];
		const struct listed_event *listed =
			listing_find(&listing, source->name.group, source->name.name);

		if (listed)
			TRY(do_without_twin(sources, event->description.name,
					    twin_install(tracefs, listed, &features, sources->arena,
							 probes, &event->twin_id)));
	}
	return nullptr;
}

struct sonde_error *sources_count_missed(struct sources *sources,
					 const struct sonde_missed **missed, uint64_t *total)
{
	AUTO_LISTING struct listing listing = {};

	*missed = nullptr;
	*total = 0;
	for (struct source *source = sources->traced; source; source = source->hh.next) {
		if (!source->may_miss)
			continue;
		if (!listing.events) {
			TRY(listing_read(sources->registry->tracefs, &listing));
			TRY(listing_read_counts(sources->registry->tracefs, &listing));
		}
		const struct listed_event *event =
			listing_find(&listing, source->name.group, source->name.name);
		if (!event || event->missed <= source->missed_before)
			continue;
		source->missed.count = event->missed - source->missed_before;
		source->missed.next = nullptr;
		*total += source->missed.count;
		*missed = &source->missed;
		missed = &source->missed.next;
	}
	return nullptr;
}

struct sonde_error *sources_forget_missed(struct sources *sources)
{
	const struct sonde_missed *missed;
	uint64_t total;

	TRY(sources_count_missed(sources, &missed, &total));
	for (struct source *source = sources->traced; source; source = source->hh.next)
		source->missed_before += source->missed.count;
	return nullptr;
}
