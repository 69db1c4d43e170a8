/* The one fetch, if there is one, that gives a value with no help from a recipe. */
#include <inttypes.h>

#include "probe/argument/lower.h"

static char type_letter(const struct site_context *context, const struct object *object,
			const struct shape *shape)
{
	if (shape->is_signed && shape->kind != SHAPE_FLOAT)
		return 's';
	if (object->style == STYLE_UNSIGNED)
		return 'u';
	return context->options.perf_compatible || object->style != STYLE_NATURAL ||
			       shape->kind == SHAPE_POINTER
		       ? 'x'
		       : 'u';
}

static const char *number_type(const struct site_context *context, const struct bound_value *value,
			       const struct shape *shape, uint32_t size)
{
	if (value->object.style == STYLE_SYMBOL && context_in_kernel(context))
		return "symbol";
	if (string_equals(value->argument->type, "char"))
		return context->target->features.char_type ? "char" : "u8";
	return arena_printf(context->scratch, "%c%" PRIu32,
			    type_letter(context, &value->object, shape), size * 8);
}

static struct sonde_error *spell_constant(const struct site_context *context, uint64_t number,
					  const struct shape *shape, struct spelling *spelling)
{
	if (context->options.generic_fields || !context->target->features.constants)
		return nullptr;
	if (shape->is_signed)
		spelling->text = arena_printf(context->scratch, "\\%" PRId64,
					      sign_extend(number, shape->bit_size));
	else
		spelling->text = arena_printf(context->scratch, "\\%" PRIu64, number);
	TRY_ALLOC(spelling->text);
	return nullptr;
}

/* Sets the request's text and kind, if the object's container is one fetch. */
static struct sonde_error *spell_object(struct site_context *context, const struct object *object,
					const struct shape *shape, struct request *request)
{
	struct fetch_speller speller = { context, 0 };
	struct spelling spelling = {};
	struct location location;

	TRY(location_slice(context->scratch, object->location, 0, object_bits(object), &location));

	const struct piece *piece = location.pieces;
	const struct expr *word = location_read(context->scratch, location, object_bits(object));
	const struct expr *address = nullptr;

	TRY_ALLOC(word);
	if (location.count == 1 && piece->kind == PIECE_VALUE &&
	    piece->bit_offset == object->bit_lead && word->kind != EXPR_CONSTANT)
		word = low_bits_source(piece->expr, object->bit_lead + object_bits(object));
	if (location.count == 1 && piece->kind == PIECE_MEMORY &&
	    piece->bit_offset == object->bit_lead % 8)
		TRY_ALLOC(address = expr_offset(context->scratch, piece->expr,
						-(int64_t)(object->bit_lead / 8)));
	else if (word->kind == EXPR_LOAD && word->value >= request->unit && !object->bit_size)
		address = word->operands[0];

	request->kind = address ? REQUEST_MEMORY : REQUEST_REGISTER;
	if (address)
		TRY(spell_memory(speller, split_address(address),
				 object->in_user_memory && request->count == 1,
				 strlen(request->type), &spelling));
	else if (word->kind == EXPR_CONSTANT && request->count == 1 && !object->bit_size)
		TRY(spell_constant(context, word->value, shape, &spelling));
	else if (request->count == 1 && word->kind != EXPR_LOAD)
		TRY(spell_word(speller, word, &spelling));
	request->text = spelling.text;
	return nullptr;
}

/* The kernel does not extend the sign of a bitfield. */
static struct sonde_error *bitfield_type(const struct site_context *context,
					 const struct object *object, const struct shape *shape,
					 struct request *request)
{
	request->type = nullptr;
	if (context->options.generic_fields || shape->is_signed ||
	    object->bit_lead + object->bit_size > request->unit * 8)
		return nullptr;
	TRY_ALLOC(request->type =
			  arena_printf(context->scratch, "b%" PRIu32 "@%" PRIu32 "/%" PRIu32,
				       object->bit_size, object->bit_lead, request->unit * 8));
	return nullptr;
}

static bool is_number(const struct site_context *context, const struct shape *shape, uint64_t size)
{
	if (size > 8 || !size || (size & (size - 1)))
		return false;
	/* perf shows the bits of anything that fits. */
	return context->options.perf_compatible || (shape->kind != SHAPE_FLOAT && !shape->members);
}

static struct sonde_error *array_type(const struct site_context *context,
				      const struct bound_value *value, const struct shape *shape,
				      struct own_field *field)
{
	static const struct shape byte = { .kind = SHAPE_INTEGER };
	const struct type *array = type_underlying(value->object.type);
	struct request *request = &field->request;
	const char *element;

	if (context->options.generic_fields || !is_array_of_numbers(&value->object) ||
	    shape->truncated)
		return nullptr;
	request->unit = (uint32_t)array->target->size;
	request->count = (uint32_t)array->length;
	field->is_dynamic = shape->kind == SHAPE_LIST;
	if (field->is_dynamic && !context->options.perf_compatible)
		return nullptr;
	element = field->is_dynamic
			  ? value->argument->type
			  : number_type(context, value, shape->members ? shape->members : &byte,
					request->unit);
	TRY_ALLOC(element);
	TRY_ALLOC(request->type = arena_printf(context->scratch, "%s[%" PRIu32 "]", element,
					       request->count));
	return nullptr;
}

struct sonde_error *find_own_field(struct site_requests *site, const struct bound_value *value,
				   const struct value_recipe *recipe, struct own_field *field)
{
	struct site_context *context = site->context;
	const struct object *object = &value->object;
	const struct shape *shape = recipe->shape;
	struct request *request = &field->request;

	*field = (struct own_field){ .request = { .unit = (uint32_t)object->type->size,
						  .count = 1 } };
	if (!shape || shape->kind == SHAPE_UNAVAILABLE)
		return nullptr;
	if (shape->kind == SHAPE_STRING) {
		const struct request *string =
			&site->requests.items[recipe->readings[shape->reading].field];

		if ((field->is_dynamic = string->kind == REQUEST_STRING))
			*request = *string;
		return nullptr;
	}
	if (object_kind(object) == TYPE_ARRAY) {
		TRY(array_type(context, value, shape, field));
	} else if (is_number(context, shape, object->type->size)) {
		TRY_ALLOC(request->type = number_type(context, value, shape, request->unit));
		if (object->bit_size)
			TRY(bitfield_type(context, object, shape, request));
		field->has_default_type = context->options.perf_compatible && object->is_raw &&
					  !value->argument->type;
	}
	return request->type ? spell_object(context, object, shape, request) : nullptr;
}
