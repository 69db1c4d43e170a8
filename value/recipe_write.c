#include "base/json.h"
#include "value/recipe_stored.h"

/* An array of the document that holds each of its elements once. */
struct pool {
	struct json_out array;
	struct json_object *numbers; /* from an element's text to its place */
};

struct writer {
	struct pool shapes;
	struct pool values;
};

static struct json_out begin_element(const struct pool *pool)
{
	struct json_out element = { json_object_new_object(), pool->array.failed };

	*element.failed |= !element.node;
	return element;
}

/* Takes over element, and returns its place counted from 1. */
static uint64_t pool_add(struct pool *pool, struct json_out element)
{
	AUTO_JSON struct json_object *node = element.node;
	AUTO_TEXT struct text spelling = {};
	AUTO_POINTER(sonde_error_free)
	struct sonde_error *error =
		*element.failed ? nullptr : json_to_text(node, false, &spelling);

	*element.failed |= error != nullptr;
	if (*element.failed)
		return 0;
	const char *text = text_string(&spelling);
	uint64_t number = json_object_get_uint64(json_object_object_get(pool->numbers, text));

	if (!number) {
		number = json_object_array_length(pool->array.node) + 1;
		json_out_number((struct json_out){ pool->numbers, element.failed }, text, number);
		json_out_child(pool->array, nullptr, TAKE(node));
	}
	return number;
}

static void write_terms(struct json_out list, const struct expr *expr)
{
	if (expr->kind != EXPR_CONSTANT)
		json_out_string(list, nullptr, stored_expr_kinds[expr->kind]);
	if (expr->kind == EXPR_UNAVAILABLE)
		json_out_string(list, nullptr, expr->text);
	else if (expr->kind == EXPR_CONSTANT || expr->kind == EXPR_FIELD ||
		 expr->kind == EXPR_SIGN_EXTEND)
		json_out_number(list, nullptr, expr->value);
	for (size_t i = 0; i < ARRAY_SIZE(expr->operands) && expr->operands[i]; i++)
		write_terms(list, expr->operands[i]);
}

static void write_expr(struct json_out parent, const char *key, const struct expr *expr)
{
	if (expr)
		write_terms(json_out_array(parent, key), expr);
}

static void write_enumerators(struct json_out out, const struct shape *shape)
{
	struct json_out names = json_out_array(out, "names"),
			numbers = json_out_array(out, "numbers");

	for (size_t i = 0; i < shape->enumerator_count; i++) {
		json_out_string(names, nullptr, shape->enumerators[i].name);
		json_out_number(numbers, nullptr, (uint64_t)shape->enumerators[i].value);
	}
}

static void write_shape(struct json_out out, const struct shape *shape)
{
	json_out_string(out, "kind", stored_shape_kinds[shape->kind]);
	json_out_string(out, "display", stored_displays[shape->display]);
	json_out_string(out, "name", shape->name);
	json_out_number(out, "at", shape->bit_offset);
	json_out_number(out, "bits", shape->bit_size);
	json_out_bool(out, "signed", shape->is_signed);
	json_out_bool(out, "truncated", shape->truncated);
	json_out_string(out, "reason", shape->reason);
	json_out_number(out, "length", shape->length);
	json_out_number(out, "reading", shape->reading);
	write_expr(out, "pointer", shape->pointer);
	write_expr(out, "text_length", shape->text_length);
	write_expr(out, "first_byte", shape->first_byte);
	if (shape->enumerator_count)
		write_enumerators(out, shape);
	if (shape->member_count) {
		struct json_out members = json_out_array(out, "members");

		for (size_t i = 0; i < shape->member_count; i++)
			write_shape(json_out_object(members, nullptr), &shape->members[i]);
	}
}

static void write_witness(struct json_out out, const struct witness *witness)
{
	json_out_number(out, "field", witness->string.field);
	json_out_number(out, "next", witness->string.next);
	json_out_number(out, "offset", (uint32_t)witness->offset);
	json_out_number(out, "size", witness->size);
}

static void write_reading(struct json_out out, const struct reading *reading)
{
	json_out_number(out, "field", reading->field);
	json_out_number(out, "size", reading->size);
	json_out_number(out, "next", reading->next_string);
	if (!reading->pointer)
		return;
	write_expr(out, "pointer", reading->pointer);
	json_out_number(out, "unit", reading->unit);
	json_out_number(out, "offset", (uint32_t)reading->offset);

	struct json_out witnesses = json_out_array(out, "witnesses");

	for (size_t i = 0; i < ARRAY_SIZE(reading->witnesses); i++)
		if (reading->witnesses[i].size)
			write_witness(json_out_object(witnesses, nullptr), &reading->witnesses[i]);
}

