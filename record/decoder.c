#include "record/decoder.h"

#include <inttypes.h>

#include "record/stacks/symbolizer.h"
#include "record/trace_format.h"
#include "value/shortcut.h"

/* The arguments of a site, or of an event without a recipe. Each hit overwrites those it needs. */
struct arguments {
	struct sonde_value *values;
	size_t *needed; /* their indexes */
	size_t needed_count;
	struct shortcut *shortcuts; /* with a recipe, one for each that is needed */
	struct shortcut *to_frame;  /* of a site that has a frame */
};

struct decoder {
	/* With a recipe: where its fields are. */
	const struct field_layout *layouts;
	struct arguments *of_site;
};

static struct sonde_error *make_room(struct arena *arena, size_t count, struct arguments *arguments)
{
	TRY_ALLOC(arguments->values = ARENA_ARRAY(arena, struct sonde_value, count));
	TRY_ALLOC(arguments->needed = ARENA_ARRAY(arena, size_t, count));
	return nullptr;
}

static struct sonde_error *declare(struct stage *stage, const char *name,
				   const struct value_recipe *recipe, struct sonde_value *value)
{
	value->name = name;
	set_unavailable(value, "not asked for");
	return stage_declare_argument(stage, name, recipe);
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
	return nullptr;
}

static struct sonde_error *prepare_recipe(const struct event_recipe *recipe, struct stage *stage,
					  struct arena *arena, struct decoder *decoder)
{
	TRY_ALLOC(decoder->of_site = ARENA_ARRAY(arena, struct arguments, recipe->site_count));
	for (size_t i = 0; i < recipe->site_count; i++) {
		const struct site_recipe *site = &recipe->sites[i];
		struct arguments *arguments = &decoder->of_site[i];

		TRY(stage_declare_site(stage, site));
		TRY(make_room(arena, site->argument_count, arguments));
		TRY_ALLOC(arguments->shortcuts =
				  ARENA_ARRAY(arena, struct shortcut, site->argument_count));
		if (site->frame) {
			TRY_ALLOC(arguments->to_frame = ARENA_NEW(arena, struct shortcut));
			shortcut_prepare(&(struct argument_recipe){ .value = site->frame },
					 decoder->layouts, arguments->to_frame);
		}
		for (size_t j = 0; j < site->argument_count; j++) {
			const struct argument_recipe *argument = &site->arguments[j];

			if (stage_needs_argument(stage, argument->name) && argument->value) {
				shortcut_prepare(argument, decoder->layouts,
						 &arguments->shortcuts[arguments->needed_count]);
				arguments->needed[arguments->needed_count++] = j;
			}
			TRY(declare(stage, argument->name, argument->value, &arguments->values[j]));
		}
	}
	return nullptr;
}

static struct sonde_error *prepare_fields(const struct trace_format *format, struct stage *stage,
					  struct arena *arena, struct decoder *decoder)
{
	struct arguments *arguments = ARENA_NEW(arena, struct arguments);
	bool is_ignored =
		!format->probe_address && stage_consumer(stage)->ignores_tracepoint_fields;

	TRY_ALLOC(decoder->of_site = arguments);
	TRY(make_room(arena, format->argument_count, arguments));
	for (size_t i = 0; i < format->argument_count; i++) {
		const char *name = format->arguments[i].name;

		if (is_ignored ? stage_filters_by(stage, name) : stage_needs_argument(stage, name))
			arguments->needed[arguments->needed_count++] = i;
		TRY(declare(stage, name, nullptr, &arguments->values[i]));
	}
	return nullptr;
}

struct sonde_error *decoder_prepare(struct event *event, struct stage *stage, struct arena *arena)
{
	if (!event->format || !(event->description.attr.sample_type & PERF_SAMPLE_RAW))
		return nullptr;
	TRY_ALLOC(event->decoder = ARENA_NEW(arena, struct decoder));
	if (!event->description.recipe)
		return prepare_fields(event->format, stage, arena, event->decoder);
	TRY(find_layouts(event, arena, event->decoder));
	return prepare_recipe(event->description.recipe, stage, arena, event->decoder);
}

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
		return nullptr;
	}
	if (value->text || !value->as.bits)
		return nullptr;

	struct address_query query = { .thread = sample->thread, .address = value->as.bits };
	struct frame_span span;

	TRY(symbolize(sample->symbolizer, &query, scratch, &span));
	if (!span.frames->place.function)
		return nullptr;
	TRY_ALLOC(value->text = arena_printf(scratch, "%s+0x%" PRIx64, span.frames->place.function,
					     span.frames->offset));
	value->length = strlen(value->text);
	return nullptr;
}

