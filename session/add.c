/* Installing the probes of a plan for good: all of them or none. */
#include "base/options.h"
#include "session/cleaner.h"
#include "session/holders.h"
#include "session/journal.h"
#include "session/probe_list.h"
#include "session/registry.h"
#include "tracefs/control.h"

struct add {
	struct sonde_add_options options;
	struct sonde_plan *plan;
	struct registry registry;
	int journal;
	struct installation_vec installations; /* one for each probe of the plan */
	struct arena *arena;
};

static void add_free(struct add *add)
{
	vec_free(&add->installations);
	close_if_open(&add->journal);
	registry_close(&add->registry);
}

static struct sonde_error *check_name_is_free(void *context, const struct planned_event *event)
{
	const struct add *add = context;
	const struct event_name name = { event->group, event->name };

	TRY(definition_check(&event->definitions[0], name.group, name.name));
	bool is_probe = listing_find(&add->registry.listing, name.group, name.name);
	if (is_probe ? add->options.replace : !event_exists(add->registry.tracefs, name))
		return nullptr;
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_EXISTS, "the event %s:%s already exists", name.group,
				name.name),
		is_probe ? "use --replace to replace it, -f to add another, or NAME=SPEC"
			 : "it is not a kprobe or uprobe: choose another name with NAME=SPEC");
}

static struct sonde_error *is_same_probe(const struct stored_probe *stored,
					 const struct planned_probe *probe, bool *is_same)
{
	struct stored_probe wanted = *stored;
	AUTO_TEXT struct text old = {}, new = {};

	*is_same = stored_probe_state(stored) == FILE_SAME &&
		   stored->probe.event_count == probe->event_count;
	for (size_t i = 0; *is_same && i < probe->event_count; i++)
		*is_same = stored->probe.events[i].recipe->site_count ==
			   probe->events[i].recipe->site_count;
	if (!*is_same)
		return nullptr;
	wanted.probe = *probe;
	(void)probe_renumber(&stored->probe, probe->events[0].recipe->sites[0].spec_number,
			     probe_first_pair(probe));
	TRY(stored_probe_format(stored, &old));
	TRY(stored_probe_format(&wanted, &new));
	*is_same = !strcmp(text_string(&old), text_string(&new));
	return nullptr;
}

static struct sonde_error *explain_if_busy(struct add *add, const struct listed_event *event,
					   struct sonde_error *error)
{
	AUTO_HOLDERS struct holders holders = { .tracefs = add->registry.tracefs };
	AUTO_TEXT struct text reason = {};

	if (!error_is(error, SONDE_ERROR_BUSY))
		return error;
	sonde_error_free(error);
	TRY(holders_explain_busy(&holders, event, &reason));
	return sonde_error_with_hint(sonde_error_new(SONDE_ERROR_BUSY,
						     "cannot replace %s: it is %s",
						     event->full_name, text_string(&reason)),
				     "stop that first, or use -f to add another");
}

/* A probe that is already there just as it is wanted stays, so a repeated add disturbs nobody. */
static struct sonde_error *make_room(struct add *add, struct installation *installation,
				     struct event_name name)
{
	const struct registry *registry = &add->registry;
	const struct listed_event *event = listing_find(&registry->listing, name.group, name.name);
	struct stored_probe *stored;
	bool is_same;

	if (!event || !event_exists(registry->tracefs, name))
		return nullptr;
	TRY(registry_find(registry, event, add->arena, &stored));
	if (!stored) {
		TRY(journal_note_replaced_event(add->journal, event));
		return explain_if_busy(
			add, event,
			control_delete(registry->tracefs, event->kind, name.group, name.name));
	}
	TRY(is_same_probe(stored, installation->probe, &is_same));
	if (is_same) {
		*installation = stored->installation;
		return nullptr;
	}
	TRY(journal_note_replaced(add->journal, stored));
	return explain_if_busy(add, event,
			       installation_delete(registry->tracefs, &stored->installation));
}

static struct sonde_error *prepare(struct add *add, struct planned_probe *probe)
{
	struct installation installation;

	TRY(installation_init(probe, add->arena, &installation));
	/* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): event_count fits both arrays. */
	for (size_t i = 0; i < probe->event_count && !installation.events[i].exists; i++)
		TRY(make_room(add, &installation, installation.events[i].name));
	return VEC_PUSH(&add->installations, installation);
}

static struct sonde_error *install_all(struct add *add, struct sonde_probe_list *added)
{
	struct registry *registry = &add->registry;
	const struct name_rules rules = { add->options.force, check_name_is_free, add };

	TRY(plan_choose_names(add->plan, &rules));
	VEC_FOR_EACH(probe, &add->plan->probes)
		TRY(prepare(add, probe));
	VEC_FOR_EACH(installation, &add->installations) {
		if (installation->events[0].exists)
			continue;
		TRY(journal_note_added(add->journal, installation));
		TRY(installation_define(registry->tracefs, installation, add->arena));
	}
	TRY(installations_check_any(&add->installations));
	TRY(listing_read(registry->tracefs, &registry->listing));
	VEC_FOR_EACH(installation, &add->installations) {
		struct sonde_installed_probe *entry;
		struct sonde_probe *view;

		if (installation->events[0].exists)
			TRY(store_save(registry->store, registry->tracefs, &registry->listing,
				       installation,
				       file_stamp_of(planned_probe_path(installation->probe))));
		TRY(probe_list_append(added, &entry, &view));
		TRY(installation_describe(installation, add->arena, view));
	}
	return journal_commit(registry->store);
}

static void take_back(struct add *add, struct child *cleaner)
{
	struct sonde_error *error = journal_undo(add->registry.store, add->registry.tracefs);

	if (!error)
		return;
	sonde_error_free(error);
	close_if_open(&add->registry.lock);
	cleaner_take_over(cleaner);
}

struct sonde_error *sonde_probes_add(struct sonde_plan *plan,
				     const struct sonde_add_options *options,
				     struct sonde_probe_list **added)
{
	AUTO_POINTER(sonde_probe_list_free) struct sonde_probe_list *list = nullptr;
	AUTO(add_free)
	struct add add = { .plan = plan, .registry = REGISTRY_CLOSED, .journal = -1 };
	AUTO(cleaner_dismiss) struct child cleaner = {};

	TRY(OPTIONS_COPY(&add.options, options));
	if (add.options.force && add.options.replace)
		return sonde_error_new(SONDE_ERROR_USAGE, "-f and --replace exclude each other");
	TRY(probe_list_new(&list));
	add.arena = &list->arena;
	TRY(registry_open(REGISTRY_FOR_ADDING, nullptr, &add.registry));
	TRY(plan_check_builds(plan));
	TRY(cleaner_start(nullptr, &cleaner));
	TRY(journal_begin(add.registry.store, &add.journal));
	struct sonde_error *error = install_all(&add, list);
	if (error)
		take_back(&add, &cleaner);
	else
		*added = TAKE(list);
	return error;
}
