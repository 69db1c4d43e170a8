/*
 * Go's register convention (from Go 1.17 on x86-64 and 1.18 on arm64): each scalar of a value takes
 * a register of its own, and a value that does not fit goes on the stack whole. Go's debuginfo
 * omits unnamed parameters, so only results, whose registers start afresh, can be placed by the
 * convention.
 */
#include <elf.h>

#include "value/abi_rules.h"

static const uint16_t x86_64_registers[] = { 0, 3, 2, 5, 4, 8, 9, 10, 11 };
static const uint16_t arm64_registers[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };

/* Pieces at given positions, with the gaps between them filled. */
struct layout {
	struct piece_vec pieces;
	uint64_t end;
};

static void layout_free(struct layout *layout)
{
	vec_free(&layout->pieces);
}

static struct sonde_error *lay_piece(struct layout *layout, uint64_t position, struct piece piece)
{
	if (position < layout->end)
		return nullptr;
	if (position > layout->end)
		TRY(VEC_PUSH(&layout->pieces,
			     (struct piece){ PIECE_UNAVAILABLE, position - layout->end,
					     .reason = REASON_OPTIMIZED_OUT }));
	layout->end = position + piece.bit_size;
	return VEC_PUSH(&layout->pieces, piece);
}

static bool fits_in_registers(const struct allocator *allocator, const struct shape *shape)
{
	size_t floats = 0;

	for (size_t i = 0; i < shape->scalar_count; i++)
		floats += shape->scalars[i].type->kind == TYPE_FLOAT;
	return !shape->has_array && !shape->has_more_scalars && floats <= allocator->vectors_left &&
	       shape->scalar_count - floats <= allocator->registers_left;
}

static struct sonde_error *place(struct allocator *allocator, struct type_member result,
				 struct layout *layout)
{
	struct shape shape;

	TRY(shape_of(result.type, &shape));
	allocator->is_lost |= shape.is_unknown;
	if (!fits_in_registers(allocator, &shape))
		return lay_piece(
			layout, result.bit_offset,
			(struct piece){ PIECE_UNAVAILABLE, shape.size * 8,
					.reason = "returned on the stack, where Go does not say" });
	for (const struct scalar *scalar = shape.scalars;
	     scalar < shape.scalars + shape.scalar_count; scalar++)
		TRY(lay_piece(layout, result.bit_offset + scalar->bit_offset,
			      scalar->type->kind == TYPE_FLOAT
				      ? take_vector(allocator, scalar->bit_size)
				      : take_register(allocator, scalar->bit_size)));
	return nullptr;
}

struct sonde_error *go_locate_result(const struct signature *signature, struct arena *arena,
				     struct location *location)
{
	bool is_x86 = signature->arch->machine == EM_X86_64;
	struct allocator allocator = {
		.arena = arena,
		.registers = is_x86 ? x86_64_registers : arm64_registers,
		.registers_left =
			is_x86 ? ARRAY_SIZE(x86_64_registers) : ARRAY_SIZE(arm64_registers),
		.vectors_left = is_x86 ? 15 : 16,
	};
	struct type_body results = { &(struct type_member){ .type = signature->result }, 1, nullptr,
				     0 };
	AUTO(layout_free) struct layout layout = {};

	if (signature->result->kind == TYPE_STRUCT && !signature->result->name)
		results = signature->result->body;
	for (size_t i = 0; i < results.member_count; i++)
		TRY(place(&allocator, results.members[i], &layout));
	if (allocator.is_lost)
		return lose_track(&allocator, location);
	return location_of_pieces(arena, &layout.pieces, location);
}

static bool has_piece_for_each_scalar(struct location location, const struct shape *shape)
{
	for (size_t i = 0; i < MIN(location.count, shape->scalar_count); i++)
		if (location.pieces[i].bit_size != shape->scalars[i].bit_size &&
		    location.pieces[i].bit_size != WHOLE_OBJECT)
			return false;
	return location.count == shape->scalar_count && !shape->has_more_scalars;
}

struct sonde_error *abi_mend_go_pieces(const struct type *type, struct arena *arena,
				       struct location *location)
{
	AUTO(layout_free) struct layout layout = {};
	uint64_t total = 0;
	struct shape shape;

	if (!type_is_aggregate(type) || location_why_unavailable(*location) ||
	    (location->pieces->kind == PIECE_MEMORY && location->pieces->bit_size == WHOLE_OBJECT))
		return nullptr;
	TRY(shape_of(type, &shape));
	for (size_t i = 0; i < location->count; i++)
		total += location->pieces[i].bit_size;
	if (total == shape.size * 8)
		return nullptr;
	if (!has_piece_for_each_scalar(*location, &shape))
		return location_unavailable(
			arena, "Go's debuginfo does not say which fields are where", location);
	for (size_t i = 0; i < location->count; i++) {
		struct piece piece = location->pieces[i];

		piece.bit_size = shape.scalars[i].bit_size;
		TRY(lay_piece(&layout, shape.scalars[i].bit_offset, piece));
	}
	return location_of_pieces(arena, &layout.pieces, location);
}
