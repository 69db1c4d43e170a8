#include "value/abi_rules.h"

enum { MAX_SHAPE_STEPS = 65536 };

static struct sonde_error *add_part(struct shape *shape, const struct type_member *part,
				    unsigned int depth);

static void add_scalar(struct shape *shape, const struct type *type, const struct type_member *part)
{
	if (type->size == 0) {
		shape->is_unknown = true;
		return;
	}
	shape->alignment = MAX(shape->alignment, type->size);
	shape->is_packed |= !part->bit_size && part->bit_offset / 8 % type->size != 0;
	if (shape->scalar_count == MAX_SCALARS)
		shape->has_more_scalars = true;
	else
		shape->scalars[shape->scalar_count++] =
			(struct scalar){ type, part->bit_offset, part->bit_size ?: type->size * 8 };
}

static struct sonde_error *add_elements(struct shape *shape, const struct type *array,
					uint64_t bit_offset, unsigned int depth)
{
	shape->is_unknown |= array->is_vector;
	shape->has_array |= array->length > 1;
	for (uint64_t i = 0; i < MIN(array->length, MAX_SCALARS + 1); i++) {
		struct type_member element = {
			.type = array->target,
			.bit_offset = bit_offset + i * (array->size / array->length) * 8,
		};

		TRY(add_part(shape, &element, depth + 1));
		if (shape->has_more_scalars)
			break;
	}
	return nullptr;
}

static struct sonde_error *add_members(struct shape *shape, const struct type *type,
				       uint64_t bit_offset, unsigned int depth)
{
	shape->is_nontrivial |= type->is_nontrivial;
	for (size_t i = 0; i < type->body.member_count; i++) {
		struct type_member member = type->body.members[i];

		member.bit_offset += bit_offset;
		if (!member.elsewhere)
			TRY(add_part(shape, &member, depth + 1));
	}
	return nullptr;
}

static struct sonde_error *add_part(struct shape *shape, const struct type_member *part,
				    unsigned int depth)
{
	const struct type *type;
	struct sonde_error *error = type_complete(part->type, &type);

	if (error || depth > MAX_TYPE_DEPTH || ++shape->steps > MAX_SHAPE_STEPS ||
	    type->kind == TYPE_OPAQUE) {
		shape->is_unknown = true;
		return error_tolerate(error);
	}
	if (depth == 0)
		shape->size = type->size;
	shape->alignment = MAX(shape->alignment, type->alignment);
	if (type->kind == TYPE_ARRAY)
		return add_elements(shape, type, part->bit_offset, depth);
	if (type_is_aggregate(type))
		return add_members(shape, type, part->bit_offset, depth);
	if (type->kind != TYPE_VOID)
		add_scalar(shape, type, part);
	return nullptr;
}

struct sonde_error *shape_of(const struct type *type, struct shape *shape)
{
	*shape = (struct shape){ .alignment = 1 };
	TRY(add_part(shape, &(struct type_member){ .type = type }, 0));
	if (shape->is_packed || shape->size % shape->alignment)
		shape->alignment = 1;
	return nullptr;
}

struct piece take_register(struct allocator *allocator, uint64_t bit_size)
{
	allocator->registers_left--;
	return (struct piece){ PIECE_VALUE, bit_size,
			       .expr = expr_leaf(allocator->arena, EXPR_REGISTER,
						 *allocator->registers++) };
}

struct piece take_vector(struct allocator *allocator, uint64_t bit_size)
{
	allocator->vectors_left--;
	return (struct piece){ PIECE_UNAVAILABLE, bit_size, .reason = REASON_VECTOR_REGISTER };
}

const struct expr *take_stack(struct allocator *allocator, uint64_t size, uint64_t alignment)
{
	uint64_t start = roundup(allocator->stack_used, alignment);

	allocator->stack_used = start + size;
	return expr_offset(allocator->arena, allocator->stack, (int64_t)start);
}

struct sonde_error *lose_track(struct allocator *allocator, struct location *location)
{
	allocator->is_lost = true;
	return location_unavailable(allocator->arena,
				    "the calling convention is not known for this signature",
				    location);
}
