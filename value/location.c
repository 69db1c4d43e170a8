#include "value/location.h"

static struct piece piece_checked(struct piece piece)
{
	if (!piece.expr || piece.expr->kind != EXPR_UNAVAILABLE)
		return piece;
	return (struct piece){ PIECE_UNAVAILABLE, piece.bit_size, .reason = piece.expr->text };
}

struct sonde_error *location_of_pieces(struct arena *arena, const struct piece_vec *pieces,
				       struct location *location)
{
	struct piece *copy = VEC_COPY_TO(arena, pieces);

	TRY_ALLOC(copy);
	for (size_t i = 0; i < pieces->count; i++) {
		if (copy[i].kind == PIECE_MEMORY || copy[i].kind == PIECE_VALUE)
			TRY_ALLOC(copy[i].expr);
		copy[i] = piece_checked(copy[i]);
	}
	*location = (struct location){ .pieces = copy, .count = pieces->count };
	return nullptr;
}

struct sonde_error *location_of_piece(struct arena *arena, struct piece piece,
				      struct location *location)
{
	return location_of_pieces(arena, &(struct piece_vec){ &piece, 1, 1 }, location);
}

struct sonde_error *location_in_memory(struct arena *arena, const struct expr *address,
				       struct location *location)
{
	return location_of_piece(
		arena, (struct piece){ PIECE_MEMORY, WHOLE_OBJECT, .expr = address }, location);
}

struct sonde_error *location_of_value(struct arena *arena, const struct expr *value,
				      struct location *location)
{
	return location_of_piece(arena, (struct piece){ PIECE_VALUE, WHOLE_OBJECT, .expr = value },
				 location);
}

struct sonde_error *location_unavailable(struct arena *arena, const char *reason,
					 struct location *location)
{
	TRY_ALLOC(reason);
	return location_of_piece(
		arena, (struct piece){ PIECE_UNAVAILABLE, WHOLE_OBJECT, .reason = reason },
		location);
}

static struct piece missing_piece(uint64_t bit_size)
{
	return (struct piece){ PIECE_UNAVAILABLE, bit_size, .reason = REASON_OPTIMIZED_OUT };
}

/* A value holds 64 bits, even where it stands for the whole of a larger object. */
static uint64_t piece_extent(const struct piece *piece)
{
	if (piece->kind != PIECE_VALUE)
		return piece->bit_size;
	return MIN(piece->bit_size, 64 - MIN(piece->bit_offset, 64));
}

static struct piece piece_part(struct arena *arena, struct piece piece, uint64_t skipped,
			       uint64_t bit_size)
{
	if (piece.kind == PIECE_IMPLICIT_POINTER && skipped)
		return missing_piece(bit_size);
	piece.bit_size = bit_size;
	piece.bit_offset += skipped;
	if (piece.kind == PIECE_MEMORY) {
		piece.expr = expr_offset(arena, piece.expr, (int64_t)(piece.bit_offset / 8));
		piece.bit_offset %= 8;
	}
	return piece;
}

struct sonde_error *location_slice(struct arena *arena, struct location whole, uint64_t bit_offset,
				   uint64_t bit_size, struct location *part)
{
	AUTO_VEC struct piece_vec pieces = {};
	/* An array without a length has no size, but it has an address. */
	uint64_t wanted = bit_size ? bit_size : WHOLE_OBJECT;
	const struct expr *home = whole.home;

	if (home)
		TRY_ALLOC(home = expr_offset(arena, home, (int64_t)(bit_offset / 8)));
	for (size_t i = 0; i < whole.count && wanted; i++) {
		uint64_t extent = piece_extent(&whole.pieces[i]);
		struct piece piece;

		if (bit_offset >= extent) {
			bit_offset -= extent;
			continue;
		}
		piece = piece_part(arena, whole.pieces[i], bit_offset,
				   extent == WHOLE_OBJECT ? wanted
							  : MIN(wanted, extent - bit_offset));
		TRY(VEC_PUSH(&pieces, piece));
		if (wanted != WHOLE_OBJECT)
			wanted -= piece.bit_size;
		bit_offset = 0;
	}
	if (wanted && (wanted != WHOLE_OBJECT || !pieces.count))
		TRY(VEC_PUSH(&pieces, missing_piece(wanted)));
	TRY(location_of_pieces(arena, &pieces, part));
	part->home = home;
	return nullptr;
}

const struct expr *location_address(struct arena *arena, struct location location)
{
	const struct piece *piece = location.pieces;

	if (location.count == 1 && piece->kind == PIECE_MEMORY)
		return expr_offset(arena, piece->expr, (int64_t)(piece->bit_offset / 8));
	return location.home ?: expr_unavailable(arena, REASON_IMPLICIT_POINTER);
}

static uint64_t constant_bits(const struct piece *piece)
{
	uint64_t value = 0;

	for (uint64_t bit = 0, from = piece->bit_offset; bit < piece->bit_size; bit++, from++)
		value |= (uint64_t)(piece->bytes[from / 8] >> from % 8 & 1) << bit;
	return value;
}

