/*
 * The stored form may come from anybody. What passes here is safe to evaluate against any record:
 * field numbers are in range, readings depend only on earlier ones, every scalar has a size that
 * its kind allows, and the work for one value is bounded. All else is checked for each hit.
 */
#include "base/json.h"
#include "value/recipe_stored.h"
#include "value/wide_number.h"

enum { MAX_CPUS = 8192, MAX_POINTER_CHAIN = 16, MAX_ARGUMENTS = 4096 };

struct reader {
	struct json_reader json;
	const struct event_recipe *event;
	const struct shape *shapes;
	size_t shape_count;
	const struct value_recipe *values;
	size_t value_count;
};

static struct json_object *element(struct json_object *array, size_t index)
{
	return array ? json_object_array_get_idx(array, index) : nullptr;
}

/* Zeroed room for the array at key, of at most most elements. */
static void *read_array(struct reader *reader, struct json_object *parent, const char *key,
			size_t most, size_t item_size, struct json_object **array, size_t *count)
{
	*array = json_in_child(&reader->json, parent, key, json_type_array);
	if (*array && json_object_array_length(*array) > most) {
		json_in_reject(&reader->json, key);
		*array = nullptr;
	}
	return json_in_room(&reader->json, *array, item_size, count);
}

static uint32_t read_u32(struct reader *reader, struct json_object *parent, const char *key,
			 uint32_t most)
{
	return (uint32_t)json_in_number(&reader->json, parent, key, most);
}

static uint32_t read_field(struct reader *reader, struct json_object *parent, const char *key)
{
	size_t count = reader->event->field_count;

	return read_u32(reader, parent, key, count ? (uint32_t)count - 1 : 0);
}

/* A missing word is the choice that has none. */
static size_t read_choice(struct reader *reader, struct json_object *parent, const char *key,
			  const char *const *words, size_t count)
{
	const char *word =
		json_object_get_string(json_in_child(&reader->json, parent, key, json_type_string));

	for (size_t i = 0; i < count; i++)
		if (string_equals(words[i], word))
			return i;
	json_in_reject(&reader->json, key);
	return 0;
}
#define READ_CHOICE(reader, parent, key, words) \
	read_choice(reader, parent, key, words, ARRAY_SIZE(words))

struct terms {
	struct json_object *list;
	size_t next;
};

static struct json_object *next_term(struct reader *reader, struct terms *terms)
{
	struct json_object *term = element(terms->list, terms->next++);

	if (!term || terms->next > (size_t)2 * MAX_EXPR_WEIGHT)
		json_in_reject(&reader->json, "an expression");
	return term;
}

/* NULL after any failure. */
static const struct expr *read_terms(struct reader *reader, struct terms *terms)
{
	struct json_object *term = next_term(reader, terms);
	struct arena *arena = reader->json.arena;
	const struct expr *operands[3] = { nullptr };

	if (reader->json.error)
		return nullptr;
	if (json_object_is_type(term, json_type_int))
		return expr_constant(arena,
				     json_in_number(&reader->json, term, nullptr, UINT64_MAX));
	struct expr node = { .kind = (enum expr_kind)READ_CHOICE(reader, term, nullptr,
								 stored_expr_kinds) };

	if (node.kind == EXPR_UNAVAILABLE)
		return expr_unavailable(
			arena,
			json_in_required_string(&reader->json, next_term(reader, terms), nullptr));
	if (node.kind == EXPR_FIELD)
		return expr_leaf(
			arena, EXPR_FIELD,
			read_u32(reader, next_term(reader, terms), nullptr, MAX_READINGS - 1));
	if (node.kind == EXPR_SIGN_EXTEND) {
		uint32_t bits = read_u32(reader, next_term(reader, terms), nullptr, 64);

		return expr_sign_extend(arena, read_terms(reader, terms), bits);
	}
	for (size_t i = 0; i < (node.kind == EXPR_SELECT ? 3U : 2U); i++)
		operands[i] = read_terms(reader, terms);
	return node.kind == EXPR_SELECT ? expr_select(arena, operands[0], operands[1], operands[2])
					: expr_binary(arena, node.kind, operands[0], operands[1]);
}

