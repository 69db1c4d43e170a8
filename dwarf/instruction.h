/* Machine instructions, as far as placing probes needs them. Registers go by DWARF numbers. */
#ifndef DWARF_INSTRUCTION_H
#define DWARF_INSTRUCTION_H

#include "dwarf/binary.h"

enum instruction_kind {
	INSTRUCTION_PLAIN,
	INSTRUCTION_NOP, /* also ENDBR and BTI */
	INSTRUCTION_CALL,
	INSTRUCTION_JUMP,
	INSTRUCTION_CONDITIONAL_JUMP, /* never indirect */
	INSTRUCTION_RETURN,
	INSTRUCTION_TRAP, /* INT3, UD2, HLT, BRK, UDF */
};

enum { ARM64_LINK_REGISTER = 30, NO_REGISTER = 0xff };

/* base + index * scale + displacement; with neither register, a link-time address. */
struct memory_operand {
	uint8_t base;
	uint8_t index;
	uint8_t scale; /* 0 if the instruction has no such operand, or one of another form */
	int64_t displacement;
};

enum jump_test {
	JUMP_IF_OTHER,
	JUMP_IF_FLAGS,	    /* code is the architecture's condition code */
	JUMP_IF_BITS_CLEAR, /* all of mask, in the register code */
	JUMP_IF_BITS_SET,   /* any of them */
};

struct jump_condition {
	enum jump_test test;
	uint8_t code;
	uint64_t mask;
};

struct instruction {
	uint64_t address;
	uint64_t target;   /* of a direct call or jump */
	uint64_t constant; /* that an x86 MOV puts in a register, or an arm64 ADD adds; else 0 */
	/* Masks of general registers, implicit ones too. On arm64 they may hold too many. */
	uint64_t reads;
	uint64_t writes;
	struct memory_operand memory; /* also of LEA, ADR and ADRP */
	struct jump_condition condition;
	/* Why the kernel refuses such a probe here, or would run the instruction wrongly; or NULL.
	 */
	const char *no_kprobe;
	const char *no_uprobe;
	enum instruction_kind kind;
	uint8_t length;
	uint8_t memory_size; /* of that operand, in bytes; 0 on arm64 */
	/* The destination of an indirect call or jump is in this register, or else in memory. */
	bool is_indirect;
	uint8_t target_register;
	/* A plain copy between general registers has move_bits set. */
	uint8_t move_bits;
	uint8_t move_from;
	uint8_t move_to;
	bool is_addition;
	bool is_page_address; /* ADRP */
	bool reads_memory;
	bool writes_memory;
	bool is_system_call;
	bool is_register_push; /* in the short form, which uprobes emulate */
	bool is_untracked;     /* x86's NOTRACK, which compilers put on the jumps of switches */
};
struct instruction_vec VEC_OF(struct instruction);

static inline uint64_t instruction_end(const struct instruction *instruction)
{
	return instruction->address + instruction->length;
}

static inline bool instruction_is_jump(const struct instruction *instruction)
{
	return instruction->kind == INSTRUCTION_JUMP ||
	       instruction->kind == INSTRUCTION_CONDITIONAL_JUMP;
}

/* Whether the next instruction can run after it. A call may still never return. */
static inline bool instruction_falls_through(const struct instruction *instruction)
{
	return instruction->kind != INSTRUCTION_JUMP && instruction->kind != INSTRUCTION_RETURN &&
	       instruction->kind != INSTRUCTION_TRAP;
}

/* False if the bytes, which lie at address, do not start with a whole instruction. */
bool instruction_decode(const struct arch *arch, const uint8_t *bytes, size_t size,
			uint64_t address, struct instruction *instruction);

/* The same for the code of a binary. Nothing says that an instruction starts at address. */
bool instruction_at(struct binary *binary, uint64_t address, struct instruction *instruction);

/* Appends the instructions from the start of range. It stops early at bytes that are none. */
struct sonde_error *instructions_in(struct binary *binary, struct address_range range,
				    struct instruction_vec *instructions);

/* In instructions sorted by address: the one that holds the byte at address, or NULL. */
const struct instruction *instruction_covering(const struct instruction_vec *instructions,
					       uint64_t address);

#endif
