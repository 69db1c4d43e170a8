/*
 * From a spec to named probes. The target finds and checks the sites, the argument compiler says
 * what each fetches, and this file decides which sites share an event.
 *
 * The sites of one name share an event, so a glob makes one for each function. A temporary plan
 * puts the whole glob in one: closing an event costs a grace period, however many sites it has.
 */
#include "probe/arguments.h"
#include "probe/naming.h"
#include "probe/plan.h"

enum { MAX_REASONS_SHOWN = 4 };

struct planning {
	struct sonde_plan *plan;
	struct sonde_target *target;
	struct arena scratch;
	struct spec spec;
	struct site_vec sites; /* those to probe */
	struct site_vec skipped;
	struct bound_arguments *arguments;
};

/* One of planning.sites. */
struct member {
	size_t index;
	const struct site *site;
	struct event_name name;
	uint32_t pair_number;
};

static void planning_end(struct planning *planning)
{
	vec_free(&planning->sites);
	vec_free(&planning->skipped);
	arena_free(&planning->scratch);
}

static bool same_copy(const struct site *a, const struct site *b)
{
	return a->binary == b->binary && a->point.entry_address == b->point.entry_address &&
	       a->point.function == b->point.function;
}

/* Half a call would never finish, so the halves of one copy are skipped together. */
static size_t skip_lone_halves(struct site *sites, size_t available)
{
	const char *reason = sites[0].skipped;
	size_t count = 1, skipped_returns = 0;

	if (sites[0].role != ROLE_CALL_ENTRY)
		return count;
	for (; count < available && sites[count].role == ROLE_CALL_RETURN; count++)
		skipped_returns += sites[count].skipped != nullptr;
	if (!reason && skipped_returns && skipped_returns == count - 1)
		reason = sites[1].skipped;
	sites[0].skipped = reason;
	return count;
}

static struct sonde_error *sort_out_sites(struct planning *planning, struct site_vec *found)
{
	for (size_t first = 0, count; first < found->count; first += count) {
		struct site *sites = &found->items[first];

		count = skip_lone_halves(sites, found->count - first);
		if (planning->plan->options.no_inlines && sites[0].point.is_inlined)
			continue;
		for (size_t i = 0; i < (sites[0].skipped ? 1 : count); i++)
			TRY(VEC_PUSH(sites[i].skipped ? &planning->skipped : &planning->sites,
				     sites[i]));
	}
	return nullptr;
}

/* Lists each reason once. */
static void add_reasons(const struct site_vec *skipped, struct text *text)
{
	const char *shown[MAX_REASONS_SHOWN];
	size_t count = 0;

	VEC_FOR_EACH(site, skipped) {
		size_t i = 0;

		while (i < count && !string_equals(shown[i], site->skipped))
			i++;
		if (i < count || count == MAX_REASONS_SHOWN)
			continue;
		text_printf(text, "%s%s", count ? "; " : "", site->skipped);
		shown[count++] = site->skipped;
	}
}

static struct sonde_error *refuse_spec(const struct planning *planning)
{
	const struct spec_point *point = &planning->spec.point;
	AUTO_TEXT struct text reasons = {};

	add_reasons(&planning->skipped, &reasons);
	if (!reasons.length)
		text_add(&reasons, planning->plan->options.no_inlines
					   ? "it has only inlined copies, which are left out"
					   : "it has no code");
	TRY(text_check(&reasons));
	struct sonde_error *error = sonde_error_new(
		SONDE_ERROR_UNPROBEABLE, "cannot probe %.*s: %s", (int)point->span.length,
		point->text + point->span.start, text_string(&reasons));
	return error_at(sonde_error_with_hint(error, "'sonde funcs' and 'sonde lines' mark the "
						     "functions and lines that can be probed"),
			point->text, point->span);
}

static struct sonde_error *find_sites(struct planning *planning)
{
	struct spec_point *point = &planning->spec.point;
	struct sonde_target *target = planning->target;
	uint32_t most = planning->plan->options.max_sites;
	AUTO_VEC struct site_vec found = {};

