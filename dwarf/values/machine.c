/*
 * The stack holds expression trees. A typed entry is kept extended to 64 bits by its sign, so that
 * 64-bit operations and a final narrowing give its type's result. At a branch that depends on the
 * target both ways are run to the end, and the outcomes are joined by a selection.
 */
#include "dwarf/values/machine.h"

#include "dwarf/values/callers.h"
#include "dwarf/values/globals.h"

enum { MAX_STACK = 32, MAX_STEPS = 4096, MAX_FORKS = 32 };

struct base_type {
	uint8_t bits; /* 0 for the generic type */
	bool is_signed;
	bool is_float;
};

struct entry {
	const struct expr *expr;
	struct base_type type;
	uint8_t loaded_bits; /* if it comes straight from an untyped load */
};

struct machine {
	const struct program *program;
	struct arena *arena;
	size_t next;
	unsigned int *steps; /* over all forks */
	unsigned int forks;
	struct entry stack[MAX_STACK];
	size_t height;
	bool is_done;
	struct piece outcome;
};

static void finish(struct machine *machine, enum piece_kind kind, const struct expr *expr)
{
	if (!machine->is_done)
		machine->outcome = (struct piece){ kind, .expr = expr };
	machine->is_done = true;
}

static const struct expr *fail(struct machine *machine, const char *reason)
{
	const struct expr *unavailable = expr_unavailable(machine->arena, reason);

	finish(machine, PIECE_VALUE, unavailable);
	return unavailable;
}

static void push_typed(struct machine *machine, const struct expr *expr, struct base_type type)
{
	if (type.bits)
		expr = type.is_signed ? expr_sign_extend(machine->arena, expr, type.bits)
				      : expr_zero_extend(machine->arena, expr, type.bits);
	if (machine->height == MAX_STACK)
		fail(machine, REASON_TOO_COMPLEX);
	else
		machine->stack[machine->height++] = (struct entry){ .expr = expr, .type = type };
}

static void push(struct machine *machine, const struct expr *expr)
{
	push_typed(machine, expr, (struct base_type){});
}

static struct entry pop(struct machine *machine)
{
	if (machine->height)
		return machine->stack[--machine->height];
	return (struct entry){ .expr = fail(machine, REASON_BAD_LOCATION) };
}

static struct entry pop_integer(struct machine *machine)
{
	struct entry entry = pop(machine);

	if (entry.type.is_float && entry.expr && entry.expr->kind != EXPR_UNAVAILABLE)
		entry.expr = expr_unavailable(machine->arena, "computed in floating point");
	return entry;
}

bool program_die(const struct program *program, uint64_t offset, Dwarf_Die *die)
{
	Dwarf_Die *unit = program->encoding ? &program->encoding->unit : nullptr;

	return unit && dwarf_offdie(dwarf_cu_getdwarf(unit->cu),
				    dwarf_dieoffset(unit) - dwarf_cuoffset(unit) + offset, die);
}

/* LLVM rounds the size up to bytes, and has the true width only in a name like DW_ATE_signed_1. */
static uint64_t width_of(Dwarf_Die *type, uint64_t size)
{
	const char *name = dwarf_diename(type) ?: "";

	if (starts_with(name, "DW_ATE_"))
		return strtoul(strrchr(name, '_') + 1, nullptr, 10) ?: size * 8;
	return size ? size * 8 : die_number(type, DW_AT_bit_size);
}

static struct base_type base_type_at(struct machine *machine, uint64_t offset)
{
	uint64_t size, encoding;
	Dwarf_Die die;

	if (!offset)
		return (struct base_type){};
	if (!program_die(machine->program, offset, &die) || dwarf_tag(&die) != DW_TAG_base_type) {
		fail(machine, REASON_BAD_LOCATION);
		return (struct base_type){};
	}
	size = die_number(&die, DW_AT_byte_size);
	encoding = die_number(&die, DW_AT_encoding);
	if (size > 8)
		fail(machine, "computed with more than 64 bits");
	return (struct base_type){
		.bits = (uint8_t)MIN(width_of(&die, size), 64),
		.is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char,
		.is_float = encoding == DW_ATE_float,
	};
}

static const struct expr *negated(struct arena *arena, const struct expr *truth)
{
	return expr_with_constant(arena, EXPR_XOR, truth, 1);
}

