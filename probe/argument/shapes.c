#include "probe/argument/shapes.h"

#include <elf.h>

#include "probe/argument/text_types.h"
#include "value/wide_number.h"

/* A longer array shows the pointers to its texts. */
enum { MOST_TEXTS_IN_ARRAY = 16 };

/* A part of the object that is being given a shape. */
struct part {
	const struct type *type;
	uint64_t bit_offset; /* from the start of the object */
	uint64_t bit_size;
	size_t depth;
	/* In a union or a long array, a pointer is not followed to its text. */
	bool follows_pointers;
};

struct shape_vec VEC_OF(struct shape);

struct sonde_error *shape_unavailable(struct lowering *lowering, const char *reason,
				      struct shape *shape)
{
	*shape = (struct shape){ .kind = SHAPE_UNAVAILABLE,
				 .reason = arena_strdup(lowering->arena, reason) };
	TRY_ALLOC(shape->reason);
	return nullptr;
}

/* perf shows every value as the number that it is. */
static bool shows_meaning(const struct lowering *lowering)
{
	return lowering->object->style == STYLE_NATURAL &&
	       !context_of(lowering)->options.perf_compatible;
}

bool shows_text(const struct lowering *lowering)
{
	return shows_meaning(lowering) || lowering->object->style == STYLE_TEXT;
}

static struct sonde_error *word_of_part(struct lowering *lowering, uint64_t bit_offset,
					const struct expr **word)
{
	struct arena *scratch = context_of(lowering)->scratch;
	struct location location;

	TRY(location_slice(scratch, lowering->object->location, bit_offset, 64, &location));
	TRY_ALLOC(*word = location_read(scratch, location, 64));
	return nullptr;
}

static struct sonde_error *shape_text(struct lowering *lowering, const struct expr *address,
				      const struct expr *length, struct shape *shape)
{
	const struct expr *reading;

	*shape = (struct shape){ .kind = SHAPE_STRING };
	if (length) {
		TRY(lower_word(&lowering->value, length, sizeof(uint64_t), &shape->text_length));
		if (shape->text_length->kind == EXPR_UNAVAILABLE)
			return shape_unavailable(lowering, shape->text_length->text, shape);
	}
	TRY(lower_text(&lowering->value, split_address(address), !length, &reading));
	if (reading->kind == EXPR_UNAVAILABLE)
		return shape_unavailable(lowering, reading->text, shape);
	shape->reading = (uint32_t)reading->value;
	return lower_first_byte(&lowering->value, split_address(address), reading->value,
				&shape->first_byte);
}

static struct sonde_error *shape_text_pointer(struct lowering *lowering, struct part part,
					      struct shape *shape)
{
	const struct expr *pointer;

	TRY(word_of_part(lowering, part.bit_offset, &pointer));
	TRY(shape_text(lowering, pointer, nullptr, shape));
	if (shape->kind == SHAPE_UNAVAILABLE || split_address(pointer).base->kind == EXPR_ADDRESS)
		return nullptr;
	return lower_word(&lowering->value, pointer, sizeof(uint64_t), &shape->pointer);
}

static struct sonde_error *shape_counted_text(struct lowering *lowering, struct part part,
					      struct shape *shape)
{
	AUTO_POINTER(sonde_error_free) struct sonde_error *error = nullptr;
	const struct expr *pointer, *length;
	struct counted_text parts;

	if ((error = counted_text_parts(part.type, &parts)))
		return error_is(error, SONDE_ERROR_NO_MEMORY)
			       ? TAKE(error)
			       : shape_unavailable(lowering, sonde_error_message(error), shape);
	TRY(word_of_part(lowering, part.bit_offset + parts.pointer_bit_offset, &pointer));
	TRY(word_of_part(lowering, part.bit_offset + parts.length_bit_offset, &length));
	if (pointer->kind == EXPR_UNAVAILABLE)
		return shape_unavailable(lowering, pointer->text, shape);
	return shape_text(lowering, pointer, length, shape);
}