	point->drops_inlines = planning->plan->options.no_inlines;
	point->is_temporary = planning->plan->options.temporary;
	TRY(error_at(target->ops->find_sites(target, point, &planning->scratch, &found),
		     point->text, point->span));
	TRY(sites_outcome(&found, sort_out_sites(planning, &found)));
	if (!planning->sites.count)
		return refuse_spec(planning);
	if (most && planning->sites.count > most)
		return error_at(sonde_error_new(SONDE_ERROR_LIMIT,
						"%zu sites are more than the limit of %u",
						planning->sites.count, most),
				point->text, point->span);
	return nullptr;
}

static struct sonde_error *keep_source_place(struct arena *arena, struct sonde_source_place *place)
{
	TRY(arena_keep(arena, &place->function));
	return arena_keep(arena, &place->file);
}

static struct sonde_error *require_build(struct sonde_plan *plan, struct required_build build)
{
	VEC_FOR_EACH(known, &plan->builds)
		if (known->kind == build.kind && string_equals(known->name, build.name) &&
		    string_equals(known->build_id, build.build_id))
			return nullptr;
	TRY(arena_keep(&plan->arena, &build.name));
	TRY(arena_keep(&plan->arena, &build.build_id));
	TRY(arena_keep(&plan->arena, &build.release));
	return VEC_PUSH(&plan->builds, build);
}

static struct sonde_error *require_builds(struct planning *planning, const struct site *site)
{
	const struct sonde_target *target = planning->target;
	struct required_build kernel = { .kind = PROBE_KERNEL,
					 .build_id = target->kernel_build_id };
	struct required_build build = {
		.kind = site->place.kind,
		.name = site->place.kind == PROBE_USER ? site->place.path : site->place.module,
		.build_id = site->binary ? binary_build_id(site->binary) : nullptr,
		.release = target->module_release,
	};

	if (kernel.build_id)
		TRY(require_build(planning->plan, kernel));
	return require_build(planning->plan, build);
}

static uint32_t rank_of(const struct site *site)
{
	if (site->role == ROLE_CALL_ENTRY || (site->role == ROLE_POINT && site->point.is_entry))
		return 0;
	if (site->role != ROLE_POINT)
		return UINT32_MAX;
	/* Past the prologue, the entry shares its address and view with the first statement. */
	return 1 + 2 * MIN(site->point.view, UINT16_MAX) + !site->point.is_entry;
}

static struct sonde_error *describe_site(struct planning *planning, const struct member *member,
					 struct probe_place *place, struct site_recipe *recipe)
{
	const struct site *site = member->site;
	struct arena *arena = &planning->plan->arena;

	*place = site->place;
	TRY(arena_keep(arena, &place->module));
	TRY(arena_keep(arena, &place->symbol));
	TRY(arena_keep(arena, &place->path));
	*recipe = (struct site_recipe){
		.event = arena_printf(arena, "%s:%s", member->name.group, member->name.name),
		.place = site->point.place,
		.caveat = site->point.caveat,
		.role = site->role,
		.spec_number = planning->plan->spec_count,
		.pair_number = member->pair_number,
		.is_step = planning->spec.point.kind == POINT_EVERY_LINE,
		.begins_call = site->point.is_entry,
		.is_tail_call = site->moment == MOMENT_BEFORE_TAIL_CALL,
	};
	TRY_ALLOC(recipe->event);
	TRY(label_of_site(&planning->spec, site, arena, &recipe->label));
	TRY(keep_source_place(arena, &recipe->place));
	TRY(arena_keep(arena, &recipe->caveat));
	return require_builds(planning, site);
}

/* The kernel keeps return probes and others in separate events. */
static struct sonde_error *add_event(struct planning *planning, const struct member *members,
				     size_t member_count, bool is_return,
				     struct planned_probe *probe)
{
	struct arena *arena = &planning->plan->arena;
	size_t count = 0;

	for (size_t i = 0; i < member_count; i++)
		count += members[i].site->place.is_return == is_return;
	if (!count)
		return nullptr;

