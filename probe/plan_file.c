/* The stored form of plans. doc/plans.md describes it: a change needs a new PLAN_VERSION. */
#include <inttypes.h>

#include "base/file.h"
#include "base/json.h"
#include "probe/plan.h"

#define PLAN_FORMAT "sonde-plan"
enum { PLAN_VERSION = 1, LARGEST_PLAN = 256 << 20 };

static void write_definition(struct json_out out, const struct definition *definition)
{
	const struct probe_place *place = &definition->place;

	json_out_bool(out, "user", place->kind == PROBE_USER);
	json_out_bool(out, "return", place->is_return);
	json_out_string(out, "module", place->module);
	json_out_string(out, "symbol", place->symbol);
	json_out_number(out, "max_active", place->max_active);
	json_out_string(out, "path", place->path);
	json_out_number(out, "offset", place->offset);
	json_out_number(out, "semaphore", place->semaphore);
	struct json_out fetches = json_out_array(out, "fetches");
	for (size_t i = 0; i < definition->fetch_count; i++) {
		struct json_out fetch = json_out_object(fetches, nullptr);

		json_out_string(fetch, "name", definition->fetches[i].name);
		json_out_string(fetch, "fetch", definition->fetches[i].fetch);
		json_out_string(fetch, "type", definition->fetches[i].type);
	}
}

static void write_event(struct json_out out, const struct planned_event *event)
{
	struct json_object *recipe = nullptr;

	json_out_string(out, "group", event->group);
	json_out_string(out, "name", event->name);
	struct json_out definitions = json_out_array(out, "definitions");
	for (size_t i = 0; i < event->recipe->site_count; i++)
		write_definition(json_out_object(definitions, nullptr), &event->definitions[i]);
	/* It fails only for want of memory, and the NULL that it leaves says that. */
	sonde_error_free(recipe_to_json(event->recipe, &recipe));
	json_out_child(out, "recipe", recipe);
}

static void write_probe(struct json_out out, const struct planned_probe *probe)
{
	json_out_string(out, "spec", probe->spec);
	json_out_bool(out, "optional", probe->is_optional);
	struct json_out events = json_out_array(out, "events");
	for (size_t i = 0; i < probe->event_count; i++)
		write_event(json_out_object(events, nullptr), &probe->events[i]);
	struct json_out skipped = json_out_array(out, "skipped");
	for (size_t i = 0; i < probe->skipped_count; i++) {
		struct json_out site = json_out_object(skipped, nullptr);

		json_out_string(site, "function", probe->skipped[i].place.function);
		json_out_string(site, "file", probe->skipped[i].place.file);
		json_out_number(site, "line", probe->skipped[i].place.line);
		json_out_string(site, "reason", probe->skipped[i].reason);
	}
}

struct sonde_error *planned_probe_to_json(const struct planned_probe *probe,
					  struct json_object **json)
{
	bool failed;
	struct json_out out = json_out_begin(&failed);

	write_probe(out, probe);
	return json_out_end(out, json);
}

struct sonde_error *sonde_plan_save(const struct sonde_plan *plan, const char *path)
{
	AUTO_JSON struct json_object *json = nullptr;
	AUTO_TEXT struct text text = {};
	AUTO_POINTER(sonde_error_free) struct sonde_error *error = nullptr;
	bool failed;
	struct json_out out = json_out_begin(&failed);

	json_out_string(out, "format", PLAN_FORMAT);
	json_out_number(out, "version", PLAN_VERSION);
	struct json_out builds = json_out_array(out, "builds");
	VEC_FOR_EACH(build, &plan->builds) {
		struct json_out item = json_out_object(builds, nullptr);
		uint64_t code_hash = 0;

		error = error ?: required_build_hash(build, &code_hash);
		json_out_number(item, "code_hash", code_hash);
		json_out_bool(item, "user", build->kind == PROBE_USER);
		json_out_string(item, "name", build->name);
		json_out_string(item, "build_id", build->build_id);
	}
	struct json_out probes = json_out_array(out, "probes");
	VEC_FOR_EACH(probe, &plan->probes)
		write_probe(json_out_object(probes, nullptr), probe);
	TRY(json_out_end(out, &json));
	TRY(TAKE(error));
	TRY(json_to_text(json, true, &text));
	text_add_char(&text, '\n');
	TRY(text_check(&text));
	if (string_equals(path, "-"))
		return file_write_all(STDOUT_FILENO, text.bytes, text.length, "standard output");
	return file_save(path, text.bytes, text.length);
}