static void compare(struct machine *machine, uint8_t atom)
{
	struct entry right = pop_integer(machine), left = pop_integer(machine);
	enum expr_kind kind =
		left.type.bits && !left.type.is_signed ? EXPR_LESS_UNSIGNED : EXPR_LESS;
	bool is_swapped = atom == DW_OP_gt || atom == DW_OP_le;
	const struct expr *truth = expr_binary(
		machine->arena, atom == DW_OP_eq || atom == DW_OP_ne ? EXPR_EQUAL : kind,
		is_swapped ? right.expr : left.expr, is_swapped ? left.expr : right.expr);

	push(machine, atom == DW_OP_ne || atom == DW_OP_le || atom == DW_OP_ge
			      ? negated(machine->arena, truth)
			      : truth);
}

/* The generic type divides as signed, but takes remainders as unsigned. */
static enum expr_kind binary_kind_of(uint8_t atom, struct base_type type)
{
	switch (atom) {
	case DW_OP_and:
		return EXPR_AND;
	case DW_OP_or:
		return EXPR_OR;
	case DW_OP_xor:
		return EXPR_XOR;
	case DW_OP_plus:
		return EXPR_ADD;
	case DW_OP_minus:
		return EXPR_SUBTRACT;
	case DW_OP_mul:
		return EXPR_MULTIPLY;
	case DW_OP_div:
		return type.bits && !type.is_signed ? EXPR_DIVIDE_UNSIGNED : EXPR_DIVIDE;
	case DW_OP_mod:
		return type.is_signed ? EXPR_MODULO : EXPR_MODULO_UNSIGNED;
	case DW_OP_shl:
		return EXPR_SHIFT_LEFT;
	case DW_OP_shr:
		return EXPR_SHIFT_RIGHT;
	default:
		return EXPR_SHIFT_RIGHT_SIGNED;
	}
}

/*
 * gcc shifts in the width of what it has loaded, unless it has written an extension. Its divisions
 * look the same whether signed or not, so those are left to guard_narrow_arithmetic().
 */
static const struct expr *as_signed(const struct machine *machine, struct entry entry)
{
	struct encoding *encoding = machine->program->encoding;

	return entry.loaded_bits && encoding && is_made_by(&encoding->unit, "GNU ")
		       ? expr_sign_extend(machine->arena, entry.expr, entry.loaded_bits)
		       : entry.expr;
}

static void apply_binary(struct machine *machine, uint8_t atom)
{
	struct entry right = pop_integer(machine), left = pop_integer(machine);

	if (atom == DW_OP_shra)
		left.expr = as_signed(machine, left);
	if (left.type.bits && atom == DW_OP_shr)
		left.expr = expr_zero_extend(machine->arena, left.expr, left.type.bits);
	if (left.type.bits && atom == DW_OP_shra)
		left.expr = expr_sign_extend(machine->arena, left.expr, left.type.bits);
	push_typed(
		machine,
		expr_binary(machine->arena, binary_kind_of(atom, left.type), left.expr, right.expr),
		left.type);
}

static void apply_unary(struct machine *machine, const Dwarf_Op *operation)
{
	struct arena *arena = machine->arena;
	struct entry entry = pop_integer(machine);
	const struct expr *value = entry.expr;
	const struct expr *negative =
		expr_binary(arena, EXPR_SUBTRACT, expr_constant(arena, 0), value);

	if (operation->atom == DW_OP_plus_uconst)
		value = expr_offset(arena, value, (int64_t)operation->number);
	else if (operation->atom == DW_OP_not)
		value = expr_with_constant(arena, EXPR_XOR, value, UINT64_MAX);
	else if (operation->atom == DW_OP_neg)
		value = negative;
	else if (!entry.type.bits || entry.type.is_signed)
		value = expr_select(arena, expr_with_constant(arena, EXPR_LESS, value, 0), negative,
				    value);
	push_typed(machine, value, entry.type);
}

static void convert(struct machine *machine, const Dwarf_Op *operation)
{
	bool keeps_bits = operation->atom == DW_OP_reinterpret;
	struct entry entry = keeps_bits ? pop(machine) : pop_integer(machine);
	struct base_type type = base_type_at(machine, operation->number);

	if (type.is_float && !keeps_bits && entry.expr && entry.expr->kind != EXPR_UNAVAILABLE)
		entry.expr = expr_unavailable(machine->arena, "computed in floating point");
	push_typed(machine, entry.expr, type);
}