static struct sonde_error *copy_enumerators(struct lowering *lowering, const struct type *type,
					    struct shape *shape)
{
	unsigned int bits = (unsigned int)MIN(MAX(type->size, 1) * 8, 64);

	TRY(error_tolerate(type_complete(type, &type)));
	shape->enumerator_count = MIN(type->body.enumerator_count, MAX_ENUMERATORS);

	struct enumerator *copies =
		ARENA_ARRAY(lowering->arena, struct enumerator, shape->enumerator_count);

	TRY_ALLOC(shape->enumerators = copies);
	for (size_t i = 0; i < shape->enumerator_count; i++) {
		uint64_t number = (uint64_t)type->body.enumerators[i].value;

		copies[i].value = shape->is_signed ? sign_extend(number, bits)
						   : (int64_t)low_bits(number, bits);
		TRY_ALLOC(copies[i].name =
				  arena_strdup(lowering->arena, type->body.enumerators[i].name));
	}
	return nullptr;
}

static struct sonde_error *shape_float(struct lowering *lowering, struct part part,
				       struct shape *shape)
{
	const char *name = part.type->name ? part.type->name : "";
	bool is_x87 = context_of(lowering)->target->arch->machine == EM_X86_64 &&
		      part.bit_size == 128 && !strstr(name, "128");

	shape->kind = SHAPE_FLOAT;
	shape->bit_size = is_x87 ? 80 : shape->bit_size;
	if (!is_float_size(shape->bit_size) || strstr(name, "bf16"))
		return shape_unavailable(lowering, "its floating-point format is not known", shape);
	return nullptr;
}

static void apply_style(enum value_style style, struct shape *shape)
{
	static const enum shape_kind kinds[] = { [STYLE_SYMBOL] = SHAPE_POINTER,
						 [STYLE_BIG_ENDIAN] = SHAPE_BIG_ENDIAN,
						 [STYLE_IP_ADDRESS] = SHAPE_IP_ADDRESS };
	static const enum sonde_display displays[] = { [STYLE_HEX] = SONDE_DISPLAY_HEX,
						       [STYLE_ERRNO] = SONDE_DISPLAY_ERRNO,
						       [STYLE_SYMBOL] = SONDE_DISPLAY_SYMBOL };

	shape->kind = style < ARRAY_SIZE(kinds) && kinds[style] ? kinds[style] : SHAPE_INTEGER;
	shape->display = style < ARRAY_SIZE(displays) ? displays[style] : SONDE_DISPLAY_NATURAL;
	shape->is_signed = style == STYLE_SIGNED || style == STYLE_ERRNO;
}

static struct sonde_error *shape_scalar(struct lowering *lowering, struct part part,
					struct shape *shape)
{
	const struct object *object = lowering->object;
	enum type_kind kind = part.type->kind;
	bool has_errnos = shows_meaning(lowering) && context_in_kernel(context_of(lowering));

	*shape = (struct shape){ .kind = SHAPE_INTEGER,
				 .bit_size = (uint32_t)part.bit_size,
				 .is_signed = part.type->is_signed };
	if (!part.bit_size ||
	    part.bit_size > (kind == TYPE_INTEGER || kind == TYPE_FLOAT ? 128 : 64))
		return shape_unavailable(lowering, "its type has no size that sonde knows", shape);
	if (object->style != STYLE_NATURAL && object->style != STYLE_TEXT) {
		apply_style(object->style, shape);
	} else if (kind == TYPE_FLOAT) {
		return shape_float(lowering, part, shape);
	} else if (kind == TYPE_POINTER || kind == TYPE_REFERENCE) {
		shape->kind = SHAPE_POINTER;
		shape->display = has_errnos ? SONDE_DISPLAY_ERRNO : SONDE_DISPLAY_NATURAL;
	} else if (!shows_meaning(lowering)) {
		return nullptr;
	} else if (kind == TYPE_ENUM) {
		shape->kind = SHAPE_ENUM;
		return copy_enumerators(lowering, part.type, shape);
	} else if (kind == TYPE_BOOL) {
		shape->kind = SHAPE_BOOL;
	} else if (is_plain_char(part.type)) {
		shape->display = SONDE_DISPLAY_CHAR;
	} else if (has_errnos && object->is_status && !part.depth &&
		   part.bit_size >= (shape->is_signed ? 32 : 64)) {
		shape->display = SONDE_DISPLAY_ERRNO;
	}
	return nullptr;
}