static const struct expr *read_expr(struct reader *reader, struct json_object *parent,
				    const char *key)
{
	struct terms terms = { json_in_child(&reader->json, parent, key, json_type_array), 0 };
	const struct expr *expr = terms.list ? read_terms(reader, &terms) : nullptr;

	if (terms.list && !expr && !reader->json.error)
		reader->json.error = sonde_error_no_memory();
	return expr;
}

static void read_enumerators(struct reader *reader, struct json_object *json, struct shape *shape)
{
	struct json_object *names;
	struct json_object *numbers =
		json_in_child(&reader->json, json, "numbers", json_type_array);
	struct enumerator *enumerators =
		read_array(reader, json, "names", MAX_ENUMERATORS, sizeof(*enumerators), &names,
			   &shape->enumerator_count);

	for (size_t i = 0; i < shape->enumerator_count; i++) {
		enumerators[i].name =
			json_in_required_string(&reader->json, element(names, i), nullptr);
		enumerators[i].value = (int64_t)json_in_number(&reader->json, element(numbers, i),
							       nullptr, UINT64_MAX);
	}
	shape->enumerators = enumerators;
}

static bool is_consistent(const struct shape *shape)
{
	uint32_t bits = shape->bit_size;

	switch (shape->kind) {
	case SHAPE_UNAVAILABLE:
		return shape->reason;
	case SHAPE_INTEGER:
		return bits && bits <= 128;
	case SHAPE_FLOAT:
		return is_float_size(bits);
	case SHAPE_IP_ADDRESS:
		return bits == 32 || bits == 128;
	case SHAPE_ARRAY:
		return shape->member_count == 1;
	case SHAPE_CHARACTERS:
	case SHAPE_STRING:
	case SHAPE_STRUCT:
	case SHAPE_LIST:
		return true;
	default:
		return bits && bits <= 64;
	}
}

/* Returns its shape_cost(). */
static uint64_t read_shape(struct reader *reader, struct json_object *json, size_t depth,
			   struct shape *shape)
{
	struct json_object *list;
	uint64_t cost = 0;

	*shape = (struct shape){
		.kind = (enum shape_kind)READ_CHOICE(reader, json, "kind", stored_shape_kinds),
		.display =
			(enum sonde_display)READ_CHOICE(reader, json, "display", stored_displays),
		.name = json_in_string(&reader->json, json, "name"),
		.bit_offset = read_u32(reader, json, "at", MAX_SHAPE_BITS),
		.bit_size = read_u32(reader, json, "bits", MAX_SHAPE_BITS),
		.is_signed = json_in_bool(&reader->json, json, "signed"),
		.truncated = json_in_bool(&reader->json, json, "truncated"),
		.reason = json_in_string(&reader->json, json, "reason"),
		.length = read_u32(reader, json, "length", MAX_SHAPE_COST),
		.reading = read_u32(reader, json, "reading", MAX_READINGS - 1),
		.pointer = read_expr(reader, json, "pointer"),
		.text_length = read_expr(reader, json, "text_length"),
		.first_byte = read_expr(reader, json, "first_byte"),
	};
	read_enumerators(reader, json, shape);

	struct shape *members =
		read_array(reader, json, "members", depth < MAX_SHAPE_DEPTH ? MAX_SHAPE_COST : 0,
			   sizeof(*members), &list, &shape->member_count);

	shape->members = members;
	for (size_t i = 0; i < shape->member_count && !reader->json.error; i++)
		cost += read_shape(reader, element(list, i), depth + 1, &members[i]);
	cost = shape_cost(shape, cost);
	if (cost > MAX_SHAPE_COST || !is_consistent(shape))
		json_in_reject(&reader->json, "shapes");
	return cost;
}

static void read_witnesses(struct reader *reader, struct json_object *parent,
			   struct reading *reading)
{
	struct json_object *list =
		json_in_child(&reader->json, parent, "witnesses", json_type_array);

	for (size_t i = 0; i < ARRAY_SIZE(reading->witnesses); i++) {
		struct json_object *json = element(list, i);

		reading->witnesses[i] = (struct witness){
			.string = { read_field(reader, json, "field"),
				    read_field(reader, json, "next") },
			.offset = (int32_t)read_u32(reader, json, "offset", UINT32_MAX),
			.size = read_u32(reader, json, "size", sizeof(uint64_t)),
		};
	}
}