static void write_parts(struct writer *writer, struct json_out out,
			const struct value_recipe *value)
{
	struct json_out shape = begin_element(&writer->shapes);
	struct json_out chunks = json_out_array(out, "chunks");
	struct json_out readings = json_out_array(out, "readings");

	write_shape(shape, value->shape);
	json_out_number(out, "shape", pool_add(&writer->shapes, shape));
	json_out_number(out, "last_string", value->last_string);
	json_out_bool(out, "named", value->is_named);
	for (size_t i = 0; i < value->chunk_count; i++) {
		struct json_out chunk = json_out_object(chunks, nullptr);

		write_expr(chunk, "of", value->chunks[i].expr);
		json_out_number(chunk, "at", value->chunks[i].bit_offset);
		json_out_number(chunk, "bits", value->chunks[i].bit_size);
	}
	for (size_t i = 0; i < value->reading_count; i++)
		write_reading(json_out_object(readings, nullptr), &value->readings[i]);
}

/* 0 stands for no value. */
static uint64_t write_value(struct writer *writer, const struct value_recipe *value)
{
	if (!value)
		return 0;
	struct json_out out = begin_element(&writer->values);

	if (value->cpu_count) {
		struct json_out per_cpu = json_out_array(out, "per_cpu");

		for (size_t i = 0; i < value->cpu_count; i++)
			write_parts(writer, json_out_object(per_cpu, nullptr), &value->per_cpu[i]);
	} else {
		write_parts(writer, out, value);
	}
	return pool_add(&writer->values, out);
}

static void write_site(struct writer *writer, struct json_out out, const struct site_recipe *site)
{
	json_out_string(out, "event", site->event);
	json_out_string(out, "function", site->place.function);
	json_out_string(out, "file", site->place.file);
	json_out_number(out, "line", site->place.line);
	json_out_string(out, "label", site->label);
	json_out_string(out, "caveat", site->caveat);
	json_out_string(out, "role", stored_roles[site->role]);
	json_out_number(out, "spec", site->spec_number);
	json_out_number(out, "pair", site->pair_number);
	json_out_number(out, "frame", write_value(writer, site->frame));
	json_out_bool(out, "process_wide", site->frame_is_process_wide);
	json_out_number(out, "condition", write_value(writer, site->condition));
	json_out_bool(out, "step", site->is_step);
	json_out_bool(out, "begins_call", site->begins_call);
	json_out_bool(out, "tail_call", site->is_tail_call);
	json_out_bool(out, "refused", site->was_refused);

	struct json_out names = json_out_array(out, "names"),
			values = json_out_array(out, "values");

	for (size_t i = 0; i < site->argument_count; i++) {
		json_out_string(names, nullptr, site->arguments[i].name);
		json_out_number(values, nullptr, write_value(writer, site->arguments[i].value));
	}
}

struct sonde_error *recipe_to_json(const struct event_recipe *recipe, struct json_object **json)
{
	AUTO_JSON struct json_object *shape_numbers = json_object_new_object();
	AUTO_JSON struct json_object *value_numbers = json_object_new_object();
	bool failed;

	TRY_ALLOC(shape_numbers && value_numbers);
	struct json_out out = json_out_begin(&failed);

	json_out_string(out, "spec", recipe->spec);
	json_out_bool(out, "in_kernel", recipe->in_kernel);
	json_out_bool(out, "perf_layout", recipe->perf_layout);
	json_out_string(out, "site_field", recipe->site_field);

	struct json_out fields = json_out_array(out, "fields");
	struct writer writer = { { json_out_array(out, "shapes"), shape_numbers },
				 { {}, nullptr } };

	writer.values = (struct pool){ json_out_array(out, "values"), value_numbers };
	for (size_t i = 0; i < recipe->field_count; i++)
		json_out_string(fields, nullptr, recipe->fields[i]);

	struct json_out sites = json_out_array(out, "sites");

	for (size_t i = 0; i < recipe->site_count; i++)
		write_site(&writer, json_out_object(sites, nullptr), &recipe->sites[i]);
	return json_out_end(out, json);
}
