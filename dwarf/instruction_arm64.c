/*
 * A64 by its encoding groups. Branches and system instructions are decoded in full. For the rest
 * it is enough to know which fields of the group can name a general register, which also holds for
 * extensions that came after any decoding library that distributions ship.
 */
#include "base/cursor.h"
#include "dwarf/instruction_sets.h"

enum { STACK_OR_ZERO = 31, INSTRUCTION_SIZE = 4, PAGE_BITS = 12 };

/* Where an instruction names its registers. */
enum register_field { RD = 0, RN = 5, RA = 10, RM = 16 };

static uint32_t bits(uint32_t word, unsigned int lowest, unsigned int count)
{
	return (uint32_t)low_bits(word >> lowest, count);
}

static bool bit(uint32_t word, unsigned int number)
{
	return bits(word, number, 1);
}

static uint8_t register_in(uint32_t word, enum register_field field)
{
	return (uint8_t)bits(word, field, 5);
}

/* For a field in which 31 is the stack pointer. */
static uint64_t or_stack(uint32_t word, enum register_field field)
{
	return UINT64_C(1) << register_in(word, field);
}

/* For a field in which 31 is zero. */
static uint64_t or_zero(uint32_t word, enum register_field field)
{
	return register_in(word, field) == STACK_OR_ZERO ? 0 : or_stack(word, field);
}

static uint64_t relative(const struct instruction *instruction, uint32_t word, unsigned int lowest,
			 unsigned int count)
{
	return instruction->address +
	       (uint64_t)(sign_extend(bits(word, lowest, count), count) * INSTRUCTION_SIZE);
}

static void refuse(struct instruction *instruction, const char *reason)
{
	instruction->no_kprobe = instruction->no_uprobe = reason;
}

static void set_memory(struct instruction *instruction, uint8_t base, int64_t displacement)
{
	instruction->memory = (struct memory_operand){ base, NO_REGISTER, 1, displacement };
}

static void decode_register_branch(uint32_t word, struct instruction *instruction)
{
	uint32_t operation = bits(word, 21, 3);
	bool is_authenticated = bit(word, 11);

	instruction->reads = or_zero(word, RN) | (bit(word, 24) ? or_stack(word, RD) : 0);
	if (is_authenticated)
		refuse(instruction,
		       "the instruction there is a branch with pointer authentication");
	if (operation >= 2) {
		instruction->kind = INSTRUCTION_RETURN;
		if (is_authenticated)
			instruction->reads = UINT64_C(1) << ARM64_LINK_REGISTER;
		if (operation > 2)
			refuse(instruction, "the instruction there returns from an exception");
		return;
	}
	instruction->kind = operation ? INSTRUCTION_CALL : INSTRUCTION_JUMP;
	instruction->is_indirect = true;
	instruction->target_register = register_in(word, RN);
}

static void decode_hint(uint32_t word, struct instruction *instruction)
{
	uint32_t hint = bits(word, 5, 7);
	bool is_landing_pad = (hint & ~6U) == 32;
	bool signs_link_register = hint == 7 || (hint >= 24 && hint <= 31);
	bool signs_x17 = (hint & ~6U) == 8;
	bool authenticates = (hint >= 28 && hint <= 31) || hint == 12 || hint == 14;

	if (!hint || is_landing_pad)
		instruction->kind = INSTRUCTION_NOP;
	else if (signs_link_register || signs_x17)
		instruction->reads = instruction->writes =
			UINT64_C(1) << (signs_x17 ? 17 : ARM64_LINK_REGISTER);
	if (authenticates || (instruction->kind != INSTRUCTION_NOP && !instruction->writes))
		refuse(instruction, "the kernel cannot single-step the hint instruction there");
}

static void decode_system(uint32_t word, struct instruction *instruction)
{
	bool is_register_write = (word & 0xfff00000) == 0xd5100000;
	bool is_state_write = (word & 0xfff8f01f) == 0xd500401f;
	bool reads_interrupt_mask = (word & 0xffffffe0) == 0xd53b4220;

	if ((word & 0xfffff01f) == 0xd503201f) {
		decode_hint(word, instruction);
		return;
	}
	if (bit(word, 21))
		instruction->writes = or_zero(word, RD);
	else
		instruction->reads = or_zero(word, RD);
	/* DC ZVA is among these. */
	instruction->writes_memory = (word & 0xfff80000) == 0xd5080000;
	if (is_register_write || is_state_write || reads_interrupt_mask)
		refuse(instruction, "the instruction there uses a system register");
}

static void decode_exception(uint32_t word, struct instruction *instruction)
{
	refuse(instruction, "the instruction there raises an exception");
	if (bits(word, 21, 3)) {
		instruction->kind = INSTRUCTION_TRAP;
		return;
	}
	instruction->is_system_call = instruction->writes_memory = true;
	instruction->reads = 0x1ff;
	instruction->writes = 1;
}