/* Whether the pointers behind a reading are few, and each a constant or an earlier reading. */
static bool has_sound_chain(const struct reading *readings, size_t index)
{
	for (size_t links = 0; links < MAX_POINTER_CHAIN; links++) {
		const struct expr *pointer = readings[index].pointer;

		if (!pointer || pointer->kind == EXPR_CONSTANT)
			return true;
		if (pointer->kind != EXPR_FIELD || pointer->value >= index)
			return false;
		index = pointer->value;
	}
	return false;
}

static void read_readings(struct reader *reader, struct json_object *json,
			  struct value_recipe *value)
{
	struct json_object *list;
	struct reading *readings =
		read_array(reader, json, "readings", reader->event->field_count ? MAX_READINGS : 0,
			   sizeof(*readings), &list, &value->reading_count);

	value->readings = readings;
	for (size_t i = 0; i < value->reading_count; i++) {
		struct json_object *item = element(list, i);
		uint32_t unit = read_u32(reader, item, "unit", sizeof(uint64_t));

		readings[i] = (struct reading){
			.field = read_field(reader, item, "field"),
			.size = read_u32(reader, item, "size", MAX_READING_SIZE),
			.unit = MAX(unit, 1),
			.next_string = read_field(reader, item, "next"),
			.pointer = read_expr(reader, item, "pointer"),
			.offset = (int32_t)read_u32(reader, item, "offset", UINT32_MAX),
		};
		read_witnesses(reader, item, &readings[i]);
		if (!has_sound_chain(readings, i))
			json_in_reject(&reader->json, "pointer");
	}
}

static void read_parts(struct reader *reader, struct json_object *json, struct value_recipe *value)
{
	struct json_object *list;
	struct chunk *chunks = read_array(reader, json, "chunks", MAX_CHUNKS, sizeof(*chunks),
					  &list, &value->chunk_count);
	uint64_t shape = json_in_number(&reader->json, json, "shape", reader->shape_count);

	value->chunks = chunks;
	for (size_t i = 0; i < value->chunk_count; i++) {
		chunks[i] = (struct chunk){
			.expr = read_expr(reader, element(list, i), "of"),
			.bit_offset = read_u32(reader, element(list, i), "at", MAX_SHAPE_BITS),
			.bit_size = read_u32(reader, element(list, i), "bits", MAX_SHAPE_BITS),
		};
		if (!chunks[i].expr || !chunks[i].bit_size)
			json_in_reject(&reader->json, "chunks");
	}
	read_readings(reader, json, value);
	value->in_kernel = reader->event->in_kernel;
	value->last_string = read_field(reader, json, "last_string");
	value->is_named = json_in_bool(&reader->json, json, "named");
	if (!shape)
		json_in_reject(&reader->json, "shape");
	if (reader->json.error)
		return;
	value->shape = &reader->shapes[shape - 1];
	recipe_prepare(value);
}

static void read_value(struct reader *reader, struct json_object *json, struct value_recipe *value)
{
	struct json_object *list;
	struct value_recipe *per_cpu = read_array(reader, json, "per_cpu", MAX_CPUS,
						  sizeof(*per_cpu), &list, &value->cpu_count);

	value->per_cpu = per_cpu;
	for (size_t i = 0; i < value->cpu_count; i++)
		read_parts(reader, element(list, i), &per_cpu[i]);
	if (!value->cpu_count)
		read_parts(reader, json, value);
}

static void read_pools(struct reader *reader, struct json_object *json)
{
	struct json_object *list;
	struct shape *shapes = read_array(reader, json, "shapes", SIZE_MAX, sizeof(*shapes), &list,
					  &reader->shape_count);

	reader->shapes = shapes;
	for (size_t i = 0; i < reader->shape_count && !reader->json.error; i++)
		read_shape(reader, element(list, i), 0, &shapes[i]);

	struct value_recipe *values = read_array(reader, json, "values", SIZE_MAX, sizeof(*values),
						 &list, &reader->value_count);

	reader->values = values;
	for (size_t i = 0; i < reader->value_count && !reader->json.error; i++)
		read_value(reader, element(list, i), &values[i]);
}

