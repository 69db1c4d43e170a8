#include "record/decoder.h"

#include <inttypes.h>

#include "record/stacks/symbolizer.h"
#include "record/trace_format.h"

struct decoder {
	/* With a recipe: where its fields are. */
	const struct field_layout *layouts;
	/* For each site, or for the event if it has no recipe: which arguments are looked at. */
	bool **needed;
};

static struct sonde_error *declare(struct stage *stage, const char *name,
				   const struct value_recipe *value, bool *needed)
{
	*needed = stage_needs_argument(stage, name);
	return stage_declare_argument(stage, name, value);
}

static struct sonde_error *find_layouts(const struct event *event, struct arena *arena,
					struct decoder *decoder)
{
	const struct event_recipe *recipe = event->description.recipe;
	struct field_layout *layouts = ARENA_ARRAY(arena, struct field_layout, recipe->field_count);

	TRY_ALLOC(decoder->layouts = layouts);
	for (size_t i = 0; i < recipe->field_count; i++) {
		const struct trace_field *field =
			trace_format_field(event->format, recipe->fields[i]);

		if (!field)
			return sonde_error_new(SONDE_ERROR_CORRUPT,
					       "event %s has no field '%s', which its recipe needs",
					       event->description.name, recipe->fields[i]);
		layouts[i] = field->layout;
	}
	return NULL;
}

static struct sonde_error *prepare_recipe(const struct event_recipe *recipe, struct stage *stage,
					  struct arena *arena, struct decoder *decoder)
{
	TRY_ALLOC(decoder->needed = ARENA_ARRAY(arena, bool *, recipe->site_count));
	for (size_t i = 0; i < recipe->site_count; i++) {
		const struct site_recipe *site = &recipe->sites[i];

		TRY_ALLOC(decoder->needed[i] = ARENA_ARRAY(arena, bool, site->argument_count));
		for (size_t j = 0; j < site->argument_count; j++)
			TRY(declare(stage, site->arguments[j].name, site->arguments[j].value,
				    &decoder->needed[i][j]));
	}
	return NULL;
}

static struct sonde_error *prepare_fields(const struct trace_format *format, struct stage *stage,
					  struct arena *arena, struct decoder *decoder)
{
	TRY_ALLOC(decoder->needed = ARENA_NEW(arena, bool *));
	TRY_ALLOC(*decoder->needed = ARENA_ARRAY(arena, bool, format->field_count));
	for (size_t i = format->first_argument; i < format->field_count; i++)
		TRY(declare(stage, format->fields[i].name, NULL, &decoder->needed[0][i]));
	return NULL;
}

struct sonde_error *decoder_prepare(struct event *event, struct stage *stage, struct arena *arena)
{
	if (!event->format || !(event->description.attr.sample_type & PERF_SAMPLE_RAW))
		return NULL;
	TRY_ALLOC(event->decoder = ARENA_NEW(arena, struct decoder));
	if (!event->description.recipe)
		return prepare_fields(event->format, stage, arena, event->decoder);
	TRY(find_layouts(event, arena, event->decoder));
	return prepare_recipe(event->description.recipe, stage, arena, event->decoder);
}

#define UNAVAILABLE(reason) \
	((struct sonde_value){ \
		.kind = SONDE_VALUE_UNAVAILABLE, .text = (reason), .length = sizeof(reason) - 1 })

static bool may_hold_symbols(const struct sonde_value *value)
{
	/* The elements of an array are all alike. */
	while (value->kind == SONDE_VALUE_ARRAY && value->length)
		value = value->as.members;
	return value->display == SONDE_DISPLAY_SYMBOL || value->kind == SONDE_VALUE_STRUCT;
}

static struct sonde_error *name_symbols(const struct sample *sample, struct arena *scratch,
					struct sonde_value *value)
{
	if (value->kind == SONDE_VALUE_STRUCT || value->kind == SONDE_VALUE_ARRAY) {
		/* The members were made in scratch, for this hit. */
		struct sonde_value *members = (struct sonde_value *)value->as.members;

		for (size_t i = 0; i < value->length; i++)
			if (may_hold_symbols(&members[i]))
				TRY(name_symbols(sample, scratch, &members[i]));
		return NULL;
	}
	if (value->text || !value->as.bits)
		return NULL;

	struct address_query query = { .thread = sample->thread, .address = value->as.bits };
	struct frame_span span;

