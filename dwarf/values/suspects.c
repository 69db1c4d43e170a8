#include "dwarf/values/suspects.h"

#include "dwarf/body.h"
#include "dwarf/instruction.h"
#include "dwarf/values/code_facts.h"
#include "dwarf/values/evaluate.h"
#include "dwarf/values/operations.h"

#define REASON_UNKNOWN_WIDTH "its location does not say whether it is computed in 32 or 64 bits"
#define REASON_OVERWRITTEN "its register may have been reused"
#define REASON_FIRST_TURN "its location holds only until a loop has set it"

enum { NARROW_BITS = 32, LONGEST_LOOP = 4096, MAX_LOOK_BACK = 128, MAX_PADDING = 64 };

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

/* Whether only the low half of an operand matters, given whether that is so of expr. */
static bool needs_low_half(const struct expr *expr, size_t operand, bool is_narrow)
{
	switch (expr->kind) {
	case EXPR_SIGN_EXTEND:
		return is_narrow || expr->value <= NARROW_BITS;
	case EXPR_AND:
		return is_narrow || (expr->operands[1]->kind == EXPR_CONSTANT &&
				     expr->operands[1]->value <= UINT32_MAX);
	case EXPR_SHIFT_LEFT:
		return is_narrow || is_shift_by(expr, NARROW_BITS);
	case EXPR_SELECT:
		return is_narrow && operand;
	case EXPR_LOAD:
	case EXPR_EQUAL ... EXPR_LESS_UNSIGNED:
		return false;
	default:
		return is_narrow && !is_shift_by(expr, NARROW_BITS);
	}
}

static bool is_extended(const struct expr *expr)
{
	if (expr->kind == EXPR_SHIFT_RIGHT_SIGNED && is_shift_by(expr, NARROW_BITS))
		return true;
	return expr->kind == EXPR_AND && expr->operands[1]->kind == EXPR_CONSTANT &&
	       expr->operands[1]->value <= INT32_MAX;
}

/* expr, if each division and right shift whose upper half is of no use was one of 32 bits. */
static const struct expr *narrowed(struct arena *arena, const struct expr *expr, bool is_narrow)
{
	bool is_signed = expr->kind == EXPR_DIVIDE || expr->kind == EXPR_SHIFT_RIGHT_SIGNED;
	bool is_unsigned = expr->kind == EXPR_MODULO_UNSIGNED || expr->kind == EXPR_SHIFT_RIGHT;
	const struct expr *operands[3] = { nullptr };

	for (size_t i = 0; i < ARRAY_SIZE(operands) && expr->operands[i]; i++) {
		bool is_halved = needs_low_half(expr, i, is_narrow);

		operands[i] = narrowed(arena, expr->operands[i], is_halved);
		if (!operands[i])
			return nullptr;
		if (is_halved && is_signed && !is_extended(operands[i]))
			operands[i] = expr_sign_extend(arena, operands[i], NARROW_BITS);
		else if (is_halved && is_unsigned && operands[i]->kind != EXPR_CONSTANT)
			operands[i] = expr_zero_extend(arena, operands[i], NARROW_BITS);
	}
	return expr_rebuild(arena, expr, operands);
}

/* Most often both widths give the same value, and then that is right. */
struct sonde_error *guard_narrow_arithmetic(struct arena *arena, const struct type *type,
					    struct location *location)
{
	struct piece *pieces = nullptr;

	for (size_t i = 0; i < location->count; i++) {
		const struct piece *piece = &location->pieces[i];
		uint64_t bits = MIN(piece->bit_offset + MIN(piece->bit_size, type->size * 8), 64);

		if (piece->kind != PIECE_VALUE || !piece->expr->operands[0])
			continue;
		const struct expr *wide = piece->expr,
				  *narrow = narrowed(arena, wide, bits <= NARROW_BITS);

		if (expr_equals(wide, narrow))
			continue;
		if (!pieces)
			TRY_ALLOC(location->pieces = pieces =
					  arena_copy(arena, location->pieces,
						     location->count * sizeof(*pieces)));
		TRY_ALLOC(pieces[i].expr = expr_select(
				  arena,
				  expr_zero_extend(
					  arena, expr_binary(arena, EXPR_XOR, wide, narrow), bits),
				  expr_unavailable(arena, REASON_UNKNOWN_WIDTH), wide));
	}
	return pieces ? location_of_pieces(
				arena,
				&(struct piece_vec){ pieces, location->count, location->count },
				location)
		      : nullptr;
}

