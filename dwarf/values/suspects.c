#include "dwarf/values/suspects.h"

#define REASON_UNKNOWN_WIDTH "its location does not say in how many bits it is computed"

enum { NARROW_BITS = 32 };

static bool computes_with(const struct expr *expr, const struct expr *leaf)
{
	if (!expr || expr->kind == EXPR_LOAD)
		return false;
	return expr_equals(expr, leaf) || computes_with(expr->operands[0], leaf) ||
	       computes_with(expr->operands[1], leaf);
}

static bool mistakes_slot_for_value(struct piece piece, const struct type *type,
				    const struct expr *base)
{
	if (piece.kind != PIECE_VALUE || !computes_with(piece.expr, base))
		return false;
	/* A struct may hold a pointer to the stack, as a slice of a local array does. */
	return !type_is_aggregate(type) || piece.bit_size < 64 || piece.expr->weight > 3;
}

struct sonde_error *drop_mistaken_slots(const struct frame *frame, const struct type *type,
					struct location *location)
{
	enum type_kind kind = type_underlying(type)->kind;
	AUTO_VEC struct piece_vec pieces = {};
	const struct expr *base;

	if (kind == TYPE_POINTER || kind == TYPE_REFERENCE)
		return nullptr;
	TRY_ALLOC(base = frame_base(frame));
	for (size_t i = 0; i < location->count; i++) {
		struct piece piece = location->pieces[i];

		if (mistakes_slot_for_value(piece, type, base))
			piece = (struct piece){ PIECE_UNAVAILABLE, piece.bit_size,
						.reason = REASON_BAD_LOCATION };
		TRY(VEC_PUSH(&pieces, piece));
	}
	return location_of_pieces(frame->arena, &pieces, location);
}

static bool is_shift_by(const struct expr *expr, uint64_t least)
{
	return expr->kind >= EXPR_SHIFT_LEFT && expr->kind <= EXPR_SHIFT_RIGHT_SIGNED &&
	       expr->operands[1]->kind == EXPR_CONSTANT && expr->operands[1]->value >= least;
}

/* A smaller mask after a shift picks a field, far more often than it ends arithmetic on a byte. */
static bool is_mask_for(uint64_t mask, uint64_t width)
{
	return width < NARROW_BITS ? mask == low_bits(UINT64_MAX, (unsigned int)width)
				   : mask <= UINT32_MAX;
}

/* Whether only the low bits of an operand matter, given whether that is so of expr. */
static bool needs_low_bits(const struct expr *expr, size_t operand, uint64_t width, bool is_narrow)
{
	switch (expr->kind) {
	case EXPR_SIGN_EXTEND:
		return is_narrow || expr->value <= width;
	case EXPR_AND:
		return is_narrow || (expr->operands[1]->kind == EXPR_CONSTANT &&
				     is_mask_for(expr->operands[1]->value, width));
	case EXPR_SHIFT_LEFT:
		return is_narrow || is_shift_by(expr, 64 - width);
	case EXPR_SELECT:
		return is_narrow && operand;
	case EXPR_LOAD:
	case EXPR_EQUAL ... EXPR_LESS_UNSIGNED:
		return false;
	default:
		return is_narrow && !is_shift_by(expr, width);
	}
}

static bool is_extended(const struct expr *expr)
{
	if (expr->kind == EXPR_SHIFT_RIGHT_SIGNED && is_shift_by(expr, NARROW_BITS))
		return true;
	return expr->kind == EXPR_AND && expr->operands[1]->kind == EXPR_CONSTANT &&
	       expr->operands[1]->value <= INT32_MAX;
}

/* expr, if each division and right shift whose upper bits are of no use was one of that width. */
static const struct expr *narrowed(struct arena *arena, const struct expr *expr, uint64_t width,
				   bool is_narrow)
{
	bool is_signed = expr->kind == EXPR_DIVIDE || expr->kind == EXPR_SHIFT_RIGHT_SIGNED;
	bool is_unsigned = expr->kind == EXPR_MODULO_UNSIGNED || expr->kind == EXPR_SHIFT_RIGHT;
	const struct expr *operands[3] = { nullptr };

	for (size_t i = 0; i < ARRAY_SIZE(operands) && expr->operands[i]; i++) {
		bool is_cut = needs_low_bits(expr, i, width, is_narrow);

		operands[i] = narrowed(arena, expr->operands[i], width, is_cut);
		if (!operands[i])
			return nullptr;
		if (width < NARROW_BITS &&
		    (is_extended(operands[i]) || operands[i]->kind == EXPR_CONSTANT ||
		     operands[i]->kind == EXPR_SIGN_EXTEND))
			continue;
		if (is_cut && is_signed && !is_extended(operands[i]))
			operands[i] = expr_sign_extend(arena, operands[i], width);
		else if (is_cut && is_unsigned && operands[i]->kind != EXPR_CONSTANT)
			operands[i] = expr_zero_extend(arena, operands[i], width);
	}
	return expr_rebuild(arena, expr, operands);
}

/* Its bits are all clear if every width gives the same value, which is then right. */
static const struct expr *width_differences(void *context, struct arena *arena,
					    const struct expr *wide, uint64_t bits)
{
	const struct expr *differences = expr_constant(arena, 0);

	for (uint64_t width = *(uint64_t *)context; width <= NARROW_BITS; width *= 2) {
		const struct expr *narrow = narrowed(arena, wide, width, bits <= width);

		if (expr_equals(wide, narrow))
			continue;
		differences = expr_binary(arena, EXPR_OR, differences,
					  expr_binary(arena, EXPR_XOR, wide, narrow));
		/* What holds for 8 bits and for 32 holds for 16. */
		width = MAX(width, 16);
	}
	return differences;
}

struct sonde_error *guard_computed_pieces(struct arena *arena, const struct type *type,
					  struct doubt doubt, struct location *location)
{
	AUTO_VEC struct piece_vec pieces = {};

	for (size_t i = 0; i < location->count; i++) {
		const struct piece *piece = &location->pieces[i];
		uint64_t bits = MIN(piece->bit_offset + MIN(piece->bit_size, type->size * 8), 64);
		const struct expr *differences;

		if (piece->kind != PIECE_VALUE || !piece->expr->operands[0])
			continue;
		TRY_ALLOC(differences = expr_zero_extend(
				  arena, doubt.differences(doubt.context, arena, piece->expr, bits),
				  bits));
		if (differences->kind == EXPR_CONSTANT && !differences->value)
			continue;
		for (size_t copied = pieces.count; copied < location->count; copied++)
			TRY(VEC_PUSH(&pieces, location->pieces[copied]));
		pieces.items[i].expr = expr_select(
			arena, differences, expr_unavailable(arena, doubt.reason), piece->expr);
	}
	return pieces.count ? location_of_pieces(arena, &pieces, location) : nullptr;
}

struct sonde_error *guard_narrow_arithmetic(struct arena *arena, const struct type *type,
					    bool is_from_gcc, struct location *location)
{
	uint64_t least_width = is_from_gcc ? 8 : NARROW_BITS;

	return guard_computed_pieces(
		arena, type,
		(struct doubt){ REASON_UNKNOWN_WIDTH, width_differences, &least_width }, location);
}
