/* The System V convention of x86-64 and AAPCS64, with what C++ and Rust add to them. */
#include "value/abi.h"

#include <elf.h>

#include "value/abi_rules.h"

enum { WORD_SIZE = 8, MAX_REGISTER_BYTES = 16, VECTOR_ARGUMENTS = 8, MAX_FLOAT_MEMBERS = 4 };

enum word_class { WORD_PADDING, WORD_VECTOR, WORD_INTEGER };

/* How a value travels while registers last. */
struct passing {
	enum { IN_REGISTERS, ON_STACK, BY_ADDRESS } way;
	enum word_class words[MAX_FLOAT_MEMBERS];
	size_t word_count;
	uint64_t word_bits;
};

static bool is_x86(const struct arch *arch)
{
	return arch->machine == EM_X86_64;
}

static bool has_long_double(const struct shape *shape)
{
	for (size_t i = 0; i < shape->scalar_count; i++)
		if (shape->scalars[i].type->kind == TYPE_FLOAT &&
		    shape->scalars[i].type->size > WORD_SIZE)
			return true;
	return false;
}

static struct passing classify_x86(struct shape *shape)
{
	struct passing passing = { .word_count = howmany(shape->size, WORD_SIZE), .word_bits = 64 };

	if (shape->size > MAX_REGISTER_BYTES || shape->is_packed)
		return (struct passing){ .way = ON_STACK };
	if (has_long_double(shape)) {
		/* The other float of that size, _Float128, goes in a vector register. */
		shape->is_unknown |= !string_equals(shape->scalars[0].type->name, "long double");
		return (struct passing){ .way = ON_STACK };
	}
	shape->is_unknown |= shape->has_more_scalars;
	for (size_t i = 0; i < shape->scalar_count; i++) {
		const struct scalar *scalar = &shape->scalars[i];
		enum word_class class =
			scalar->type->kind == TYPE_FLOAT ? WORD_VECTOR : WORD_INTEGER;

		for (uint64_t word = scalar->bit_offset / 64;
		     word < passing.word_count && word * 64 < scalar->bit_offset + scalar->bit_size;
		     word++)
			passing.words[word] = MAX(passing.words[word], class);
	}
	return passing;
}

/* The size of its members, if the value is nothing but floats of one size; else 0. */
static uint64_t uniform_float_size(const struct shape *shape)
{
	if (!shape->scalar_count || shape->has_more_scalars)
		return 0;
	for (size_t i = 0; i < shape->scalar_count; i++)
		if (shape->scalars[i].type->kind != TYPE_FLOAT ||
		    shape->scalars[i].bit_size != shape->scalars[0].bit_size)
			return 0;
	return shape->size <= shape->scalar_count * shape->scalars[0].type->size
		       ? shape->scalars[0].type->size
		       : 0;
}

static struct passing classify_arm64(const struct shape *shape)
{
	uint64_t float_size = uniform_float_size(shape);
	bool in_vectors = float_size && shape->size <= MAX_FLOAT_MEMBERS * float_size;
	uint64_t word_size = in_vectors ? float_size : WORD_SIZE;
	struct passing passing = { .word_count = howmany(shape->size, word_size),
				   .word_bits = word_size * 8 };

	if (!in_vectors && shape->size > MAX_REGISTER_BYTES)
		return (struct passing){ .way = BY_ADDRESS };
	for (size_t i = 0; i < passing.word_count; i++)
		passing.words[i] = in_vectors ? WORD_VECTOR : WORD_INTEGER;
	return passing;
}

/* Rust's own convention is unspecified. For these values every release has agreed with C's. */
static bool rust_agrees_with_c(const struct shape *shape)
{
	if (shape->scalar_count == 2 && !shape->has_array)
		return shape->scalars[0].bit_size == 64 && shape->scalars[1].bit_size == 64;
	return shape->scalar_count <= 1 && shape->size <= WORD_SIZE;
}

static struct sonde_error *classify(const struct signature *signature, const struct type *type,
				    struct shape *shape, struct passing *passing)
{
	TRY(shape_of(type, shape));
	if (shape->is_nontrivial) {
		shape->is_unknown = false;
		*passing = (struct passing){ .way = BY_ADDRESS };
	} else {
		*passing = is_x86(signature->arch) ? classify_x86(shape) : classify_arm64(shape);
	}
	shape->is_unknown |= signature->language == LANGUAGE_RUST && !rust_agrees_with_c(shape);
	return nullptr;
}

static size_t count_words(const struct passing *passing, enum word_class class)
{
	size_t count = 0;

	for (size_t i = 0; i < passing->word_count; i++)
		count += passing->words[i] == class;
	return count;
}

static struct sonde_error *place_in_registers(struct allocator *allocator,
					      const struct passing *passing,
					      struct location *location)
{
	AUTO_VEC struct piece_vec pieces = {};

