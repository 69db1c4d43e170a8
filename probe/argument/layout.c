/*
 * Gives the sites of one event the same fields, as the kernel demands of sites that share a name:
 *
 *	1. the values that one fetch gives at every site, under their own names and types;
 *	2. helper fields, each of one type, which every site fills as it needs or pads;
 *	3. the site's number, if there are several;
 *	4. a last, short string, if there are any others: see value/reading.c.
 *
 * Each site keeps to the kernel's limits by itself, but the fields of all together may not. Then
 * the sites are lowered again with smaller budgets.
 */
#include <inttypes.h>

#include "probe/argument/bound.h"

enum {
	SMALLEST_SHARE = 10,
	PADDING_BYTES = 24, /* what a string that pads adds to the record */
	/* Those of a definition, and the kernel's own. */
	MAX_RECIPE_FIELDS = MAX_FIELDS + 2,
};

struct field {
	const char *name;
	/* What it holds. text is unused; type is set for a named field and for a string. */
	struct request holds;
	bool is_named;
	bool is_dynamic;
	bool has_default_type;
};

struct event_site {
	struct bound_site *bound;
	struct site_requests requests;
	struct lowered_value *values;
	struct value_recipe *frame;
	struct value_recipe *condition;
	const char *fetches[MAX_RECIPE_FIELDS]; /* NULL for padding */
};

struct layout {
	struct event_site *sites;
	size_t site_count;
	struct arena arena; /* of this attempt */
	struct field fields[MAX_RECIPE_FIELDS];
	size_t field_count;
	size_t defined_count;
	bool overflows;
};

static void layout_free(struct layout *layout)
{
	for (size_t i = 0; layout->sites && i < layout->site_count; i++)
		site_requests_free(&layout->sites[i].requests);
	arena_free(&layout->arena);
}

/* *recipe stays NULL if there is no such word. */
static struct sonde_error *lower_hidden(struct event_site *site, const char *purpose,
					const struct expr *word, struct value_recipe **recipe)
{
	struct bound_value value = { .field_name = purpose };

	if (!word)
		return nullptr;
	TRY(object_of_word(&site->bound->context, word, &value.object));
	return lower_value(&site->requests, &value, recipe);
}

static struct sonde_error *lower_event_site(struct event_site *site, bool is_step)
{
	const struct site *place = site->bound->context.site;
	const struct expr *frame = nullptr;

	if (is_step || place->role == ROLE_CALL_ENTRY || place->role == ROLE_CALL_RETURN) {
		frame = place->process_wide_frame;
		if (!frame)
			TRY(context_frame(&site->bound->context, &frame));
	}
	TRY(lower_hidden(site, "condition", place->condition, &site->condition));
	TRY(lower_hidden(site, "frame", frame, &site->frame));
	if (site->frame && recipe_why_unavailable(site->frame))
		site->frame = nullptr;
	TRY(lower_site(site->bound, &site->requests, &site->values));
	return request_witnesses(&site->requests);
}

/* NULL if there are too many. */
static struct field *add_field(struct layout *layout, struct field field)
{
	size_t most = field.holds.kind == REQUEST_OWN_FIELD ? MAX_RECIPE_FIELDS : MAX_FIELDS;

	if (layout->field_count >= most) {
		layout->overflows = true;
		return nullptr;
	}
	layout->fields[layout->field_count] = field;
	return &layout->fields[layout->field_count++];
}

static const struct own_field *own_field_like(const struct event_site *site,
					      const struct bound_value *wanted)
{
	for (size_t i = 0; i < site->bound->value_count; i++) {
		const struct bound_value *value = &site->bound->values[i];

		if (value->argument == wanted->argument && string_equals(value->name, wanted->name))
			return site->values[i].own.request.text ? &site->values[i].own : nullptr;
	}
	return nullptr;
}

static bool add_named_field(struct layout *layout, const struct bound_value *value)
{
	const struct own_field *first = own_field_like(layout->sites, value);

	for (size_t i = 0; i < layout->site_count; i++) {
		const struct own_field *own = own_field_like(&layout->sites[i], value);

		if (!own || !string_equals(own->request.type, first->request.type))
			return false;
	}
	for (size_t i = 0; i < layout->site_count; i++)
		layout->sites[i].fetches[layout->field_count] =
			own_field_like(&layout->sites[i], value)->request.text;
	return add_field(layout, (struct field){ value->field_name, first->request, true,
						 first->is_dynamic, first->has_default_type });
}

