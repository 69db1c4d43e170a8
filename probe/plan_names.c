/* Gives each probe of a plan a name of its own: the kernel would append to a taken one in silence.
 */
#include "base/hash.h"
#include "probe/plan.h"

struct given_name {
	UT_hash_handle hh;
};

struct naming {
	struct sonde_plan *plan;
	const struct name_rules *rules;
	struct given_name *given;
	struct arena arena;
};

static void naming_end(struct naming *naming)
{
	HASH_CLEAR(hh, naming->given);
	arena_free(&naming->arena);
}

static const char *key_of(struct naming *naming, const struct planned_event *event)
{
	return arena_printf(&naming->arena, "%s:%s", event->group, event->name);
}

static struct sonde_error *check_name(struct naming *naming, const struct planned_event *event)
{
	const struct name_rules *rules = naming->rules;
	const char *key = key_of(naming, event);
	struct given_name *given;

	TRY_ALLOC(key);
	HASH_FIND_STR(naming->given, key, given);
	if (given)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_EXISTS,
					"two probes of this command are both called %s", key),
			"name them with NAME=SPEC, or let -f number them");
	return rules->check ? rules->check(rules->context, event) : nullptr;
}

static struct sonde_error *check_names(struct naming *naming, const struct planned_probe *probe)
{
	for (size_t i = 0; i < probe->event_count; i++)
		TRY(check_name(naming, &probe->events[i]));
	return nullptr;
}

static struct sonde_error *give_name(struct naming *naming, const struct planned_event *event)
{
	struct given_name *given = ARENA_NEW(&naming->arena, struct given_name);
	const char *key = key_of(naming, event);

	TRY_ALLOC(given && key);
	HASH_ADD_KEYPTR(hh, naming->given, key, strlen(key), given);
	TRY_ALLOC(HASH_WAS_ADDED(given));
	return nullptr;
}

static struct sonde_error *choose_names(struct naming *naming, struct planned_probe *probe)
{
	const char *name = probe->events[0].name;
	struct sonde_error *error;

	for (unsigned int number = 1; (error = check_names(naming, probe)); number++) {
		if (!naming->rules->force || !error_is(error, SONDE_ERROR_EXISTS))
			return error;
		sonde_error_free(error);
		TRY(plan_number_probe(naming->plan, probe, name, number));
	}
	for (size_t i = 0; i < probe->event_count; i++)
		TRY(give_name(naming, &probe->events[i]));
	return nullptr;
}

struct sonde_error *plan_choose_names(struct sonde_plan *plan, const struct name_rules *rules)
{
	AUTO(naming_end) struct naming naming = { .plan = plan, .rules = rules };

	VEC_FOR_EACH(probe, &plan->probes)
		TRY(choose_names(&naming, probe));
	return nullptr;
}

struct sonde_error *sonde_plan_check_names(struct sonde_plan *plan, bool force)
{
	return plan_choose_names(plan, &(struct name_rules){ .force = force });
}