static void decode_register_test(uint32_t word, struct instruction *instruction)
{
	bool tests_one_bit = bit(word, 25);
	uint64_t one_bit = UINT64_C(1) << (bits(word, 31, 1) << 5 | bits(word, 19, 5));
	uint64_t all_bits = bit(word, 31) ? UINT64_MAX : UINT32_MAX;

	instruction->kind = INSTRUCTION_CONDITIONAL_JUMP;
	instruction->target = relative(instruction, word, 5, tests_one_bit ? 14 : 19);
	instruction->reads = or_zero(word, RD);
	instruction->condition = (struct jump_condition){
		.test = bit(word, 24) ? JUMP_IF_BITS_SET : JUMP_IF_BITS_CLEAR,
		.code = register_in(word, RD),
		.mask = tests_one_bit ? one_bit : all_bits,
	};
	if (!instruction->reads)
		instruction->condition.mask = 0;
}

static void decode_branch(uint32_t word, struct instruction *instruction)
{
	if ((word & 0x7c000000) == 0x14000000) {
		instruction->kind = bit(word, 31) ? INSTRUCTION_CALL : INSTRUCTION_JUMP;
		instruction->target = relative(instruction, word, 0, 26);
	} else if ((word & 0x7c000000) == 0x34000000) {
		decode_register_test(word, instruction);
	} else if ((word & 0xff000000) == 0x54000000) {
		instruction->kind = INSTRUCTION_CONDITIONAL_JUMP;
		instruction->target = relative(instruction, word, 5, 19);
		instruction->condition =
			(struct jump_condition){ .test = JUMP_IF_FLAGS,
						 .code = (uint8_t)bits(word, 0, 4) };
	} else if ((word & 0xfe000000) == 0xd6000000) {
		decode_register_branch(word, instruction);
	} else if ((word & 0xff000000) == 0xd4000000) {
		decode_exception(word, instruction);
	} else {
		decode_system(word, instruction);
	}
	if (instruction->kind == INSTRUCTION_CALL)
		instruction->writes = UINT64_C(1) << ARM64_LINK_REGISTER;
}

static void decode_immediate_arithmetic(uint32_t word, struct instruction *instruction)
{
	uint32_t group = bits(word, 23, 3);
	bool is_sum = group == 2 || group == 3;
	bool may_write_stack = is_sum ? !bit(word, 29) : group == 4 && bits(word, 29, 2) != 3;

	instruction->writes = may_write_stack ? or_stack(word, RD) : or_zero(word, RD);
	instruction->is_addition = group == 2 && !bit(word, 30);
	if (instruction->is_addition)
		instruction->constant = bits(word, 10, 12) << (bit(word, 22) ? PAGE_BITS : 0);
	if (group < 2) {
		uint64_t offset =
			(uint64_t)sign_extend(bits(word, 5, 19) << 2 | bits(word, 29, 2), 21);
		uint64_t page = ((instruction->address >> PAGE_BITS) + offset) << PAGE_BITS;

		instruction->is_page_address = bit(word, 31);
		set_memory(instruction, NO_REGISTER,
			   (int64_t)(bit(word, 31) ? page : instruction->address + offset));
	} else if (group == 5) {
		instruction->reads = bits(word, 29, 2) == 3 ? or_zero(word, RD) : 0;
	} else {
		instruction->reads = is_sum ? or_stack(word, RN) : or_zero(word, RN);
		if (group == 6 && bits(word, 29, 2) == 1)
			instruction->reads |= or_zero(word, RD);
		if (group == 7)
			instruction->reads |= or_zero(word, RM);
	}
}

static void decode_register_arithmetic(uint32_t word, struct instruction *instruction)
{
	bool is_extended_sum = (word & 0x1f200000) == 0x0b200000;
	bool is_conditional_compare = (word & 0x1fe00000) == 0x1a400000;
	bool has_one_source = (word & 0x5fe00000) == 0x5ac00000;

	instruction->is_addition = (word & 0x5f000000) == 0x0b000000;
	instruction->reads = is_extended_sum ? or_stack(word, RN) : or_zero(word, RN);
	instruction->reads |= or_zero(word, has_one_source ? RD : RM);
	if ((word & 0x1f000000) == 0x1b000000)
		instruction->reads |= or_zero(word, RA);
	if (!is_conditional_compare)
		instruction->writes =
			is_extended_sum && !bit(word, 29) ? or_stack(word, RD) : or_zero(word, RD);
	if ((word & 0x7fe0ffe0) == 0x2a0003e0 && instruction->reads && instruction->writes) {
		instruction->move_bits = bit(word, 31) ? 64 : 32;
		instruction->move_from = register_in(word, RM);
		instruction->move_to = register_in(word, RD);
	}
}