static const struct value_recipe *read_value_number(struct reader *reader,
						    struct json_object *parent, const char *key)
{
	uint64_t number = json_in_number(&reader->json, parent, key, reader->value_count);

	return number ? &reader->values[number - 1] : nullptr;
}

static void read_arguments(struct reader *reader, struct json_object *json,
			   struct site_recipe *site)
{
	struct json_object *names;
	struct json_object *values = json_in_child(&reader->json, json, "values", json_type_array);
	struct argument_recipe *arguments =
		read_array(reader, json, "names", MAX_ARGUMENTS, sizeof(*arguments), &names,
			   &site->argument_count);
	bool is_half = site->role == ROLE_CALL_ENTRY || site->role == ROLE_CALL_RETURN;

	site->arguments = arguments;
	for (size_t i = 0; i < site->argument_count; i++) {
		arguments[i].name =
			json_in_required_string(&reader->json, element(names, i), nullptr);
		arguments[i].value = read_value_number(reader, element(values, i), nullptr);
		if (!arguments[i].value && !is_half)
			json_in_reject(&reader->json, "values");
	}
}

static void read_site(struct reader *reader, struct json_object *json, struct site_recipe *site)
{
	*site = (struct site_recipe){
		.event = json_in_required_string(&reader->json, json, "event"),
		.place = { .function = json_in_string(&reader->json, json, "function"),
			   .file = json_in_string(&reader->json, json, "file"),
			   .line = read_u32(reader, json, "line", UINT32_MAX) },
		.label = json_in_string(&reader->json, json, "label"),
		.caveat = json_in_string(&reader->json, json, "caveat"),
		.role = (enum site_role)READ_CHOICE(reader, json, "role", stored_roles),
		.spec_number = read_u32(reader, json, "spec", UINT32_MAX),
		.pair_number = read_u32(reader, json, "pair", UINT32_MAX),
		.frame = read_value_number(reader, json, "frame"),
		.frame_is_process_wide = json_in_bool(&reader->json, json, "process_wide"),
		.condition = read_value_number(reader, json, "condition"),
		.is_step = json_in_bool(&reader->json, json, "step"),
		.begins_call = json_in_bool(&reader->json, json, "begins_call"),
		.is_tail_call = json_in_bool(&reader->json, json, "tail_call"),
		.was_refused = json_in_bool(&reader->json, json, "refused"),
	};
	read_arguments(reader, json, site);
}

static void read_fields(struct reader *reader, struct json_object *json, struct event_recipe *event)
{
	struct json_object *list;
	const char **fields = read_array(reader, json, "fields", MAX_READINGS, sizeof(*fields),
					 &list, &event->field_count);
	bool has_site_field = false;

	event->fields = fields;
	event->site_field = json_in_string(&reader->json, json, "site_field");
	for (size_t i = 0; i < event->field_count; i++) {
		fields[i] = json_in_required_string(&reader->json, element(list, i), nullptr);
		if (string_equals(fields[i], event->site_field)) {
			event->site_field_number = i;
			has_site_field = true;
		}
	}
	if (event->site_field && !has_site_field)
		json_in_reject(&reader->json, "site_field");
}

struct sonde_error *recipe_from_json(struct json_object *json, struct arena *arena,
				     struct event_recipe **recipe)
{
	struct event_recipe *event = ARENA_NEW(arena, struct event_recipe);
	struct reader reader = { .json.arena = arena, .event = event };
	struct json_object *sites;

	TRY_ALLOC(event);
	event->spec = json_in_required_string(&reader.json, json, "spec");
	event->in_kernel = json_in_bool(&reader.json, json, "in_kernel");
	event->perf_layout = json_in_bool(&reader.json, json, "perf_layout");
	read_fields(&reader, json, event);
	read_pools(&reader, json);
	event->sites = read_array(&reader, json, "sites", SIZE_MAX, sizeof(*event->sites), &sites,
				  &event->site_count);
	for (size_t i = 0; i < event->site_count && !reader.json.error; i++)
		read_site(&reader, element(sites, i), &event->sites[i]);
	if (!event->site_count)
		json_in_reject(&reader.json, "sites");
	*recipe = event;
	return error_within(reader.json.error, "a stored recipe is damaged");
}
