#include "dwarf/values/evaluate.h"

#include "dwarf/values/code_facts.h"
#include "dwarf/values/globals.h"
#include "dwarf/values/machine.h"
#include "dwarf/values/types.h"

/* Implicit pointers, frame bases and call sites make one location depend on another. */
enum { MAX_DEPTH = 10, MAX_PIECES = 1024, MAX_CONSTANT_SIZE = 64 * 1024 };

static struct piece unavailable_piece(const char *reason)
{
	return (struct piece){ PIECE_UNAVAILABLE, WHOLE_OBJECT, .reason = reason };
}

static struct sonde_error *point_implicitly(const struct program *program, struct piece *piece)
{
	const struct frame *frame = program->frame;
	const Dwarf_Op *operation = program->operations;
	struct location *pointee;
	const struct type *type;
	Dwarf_Die die;

	*piece = unavailable_piece(REASON_OPTIMIZED_OUT);
	if (operation->number2 > UINT32_MAX ||
	    !dwarf_offdie(dwarf_cu_getdwarf(program->encoding->unit.cu), operation->number, &die))
		return nullptr;
	TRY_ALLOC(pointee = ARENA_NEW(frame->arena, struct location));
	TRY(type_of_die(frame->memo, &die, LANGUAGE_C, &type));
	TRY(evaluate_variable(frame, &die, type, pointee));
	if (!location_why_unavailable(*pointee))
		*piece = (struct piece){ PIECE_IMPLICIT_POINTER, WHOLE_OBJECT,
					 operation->number2 * 8, .pointee = pointee };
	return nullptr;
}

static struct sonde_error *evaluate_piece(const struct program *program, struct piece *piece)
{
	const Dwarf_Op *first = program->operations;

	if (program->count == 1 && first->atom == DW_OP_implicit_pointer)
		return point_implicitly(program, piece);
	if (program->count == 1 && first->atom == DW_OP_implicit_value) {
		*piece = (struct piece){ PIECE_BYTES, first->number * 8,
					 .bytes = (const uint8_t *)(uintptr_t)first->number2 };
		return nullptr;
	}
	*piece = machine_run(program);
	piece->bit_size = WHOLE_OBJECT;
	return nullptr;
}

/* Appends the part of a piece that the DW_OP_piece or DW_OP_bit_piece after it selects. */
static struct sonde_error *add_part(struct arena *arena, struct piece piece,
				    const Dwarf_Op *selector, struct piece_vec *pieces)
{
	bool in_bits = selector->atom == DW_OP_bit_piece;
	struct location part = { .pieces = &piece, .count = 1 };

	if (!selector->number)
		return nullptr;
	TRY(location_slice(arena, part, in_bits ? MIN(selector->number2, UINT32_MAX) : 0,
			   MIN(selector->number, UINT32_MAX) * (in_bits ? 1 : 8), &part));
	for (size_t i = 0; i < part.count; i++)
		TRY(VEC_PUSH(pieces, part.pieces[i]));
	return nullptr;
}

static struct sonde_error *evaluate_expression(const struct frame *frame, struct encoding *encoding,
					       struct cursor bytes, struct location *location)
{
	AUTO_VEC struct operation_vec operations = {};
	AUTO_VEC struct piece_vec pieces = {};
	struct program program = { frame, encoding, nullptr, 0 };
	struct piece piece;

	TRY(operations_decode(encoding, bytes, &operations));
	program.operations = operations.items;
	VEC_FOR_EACH(operation, &operations) {
		if (operation->atom != DW_OP_piece && operation->atom != DW_OP_bit_piece) {
			program.count++;
			continue;
		}
		if (pieces.count >= MAX_PIECES)
			break;
		TRY(evaluate_piece(&program, &piece));
		TRY(add_part(frame->arena, piece, operation, &pieces));
		program.operations = operation + 1;
		program.count = 0;
	}
	if (pieces.count)
		return location_of_pieces(frame->arena, &pieces, location);
	TRY(evaluate_piece(&program, &piece));
	return location_of_piece(frame->arena, piece, location);
}

enum passage { NOT_PASSED, MAYBE_PASSED, PASSED };

/*
 * Whether the frame is past an end of an entry. Where a loop's head is aligned, gcc gives the views
 * of the head the address of the padding before it, which may have views of its own.
 */
static struct sonde_error *judge_passage(const struct frame *frame, uint64_t address, uint64_t view,
					 enum passage *passage)
{
	size_t own_views;

	*passage = address < frame->address || (address == frame->address && view <= frame->view)
			   ? PASSED
			   : NOT_PASSED;
	if (*passage == NOT_PASSED || view <= frame->view ||
	    !code_is_padding(frame->memo->binary,
			     (struct address_range){ address, frame->address }))
		return nullptr;
	TRY(code_count_views(frame, address, &own_views));
	*passage = view < own_views ? MAYBE_PASSED : NOT_PASSED;
	return nullptr;
}

static struct sonde_error *is_in_force(const struct frame *frame,
				       const struct location_entry *entry, bool *in_force)
{
	enum passage start, end;

	TRY(judge_passage(frame, entry->range.start, entry->first_view, &start));
	TRY(judge_passage(frame, entry->range.end, entry->end_view, &end));
	*in_force = start == PASSED && end == NOT_PASSED;
	return nullptr;
}