/* Loads no byte that the piece lacks: the next one may lie in a page that is not mapped. */
static const struct expr *memory_bits(struct arena *arena, const struct piece *piece)
{
	uint64_t size = howmany(piece->bit_offset + piece->bit_size, 8);
	const struct expr *value = expr_constant(arena, 0);

	for (uint64_t done = 0, chunk = 8; done < size; done += chunk) {
		const struct expr *part;

		while (chunk > size - done)
			chunk /= 2;
		part = expr_load(arena, expr_offset(arena, piece->expr, (int64_t)done), chunk);
		part = done ? expr_with_constant(arena, EXPR_SHIFT_LEFT, part,
						 done * 8 - piece->bit_offset)
			    : expr_with_constant(arena, EXPR_SHIFT_RIGHT, part, piece->bit_offset);
		value = expr_binary(arena, EXPR_OR, value, part);
	}
	return value;
}

/* The piece has at most 64 bits; what lies above them is arbitrary. */
static const struct expr *piece_bits(struct arena *arena, const struct piece *piece)
{
	switch (piece->kind) {
	case PIECE_MEMORY:
		return memory_bits(arena, piece);
	case PIECE_VALUE:
		return expr_with_constant(arena, EXPR_SHIFT_RIGHT, piece->expr, piece->bit_offset);
	case PIECE_BYTES:
		return expr_constant(arena, constant_bits(piece));
	case PIECE_IMPLICIT_POINTER:
		return expr_unavailable(arena, REASON_IMPLICIT_POINTER);
	default:
		return expr_unavailable(arena, piece->reason);
	}
}

const struct expr *location_read(struct arena *arena, struct location location, uint64_t bit_size)
{
	AUTO_POINTER(sonde_error_free) struct sonde_error *error = nullptr;
	const struct expr *value = expr_constant(arena, 0);
	uint64_t position = 0;

	if (bit_size == 0 || bit_size > 64)
		return expr_unavailable(arena, "it does not fit in a register");
	if ((error = location_slice(arena, location, 0, bit_size, &location)))
		return nullptr;
	for (size_t i = 0; i < location.count; i++) {
		const struct piece *piece = &location.pieces[i];
		const struct expr *bits =
			expr_zero_extend(arena, piece_bits(arena, piece), piece->bit_size);

		value = expr_binary(arena, EXPR_OR, value,
				    expr_with_constant(arena, EXPR_SHIFT_LEFT, bits, position));
		position += piece->bit_size;
	}
	return value;
}

struct sonde_error *location_dereference(struct arena *arena, struct location pointer,
					 struct location *pointee)
{
	if (pointer.count && pointer.pieces->kind == PIECE_IMPLICIT_POINTER)
		return location_slice(arena, *pointer.pieces->pointee, pointer.pieces->bit_offset,
				      0, pointee);
	return location_in_memory(arena, location_read(arena, pointer, 64), pointee);
}

struct sonde_error *location_substitute(struct arena *arena, struct substitution substitution,
					struct location *location)
{
	AUTO_VEC struct piece_vec pieces = {};

	for (size_t i = 0; i < location->count; i++) {
		struct piece piece = location->pieces[i];

		piece.expr = expr_substitute(arena, piece.expr, substitution);
		if (piece.pointee) {
			struct location *pointee =
				arena_copy(arena, piece.pointee, sizeof(*pointee));

			TRY_ALLOC(pointee);
			TRY(location_substitute(arena, substitution, pointee));
			piece.pointee = pointee;
		}
		TRY(VEC_PUSH(&pieces, piece));
	}
	return location_of_pieces(arena, &pieces, location);
}

static const struct expr *register_at_entry(void *arena, const struct expr *node)
{
	return expr_leaf(arena, EXPR_ENTRY_REGISTER, node->value);
}

struct sonde_error *location_after_return(struct arena *arena, struct location *location)
{
	AUTO_VEC struct piece_vec pieces = {};

	for (size_t i = 0; i < location->count; i++) {
		struct piece piece = location->pieces[i];

		if (piece.kind == PIECE_MEMORY || piece.pointee ||
		    (piece.expr && expr_contains(piece.expr, EXPR_LOAD)))
			piece = (struct piece){
				PIECE_UNAVAILABLE, piece.bit_size,
				.reason = "passed in memory, which the call may have changed"
			};
		TRY(VEC_PUSH(&pieces, piece));
	}
	TRY(location_of_pieces(arena, &pieces, location));
	return location_substitute(
		arena, (struct substitution){ EXPR_REGISTER, register_at_entry, arena }, location);
}

const char *location_why_unavailable(struct location location)
{
	const char *reason = REASON_OPTIMIZED_OUT;

	for (size_t i = 0; i < location.count; i++) {
		if (location.pieces[i].kind != PIECE_UNAVAILABLE)
			return nullptr;
		/* Padding is optimized out too, so any other reason says more. */
		if (string_equals(reason, REASON_OPTIMIZED_OUT))
			reason = location.pieces[i].reason;
	}
	return reason;
}