static struct sonde_error *shape_part(struct lowering *lowering, struct part part,
				      struct shape *shape);

static struct sonde_error *keep_members(struct lowering *lowering, struct shape_vec *members,
					struct shape *shape)
{
	TRY_ALLOC(shape->members = VEC_COPY_TO(lowering->arena, members));
	shape->member_count = members->count;
	return nullptr;
}

static bool has_member_named(const struct shape_vec *members, const char *name)
{
	VEC_FOR_EACH(member, members) {
		if (string_equals(member->name, name))
			return true;
	}
	return false;
}

/* The members of bases and of anonymous members are listed as the struct's own, as C names them. */
static struct sonde_error *add_members(struct lowering *lowering, struct part whole,
				       uint64_t origin, struct shape_vec *members)
{
	const struct type *type = whole.type;

	TRY(error_tolerate(type_complete(type, &type)));
	for (size_t i = 0; i < type->body.member_count; i++) {
		const struct type_member *member = &type->body.members[i];
		struct part part = {
			.type = type_underlying(member->type),
			.bit_offset = whole.bit_offset + member->bit_offset,
			.bit_size = member->bit_size ? member->bit_size : member->type->size * 8,
			.depth = whole.depth + 1,
			.follows_pointers = whole.follows_pointers && type->kind != TYPE_UNION,
		};
		struct shape shape;

		/* Neither a static member nor an array without a length is in the struct's bytes.
		 */
		if (member->elsewhere || (part.type->kind == TYPE_ARRAY && !part.bit_size) ||
		    lowering->shapes_made++ > MAX_SHAPE_COST)
			continue;
		if (!member->name) {
			if (type_is_aggregate(part.type) && part.depth < MAX_SHAPE_DEPTH)
				TRY(add_members(lowering, part, origin, members));
			continue;
		}
		TRY(shape_part(lowering, part, &shape));
		if (shape.kind != SHAPE_UNAVAILABLE)
			shape.bit_offset = (uint32_t)(part.bit_offset - origin);
		shape.name = has_member_named(members, member->name)
				     ? arena_printf(lowering->arena, "%s::%s",
						    type->name ? type->name : "", member->name)
				     : arena_strdup(lowering->arena, member->name);
		TRY_ALLOC(shape.name);
		TRY(VEC_PUSH(members, shape));
	}
	return nullptr;
}

static struct sonde_error *shape_struct(struct lowering *lowering, struct part part,
					struct shape *shape)
{
	AUTO_VEC struct shape_vec members = {};

	*shape = (struct shape){ .kind = SHAPE_STRUCT };
	TRY(add_members(lowering, part, part.bit_offset, &members));
	return keep_members(lowering, &members, shape);
}

static bool holds_string(const struct shape *shape)
{
	for (size_t i = 0; i < shape->member_count; i++)
		if (holds_string(&shape->members[i]))
			return true;
	return shape->kind == SHAPE_STRING;
}