static void load(struct machine *machine, uint64_t size, struct base_type type)
{
	struct location memory = { &(struct piece){ PIECE_MEMORY, WHOLE_OBJECT,
						    .expr = pop_integer(machine).expr },
				   .count = 1 };

	push_typed(machine, location_read(machine->arena, memory, size * 8), type);
	if (!type.bits && size < 8)
		machine->stack[machine->height - 1].loaded_bits = (uint8_t)(size * 8);
}

/* Copies the entry that lies depth below the top, or moves the top down to there. */
static void rearrange(struct machine *machine, size_t depth, bool copies)
{
	struct entry *top = &machine->stack[MAX(machine->height, 1) - 1], moved = *top;

	if (depth >= machine->height) {
		fail(machine, REASON_BAD_LOCATION);
	} else if (copies) {
		push_typed(machine, (top - depth)->expr, (top - depth)->type);
	} else {
		memmove(top - depth + 1, top - depth, depth * sizeof(*top));
		*(top - depth) = moved;
	}
}

static void jump(struct machine *machine, const Dwarf_Op *operation)
{
	const struct program *program = machine->program;
	uint64_t target = operation->offset + 3 + operation->number;

	machine->next = COUNT_UP_TO(program->operations, program->count, offset, target);
	if (machine->next && program->operations[machine->next - 1].offset == target)
		machine->next--;
	else if (machine->next != program->count)
		fail(machine, REASON_BAD_LOCATION);
}

static void run(struct machine *machine);

static void branch(struct machine *machine, const Dwarf_Op *operation)
{
	const struct expr *condition = pop_integer(machine).expr;
	struct machine taken;

	if (!condition || condition->kind == EXPR_UNAVAILABLE) {
		finish(machine, PIECE_VALUE, condition);
	} else if (condition->kind == EXPR_CONSTANT) {
		if (condition->value)
			jump(machine, operation);
	} else if (++machine->forks > MAX_FORKS) {
		fail(machine, REASON_TOO_COMPLEX);
	} else {
		taken = *machine;
		jump(&taken, operation);
		run(&taken);
		run(machine);
		machine->outcome.expr =
			taken.outcome.kind == machine->outcome.kind
				? expr_select(machine->arena, condition, taken.outcome.expr,
					      machine->outcome.expr)
				: expr_unavailable(machine->arena, REASON_TOO_COMPLEX);
	}
}

static void push_entry_value(struct machine *machine, const Dwarf_Op *operation)
{
	AUTO_VEC struct operation_vec operations = {};
	struct program inner = *machine->program;
	struct frame frame = *inner.frame;
	struct machine entry = { &inner, machine->arena, .steps = machine->steps,
				 .forks = machine->forks + 1 };
	struct cursor bytes =
		cursor_over((const void *)(uintptr_t)operation->number2, operation->number);
	struct sonde_error *error;
	const struct expr *value;

	if (!inner.encoding || entry.forks > MAX_FORKS) {
		fail(machine, REASON_BAD_LOCATION);
		return;
	}
	if ((error = operations_decode(inner.encoding, bytes, &operations))) {
		finish(machine, PIECE_VALUE, frame_failure(&frame, error));
		return;
	}
	inner.operations = operations.items;
	inner.count = operations.count;
	run(&entry);
	value = entry.outcome.expr;
	if (value && !frame.is_at_entry && expr_contains(value, EXPR_LOAD))
		value = expr_unavailable(machine->arena, REASON_OPTIMIZED_OUT);
	push_typed(machine, expr_substitute(machine->arena, value, frame_as_at_entry(&frame)),
		   entry.stack[0].type);
}

static const struct expr *dropped_parameter(struct machine *machine, uint64_t offset)
{
	Dwarf_Die parameter;

	if (!program_die(machine->program, offset, &parameter))
		return fail(machine, REASON_BAD_LOCATION);
	/* A DIE's offset lies past its unit's header, so the sum is no register's number. */
	if (machine->program->frame->keeps_entry_values)
		return expr_leaf(machine->arena, EXPR_ENTRY_REGISTER, FLAGS_REGISTER + offset);
	return callers_argument(
		machine->program->frame,
		(struct argument_key){ .parameter = die_abstract(&parameter).addr });
}

