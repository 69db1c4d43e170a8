/* A plan's life, the names of its probes, and its public view. */
#include "probe/plan.h"

#include <stdio.h>

#include "base/options.h"
#include "probe/naming.h"

struct sonde_error *sonde_plan_new(const struct sonde_plan_options *options,
				   struct sonde_plan **result)
{
	AUTO_POINTER(sonde_plan_free) struct sonde_plan *plan = calloc(1, sizeof(*plan));

	TRY_ALLOC(plan);
	TRY(OPTIONS_COPY(&plan->options, options));
	*result = TAKE(plan);
	return nullptr;
}

void sonde_plan_free(struct sonde_plan *plan)
{
	if (!plan)
		return;
	vec_free(&plan->probes);
	vec_free(&plan->builds);
	arena_free(&plan->arena);
	free(plan);
}

struct plan_mark plan_mark(const struct sonde_plan *plan)
{
	return (struct plan_mark){ plan->probes.count, plan->builds.count };
}

void plan_rewind(struct sonde_plan *plan, struct plan_mark mark)
{
	plan->probes.count = mark.probes;
	plan->builds.count = mark.builds;
}

struct sonde_error *planned_probe_rename(struct planned_probe *probe, struct arena *arena,
					 const char *group, const char *name)
{
	for (size_t i = 0; i < probe->event_count; i++) {
		struct planned_event *event = &probe->events[i];

		event->group = arena_strdup(arena, group);
		event->name = event_name_make(arena, name, i ? "__return" : "");
		TRY_ALLOC(event->group && event->name);
	}
	return nullptr;
}

struct sonde_error *plan_number_probe(struct sonde_plan *plan, struct planned_probe *probe,
				      const char *name, unsigned int number)
{
	const char *group = probe->events[0].group;
	char suffix[sizeof("_4294967295")];

	(void)snprintf(suffix, sizeof(suffix), "_%u", number);
	name = event_name_make(&plan->arena, name, suffix);
	const char *shown = name ? arena_printf(&plan->arena, "%s:%s", group, name) : nullptr;
	TRY_ALLOC(shown);
	for (size_t i = 0; i < probe->event_count; i++)
		for (size_t site = 0; site < probe->events[i].recipe->site_count; site++)
			probe->events[i].recipe->sites[site].event = shown;
	return planned_probe_rename(probe, &plan->arena, group, name);
}

/* Appends to a list, given the link at its end. */
static struct sonde_error *append_site(struct arena *arena, const struct sonde_site ***end,
				       struct sonde_site site)
{
	struct sonde_site *copy = arena_copy(arena, &site, sizeof(site));

	TRY_ALLOC(copy);
	**end = copy;
	*end = &copy->next;
	return nullptr;
}

static struct sonde_error *describe_event(const struct planned_event *event, struct arena *arena,
					  const struct sonde_site ***end)
{
	AUTO_TEXT struct text line = {};

	for (size_t i = 0; i < event->recipe->site_count; i++) {
		const struct site_recipe *recipe = &event->recipe->sites[i];
		struct sonde_site site = { .place = recipe->place,
					   .reason = recipe->caveat,
					   .path = event->definitions[i].place.path,
					   .module = event->definitions[i].place.module };

		line.length = 0;
		definition_format(&event->definitions[i], event->group, event->name, &line);
		site.definition = text_keep(&line, arena);
		TRY_ALLOC(site.definition);
		TRY(append_site(arena, end, site));
	}
	return nullptr;
}

struct sonde_error *plan_describe_probe(const struct planned_probe *probe, struct arena *arena,
					struct sonde_probe *view)
{
	const struct sonde_site **end = &view->sites;

	*view = (struct sonde_probe){
		.event =
			arena_printf(arena, "%s:%s", probe->events[0].group, probe->events[0].name),
		.spec = probe->spec,
	};
	TRY_ALLOC(view->event);
	for (size_t i = 0; i < probe->event_count; i++)
		TRY(describe_event(&probe->events[i], arena, &end));
	end = &view->skipped;
	for (size_t i = 0; i < probe->skipped_count; i++) {
		const struct skipped_site *skipped = &probe->skipped[i];

		TRY(append_site(
			arena, &end,
			(struct sonde_site){ .place = skipped->place, .reason = skipped->reason }));
	}
	return nullptr;
}

struct sonde_error *sonde_plan_probes(struct sonde_plan *plan, const struct sonde_probe **probes)
{
	size_t count = plan->probes.count;
	struct sonde_probe *views = ARENA_ARRAY(&plan->arena, struct sonde_probe, count);

	TRY_ALLOC(views);
	for (size_t i = 0; i < count; i++) {
		TRY(plan_describe_probe(&plan->probes.items[i], &plan->arena, &views[i]));
		views[i].next = i + 1 < count ? &views[i + 1] : nullptr;
	}
	*probes = count ? views : nullptr;
	return nullptr;
}