/* Entries may overlap, when a value is in several places: the first that can be read is taken. */
static struct sonde_error *evaluate_list(struct frame frame, Dwarf_Die *die,
					 Dwarf_Attribute *attribute, struct location *location)
{
	struct location_entry entry;
	struct location_list list;

	if (++frame.depth > MAX_DEPTH)
		return location_unavailable(frame.arena, REASON_TOO_COMPLEX, location);
	if (!location_list_open(frame.memo, die, attribute, &list))
		return location_unavailable(frame.arena, REASON_BAD_LOCATION, location);
	*location = (struct location){};
	while (location_list_next(&list, &entry) && location_why_unavailable(*location)) {
		bool in_force = list.is_single;

		if (!in_force && frame.has_code)
			TRY(is_in_force(&frame, &entry, &in_force));
		if (in_force)
			TRY(evaluate_expression(&frame, &list.encoding, entry.expression,
						location));
	}
	return location->count ? nullptr
			       : location_unavailable(frame.arena, REASON_OPTIMIZED_OUT, location);
}

/* An array may be longer than the text that it is set to. */
static struct sonde_error *locate_text(struct arena *arena, const char *text,
				       const struct type *type, struct location *location)
{
	bool is_pointer = type_underlying(type)->kind == TYPE_POINTER;
	size_t size = MAX(strlen(text) + 1, MIN(type->size, MAX_CONSTANT_SIZE));
	struct location *pointee;
	char *bytes;

	TRY_ALLOC(bytes = ARENA_ARRAY(arena, char, size));
	memcpy(bytes, text, strlen(text) + 1);
	TRY(location_of_piece(arena,
			      (struct piece){ PIECE_BYTES, size * 8, .bytes = (uint8_t *)bytes },
			      location));
	if (!is_pointer)
		return nullptr;
	TRY_ALLOC(pointee = arena_copy(arena, location, sizeof(*location)));
	return location_of_piece(
		arena, (struct piece){ PIECE_IMPLICIT_POINTER, WHOLE_OBJECT, .pointee = pointee },
		location);
}

/* The second word is for a 128-bit integer. */
static struct sonde_error *locate_number(struct arena *arena, uint64_t value, bool is_negative,
					 const struct type *type, struct location *location)
{
	struct piece words[] = {
		{ PIECE_VALUE, 64, .expr = expr_constant(arena, value) },
		{ PIECE_VALUE, 64, .expr = expr_constant(arena, is_negative ? UINT64_MAX : 0) },
	};
	size_t count = type->size > 8 && type_underlying(type)->kind == TYPE_INTEGER ? 2 : 1;

	return location_of_pieces(arena, &(struct piece_vec){ words, count, count }, location);
}

static struct sonde_error *locate_constant(const struct frame *frame, Dwarf_Attribute *attribute,
					   const struct type *type, struct location *location)
{
	unsigned int form = dwarf_whatform(attribute);
	struct arena *arena = frame->arena;
	Dwarf_Block block;
	const char *text;
	uint64_t value;

	if (attribute_constant(attribute, &value))
		return locate_number(arena, value,
				     (int64_t)value < 0 && (form == DW_FORM_sdata ||
							    form == DW_FORM_implicit_const),
				     type, location);
	if (!dwarf_formblock(attribute, &block))
		return location_of_piece(
			arena, (struct piece){ PIECE_BYTES, block.length * 8, .bytes = block.data },
			location);
	if ((text = dwarf_formstring(attribute)))
		return locate_text(arena, text, type, location);
	if (!dwarf_formaddr(attribute, &value))
		return location_of_value(arena, global_address(frame->memo, value, arena),
					 location);
	return location_unavailable(arena, REASON_BAD_LOCATION, location);
}

struct sonde_error *evaluate_variable(const struct frame *frame, Dwarf_Die *die,
				      const struct type *type, struct location *location)
{
	struct frame static_frame = *frame;
	Dwarf_Attribute attribute;

	if (dwarf_attr(die, DW_AT_location, &attribute))
		return evaluate_list(*frame, die, &attribute, location);
	if (dwarf_attr_integrate(die, DW_AT_const_value, &attribute))
		return locate_constant(frame, &attribute, type, location);
	/* The origin of a function's static has its address; any other location is another copy's.
	 */
	static_frame.has_code = false;
	if (dwarf_attr_integrate(die, DW_AT_location, &attribute))
		return evaluate_list(static_frame, die, &attribute, location);
	return location_unavailable(frame->arena, REASON_OPTIMIZED_OUT, location);
}

const struct expr *evaluate_attribute(const struct frame *frame, Dwarf_Die *die,
				      Dwarf_Attribute *attribute)
{
	struct location location;
	struct sonde_error *error = evaluate_list(*frame, die, attribute, &location);

	if (error)
		return frame_failure(frame, error);
	if (location.count == 1 && location.pieces->expr)
		return location.pieces->expr;
	return location_read(frame->arena, location, 64);
}

const struct expr *evaluate_unwind_rule(const struct frame *frame, const Dwarf_Op *operations,
					size_t count, bool wants_contents)
{
	struct frame inner = *frame;
	struct piece piece;

	if (++inner.depth > MAX_DEPTH)
		return expr_unavailable(frame->arena, REASON_TOO_COMPLEX);
	piece = machine_run(&(struct program){ &inner, nullptr, operations, count });
	if (wants_contents && piece.kind == PIECE_MEMORY)
		return expr_load(frame->arena, piece.expr, frame->memo->arch->pointer_size);
	return piece.expr;
}