static struct sonde_error *decode_fields(const struct sample *sample, struct arena *scratch,
					 struct hit *hit)
{
	const struct trace_format *format = sample->event->format;
	struct arguments arguments = *sample->event->decoder->of_site;

	hit->public.args = arguments.values;
	hit->public.arg_count = format->argument_count;
	hit->public.kind = format->return_address ? SONDE_HIT_RETURN : SONDE_HIT_POINT;
	for (size_t i = 0; i < arguments.needed_count; i++) {
		const struct trace_field *field = &format->arguments[arguments.needed[i]];
		struct sonde_value *value = &arguments.values[arguments.needed[i]];

		TRY(trace_field_value(field, sample->raw, sample->raw_size, scratch, value));
		if (field->display == SONDE_DISPLAY_SYMBOL)
			TRY(name_symbols(sample, scratch, value));
	}
	return nullptr;
}

static struct sonde_error *decode_frame(const struct shortcut *shortcut,
					const struct raw_record *record, struct arena *scratch,
					struct hit *hit)
{
	struct sonde_value frame = {};

	if (!shortcut_take(shortcut, record, &frame))
		TRY(recipe_evaluate(hit->site->frame, record, scratch, &frame));
	hit->has_frame = frame.kind != SONDE_VALUE_UNAVAILABLE;
	hit->frame = frame.as.bits;
	return nullptr;
}

static struct sonde_error *check_condition(const struct site_recipe *site,
					   const struct raw_record *record, struct arena *scratch,
					   bool *holds)
{
	struct sonde_value condition = {};

	TRY(recipe_evaluate(site->condition, record, scratch, &condition));
	*holds = condition.kind == SONDE_VALUE_UNAVAILABLE || condition.as.bits;
	return nullptr;
}

/* Out of line, to keep the loop over shortcuts tight. */
static __attribute__((noinline)) struct sonde_error *
decode_argument(const struct argument_recipe *argument, const struct sample *sample,
		const struct raw_record *record, struct arena *scratch, struct sonde_value *value)
{
	TRY(recipe_evaluate(argument->value, record, scratch, value));
	value->name = argument->name;
	return may_hold_symbols(value) ? name_symbols(sample, scratch, value) : nullptr;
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
		return nullptr;

	struct arguments arguments =
		event->decoder->of_site[site - event->description.recipe->sites];

	hit->public.args = arguments.values;
	hit->public.arg_count = site->argument_count;
	hit->public.kind = site->role == ROLE_RETURN ? SONDE_HIT_RETURN : SONDE_HIT_POINT;
	hit->public.event = site->event;
	hit->public.site = &site->place;
	hit->site = site;
	for (size_t i = 0; i < arguments.needed_count; i++) {
		size_t index = arguments.needed[i];

		if (!shortcut_take(&arguments.shortcuts[i], &record, &arguments.values[index]))
			TRY(decode_argument(&site->arguments[index], sample, &record, scratch,
					    &arguments.values[index]));
	}
	return site->frame ? decode_frame(arguments.to_frame, &record, scratch, hit) : nullptr;
}

struct sonde_error *decode_sample(const struct sample *sample, struct arena *scratch,
				  struct hit *hit, bool *is_hit)
{
	*is_hit = true;
	hit->has_frame = false;
	hit->frame = 0;
	if (sample->event->decoder && sample->event->description.recipe)
		return decode_with_recipe(sample, scratch, hit, is_hit);
	hit->public.kind = SONDE_HIT_POINT;
	hit->public.event = sample->event->description.name;
	hit->public.site = nullptr;
	hit->public.arg_count = 0;
	hit->site = nullptr;
	return sample->event->decoder ? decode_fields(sample, scratch, hit) : nullptr;
}