static struct sonde_error *shape_array(struct lowering *lowering, struct part part,
				       const struct type *element, struct shape *shape)
{
	AUTO_VEC struct shape_vec members = {};
	uint64_t stride = element->size * 8, length = stride ? part.bit_size / stride : 0;
	uint64_t captured = lowering->captured_bits - part.bit_offset;
	uint64_t shown = length ? MIN(length, MAX(captured / stride, 1)) : 0;
	struct part next = { type_underlying(element), part.bit_offset, stride, part.depth + 1,
			     part.follows_pointers && shown <= MOST_TEXTS_IN_ARRAY };
	struct shape first;

	*shape = (struct shape){ .kind = SHAPE_LIST, .truncated = shown < length };
	if (!length)
		return shape_unavailable(lowering, "its length is not known", shape);
	if (shows_text(lowering) && is_plain_char(next.type)) {
		shape->kind = SHAPE_CHARACTERS;
		shape->bit_size = (uint32_t)(shown * 8);
		return nullptr;
	}
	TRY(shape_part(lowering, next, &first));
	TRY(VEC_PUSH(&members, first));
	if (!holds_string(&first)) {
		shape->kind = SHAPE_ARRAY;
		shape->length = (uint32_t)shown;
		shape->bit_size = shown > 1 ? (uint32_t)stride : 0;
	}
	for (uint64_t i = 1; shape->kind == SHAPE_LIST && i < shown; i++) {
		next.bit_offset += stride;
		TRY(shape_part(lowering, next, &first));
		first.bit_offset = (uint32_t)(i * stride);
		TRY(VEC_PUSH(&members, first));
	}
	return keep_members(lowering, &members, shape);
}

static struct sonde_error *shape_part(struct lowering *lowering, struct part part,
				      struct shape *shape)
{
	const struct type *type = part.type;
	bool is_whole =
		type->kind == TYPE_ARRAY || type->kind == TYPE_OPAQUE || type_is_aggregate(type);

	if (part.bit_offset + (is_whole ? MIN(part.bit_size, 1) : part.bit_size) >
	    lowering->captured_bits)
		return shape_unavailable(lowering, "past the part of the value that is captured",
					 shape);
	if (is_whole && (part.depth >= MAX_SHAPE_DEPTH || lowering->shapes_made++ > MAX_SHAPE_COST))
		return shape_unavailable(lowering, "it is nested too deeply", shape);
	if (shows_text(lowering) && part.follows_pointers &&
	    has_room_for_text(lowering->value.site) &&
	    (is_text_pointer(type) || is_counted_text(type))) {
		TRY(type->kind == TYPE_POINTER ? shape_text_pointer(lowering, part, shape)
					       : shape_counted_text(lowering, part, shape));
		if (shape->kind != SHAPE_UNAVAILABLE)
			return nullptr;
	}
	if (type_is_aggregate(type))
		return shape_struct(lowering, part, shape);
	if (is_whole)
		return shape_array(lowering, part,
				   type->kind == TYPE_ARRAY ? type->target : type_integer(1, false),
				   shape);
	return shape_scalar(lowering, part, shape);
}

static struct part whole_part(const struct object *object)
{
	return (struct part){ type_underlying(object->type), 0, object_bits(object), 0, true };
}

struct sonde_error *shape_whole_text(struct lowering *lowering, struct shape *shape, bool *is_text)
{
	struct part part = whole_part(lowering->object);
	const struct location *location = &lowering->object->location;

	*is_text = shows_text(lowering);
	if (*is_text && is_text_pointer(part.type))
		return shape_text_pointer(lowering, part, shape);
	if (*is_text && is_counted_text(part.type))
		return shape_counted_text(lowering, part, shape);
	*is_text = *is_text && part.type->kind == TYPE_ARRAY && !part.type->size &&
		   is_plain_char(type_underlying(part.type->target)) && location->count == 1 &&
		   location->pieces->kind == PIECE_MEMORY;
	return *is_text ? shape_text(lowering, location->pieces->expr, nullptr, shape) : nullptr;
}

static uint64_t cost_of_shape(const struct shape *shape)
{
	uint64_t members = 0;

	for (size_t i = 0; i < shape->member_count; i++)
		members += cost_of_shape(&shape->members[i]);
	return MIN(shape_cost(shape, members), MAX_SHAPE_COST + 1);
}

struct sonde_error *shape_captured(struct lowering *lowering, struct shape *shape)
{
	TRY(shape_part(lowering, whole_part(lowering->object), shape));
	if (lowering->shapes_made > MAX_SHAPE_COST || cost_of_shape(shape) > MAX_SHAPE_COST)
		return shape_unavailable(lowering, "it has too many members to show", shape);
	return nullptr;
}