	size_t *indexes = ARENA_ARRAY(&planning->scratch, size_t, count);
	struct definition *definitions = ARENA_ARRAY(arena, struct definition, count);
	struct site_recipe *sites = ARENA_ARRAY(arena, struct site_recipe, count);
	struct event_recipe *recipe = ARENA_NEW(arena, struct event_recipe);
	TRY_ALLOC(indexes && definitions && sites && recipe);
	*recipe = (struct event_recipe){
		.spec = probe->spec,
		.in_kernel = planning->target->kind == PROBE_KERNEL,
		.perf_layout = planning->plan->options.perf_compatible,
		.sites = sites,
	};
	for (const struct member *member = members; member < members + member_count; member++) {
		if (member->site->place.is_return != is_return)
			continue;
		size_t next = recipe->site_count++;
		indexes[next] = member->index;
		TRY(describe_site(planning, member, &definitions[next].place, &sites[next]));
	}
	probe->events[probe->event_count++] =
		(struct planned_event){ .definitions = definitions, .recipe = recipe };
	return arguments_lay_out(planning->arguments, indexes, count, arena, definitions, recipe);
}

/* Symbols and modules may have any names, and a dry run's lines may be piped into tracefs. */
static struct sonde_error *check_definitions(const struct planned_event *event)
{
	for (size_t i = 0; i < event->recipe->site_count; i++)
		TRY(definition_check(&event->definitions[i], event->group, event->name));
	return nullptr;
}

static struct sonde_error *add_probe(struct planning *planning, const struct member *members,
				     size_t count, const char *spec_text)
{
	const struct spec_point *point = &planning->spec.point;
	struct planned_probe probe = {
		.spec = spec_text,
		.is_optional = spec_point_is_glob(point) || point->kind == POINT_EVERY_LINE,
	};

	TRY(add_event(planning, members, count, false, &probe));
	TRY(add_event(planning, members, count, true, &probe));
	TRY(planned_probe_rename(&probe, &planning->plan->arena, members->name.group,
				 members->name.name));
	for (size_t i = 0; i < probe.event_count; i++)
		TRY(check_definitions(&probe.events[i]));
	return VEC_PUSH(&planning->plan->probes, probe);
}

static int compare_names(const struct event_name *a, const struct event_name *b)
{
	int order = strcmp(a->group, b->group);

	return order ? order : strcmp(a->name, b->name);
}

/* A uprobe may have moved to the instruction of the next site. */
static uint64_t position_of(const struct site *site)
{
	return site->place.kind == PROBE_USER ? site->place.offset : site->point.address;
}

/* The kernel fires the probes of one address from the last defined to the first. */
static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;
	int order = compare_names(&a->name, &b->name);

	if (!order)
		order = COMPARE(position_of(a->site), position_of(b->site));
	if (!order)
		order = COMPARE(b->site->point.address, a->site->point.address);
	if (!order)
		order = COMPARE(rank_of(b->site), rank_of(a->site));
	return order ? order : COMPARE(a->index, b->index);
}

static bool is_probe_per_function(const struct planning *planning, const struct site *site)
{
	const struct spec_point *point = &planning->spec.point;

	return spec_point_is_glob(point) || site->marker ||
	       (planning->plan->options.perf_compatible && !point_names_function(point, site));
}

static struct sonde_error *name_members(struct planning *planning, struct member *members)
{
	struct sonde_plan *plan = planning->plan;
	const struct site *sites = planning->sites.items;

	for (size_t i = 0; i < planning->sites.count; i++) {
		bool is_call = planning->spec.point.timing == TIMING_CALL;

		if (i && sites[i].role == ROLE_CALL_RETURN) {
			members[i] = members[i - 1];
			members[i].index = i;
			members[i].site = &sites[i];
			continue;
		}
		if (is_call && !(i && same_copy(&sites[i], &sites[i - 1])))
			plan->pair_count++;
		members[i] = (struct member){ i, &sites[i],
					      .pair_number = is_call ? plan->pair_count : 0 };
		TRY(event_name_of_site(planning->target, &planning->spec, &sites[i],
				       plan->options.perf_compatible, &plan->arena,
				       &members[i].name));
		/* One line of a header is one probe, whichever functions it lands in. */
		if (i && !is_probe_per_function(planning, &sites[i]))
			members[i].name = members[0].name;
	}
	qsort(members, planning->sites.count, sizeof(*members), compare_members);
	return nullptr;
}