static enum probe_kind read_kind(struct json_reader *in, struct json_object *json)
{
	return json_in_bool(in, json, "user") ? PROBE_USER : PROBE_KERNEL;
}

static void read_definition(struct json_reader *in, struct json_object *json,
			    struct definition *definition)
{
	struct json_object *list = json_in_child(in, json, "fetches", json_type_array);
	struct fetch *fetches = json_in_room(in, list, sizeof(*fetches), &definition->fetch_count);

	definition->place = (struct probe_place){
		.kind = read_kind(in, json),
		.is_return = json_in_bool(in, json, "return"),
		.module = json_in_string(in, json, "module"),
		.symbol = json_in_string(in, json, "symbol"),
		.max_active = (uint32_t)json_in_number(in, json, "max_active", UINT32_MAX),
		.path = json_in_string(in, json, "path"),
		.offset = json_in_number(in, json, "offset", UINT64_MAX),
		.semaphore = json_in_number(in, json, "semaphore", UINT64_MAX),
	};
	if ((definition->place.kind == PROBE_USER) != (definition->place.path != nullptr))
		json_in_reject(in, "path");
	definition->fetches = fetches;
	for (size_t i = 0; i < definition->fetch_count; i++) {
		struct json_object *fetch = json_object_array_get_idx(list, i);

		fetches[i] = (struct fetch){ json_in_required_string(in, fetch, "name"),
					     json_in_required_string(in, fetch, "fetch"),
					     json_in_string(in, fetch, "type") };
	}
}

static void read_event(struct json_reader *in, struct json_object *json,
		       struct planned_event *event)
{
	struct json_object *list = json_in_child(in, json, "definitions", json_type_array);
	struct json_object *recipe = json_in_child(in, json, "recipe", json_type_object);
	size_t count;

	event->group = json_in_required_string(in, json, "group");
	event->name = json_in_required_string(in, json, "name");
	event->definitions = json_in_room(in, list, sizeof(*event->definitions), &count);
	if (!recipe)
		json_in_reject(in, "recipe");
	if (!in->error)
		in->error = recipe_from_json(recipe, in->arena, &event->recipe);
	if (!in->error && (!count || count != event->recipe->site_count))
		json_in_reject(in, "definitions");
	for (size_t i = 0; i < count && !in->error; i++) {
		read_definition(in, json_object_array_get_idx(list, i), &event->definitions[i]);
		if (event->definitions[i].place.kind != event->definitions[0].place.kind)
			json_in_reject(in, "user");
		if (!in->error)
			in->error =
				definition_check(&event->definitions[i], event->group, event->name);
	}
}

struct sonde_error *planned_probe_from_json(struct json_object *json, struct arena *arena,
					    struct planned_probe *probe)
{
	struct json_reader in = { .arena = arena };
	struct json_object *events = json_in_child(&in, json, "events", json_type_array);
	struct json_object *list = json_in_child(&in, json, "skipped", json_type_array);

	*probe = (struct planned_probe){
		.spec = json_in_required_string(&in, json, "spec"),
		.is_optional = json_in_bool(&in, json, "optional"),
		.event_count = events ? json_object_array_length(events) : 0,
	};
	if (!probe->event_count || probe->event_count > ARRAY_SIZE(probe->events))
		json_in_reject(&in, "events");
	for (size_t i = 0; i < probe->event_count && !in.error; i++)
		read_event(&in, json_object_array_get_idx(events, i), &probe->events[i]);

	struct skipped_site *skipped =
		json_in_room(&in, list, sizeof(*skipped), &probe->skipped_count);
	probe->skipped = skipped;
	for (size_t i = 0; i < probe->skipped_count; i++) {
		struct json_object *site = json_object_array_get_idx(list, i);

		skipped[i].place = (struct sonde_source_place){
			json_in_string(&in, site, "function"),
			json_in_string(&in, site, "file"),
			(uint32_t)json_in_number(&in, site, "line", UINT32_MAX),
		};
		skipped[i].reason = json_in_required_string(&in, site, "reason");
	}
	return in.error;
}

