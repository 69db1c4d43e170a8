/* Saved plans, and the recipes in them. */
#include "base/file.h"
#include "base/json.h"
#include "probe/plan.h"
#include "tests/fuzz/fuzz.h"
#include "value/format.h"
#include "value/shortcut.h"

enum { RECORD_SIZE = 512, RECORDS_A_SITE = 3, MOST_SITES = 4 };

static void check_shortcut(const struct value_recipe *recipe, const struct raw_record *record,
			   struct text *expected)
{
	AUTO_TEXT struct text text = {};
	struct shortcut shortcut;
	struct sonde_value value;

	shortcut_prepare(&(struct argument_recipe){ .value = recipe }, record->fields, &shortcut);
	if (!shortcut_take(&shortcut, record, &value))
		return;
	value_format_text(&value, &text);
	REQUIRE(string_equals(text_string(&text), text_string(expected)));
}

static void check_value(const struct value_recipe *recipe, const struct raw_record *record)
{
	AUTO(arena_free) struct arena scratch = {};
	AUTO_TEXT struct text text = {}, json = {};
	struct sonde_value value = {};
	struct plain_field field;
	int64_t number;

	if (!recipe || !succeeds(recipe_evaluate(recipe, record, &scratch, &value)))
		return;
	recipe_plain_field(recipe, &field);
	recipe_enumerator(recipe, "LOW", &number);
	recipe_may_give_text(recipe);
	value_format_text(&value, &text);
	require_printable(&text);
	check_shortcut(recipe, record, &text);
	value_format_json(&value, &json);
	require_json(json.bytes, json.length);
}

/* Most bytes are zero, so that a field is often a small number or a string's locator. */
static void check_random_record(const struct event_recipe *recipe, const struct site_recipe *site,
				uint64_t *random)
{
	AUTO_FREE struct field_layout *fields = calloc(recipe->field_count + 1, sizeof(*fields));
	uint8_t bytes[RECORD_SIZE];
	const struct raw_record record = { bytes, sizeof(bytes), fields, 1 };

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = next_random(random) % 3 ? 0 : (uint8_t)next_random(random);
	for (size_t i = 0; i < recipe->field_count; i++) {
		uint32_t size = 1U << next_random(random) % 8;

		fields[i] =
			(struct field_layout){ (uint32_t)(next_random(random) % (RECORD_SIZE / 2)),
					       next_random(random) % 2 ? 8 : size };
	}
	if (!recipe_site(recipe, &record) && !recipe->site_field)
		return;
	check_value(site->frame, &record);
	check_value(site->condition, &record);
	for (size_t i = 0; i < site->argument_count; i++)
		check_value(site->arguments[i].value, &record);
}

static void check_event(const struct planned_event *event)
{
	uint64_t random = 1 + event->recipe->field_count;

	for (size_t i = 0; i < MIN(event->recipe->site_count, MOST_SITES); i++) {
		struct definition definition = event->definitions[i];
		AUTO_TEXT struct text line = {};

		/* As control_define() does. */
		if (definition.place.path && !definition_can_hold_path(definition.place.path))
			definition.place.path = "/proc/self/fd/3";
		definition_format(&definition, event->group, event->name, &line);
		REQUIRE(!strpbrk(text_string(&line), "\n#"));
		for (size_t records = 0; records < RECORDS_A_SITE; records++)
			check_random_record(event->recipe, &event->recipe->sites[i], &random);
	}
}

static void store(const struct planned_probe *probe, struct text *text)
{
	AUTO_JSON struct json_object *json = nullptr;

	must(planned_probe_to_json(probe, &json));
	must(json_to_text(json, false, text));
}

static void check_round_trip(const struct planned_probe *probe)
{
	AUTO(arena_free) struct arena arena = {};
	AUTO_TEXT struct text first = {}, second = {};
	AUTO_JSON struct json_object *json = nullptr;
	struct planned_probe loaded;

	store(probe, &first);
	must(json_from_text(text_string(&first), first.length, &json));
	must(planned_probe_from_json(json, &arena, &loaded));
	store(&loaded, &second);
	if (strcmp(text_string(&first), text_string(&second)))
		broken(text_string(&first), text_string(&second));
}

void check_plan(struct sonde_plan *plan)
{
	AUTO_TEXT struct text bootconfig = {};
	const struct sonde_writer writer = writer_into(&bootconfig);
	const struct sonde_probe *probes;

	must(sonde_plan_probes(plan, &probes));
	succeeds(sonde_plan_write_bootconfig(plan, &writer));
	for (size_t i = 0; i < MIN(plan->probes.count, MOST_SITES); i++) {
		const struct planned_probe *probe = &plan->probes.items[i];

		check_round_trip(probe);
		for (size_t event = 0; event < probe->event_count; event++)
			check_event(&probe->events[event]);
	}
}

void fuzz_plan(struct input input)
{
	AUTO_POINTER(sonde_plan_free) struct sonde_plan *plan = nullptr;

	must(sonde_plan_new(nullptr, &plan));
	if (succeeds(plan_read(plan, input.bytes, input.size)))
		check_plan(plan);
}