/* A kernel that cannot append takes an event for each site: NAME, NAME_1 and so on. */
static struct sonde_error *add_probe_per_site(struct planning *planning,
					      const struct member *members, size_t count,
					      const char *spec_text)
{
	struct sonde_plan *plan = planning->plan;

	for (unsigned int i = 0; i < count; i++) {
		TRY(add_probe(planning, &members[i], 1, spec_text));
		if (i && !plan->options.temporary)
			TRY(plan_number_probe(plan, &plan->probes.items[plan->probes.count - 1],
					      members->name.name, i));
	}
	return nullptr;
}

static struct sonde_error *add_probes(struct planning *planning)
{
	size_t total = planning->sites.count;
	struct member *members = ARENA_ARRAY(&planning->scratch, struct member, total);
	const char *spec_text = arena_strdup(&planning->plan->arena, planning->spec.text);

	TRY_ALLOC(members && spec_text);
	TRY(name_members(planning, members));
	for (size_t first = 0, end = 0; first < total; first = end) {
		while (end < total && (planning->plan->options.temporary ||
				       !compare_names(&members[first].name, &members[end].name)))
			end++;
		if (planning->target->features.append)
			TRY(add_probe(planning, members + first, end - first, spec_text));
		else
			TRY(add_probe_per_site(planning, members + first, end - first, spec_text));
	}
	return nullptr;
}

/* They go with the spec's first probe: a function that is skipped whole has none of its own. */
static struct sonde_error *keep_skipped(struct planning *planning, struct planned_probe *probe)
{
	struct arena *arena = &planning->plan->arena;
	struct skipped_site *kept =
		ARENA_ARRAY(arena, struct skipped_site, planning->skipped.count);

	TRY_ALLOC(kept);
	probe->skipped = kept;
	probe->skipped_count = planning->skipped.count;
	VEC_FOR_EACH(site, &planning->skipped) {
		*kept = (struct skipped_site){ site->point.place, site->skipped };
		TRY(keep_source_place(arena, &kept->place));
		TRY(arena_keep(arena, &kept->reason));
		kept++;
	}
	return nullptr;
}

static struct sonde_error *plan_spec(struct sonde_plan *plan, struct sonde_target *target,
				     const char *text)
{
	AUTO(planning_end) struct planning planning = { .plan = plan, .target = target };
	const struct sonde_plan_options *options = &plan->options;
	const struct spec_dialect dialect = {
		.has_modules = target->kind == PROBE_KERNEL && !options->perf_compatible,
		.line_may_be_empty = options->perf_compatible,
	};
	const struct argument_options argument_options = {
		.generic_fields = options->temporary,
		.perf_compatible = options->perf_compatible,
	};
	size_t first_probe = plan->probes.count;

	TRY(spec_parse(text, dialect, &planning.scratch, &planning.spec));
	TRY(find_sites(&planning));
	TRY(sites_outcome(&planning.sites,
			  arguments_bind(target, &planning.spec, planning.sites.items,
					 planning.sites.count, argument_options, &planning.scratch,
					 &planning.arguments)));
	TRY(add_probes(&planning));
	if (target->ops->tell_unchecked)
		target->ops->tell_unchecked(target);
	return keep_skipped(&planning, &plan->probes.items[first_probe]);
}

struct sonde_error *sonde_plan_add(struct sonde_plan *plan, struct sonde_target *target,
				   const char *spec)
{
	struct plan_mark mark = plan_mark(plan);
	struct sonde_error *error = plan_spec(plan, target, spec);

	if (error)
		plan_rewind(plan, mark);
	else
		plan->spec_count++;
	return error;
}