static void transfer(struct instruction *instruction, bool is_load, uint64_t registers)
{
	instruction->reads_memory = is_load;
	instruction->writes_memory = !is_load;
	*(is_load ? &instruction->writes : &instruction->reads) |= registers;
}

/* Exclusives, atomics and the newer forms: whatever a field names may be read and written. */
static void decode_other_access(uint32_t word, struct instruction *instruction)
{
	uint64_t named = or_zero(word, RD) | or_zero(word, RM) | or_zero(word, RA);

	instruction->reads_memory = instruction->writes_memory = true;
	instruction->reads |= named;
	instruction->writes |= named;
	if ((word & 0xbfa00000) == 0x08200000)
		instruction->writes |= or_zero(word, RM) << 1;
	else if ((word & 0x3f000000) != 0x08000000 && (word & 0x3f200c00) != 0x38200000)
		instruction->writes |= or_stack(word, RN);
	if ((word & 0x3f800000) == 0x08000000)
		refuse(instruction, "the instruction there is an exclusive load or store");
}

static void decode_single_access(uint32_t word, uint64_t data, struct instruction *instruction)
{
	bool is_vector = bit(word, 26);
	bool is_prefetch = !is_vector && bits(word, 30, 2) == 3 && bits(word, 22, 2) == 2;
	uint32_t size_bits = is_vector && bit(word, 23) ? 4 : bits(word, 30, 2);
	uint32_t form = bits(word, 10, 2);
	uint8_t base = register_in(word, RN);

	if (!bit(word, 24) && bit(word, 21) && form != 2) {
		decode_other_access(word, instruction);
		return;
	}
	transfer(instruction, bit(word, 22) || (!is_vector && bit(word, 23)),
		 is_prefetch ? 0 : data);
	if (bit(word, 24)) {
		set_memory(instruction, base, (int64_t)bits(word, 10, 12) << size_bits);
	} else if (bit(word, 21)) {
		instruction->reads |= or_zero(word, RM);
		instruction->memory =
			(struct memory_operand){ base, register_in(word, RM),
						 (uint8_t)(bit(word, 12) ? 1 << size_bits : 1), 0 };
	} else {
		set_memory(instruction, base, form == 1 ? 0 : sign_extend(bits(word, 12, 9), 9));
		if (form & 1)
			instruction->writes |= or_stack(word, RN);
	}
}

static void decode_access(uint32_t word, struct instruction *instruction)
{
	bool is_vector = bit(word, 26);
	uint64_t data = is_vector ? 0 : or_zero(word, RD);

	if ((word & 0x3b000000) == 0x18000000) {
		transfer(instruction, true, data);
		set_memory(instruction, NO_REGISTER, (int64_t)relative(instruction, word, 5, 19));
		instruction->no_uprobe = "uprobes cannot go on a load relative to the PC";
		return;
	}
	instruction->reads = or_stack(word, RN);
	if (bits(word, 28, 2) == 3) {
		decode_single_access(word, data, instruction);
	} else if (bits(word, 28, 2) == 2) {
		transfer(instruction, bit(word, 22), is_vector ? 0 : data | or_zero(word, RA));
		if (bit(word, 23))
			instruction->writes |= or_stack(word, RN);
	} else {
		decode_other_access(word, instruction);
	}
}

/* Of floating point and SIMD, only conversions and element moves use general registers. */
static void decode_vector(uint32_t word, struct instruction *instruction)
{
	bool is_conversion = (word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000;
	bool is_element_move = (word & 0x9fe08400) == 0x0e000400;

	if (is_conversion || is_element_move) {
		instruction->reads = or_zero(word, RN);
		instruction->writes = or_zero(word, RD);
	}
}

bool decode_arm64(const uint8_t *bytes, size_t size, struct instruction *instruction)
{
	struct cursor cursor = cursor_over(bytes, size);
	uint32_t word = cursor_u32(&cursor);
	uint32_t group = bits(word, 25, 4);

	instruction->length = INSTRUCTION_SIZE;
	if (word >> 16 == 0) {
		instruction->kind = INSTRUCTION_TRAP;
		refuse(instruction, "the instruction there is a trap");
	} else if (group >> 1 == 4) {
		decode_immediate_arithmetic(word, instruction);
	} else if (group >> 1 == 5) {
		decode_branch(word, instruction);
	} else if ((group & 5) == 4) {
		decode_access(word, instruction);
	} else if ((group & 7) == 5) {
		decode_register_arithmetic(word, instruction);
	} else if ((group & 7) == 7) {
		decode_vector(word, instruction);
	} else {
		/* SVE and SME. */
		instruction->reads = or_stack(word, RN) | or_stack(word, RM) | or_stack(word, RD);
		instruction->writes = or_stack(word, RD);
		instruction->reads_memory = instruction->writes_memory = bit(word, 31);
	}
	return !cursor.overrun;
}