/* Whether the field's bytes are those of the request, given that they fetch the same. */
static bool can_serve(const struct field *field, const struct request *request)
{
	const struct request *holds = &field->holds;

	if (request->kind == REQUEST_OWN_FIELD || holds->kind == REQUEST_OWN_FIELD)
		return request->kind == holds->kind;
	if (request->type || field->is_dynamic)
		return string_equals(request->type, holds->type);
	if (field->is_named && holds->type[0] == 'b')
		return false;
	if (request->kind == REQUEST_REGISTER)
		return holds->unit >= request->unit && holds->count == 1;
	return holds->unit == request->unit && (holds->count > 1) == (request->count > 1) &&
	       (holds->count >= request->count || !field->is_named);
}

static struct field *find_field(struct layout *layout, const struct event_site *site,
				const struct request *request)
{
	struct field *free_field = nullptr;

	for (size_t i = 0; i < layout->field_count; i++) {
		struct field *field = &layout->fields[i];

		if (!can_serve(field, request))
			continue;
		if (string_equals(request->kind == REQUEST_OWN_FIELD ? field->name
								     : site->fetches[i],
				  request->text))
			return field;
		if (!free_field && !site->fetches[i] && request->kind != REQUEST_OWN_FIELD &&
		    (!field->is_dynamic || field->holds.kind == request->kind))
			free_field = field;
	}
	if (free_field && !string_equals(free_field->name, request->purpose))
		free_field->name = "value";
	return free_field;
}

static void assign_field(struct layout *layout, struct event_site *site, struct request *request)
{
	struct field *field = find_field(layout, site, request);

	if (!field) {
		struct field helper = { request->kind == REQUEST_OWN_FIELD ? request->text
									   : request->purpose,
					*request, .is_dynamic = request->type != nullptr };

		/* A whole register can serve any site. */
		if (request->kind == REQUEST_REGISTER)
			helper.holds.unit = sizeof(uint64_t);
		field = add_field(layout, helper);
	}
	if (!field)
		return;
	field->holds.count = MAX(field->holds.count, request->count);
	request->field = (uint32_t)(field - layout->fields);
	site->fetches[request->field] = request->text;
}

static void assign_fields(struct layout *layout, enum request_kind kind)
{
	for (size_t i = 0; i < layout->site_count; i++) {
		VEC_FOR_EACH(request, &layout->sites[i].requests.requests) {
			if (request->kind == kind)
				assign_field(layout, &layout->sites[i], request);
		}
	}
}

static bool is_taken(const struct layout *layout, size_t before, const char *name)
{
	for (size_t i = 0; i < before; i++)
		if (string_equals(layout->fields[i].name, name))
			return true;
	return starts_with(name, "common_") || starts_with(name, "__probe_") ||
	       string_equals(name, SITE_FIELD) || string_equals(name, LAST_STRING_FIELD);
}

/* Until now a helper has had the name of the value that it helps. */
static struct sonde_error *make_names_unique(struct layout *layout)
{
	for (size_t i = 0; i < layout->field_count; i++) {
		struct field *field = &layout->fields[i];
		const char *stem = field->name;
		const char *guard =
			starts_with(stem, "common_") || starts_with(stem, "__probe_") ? "v" : "";

		if (field->is_named && !is_taken(layout, i, stem))
			continue;
		for (unsigned int number = field->is_named;
		     field->name == stem || is_taken(layout, i, field->name); number++)
			TRY_ALLOC(field->name =
					  arena_printf(&layout->arena, "%s%.26s%s%u", guard, stem,
						       field->is_named ? "_" : "__", number));
	}
	return nullptr;
}

static struct sonde_error *add_closing_fields(struct layout *layout)
{
	bool has_strings = false;

	for (size_t i = 0; i < layout->field_count; i++)
		has_strings |= layout->fields[i].is_dynamic;
	if (layout->site_count > 1) {
		const struct request number = { .type = "u32",
						.unit = sizeof(uint32_t),
						.count = 1 };

		for (size_t i = 0; i < layout->site_count; i++)
			TRY_ALLOC(layout->sites[i].fetches[layout->field_count] =
					  arena_printf(&layout->arena, "\\%zu", i));
		add_field(layout, (struct field){ .name = SITE_FIELD, .holds = number });
	}
	if (has_strings)
		add_field(layout, (struct field){ LAST_STRING_FIELD,
						  { .type = "string" },
						  .is_dynamic = true });
	return nullptr;
}

static void add_named_fields(struct layout *layout, size_t most, bool numbers, bool strings)
{
	const struct event_site *first = layout->sites;

	for (size_t i = 0; i < first->bound->value_count && most; i++)
		if (first->values[i].own.is_dynamic ? strings : numbers)
			most -= add_named_field(layout, &first->bound->values[i]);
}