	for (size_t i = 0; i < passing->word_count; i++) {
		struct piece piece = { PIECE_VALUE, passing->word_bits,
				       .expr = expr_constant(allocator->arena, 0) };

		if (passing->words[i] == WORD_INTEGER)
			piece = take_register(allocator, passing->word_bits);
		else if (passing->words[i] == WORD_VECTOR)
			piece = take_vector(allocator, passing->word_bits);
		TRY(VEC_PUSH(&pieces, piece));
	}
	return location_of_pieces(allocator->arena, &pieces, location);
}

static const struct expr *take_pointer(struct allocator *allocator)
{
	if (allocator->registers_left)
		return take_register(allocator, 64).expr;
	return expr_load(allocator->arena, take_stack(allocator, WORD_SIZE, WORD_SIZE), WORD_SIZE);
}

static struct sonde_error *place_parameter(const struct signature *signature,
					   struct allocator *allocator, struct variable *parameter)
{
	bool is_arm64 = !is_x86(signature->arch);
	struct passing passing;
	struct shape shape;
	size_t integers, vectors;

	TRY(classify(signature, parameter->type, &shape, &passing));
	if (shape.is_unknown || allocator->is_lost)
		return lose_track(allocator, &parameter->location);
	if (passing.way == BY_ADDRESS)
		return location_in_memory(allocator->arena, take_pointer(allocator),
					  &parameter->location);
	integers = count_words(&passing, WORD_INTEGER);
	vectors = count_words(&passing, WORD_VECTOR);
	if (is_arm64 && integers && shape.alignment > WORD_SIZE && allocator->registers_left % 2)
		TRY_ALLOC(take_register(allocator, 64).expr);
	if (passing.way == IN_REGISTERS && integers <= allocator->registers_left &&
	    vectors <= allocator->vectors_left)
		return place_in_registers(allocator, &passing, &parameter->location);
	/* Rust splits a pair between the last register and the stack. */
	if (signature->language == LANGUAGE_RUST && passing.word_count > 1)
		return lose_track(allocator, &parameter->location);
	if (is_arm64)
		*(vectors ? &allocator->vectors_left : &allocator->registers_left) = 0;
	return location_in_memory(
		allocator->arena,
		take_stack(allocator, shape.size, MAX(shape.alignment, WORD_SIZE)),
		&parameter->location);
}

static bool is_returned_in_x87(const struct arch *arch, const struct shape *shape)
{
	return is_x86(arch) && shape->size == MAX_REGISTER_BYTES && shape->scalar_count == 1 &&
	       has_long_double(shape);
}

struct sonde_error *abi_locate_parameters(const struct signature *signature, struct arena *arena)
{
	const struct arch *arch = signature->arch;
	struct allocator allocator = {
		.arena = arena,
		.registers = arch->argument_registers,
		.registers_left = arch->argument_register_count,
		.vectors_left = VECTOR_ARGUMENTS,
		.stack = abi_frame_at_entry(arch, arena),
	};
	struct passing passing;
	struct shape result;

	/* The address of a result in memory comes first; arm64 has x8 for it. */
	TRY(classify(signature, signature->result, &result, &passing));
	allocator.is_lost =
		(is_x86(arch) && result.is_unknown) || signature->language == LANGUAGE_GO;
	if (is_x86(arch) && passing.way != IN_REGISTERS && !is_returned_in_x87(arch, &result))
		TRY_ALLOC(take_pointer(&allocator));
	for (size_t i = 0; i < signature->parameter_count; i++)
		TRY(place_parameter(signature, &allocator, &signature->parameters[i]));
	return nullptr;
}

struct sonde_error *abi_locate_result(const struct signature *signature, struct arena *arena,
				      struct location *location)
{
	const struct arch *arch = signature->arch;
	struct allocator allocator = {
		.arena = arena,
		.registers = arch->result_registers,
		.registers_left = ARRAY_SIZE(arch->result_registers),
		.vectors_left = MAX_FLOAT_MEMBERS,
	};
	struct passing passing;
	struct shape shape;

	if (signature->language == LANGUAGE_GO)
		return go_locate_result(signature, arena, location);
	TRY(classify(signature, signature->result, &shape, &passing));
	if (shape.is_unknown)
		return lose_track(&allocator, location);
	if (passing.way == IN_REGISTERS)
		return place_in_registers(&allocator, &passing, location);
	if (is_returned_in_x87(arch, &shape))
		return location_unavailable(arena, REASON_X87_REGISTER, location);
	if (is_x86(arch))
		return location_in_memory(arena, take_pointer(&allocator), location);
	return location_unavailable(arena, "returned in memory whose address no register keeps",
				    location);
}

bool abi_preserves_register(const struct arch *arch, uint64_t number)
{
	if (is_x86(arch))
		return number == 3 || number == 6 || (number >= 12 && number <= 15);
	return number >= 19 && number <= 29;
}

const struct expr *abi_frame_at_entry(const struct arch *arch, struct arena *arena)
{
	return expr_offset(arena, expr_leaf(arena, EXPR_REGISTER, arch->stack_pointer),
			   arch->return_address_size);
}