static struct sonde_error *check_version(struct json_object *json, struct arena *arena)
{
	struct json_reader in = { .arena = arena };
	const char *format = json_in_string(&in, json, "format");
	uint64_t version = json_in_number(&in, json, "version", UINT32_MAX);

	TRY(in.error);
	if (!string_equals(format, PLAN_FORMAT) || !version)
		return sonde_error_with_hint(sonde_error_new(SONDE_ERROR_CORRUPT, "not a plan"),
					     "'sonde add --save FILE SPEC' makes one");
	if (version > PLAN_VERSION)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_UNSUPPORTED,
					"its format is version %" PRIu64
					", and this sonde reads up "
					"to version %d",
					version, PLAN_VERSION),
			"upgrade sonde here, or save the plan with this version");
	return nullptr;
}

static struct sonde_error *read_builds(struct sonde_plan *plan, struct json_object *json)
{
	struct json_reader in = { .arena = &plan->arena };
	struct json_object *list = json_in_child(&in, json, "builds", json_type_array);

	if (!list || !json_object_array_length(list))
		json_in_reject(&in, "builds");
	for (size_t i = 0; !in.error && i < json_object_array_length(list); i++) {
		struct json_object *item = json_object_array_get_idx(list, i);
		struct required_build build = { .kind = read_kind(&in, item),
						.name = json_in_string(&in, item, "name"),
						.build_id = json_in_string(&in, item, "build_id"),
						.code_hash = json_in_number(&in, item, "code_hash",
									    UINT64_MAX) };

		if (build.kind == PROBE_USER && !build.name)
			json_in_reject(&in, "name");
		if (!in.error)
			in.error = VEC_PUSH(&plan->builds, build);
	}
	return in.error;
}

/* Every saved plan numbers its specs and calls from the start. */
static void renumber(struct sonde_plan *plan, size_t first_probe)
{
	uint32_t specs = plan->spec_count, pairs = plan->pair_count;

	for (size_t i = first_probe; i < plan->probes.count; i++) {
		const struct planned_probe *probe = &plan->probes.items[i];

		for (size_t event = 0; event < probe->event_count; event++) {
			const struct event_recipe *recipe = probe->events[event].recipe;

			for (size_t j = 0; j < recipe->site_count; j++) {
				struct site_recipe *site = &recipe->sites[j];

				site->spec_number += specs;
				site->pair_number += site->pair_number ? pairs : 0;
				plan->spec_count = MAX(plan->spec_count, site->spec_number + 1);
				plan->pair_count = MAX(plan->pair_count, site->pair_number);
			}
		}
	}
}

struct sonde_error *plan_read(struct sonde_plan *plan, const char *bytes, size_t length)
{
	AUTO_JSON struct json_object *json = nullptr;
	struct json_reader in = { .arena = &plan->arena };
	size_t first_probe = plan->probes.count;

	TRY(json_from_text(bytes, length, &json));
	TRY(check_version(json, &plan->arena));
	TRY(read_builds(plan, json));
	struct json_object *list = json_in_child(&in, json, "probes", json_type_array);
	if (!list)
		json_in_reject(&in, "probes");
	TRY(in.error);
	for (size_t i = 0; i < json_object_array_length(list); i++) {
		struct planned_probe probe;

		TRY(planned_probe_from_json(json_object_array_get_idx(list, i), &plan->arena,
					    &probe));
		TRY(VEC_PUSH(&plan->probes, probe));
	}
	renumber(plan, first_probe);
	return nullptr;
}

struct sonde_error *sonde_plan_load(struct sonde_plan *plan, const char *path)
{
	AUTO_TEXT struct text text = {};
	struct plan_mark mark = plan_mark(plan);

	TRY(file_read(AT_FDCWD, string_equals(path, "-") ? "/dev/stdin" : path, LARGEST_PLAN,
		      &text));
	struct sonde_error *error = plan_read(plan, text_string(&text), text.length);
	if (error)
		plan_rewind(plan, mark);
	return error_within(error, "%s", path);
}