static struct sonde_error *choose_fields(struct layout *layout, size_t most_named)
{
	/*
	 * A string of over 4096 bytes takes the room of all after it. So the short witnesses go
	 * first, unless other tools read the event and expect the user's fields in front.
	 */
	bool strings_wait = layout->sites->bound->context.options.generic_fields;

	add_named_fields(layout, most_named, true, !strings_wait);
	assign_fields(layout, REQUEST_REGISTER);
	assign_fields(layout, REQUEST_MEMORY);
	if (strings_wait) {
		assign_fields(layout, REQUEST_WITNESS);
		add_named_fields(layout, most_named, false, true);
	}
	assign_fields(layout, REQUEST_STRING);
	if (!strings_wait)
		assign_fields(layout, REQUEST_WITNESS);
	assign_fields(layout, REQUEST_LONG_WITNESS);
	TRY(make_names_unique(layout));
	TRY(add_closing_fields(layout));
	layout->defined_count = layout->field_count;
	assign_fields(layout, REQUEST_OWN_FIELD);
	return nullptr;
}

static const char *type_of(const struct field *field, struct arena *arena)
{
	const struct request *holds = &field->holds;

	if (holds->type)
		return arena_strdup(arena, holds->type);
	if (holds->count > 1)
		return arena_printf(arena, "x%" PRIu32 "[%" PRIu32 "]", holds->unit * 8,
				    holds->count);
	return arena_printf(arena, "x%" PRIu32, holds->unit * 8);
}

/* The cheapest fetch that the kernel takes for the field's type. */
static const char *padding_for(const struct field *field)
{
	if (string_equals(field->holds.type, "symstr"))
		return "%sp";
	if (field->is_dynamic)
		return "$comm";
	return field->holds.count > 1 ? "+0($stack)" : "\\0";
}

static size_t fixed_size(const struct field *field)
{
	size_t unit = field->is_dynamic ? sizeof(uint32_t) : field->holds.unit;

	return unit * MAX(field->holds.count, 1);
}

static bool site_fits(const struct layout *layout, const struct event_site *site)
{
	size_t line = definition_head_length(&site->bound->context.site->place), fixed = 0,
	       dynamic = 0;

	for (size_t i = 0; i < layout->defined_count; i++) {
		const struct field *field = &layout->fields[i];

		line += strlen(" =:") + strlen(field->name) +
			strlen(site->fetches[i] ? site->fetches[i] : padding_for(field)) +
			(field->holds.type	  ? strlen(field->holds.type)
			 : field->holds.count > 1 ? strlen("x64[64]")
						  : strlen("x64"));
		fixed += fixed_size(field);
		dynamic += field->is_dynamic && !site->fetches[i] ? PADDING_BYTES : 0;
	}
	VEC_FOR_EACH(request, &site->requests.requests) {
		dynamic += request->most_bytes;
	}
	return line <= MAX_DEFINITION_LINE && fixed <= MAX_FIXED_BYTES &&
	       RECORD_HEADER_BYTES + fixed + dynamic <=
		       record_size_limit(&site->bound->context.target->features);
}

static struct string_field string_field_of(const struct layout *layout, uint32_t field)
{
	uint32_t next = field + 1;

	while (next < layout->defined_count && !layout->fields[next].is_dynamic)
		next++;
	return (struct string_field){ field, next };
}

/* Replaces the numbers of requests with those of fields. */
static void close_recipe(const struct layout *layout, const struct site_requests *site,
			 const struct open_recipe *open)
{
	const struct request *requests = site->requests.items;

	for (size_t i = 0; i < open->recipe->reading_count; i++) {
		struct reading *reading = &open->readings[i];

		reading->field = requests[reading->field].field;
		if (!reading->size)
			reading->next_string = string_field_of(layout, reading->field).next;
		if (!reading->size || open->watches[i])
			open->recipe->last_string = (uint32_t)layout->defined_count - 1;
		for (size_t j = 0; open->watches[i] && j < ARRAY_SIZE(reading->witnesses); j++) {
			struct witness witness =
				site->watches.items[open->watches[i] - 1].witnesses[j];

			if (witness.size)
				witness.string = string_field_of(
					layout, requests[witness.string.field].field);
			reading->witnesses[j] = witness;
		}
	}
	recipe_prepare(open->recipe);
	if (open->recipe->is_plain) {
		const struct field *field = &layout->fields[open->readings->field];
		const struct shape *shape = open->recipe->shape;

		open->recipe->is_named =
			field->is_named && field->holds.unit * 8 == shape->bit_size &&
			strchr(shape->is_signed ? "s" : "ux", field->holds.type[0]) &&
			!string_equals(field->holds.type, "symbol");
	}
}