	TRY(symbolize(sample->symbolizer, &query, scratch, &span));
	if (!span.frames->place.function)
		return NULL;
	TRY_ALLOC(value->text = arena_printf(scratch, "%s+0x%" PRIx64, span.frames->place.function,
					     span.frames->offset));
	value->length = strlen(value->text);
	return NULL;
}

static struct sonde_error *decode_fields(const struct sample *sample, struct arena *scratch,
					 struct hit *hit)
{
	const struct trace_format *format = sample->event->format;
	const bool *needed = sample->event->decoder->needed[0];
	size_t count = format->field_count - format->first_argument;
	struct sonde_value *value = ARENA_ARRAY(scratch, struct sonde_value, count);

	TRY_ALLOC(hit->public.args = value);
	hit->public.arg_count = count;
	hit->public.kind = format->return_address ? SONDE_HIT_RETURN : SONDE_HIT_POINT;
	for (size_t i = format->first_argument; i < format->field_count; i++, value++) {
		if (!needed[i]) {
			*value = UNAVAILABLE("not asked for");
			value->name = format->fields[i].name;
			continue;
		}
		TRY(trace_field_value(&format->fields[i], sample->raw, sample->raw_size, scratch,
				      value));
		if (may_hold_symbols(value))
			TRY(name_symbols(sample, scratch, value));
	}
	return NULL;
}

static struct sonde_error *decode_frame(const struct raw_record *record, struct arena *scratch,
					struct hit *hit)
{
	struct sonde_value frame = { 0 };

	TRY(recipe_evaluate(hit->site->frame, record, scratch, &frame));
	hit->has_frame = frame.kind != SONDE_VALUE_UNAVAILABLE;
	hit->frame = frame.as.bits;
	return NULL;
}

static struct sonde_error *check_condition(const struct site_recipe *site,
					   const struct raw_record *record, struct arena *scratch,
					   bool *holds)
{
	struct sonde_value condition = { 0 };

	TRY(recipe_evaluate(site->condition, record, scratch, &condition));
	*holds = condition.kind == SONDE_VALUE_UNAVAILABLE || condition.as.bits;
	return NULL;
}

static struct sonde_error *decode_with_recipe(const struct sample *sample, struct arena *scratch,
					      struct hit *hit, bool *is_hit)
{
	const struct event *event = sample->event;
	const struct raw_record record = { .bytes = sample->raw,
					   .size = sample->raw_size,
					   .fields = event->decoder->layouts,
					   .cpu = (uint32_t)sample->origin.cpu };
	const struct site_recipe *site = recipe_site(event->description.recipe, &record);

	if (!site)
		return sonde_error_new(SONDE_ERROR_CORRUPT, "a hit of %s is at none of its sites",
				       event->description.name);
	if (site->condition)
		TRY(check_condition(site, &record, scratch, is_hit));
	if (!*is_hit)
		return NULL;

	const bool *needed = event->decoder->needed[site - event->description.recipe->sites];
	struct sonde_value *values = ARENA_ARRAY(scratch, struct sonde_value, site->argument_count);

	TRY_ALLOC(hit->public.args = values);
	hit->public.arg_count = site->argument_count;
	hit->public.kind = site->role == ROLE_RETURN ? SONDE_HIT_RETURN : SONDE_HIT_POINT;
	hit->public.event = site->event;
	hit->public.site = &site->place;
	hit->site = site;
	for (size_t i = 0; i < site->argument_count; i++) {
		if (site->arguments[i].value && needed[i])
			TRY(recipe_evaluate(site->arguments[i].value, &record, scratch,
					    &values[i]));
		else
			values[i] = UNAVAILABLE("not asked for");
		values[i].name = site->arguments[i].name;
		if (may_hold_symbols(&values[i]))
			TRY(name_symbols(sample, scratch, &values[i]));
	}
	return site->frame ? decode_frame(&record, scratch, hit) : NULL;
}

struct sonde_error *decode_sample(const struct sample *sample, struct arena *scratch,
				  struct hit *hit, bool *is_hit)
{
	*is_hit = true;
	hit->public.event = sample->event->description.name;
	if (!sample->event->decoder)
		return NULL;
	return sample->event->description.recipe ? decode_with_recipe(sample, scratch, hit, is_hit)
						 : decode_fields(sample, scratch, hit);
}