static uint64_t registers_in(const struct expr *expr)
{
	uint64_t mask = expr->kind == EXPR_REGISTER ? UINT64_C(1) << (expr->value & 63) : 0;

	for (size_t i = 0; i < ARRAY_SIZE(expr->operands) && expr->operands[i]; i++)
		mask |= registers_in(expr->operands[i]);
	return mask;
}

/* What a computed value loads is mostly the return address and what callers have saved. */
static uint64_t inputs_of(struct binary *binary, const struct expr *value)
{
	return registers_in(value) & ~(UINT64_C(1) << binary_arch(binary)->stack_pointer);
}

static bool stays_the_same(struct binary *binary, const struct expr *value,
			   struct address_range loop)
{
	uint64_t inputs = inputs_of(binary, value);
	struct instruction next;

	if (loop.end - loop.start > LONGEST_LOOP)
		return false;
	for (uint64_t at = loop.start; inputs && at < loop.end; at = instruction_end(&next))
		if (!instruction_at(binary, at, &next) || next.writes & inputs)
			return false;
	return true;
}

/* A variable, or one of its pieces. */
struct part {
	Dwarf_Die *die;
	const struct type *type;
	uint64_t offset;
	uint64_t bits;
};

static struct sonde_error *location_at(struct frame frame, uint64_t address, uint32_t view,
				       Dwarf_Die *die, const struct type *type,
				       struct location *location)
{
	frame.address = address;
	frame.view = view;
	frame.is_at_entry = frame.is_leaving = false;
	return evaluate_variable(&frame, die, type, location);
}

/* *value is NULL unless the part is one register or computation. */
static struct sonde_error *value_at(struct frame frame, uint64_t address, uint32_t view,
				    const struct part *part, const struct expr **value)
{
	struct location location;

	TRY(location_at(frame, address, view, part->die, part->type, &location));
	if (location.count > 1)
		TRY(location_slice(frame.arena, location, part->offset, part->bits, &location));
	*value = location.count == 1 && location.pieces->kind == PIECE_VALUE ? location.pieces->expr
									     : nullptr;
	return nullptr;
}

/*
 * The part is said to have a value that no turn changes, also at the head of a loop around the
 * frame's address, but to have lost it by the jump back. *rival is then what it has from the second
 * turn on, which is known only if no turn changes that either.
 */
static struct sonde_error *find_rival(const struct frame *frame, const struct part *part,
				      const struct expr *value, struct address_range loop,
				      const struct expr **rival)
{
	struct binary *binary = frame->memo->binary;
	const struct expr *first = nullptr, *last = nullptr;

	TRY(value_at(*frame, loop.end, LAST_VIEW, part, &last));
	if (!last || !expr_equals(last, value))
		TRY(value_at(*frame, loop.start, 0, part, &first));
	if (!first || !expr_equals(first, value) || !stays_the_same(binary, value, loop))
		return nullptr;
	*rival = last && stays_the_same(binary, last, loop)
			 ? last
			 : expr_unavailable(frame->arena, REASON_FIRST_TURN);
	TRY_ALLOC(*rival);
	return nullptr;
}

/* *flow stays as it is if nothing has run yet, or the code is not known. */
static struct sonde_error *flow_past_entry(const struct frame *frame, const struct flow **flow)
{
	struct body *body = nullptr;

	if (frame->has_code && !frame->is_at_entry)
		TRY(code_open_frame_body(frame, &body));
	if (!body)
		return nullptr;
	TRY(body_need_flow(body));
	*flow = body->flow;
	return nullptr;
}

/* Whether an entry begins within a loop's reach, or in the padding before its head. */
static bool may_have_rival(const struct frame *frame, Dwarf_Die *die)
{
	struct location_entry entry;
	struct location_list list;
	Dwarf_Attribute attribute;

	if (!dwarf_attr(die, DW_AT_location, &attribute) ||
	    !location_list_open(frame->memo->binary, die, &attribute, &list))
		return false;
	while (location_list_next(&list, &entry))
		if (entry.range.start + MAX_PADDING - frame->address < LONGEST_LOOP)
			return true;
	return false;
}

