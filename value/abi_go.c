/*
 * Go's register convention (ABIInternal, from Go 1.17 on x86-64 and 1.18 on arm64): each scalar of
 * a value takes a register of its own, and a value that does not fit goes on the stack whole.
 */
#include <elf.h>

#include "value/abi_rules.h"

static const uint16_t x86_64_registers[] = { 0, 3, 2, 5, 4, 8, 9, 10, 11 };
static const uint16_t arm64_registers[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };

static void refill_registers(struct allocator *allocator)
{
	bool is_x86 = allocator->arch->machine == EM_X86_64;

	allocator->registers = is_x86 ? x86_64_registers : arm64_registers;
	allocator->registers_left =
		is_x86 ? ARRAY_SIZE(x86_64_registers) : ARRAY_SIZE(arm64_registers);
	allocator->vectors_left = is_x86 ? 15 : 16;
}

static struct allocator new_allocator(const struct arch *arch, const struct expr *frame,
				      struct arena *arena)
{
	/* On arm64 the caller's own return address lies below the arguments. */
	struct allocator allocator = {
		.arch = arch,
		.arena = arena,
		.stack = expr_offset(arena, frame, arch->return_address_size ? 0 : 8),
	};

	refill_registers(&allocator);
	return allocator;
}

static bool fits_in_registers(const struct allocator *allocator, const struct shape *shape)
{
	size_t floats = 0;

	for (size_t i = 0; i < shape->scalar_count; i++)
		floats += shape->scalars[i].type->kind == TYPE_FLOAT;
	return shape->size && !shape->has_array && !shape->has_more_scalars &&
	       floats <= allocator->vectors_left &&
	       shape->scalar_count - floats <= allocator->registers_left;
}

/* Appends the pieces of a value that starts at bit start of what they describe; moves *end. */
static struct sonde_error *place(struct allocator *allocator, const struct type *type,
				 uint64_t start, uint64_t *end, struct piece_vec *pieces)
{
	struct shape shape;
	bool in_registers;

	TRY(shape_of(type, &shape));
	allocator->is_lost |= shape.is_unknown;
	in_registers = fits_in_registers(allocator, &shape);
	for (size_t i = 0; i < (in_registers ? shape.scalar_count : 1); i++) {
		const struct scalar *scalar = &shape.scalars[i];
		uint64_t position = start + (in_registers ? scalar->bit_offset : 0);
		struct piece piece = { PIECE_MEMORY, .bit_size = shape.size * 8 };

		allocator->is_lost |= position < *end;
		if (position > *end)
			TRY(VEC_PUSH(pieces, (struct piece){ PIECE_UNAVAILABLE, position - *end,
							     .reason = REASON_OPTIMIZED_OUT }));
		if (!in_registers)
			piece.expr = take_stack(allocator, shape.size, shape.alignment);
		else if (scalar->type->kind == TYPE_FLOAT)
			piece = take_vector(allocator, scalar->bit_size);
		else
			piece = take_register(allocator, scalar->bit_size);
		TRY(VEC_PUSH(pieces, piece));
		*end = position + piece.bit_size;
	}
	return NULL;
}

static struct sonde_error *place_each(struct allocator *allocator, const struct type_member *values,
				      size_t count, struct location *location)
{
	AUTO_VEC struct piece_vec pieces = { 0 };
	uint64_t end = 0;

	for (size_t i = 0; i < count; i++)
		TRY(place(allocator, values[i].type, values[i].bit_offset, &end, &pieces));
	if (allocator->is_lost)
		return lose_track(allocator, location);
	return location_of_pieces(allocator->arena, &pieces, location);
}

static struct sonde_error *place_parameters(const struct signature *signature,
					    struct allocator *allocator)
{
	for (size_t i = 0; i < signature->parameter_count; i++) {
		struct variable *parameter = &signature->parameters[i];

		TRY(place_each(allocator, &(struct type_member){ .type = parameter->type }, 1,
			       &parameter->location));
	}
	return NULL;
}

struct sonde_error *go_locate_parameters(const struct signature *signature, struct arena *arena)
{
	struct allocator allocator =
		new_allocator(signature->arch, abi_frame_at_entry(signature->arch, arena), arena);

	return place_parameters(signature, &allocator);
}

struct sonde_error *go_locate_result(const struct signature *signature, const struct expr *frame,
				     struct arena *arena, struct location *location)
{
	struct allocator allocator = new_allocator(signature->arch, frame, arena);
	const struct type *result = signature->result;

	/* Results on the stack follow the parameters there. */
	TRY(place_parameters(signature, &allocator));
	allocator.stack_used = roundup(allocator.stack_used, UINT64_C(8));
	refill_registers(&allocator);
	if (result->kind == TYPE_STRUCT && !result->name)
		return place_each(&allocator, result->body.members, result->body.member_count,
				  location);
	return place_each(&allocator, &(struct type_member){ .type = result }, 1, location);
}
