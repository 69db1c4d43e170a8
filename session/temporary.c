#include "session/temporary.h"

#include "session/cleaner.h"

enum { KEPT_NAME_LENGTH = 40 };

/* kprobe_profile does not show groups, so the name is unique by itself. */
static struct sonde_error *install_probe(int tracefs, const struct planned_probe *probe,
					 struct arena *arena, struct temporary_probes *probes)
{
	struct installation_vec *installations = &probes->installations;
	struct installation installation;

	TRY(installation_init(probe, arena, &installation));
	for (size_t i = 0; i < probe->event_count; i++) {
		struct event_name *name = &installation.events[i].name;

		name->group = probes->claim.group;
		name->name = arena_printf(arena, "%.*s_%x_%zu", KEPT_NAME_LENGTH, name->name,
					  probes->claim.token,
					  installations->count * MAX_PROBE_EVENTS + i);
		TRY_ALLOC(name->name);
	}
	TRY(VEC_PUSH(installations, installation));
	return installation_define(tracefs, &installations->items[installations->count - 1], arena);
}

struct sonde_error *temporary_install(int tracefs, const struct sonde_plan *plan,
				      struct arena *arena, struct temporary_probes *probes)
{
	const struct sonde_probe **next = &probes->views;

	TRY(plan_check_builds(plan));
	TRY(group_claim(tracefs, &probes->claim));
	TRY(cleaner_start(probes->claim.group, &probes->cleaner));
	VEC_FOR_EACH(probe, &plan->probes)
		TRY(install_probe(tracefs, probe, arena, probes));
	VEC_FOR_EACH(installation, &probes->installations) {
		struct sonde_probe *view = ARENA_NEW(arena, struct sonde_probe);

		TRY_ALLOC(view);
		TRY(installation_describe(installation, arena, view));
		*next = view;
		next = &view->next;
	}
	return installations_check_any(&probes->installations);
}

void temporary_remove(int tracefs, struct temporary_probes *probes,
		      const struct sonde_observer *observer)
{
	bool needs_help = false;

	VEC_FOR_EACH(installation, &probes->installations) {
		struct sonde_error *error = installation_delete(tracefs, installation);

		if (error_is_shortage(error))
			needs_help = true;
		else if (error)
			observer_warn(observer, "%s; the next sonde will remove it once it can",
				      sonde_error_message(error));
		sonde_error_free(error);
	}
	vec_free(&probes->installations);
	if (probes->claim.group[0])
		close(probes->claim.lock);
	probes->claim.group[0] = '\0';
	if (needs_help)
		cleaner_take_over(&probes->cleaner);
	else
		cleaner_dismiss(&probes->cleaner);
}
