/*
 * A recording made by one version must open in all later ones. Keys may be added under the same
 * version; any other change takes a new one, and the reader keeps reading the old.
 */
#include "record/perfdata/extension.h"

#include "base/json.h"

#define SIGNATURE "sonde recording\n"

enum { EXTENSION_VERSION = 1 };

static struct sonde_error *add_event(struct json_out events, const struct stored_event *event)
{
	struct json_out entry = json_out_object(events, nullptr);
	struct json_object *recipe;

	json_out_number(entry, "id", event->id);
	json_out_string(entry, "name", event->name);
	if (event->recipe) {
		TRY(recipe_to_json(event->recipe, &recipe));
		json_out_child(entry, "recipe", recipe);
	}
	return nullptr;
}

struct sonde_error *text_add_extension(struct text *text, const struct extension *extension)
{
	const struct provenance *provenance = &extension->provenance;
	AUTO_JSON struct json_object *json = nullptr;
	struct sonde_error *error = nullptr;
	bool failed = false;
	struct json_out root = json_out_begin(&failed);

	json_out_number(root, "version", EXTENSION_VERSION);
	json_out_string(root, "tool", provenance->tool_version);
	json_out_string(root, "hostname", provenance->hostname);
	json_out_string(root, "release", provenance->release);
	json_out_string(root, "arch", provenance->arch);
	json_out_string(root, "command_line", provenance->command_line);
	json_out_number(root, "started_at", (uint64_t)provenance->started_at);

	struct json_out events = json_out_array(root, "events");
	for (size_t i = 0; i < extension->event_count && !error; i++)
		error = add_event(events, &extension->events[i]);

	struct sonde_error *ending = json_out_end(root, &json);
	if (error) {
		sonde_error_free(ending);
		return error;
	}
	TRY(ending);
	text_add(text, SIGNATURE);
	return json_to_text(json, false, text);
}

bool is_extension(const char *text)
{
	return starts_with(text, SIGNATURE);
}

static void read_events(struct json_reader *reader, struct json_object *json,
			struct extension *extension)
{
	struct json_object *events = json_in_child(reader, json, "events", json_type_array);

	extension->events =
		json_in_room(reader, events, sizeof(*extension->events), &extension->event_count);
	for (size_t i = 0; i < extension->event_count && !reader->error; i++) {
		struct json_object *entry = json_object_array_get_idx(events, i);
		struct json_object *stored =
			json_in_child(reader, entry, "recipe", json_type_object);
		struct event_recipe *recipe = nullptr;

		extension->events[i].id = json_in_number(reader, entry, "id", UINT64_MAX);
		extension->events[i].name = json_in_required_string(reader, entry, "name");
		if (stored && !reader->error)
			reader->error = recipe_from_json(stored, reader->arena, &recipe);
		extension->events[i].recipe = recipe;
	}
	if (extension->event_count)
		qsort(extension->events, extension->event_count, sizeof(*extension->events),
		      compare_addresses);
}

struct sonde_error *extension_parse(const char *text, struct arena *arena,
				    struct extension *extension)
{
	struct json_reader reader = { .arena = arena };
	AUTO_JSON struct json_object *json = nullptr;

	text += strlen(SIGNATURE);
	TRY(json_from_text(text, strlen(text), &json));
	if (json_in_number(&reader, json, "version", UINT32_MAX) > EXTENSION_VERSION)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_UNSUPPORTED, "it was made by a later sonde"),
			"read it with that version, or its raw fields with perf script");
	extension->provenance = (struct provenance){
		.tool_version = json_in_string(&reader, json, "tool"),
		.hostname = json_in_string(&reader, json, "hostname"),
		.release = json_in_string(&reader, json, "release"),
		.arch = json_in_string(&reader, json, "arch"),
		.command_line = json_in_string(&reader, json, "command_line"),
		.started_at = (int64_t)json_in_number(&reader, json, "started_at", INT64_MAX),
	};
	read_events(&reader, json, extension);
	return reader.error;
}