static struct sonde_error *write_site(const struct layout *layout, const struct event_site *site,
				      const struct fetch *shared, struct arena *arena,
				      struct definition *definition, struct site_recipe *recipe)
{
	size_t count = site->bound->value_count;
	struct fetch *fetches = arena_copy(arena, shared, layout->defined_count * sizeof(*shared));
	struct argument_recipe *arguments = ARENA_ARRAY(arena, struct argument_recipe, count);

	TRY_ALLOC(fetches && arguments);
	for (size_t i = 0; i < layout->defined_count; i++)
		if (site->fetches[i])
			TRY_ALLOC(fetches[i].fetch = arena_strdup(arena, site->fetches[i]));
	for (size_t i = 0; i < count; i++) {
		TRY_ALLOC(arguments[i].name = arena_strdup(arena, site->bound->values[i].name));
		arguments[i].value = site->values[i].recipe;
	}
	VEC_FOR_EACH(open, &site->requests.recipes) {
		close_recipe(layout, &site->requests, open);
	}
	definition->fetches = fetches;
	definition->fetch_count = layout->defined_count;
	recipe->arguments = arguments;
	recipe->argument_count = count;
	recipe->frame = site->frame;
	recipe->frame_is_process_wide =
		site->frame && site->bound->context.site->process_wide_frame;
	recipe->condition = site->condition;
	return nullptr;
}

static struct sonde_error *write_event(const struct layout *layout, struct arena *arena,
				       struct definition *definitions, struct event_recipe *recipe)
{
	const char **names = ARENA_ARRAY(arena, const char *, layout->field_count);
	struct fetch shared[MAX_RECIPE_FIELDS];

	TRY_ALLOC(recipe->fields = names);
	recipe->field_count = layout->field_count;
	for (size_t i = 0; i < layout->field_count; i++) {
		const struct field *field = &layout->fields[i];

		TRY_ALLOC(names[i] = arena_strdup(arena, field->name));
		shared[i] = (struct fetch){ names[i], padding_for(field), nullptr };
		if (!field->has_default_type)
			TRY_ALLOC(shared[i].type = type_of(field, arena));
		if (string_equals(names[i], SITE_FIELD)) {
			recipe->site_field = names[i];
			recipe->site_field_number = i;
		}
	}
	for (size_t i = 0; i < layout->site_count; i++)
		TRY(write_site(layout, &layout->sites[i], shared, arena, &definitions[i],
			       &recipe->sites[i]));
	return nullptr;
}

struct event_order {
	struct bound_arguments *bound;
	const size_t *indexes;
	size_t count;
	struct arena *arena;
	struct definition *definitions;
	struct event_recipe *recipe;
};

static struct sonde_error *try_layout(const struct event_order *order, size_t percent, bool *fits)
{
	AUTO(layout_free) struct layout layout = { .site_count = order->count };

	TRY_ALLOC(layout.sites = ARENA_ARRAY(&layout.arena, struct event_site, order->count));
	for (size_t i = 0; i < order->count; i++) {
		struct event_site *site = &layout.sites[i];

		site->bound = &order->bound->sites[order->indexes[i]];
		site->requests = site_requests_begin(&site->bound->context, order->arena, percent);
		TRY(lower_event_site(site, order->recipe->sites[i].is_step));
	}
	TRY(choose_fields(&layout, (MAX_FIELDS - 2) * percent / 100));
	*fits = !layout.overflows;
	for (size_t i = 0; *fits && i < order->count; i++)
		*fits = site_fits(&layout, &layout.sites[i]);
	return *fits ? write_event(&layout, order->arena, order->definitions, order->recipe)
		     : nullptr;
}

struct sonde_error *arguments_lay_out(struct bound_arguments *bound, const size_t *indexes,
				      size_t count, struct arena *arena,
				      struct definition *definitions, struct event_recipe *recipe)
{
	const struct event_order order = { bound, indexes, count, arena, definitions, recipe };
	bool fits = false;

	for (size_t percent = 100; percent >= SMALLEST_SHARE && !fits; percent = percent * 3 / 4)
		TRY(try_layout(&order, percent, &fits));
	if (fits)
		return nullptr;
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_LIMIT, "the arguments do not fit in one kernel event"),
		"spread them over several specs");
}