/* False for an operation that does not just push an untyped value. */
static bool push_operand(struct machine *machine, const Dwarf_Op *operation)
{
	const struct frame *frame = machine->program->frame;
	struct arena *arena = machine->arena;
	uint8_t atom = operation->atom;
	uint64_t number = operation->number;

	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		push(machine, expr_constant(arena, atom - (uint64_t)DW_OP_lit0));
	else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		push(machine, expr_constant(arena, number));
	else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		push(machine,
		     expr_offset(arena, frame_register(frame, atom - (uint64_t)DW_OP_breg0),
				 (int64_t)number));
	else if (atom == DW_OP_bregx)
		push(machine, expr_offset(arena, frame_register(frame, number),
					  (int64_t)operation->number2));
	else if (atom == DW_OP_fbreg)
		push(machine, expr_offset(arena, frame_base(frame), (int64_t)number));
	else if (atom == DW_OP_call_frame_cfa)
		push(machine, frame_cfa(frame));
	else if (atom == DW_OP_addr)
		push(machine, global_address(frame->memo, number, arena));
	else if (atom == DW_OP_GNU_parameter_ref)
		push(machine, dropped_parameter(machine, number));
	else
		return false;
	return true;
}

static void execute(struct machine *machine, const Dwarf_Op *operation)
{
	const struct frame *frame = machine->program->frame;
	uint8_t atom = operation->atom;
	uint64_t number = operation->number;

	switch (atom) {
	case DW_OP_reg0 ... DW_OP_regx:
		finish(machine, PIECE_VALUE,
		       frame_register(frame,
				      atom == DW_OP_regx ? number : atom - (uint64_t)DW_OP_reg0));
		break;
	case DW_OP_stack_value:
		finish(machine, PIECE_VALUE, pop(machine).expr);
		break;
	case DW_OP_deref:
	case DW_OP_deref_size:
		load(machine, atom == DW_OP_deref ? frame->memo->arch->pointer_size : number,
		     (struct base_type){});
		break;
	case DW_OP_deref_type:
		load(machine, number, base_type_at(machine, operation->number2));
		break;
	case DW_OP_regval_type:
		push_typed(machine, frame_register(frame, number),
			   number < frame->memo->arch->register_count
				   ? base_type_at(machine, operation->number2)
				   : (struct base_type){});
		break;
	case DW_OP_const_type:
		push_typed(machine, expr_constant(machine->arena, operation->number2),
			   base_type_at(machine, number));
		break;
	case DW_OP_convert:
	case DW_OP_reinterpret:
		convert(machine, operation);
		break;
	case DW_OP_entry_value:
		push_entry_value(machine, operation);
		break;
	case DW_OP_drop:
		pop(machine);
		break;
	case DW_OP_dup:
	case DW_OP_over:
	case DW_OP_pick:
		rearrange(machine, atom == DW_OP_pick ? number : atom == DW_OP_over, true);
		break;
	case DW_OP_swap:
	case DW_OP_rot:
		rearrange(machine, atom == DW_OP_rot ? 2 : 1, false);
		break;
	case DW_OP_abs:
	case DW_OP_neg:
	case DW_OP_not:
	case DW_OP_plus_uconst:
		apply_unary(machine, operation);
		break;
	case DW_OP_and ... DW_OP_mul:
	case DW_OP_or:
	case DW_OP_plus:
	case DW_OP_shl ... DW_OP_xor:
		apply_binary(machine, atom);
		break;
	case DW_OP_eq ... DW_OP_ne:
		compare(machine, atom);
		break;
	case DW_OP_skip:
		jump(machine, operation);
		break;
	case DW_OP_bra:
		branch(machine, operation);
		break;
	case DW_OP_nop:
		break;
	case DW_OP_form_tls_address:
		fail(machine, REASON_THREAD_LOCAL);
		break;
	default:
		fail(machine, "its location uses a DWARF operation that sonde does not know");
	}
}

static void run(struct machine *machine)
{
	while (!machine->is_done && machine->next < machine->program->count) {
		const Dwarf_Op *operation = &machine->program->operations[machine->next++];

		if (++*machine->steps > MAX_STEPS)
			fail(machine, REASON_TOO_COMPLEX);
		else if (!push_operand(machine, operation))
			execute(machine, operation);
	}
	if (!machine->is_done)
		finish(machine, PIECE_MEMORY, pop(machine).expr);
}

struct piece machine_run(const struct program *program)
{
	unsigned int steps = 0;
	struct machine machine = { program, program->frame->arena, .steps = &steps };

	if (!program->count)
		fail(&machine, REASON_OPTIMIZED_OUT);
	else if (program->operations[program->count - 1].atom == DW_OP_GNU_uninit)
		fail(&machine, REASON_NOT_SET);
	run(&machine);
	return machine.outcome;
}
