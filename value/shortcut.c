#include "value/shortcut.h"

enum { WORD = sizeof(uint64_t), LOCATOR = sizeof(uint32_t) };

/* The reading that starts with all of the value, or is a word that lacks only *addend; or NULL. */
static const struct reading *whole_reading(const struct value_recipe *recipe, uint64_t *addend)
{
	const struct chunk *chunk = recipe->chunks;
	const struct shape *shape = recipe->shape;

	if (recipe->cpu_count || recipe->chunk_count != 1 ||
	    (!is_small_number(shape) && shape->kind != SHAPE_CHARACTERS) || shape->bit_offset ||
	    chunk->bit_offset || chunk->bit_size < shape->bit_size)
		return nullptr;

	const struct expr *field = chunk->expr;
	if (is_small_number(shape) && shape->bit_size == 64 && field->kind == EXPR_ADD &&
	    field->operands[1]->kind == EXPR_CONSTANT) {
		*addend = field->operands[1]->value;
		field = field->operands[0];
	}
	if (field->kind != EXPR_FIELD || field->value >= recipe->reading_count)
		return nullptr;

	const struct reading *reading = &recipe->readings[field->value];
	return shape->bit_size && (uint64_t)reading->size * 8 >= shape->bit_size ? reading
										 : nullptr;
}

static void need_bytes_up_to(struct shortcut *shortcut, uint64_t end)
{
	shortcut->least_record_size = MAX(shortcut->least_record_size, end);
}

static uint32_t place_of(struct field_layout field, uint32_t size, struct shortcut *shortcut)
{
	need_bytes_up_to(shortcut, size <= field.size ? (uint64_t)field.offset + size : UINT64_MAX);
	return field.offset;
}

static bool add_hops(const struct value_recipe *recipe, const struct reading *reading,
		     const struct field_layout *fields, struct shortcut *shortcut)
{
	while (reading->pointer) {
		const struct witness *witness = reading->witnesses;

		if (reading->pointer->kind != EXPR_FIELD ||
		    reading->pointer->value >= recipe->reading_count || !witness->size ||
		    shortcut->hop_count == MAX_HOPS)
			return false;

		const struct reading *pointer = &recipe->readings[reading->pointer->value];
		if (pointer->size != WORD)
			return false;
		shortcut->hops[shortcut->hop_count++] = (struct hop){
			.pointer_at = place_of(fields[pointer->field], WORD, shortcut),
			.witness_at = place_of(fields[witness->string.field], LOCATOR, shortcut),
			.next_at = place_of(fields[witness->string.next], LOCATOR, shortcut),
			.first = reading->offset,
			/* The kernel reads whole units. */
			.last = (int64_t)reading->offset + reading->size + reading->unit - 2,
			.witness = witness->offset,
		};
		reading = pointer;
	}
	return true;
}

/* The word ends with the number, and does not start with it, as the record may end there. */
static bool bind_number(const struct shape *shape, struct shortcut *shortcut)
{
	uint32_t size = howmany(shape->bit_size, 8);

	if ((uint64_t)shortcut->at + size < WORD)
		return false;
	shortcut->at += size - WORD;
	shortcut->bits_above = (uint8_t)(size * 8 - shape->bit_size);
	shortcut->bits_around = (uint8_t)(64 - shape->bit_size);
	shortcut->is_signed = shape->is_signed;
	shortcut->is_bare = shape->kind == SHAPE_INTEGER || shape->kind == SHAPE_POINTER;
	shape_set_number(shape, 0, &shortcut->model);
	return true;
}

static bool bind(const struct value_recipe *recipe, const struct field_layout *fields,
		 struct shortcut *shortcut)
{
	const struct reading *reading = whole_reading(recipe, &shortcut->addend);

	/* Only the decoder can name a symbol. */
	if (!reading || recipe->shape->display == SONDE_DISPLAY_SYMBOL ||
	    !add_hops(recipe, reading, fields, shortcut))
		return false;
	shortcut->shape = recipe->shape;
	shortcut->at = place_of(fields[reading->field], reading->size, shortcut);
	if (recipe->shape->kind != SHAPE_CHARACTERS)
		return bind_number(recipe->shape, shortcut);
	need_bytes_up_to(shortcut, (uint64_t)shortcut->at + WORD);
	return true;
}

void shortcut_prepare(const struct argument_recipe *argument, const struct field_layout *fields,
		      struct shortcut *shortcut)
{
	*shortcut = (struct shortcut){ .model.name = argument->name };
	if (!bind(argument->value, fields, shortcut))
		shortcut->least_record_size = UINT64_MAX;
}
