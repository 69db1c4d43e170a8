/* What a location loads is known by the structs that the other variables are, or point to. */
#include "dwarf/values/bitfields.h"

#include "dwarf/values/evaluate.h"
#include "dwarf/values/suspects.h"
#include "dwarf/values/types.h"

#define REASON_WHOLE_BYTE "its location reads a bitfield together with its neighbours"

enum { MAX_NESTING = 8, MAX_STRUCTS = 64 };

struct known_struct {
	const struct type *type;
	const struct expr *address;
};

struct survey {
	const struct site_scope *scope;
	struct known_struct structs[MAX_STRUCTS];
	size_t count;
	bool is_done;
};

/* Where a struct would begin, by the first of its pieces that lies in memory. */
static const struct expr *start_of(struct arena *arena, struct location location)
{
	uint64_t offset = 0;

	for (size_t i = 0; i < location.count; offset += location.pieces[i++].bit_size)
		if (location.pieces[i].kind == PIECE_MEMORY)
			return expr_offset(arena, location.pieces[i].expr,
					   (int64_t)(location.pieces[i].bit_offset - offset) / 8);
	return expr_unavailable(arena, REASON_OPTIMIZED_OUT);
}

static struct sonde_error *add_struct(struct survey *survey, const struct local *local)
{
	const struct site_scope *scope = survey->scope;
	struct known_struct known;
	struct location location;
	Dwarf_Die die = local->die;

	TRY(type_of_die(scope->frame.memo, &die, scope->viewpoint.language, &known.type));
	const struct type *type = type_underlying(known.type);
	bool is_pointer = type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE;

	if (local->is_abstract ||
	    type_underlying(is_pointer ? type->target : type)->kind != TYPE_STRUCT)
		return nullptr;
	TRY(evaluate_variable(&scope->frame, &die, type, &location));
	if (is_pointer) {
		known.type = type->target;
		TRY(location_dereference(scope->frame.arena, location, &location));
	}
	TRY_ALLOC(known.address = start_of(scope->frame.arena, location));
	if (known.address->kind != EXPR_UNAVAILABLE && survey->count < MAX_STRUCTS)
		survey->structs[survey->count++] = known;
	return nullptr;
}

/* *found stays NULL unless a bitfield begins at the offset. */
static struct sonde_error *find_bitfield(const struct type *type, uint64_t bit_offset,
					 unsigned int depth, const struct type_member **found)
{
	if (depth > MAX_NESTING || !type_is_aggregate(type))
		return nullptr;
	struct sonde_error *error = type_complete(type_underlying(type), &type);

	for (size_t i = 0;
	     !error && type->kind == TYPE_STRUCT && i < type->body.member_count && !*found; i++) {
		const struct type_member *member = &type->body.members[i];

		if (member->bit_size && member->bit_offset == bit_offset)
			*found = member;
		else if (!member->elsewhere &&
			 bit_offset - member->bit_offset < member->type->size * 8)
			TRY(find_bitfield(member->type, bit_offset - member->bit_offset, depth + 1,
					  found));
	}
	return error_tolerate(error);
}

static struct sonde_error *find_loaded_bitfield(struct survey *survey, const struct expr *load,
						const struct type_member **found)
{
	struct arena *arena = survey->scope->frame.arena;

	if (!survey->is_done)
		VEC_FOR_EACH(local, survey->scope->locals)
			TRY(error_tolerate(add_struct(survey, local)));
	survey->is_done = true;
	for (size_t i = 0; i < survey->count && !*found; i++) {
		const struct expr *offset = expr_binary(arena, EXPR_SUBTRACT, load->operands[0],
							survey->structs[i].address);

		TRY_ALLOC(offset);
		if (offset->kind == EXPR_CONSTANT && offset->value <= UINT32_MAX)
			TRY(find_bitfield(survey->structs[i].type, offset->value * 8, 0, found));
	}
	return nullptr;
}

/* Whether the operation picks some of the bits of a load, as the instructions for a bitfield do. */
static bool picks_bits(const struct expr *expr)
{
	const struct expr *load = expr->operands[0], *by = expr->operands[1];

	if (!by || load->kind != EXPR_LOAD || by->kind != EXPR_CONSTANT)
		return false;
	if (expr->kind == EXPR_AND)
		return by->value != low_bits(UINT64_MAX, (unsigned int)load->value * 8);
	if (expr->kind == EXPR_SHIFT_LEFT)
		return by->value != 64 - load->value * 8;
	return expr->kind == EXPR_SHIFT_RIGHT;
}

/* The expression, with the bitfield alone for each load that takes in more than that. */
static const struct expr *masked(struct survey *survey, const struct expr *expr)
{
	struct arena *arena = survey->scope->frame.arena;
	const struct type_member *field = nullptr;
	const struct expr *operands[3] = {};
	struct sonde_error *error;

	if (expr->kind == EXPR_LOAD && expr->value < 8 &&
	    (error = find_loaded_bitfield(survey, expr, &field)))
		return frame_failure(&survey->scope->frame, error);
	if (field && field->bit_size < expr->value * 8) {
		const struct expr *bits = type_underlying(field->type)->is_signed
						  ? expr_sign_extend(arena, expr, field->bit_size)
						  : expr_zero_extend(arena, expr, field->bit_size);

		return expr_zero_extend(arena, bits, expr->value * 8);
	}
	if (expr->kind == EXPR_LOAD || !expr_contains(expr, EXPR_LOAD) || picks_bits(expr))
		return expr;
	for (size_t i = 0; i < ARRAY_SIZE(operands) && expr->operands[i]; i++)
		operands[i] = masked(survey, expr->operands[i]);
	return expr_rebuild(arena, expr, operands);
}

static const struct expr *mask_differences(void *survey, struct arena *arena,
					   const struct expr *value, uint64_t)
{
	const struct expr *other = masked(survey, value);

	return expr_equals(value, other) ? expr_constant(arena, 0)
					 : expr_binary(arena, EXPR_XOR, value, other);
}

struct sonde_error *guard_bitfield_loads(const struct site_scope *scope, const struct type *type,
					 struct location *location)
{
	struct survey survey = { .scope = scope };

	return guard_computed_pieces(scope->frame.arena, type,
				     (struct doubt){ REASON_WHOLE_BYTE, mask_differences, &survey },
				     location);
}
