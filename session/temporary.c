#include "session/temporary.h"

#include "session/cleaner.h"
#include "tracefs/control.h"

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

static struct sonde_error *need_group(int tracefs, struct temporary_probes *probes)
{
	if (probes->claim.group[0])
		return nullptr;
	TRY(group_claim(tracefs, &probes->claim));
	return cleaner_start(probes->claim.group, &probes->cleaner);
}

struct sonde_error *temporary_install(int tracefs, const struct sonde_plan *plan,
				      struct arena *arena, struct temporary_probes *probes)
{
	const struct sonde_probe **next = &probes->views;

	TRY(plan_check_builds(plan));
	TRY(need_group(tracefs, probes));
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

struct sonde_error *temporary_name_twin(int tracefs, struct arena *arena,
					struct temporary_probes *probes, struct event_name *name)
{
	TRY(need_group(tracefs, probes));
	name->group = probes->claim.group;
	TRY_ALLOC(name->name = arena_printf(arena, "twin%zu_%x", probes->twins.count,
					    probes->claim.token));
	return VEC_PUSH(&probes->twins, name->name);
}

/* Takes the error of a deletion. Returns whether the cleaner could do better. */
static bool needs_cleaner(struct sonde_error *failure, const struct sonde_observer *observer)
{
	AUTO_POINTER(sonde_error_free) struct sonde_error *error = failure;

	if (error && !error_is_shortage(error) && !error_is(error, SONDE_ERROR_NOT_FOUND))
		observer_warn(observer, "%s; the next sonde will remove it once it can",
			      sonde_error_message(error));
	return error_is_shortage(error);
}

void temporary_remove(int tracefs, struct temporary_probes *probes,
		      const struct sonde_observer *observer)
{
	bool needs_help = false;

	VEC_FOR_EACH(installation, &probes->installations)
		needs_help |= needs_cleaner(installation_delete(tracefs, installation), observer);
	VEC_FOR_EACH(twin, &probes->twins)
		needs_help |= needs_cleaner(
			control_delete(tracefs, PROBE_KERNEL, probes->claim.group, *twin),
			observer);
	vec_free(&probes->installations);
	vec_free(&probes->twins);
	if (probes->claim.group[0])
		close(probes->claim.lock);
	probes->claim.group[0] = '\0';
	if (needs_help)
		cleaner_take_over(&probes->cleaner);
	else
		cleaner_dismiss(&probes->cleaner);
}