/* *value becomes unavailable where it disagrees with the later turns. */
static struct sonde_error *guard_first_turn(const struct frame *frame, const struct flow *flow,
					    const struct part *part, const struct expr **value)
{
	struct arena *arena = frame->arena;
	const struct expr *rival = nullptr;

	for (size_t i = COUNT_UP_TO(flow->edges, flow->edge_count, target, frame->address);
	     i-- && !rival && frame->address - flow->edges[i].target < LONGEST_LOOP;) {
		struct address_range loop = { flow->edges[i].target,
					      flow->steps[flow->edges[i].from].address };

		if (range_contains(loop, frame->address))
			TRY(find_rival(frame, part, *value, loop, &rival));
	}
	if (rival)
		TRY_ALLOC(*value = expr_select(
				  arena,
				  expr_zero_extend(arena,
						   expr_binary(arena, EXPR_XOR, *value, rival),
						   MIN(part->bits, 64)),
				  expr_unavailable(arena, REASON_FIRST_TURN), *value));
	return nullptr;
}

struct sonde_error *drop_first_turn_value(const struct frame *frame, Dwarf_Die *die,
					  const struct type *type, struct location *location)
{
	AUTO_VEC struct piece_vec pieces = {};
	struct part part = { .die = die, .type = type };
	const struct flow *flow = nullptr;

	if (may_have_rival(frame, die))
		TRY(flow_past_entry(frame, &flow));
	if (!flow)
		return nullptr;
	for (size_t i = 0; i < location->count; i++, part.offset += part.bits) {
		struct piece piece = location->pieces[i];

		part.bits = MIN(piece.bit_size, type->size * 8);
		if (piece.kind == PIECE_VALUE)
			TRY(guard_first_turn(frame, flow, &part, &piece.expr));
		TRY(VEC_PUSH(&pieces, piece));
	}
	return pieces.count ? location_of_pieces(frame->arena, &pieces, location) : nullptr;
}

/* The nearest instruction that leads to the frame's and puts something new in the register, or 0.
 */
static uint64_t last_write(const struct frame *frame, const struct flow *flow,
			   const struct expr *holder)
{
	const struct flow_step *step = flow_step_at(flow, frame->address);
	struct instruction instruction;

	for (size_t i = 0; step && i < MAX_LOOK_BACK && flow_falls_into(flow, step); i++)
		if (instruction_at(frame->memo->binary, (--step)->address, &instruction) &&
		    instruction.writes & ~instruction.reads & registers_in(holder))
			return step->address;
	return 0;
}

/* Whether the bits at offset were said to be in the same register before it was last written. */
static struct sonde_error *is_overwritten(const struct frame *frame, Dwarf_Die *die,
					  const struct type *type, struct piece piece,
					  uint64_t offset, bool *is)
{
	const struct flow *flow = nullptr;
	struct location before;

	*is = false;
	if (piece.kind == PIECE_VALUE && piece.expr->kind == EXPR_REGISTER)
		TRY(flow_past_entry(frame, &flow));
	uint64_t address = flow ? last_write(frame, flow, piece.expr) : 0;

	if (!address)
		return nullptr;
	TRY(location_at(*frame, address, LAST_VIEW, die, type, &before));
	TRY(location_slice(frame->arena, before, offset, 1, &before));
	*is = before.count && before.pieces->kind == PIECE_VALUE &&
	      expr_equals(before.pieces->expr, piece.expr);
	return nullptr;
}

struct sonde_error *drop_overwritten_members(const struct frame *frame, Dwarf_Die *die,
					     const struct type *type, struct location *location)
{
	AUTO_VEC struct piece_vec pieces = {};
	uint64_t offset = 0;
	bool is_gone;

	for (size_t i = 0; i < location->count; i++) {
		struct piece piece = location->pieces[i];

		TRY(is_overwritten(frame, die, type, piece, offset, &is_gone));
		offset += piece.bit_size;
		if (is_gone)
			piece = (struct piece){ PIECE_UNAVAILABLE, piece.bit_size,
						.reason = REASON_OVERWRITTEN };
		TRY(VEC_PUSH(&pieces, piece));
	}
	return location_of_pieces(frame->arena, &pieces, location);
}
