/* x86-64 through Zydis, and what the kernel's two kinds of probe make of each instruction. */
#include <Zydis/Zydis.h>

#include "dwarf/instruction_sets.h"

struct decoded {
	ZydisDecodedInstruction in;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static uint8_t dwarf_number(ZydisRegister name)
{
	static const uint8_t numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);

	if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
		return NO_REGISTER;
	return numbers[whole - ZYDIS_REGISTER_RAX];
}

static uint64_t register_mask(ZydisRegister name)
{
	uint8_t number = dwarf_number(name);

	return number == NO_REGISTER ? 0 : UINT64_C(1) << number;
}

static enum instruction_kind kind_of(const ZydisDecodedInstruction *in)
{
	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
	case ZYDIS_MNEMONIC_ENDBR64:
		return INSTRUCTION_NOP;
	case ZYDIS_MNEMONIC_CALL:
		return INSTRUCTION_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return INSTRUCTION_JUMP;
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
		return INSTRUCTION_TRAP;
	default:
		break;
	}
	if (in->meta.category == ZYDIS_CATEGORY_RET || in->meta.category == ZYDIS_CATEGORY_SYSRET)
		return INSTRUCTION_RETURN;
	if (in->meta.category == ZYDIS_CATEGORY_COND_BR && in->raw.imm[0].is_relative)
		return INSTRUCTION_CONDITIONAL_JUMP;
	return INSTRUCTION_PLAIN;
}

static void take_memory(const struct decoded *decoded, const ZydisDecodedOperand *operand,
			struct instruction *instruction)
{
	const ZydisDecodedOperandMem *memory = &operand->mem;

	instruction->reads |= register_mask(memory->base) | register_mask(memory->index);
	instruction->reads_memory |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
	instruction->writes_memory |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
	if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN ||
	    decoded->in.address_width != 64 || memory->type == ZYDIS_MEMOP_TYPE_VSIB ||
	    memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS)
		return;
	instruction->memory_size = (uint8_t)MIN(operand->size / 8, UINT8_MAX);
	uint64_t origin = memory->base == ZYDIS_REGISTER_RIP ? instruction_end(instruction) : 0;
	instruction->memory = (struct memory_operand){
		.base = dwarf_number(memory->base),
		.index = dwarf_number(memory->index),
		.scale = MAX(memory->scale, 1),
		.displacement = (int64_t)(origin + (uint64_t)memory->disp.value),
	};
}

static void take_operands(const struct decoded *decoded, struct instruction *instruction)
{
	for (size_t i = 0; i < decoded->in.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			take_memory(decoded, operand, instruction);
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
			continue;
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
			instruction->reads |= register_mask(operand->reg.value);
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			instruction->writes |= register_mask(operand->reg.value);
	}
	/* With one register on both sides, the outcome does not depend on it. */
	if ((decoded->in.mnemonic == ZYDIS_MNEMONIC_XOR ||
	     decoded->in.mnemonic == ZYDIS_MNEMONIC_SBB) &&
	    !instruction->reads_memory &&
	    decoded->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	    decoded->operands[0].reg.value == decoded->operands[1].reg.value)
		instruction->reads = 0;
	if (decoded->in.mnemonic == ZYDIS_MNEMONIC_SYSCALL) {
		instruction->reads |= register_mask(ZYDIS_REGISTER_RAX);
		instruction->writes |= register_mask(ZYDIS_REGISTER_RAX);
		instruction->is_system_call = instruction->writes_memory = true;
	}
}

static uint8_t general_register(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? dwarf_number(operand->reg.value)
							    : NO_REGISTER;
}

static void take_move(const struct decoded *decoded, struct instruction *instruction)
{
	uint8_t to = general_register(&decoded->operands[0]);
	uint8_t from = general_register(&decoded->operands[1]);

	if (to != NO_REGISTER && decoded->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		instruction->constant = decoded->operands[1].imm.value.u;
	if (to == NO_REGISTER || from == NO_REGISTER || decoded->in.operand_width < 32)
		return;
	instruction->move_bits = decoded->in.operand_width;
	instruction->move_from = from;
	instruction->move_to = to;
}

/* 70 to 7F, or 0F 80 to 0F 8F. */
static bool is_jump_on_flags(const ZydisDecodedInstruction *in)
{
	return in->opcode >> 4 == (in->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? 7 : 8);
}

static void take_branch(const struct decoded *decoded, struct instruction *instruction)
{
	const ZydisDecodedInstruction *in = &decoded->in;

	instruction->is_indirect = !in->raw.imm[0].is_relative;
	instruction->is_untracked = (in->attributes & ZYDIS_ATTRIB_HAS_NOTRACK) != 0;
	if (instruction->is_indirect)
		instruction->target_register = general_register(&decoded->operands[0]);
	else
		instruction->target = instruction_end(instruction) + in->raw.imm[0].value.u;
	if (instruction->kind == INSTRUCTION_CONDITIONAL_JUMP && is_jump_on_flags(in))
		instruction->condition =
			(struct jump_condition){ .test = JUMP_IF_FLAGS, .code = in->opcode & 0xf };
}

static bool has_prefix(const ZydisDecodedInstruction *in, const char *prefixes)
{
	for (size_t i = 0; i < in->raw.prefix_count; i++)
		if (strchr(prefixes, in->raw.prefixes[i].value))
			return true;
	return false;
}

static const char *refusal_by_both(const struct decoded *decoded,
				   const struct instruction *instruction)
{
	const ZydisDecodedInstruction *in = &decoded->in;

	if (instruction->kind == INSTRUCTION_TRAP && in->mnemonic != ZYDIS_MNEMONIC_HLT)
		return "the instruction there is a trap";
	if (in->meta.category == ZYDIS_CATEGORY_INTERRUPT)
		return "the instruction there raises an interrupt";
	if (in->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	    (instruction->kind == INSTRUCTION_RETURN && in->mnemonic != ZYDIS_MNEMONIC_RET))
		return "the instruction there is a far branch";
	if (in->mnemonic == ZYDIS_MNEMONIC_MOV &&
	    decoded->operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	    decoded->operands[0].reg.value == ZYDIS_REGISTER_SS)
		return "the instruction there loads the stack segment";
	return nullptr;
}

static const char *refusal_by_kprobes(const struct instruction *instruction)
{
	if (instruction->is_indirect && instruction->target_register == NO_REGISTER)
		return "the instruction there is a call or jump through memory";
	return nullptr;
}

/*
 * Uprobes look a VEX or EVEX opcode up as if it had no prefix. Some are then refused, and others
 * are taken for jumps, calls and returns and so run wrongly: VPCMPEQB is emulated as JE.
 */
static bool is_mistaken_by_uprobes(const ZydisDecodedInstruction *in)
{
	static const uint8_t opcodes[] = {
		0x06, 0x07, 0x0e, 0x16, 0x17, 0x1e, 0x1f, 0x27, 0x2f, 0x37, 0x3f, 0x60, 0x61,
		0x62, 0x6c, 0x6d, 0x6e, 0x6f, 0x82, 0x8e, 0x90, 0x9a, 0x9d, 0xc2, 0xc3, 0xca,
		0xcb, 0xcc, 0xcd, 0xce, 0xcf, 0xd4, 0xd5, 0xd6, 0xf1, 0xf4, 0xfa, 0xfb, 0xff,
	};

	if (in->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return false;
	return (in->opcode >= 0x70 && in->opcode <= 0x7f) ||
	       (in->opcode >= 0xe4 && in->opcode <= 0xef) ||
	       memchr(opcodes, in->opcode, sizeof(opcodes));
}

static const char *refusal_by_uprobes(const ZydisDecodedInstruction *in,
				      const struct instruction *instruction)
{
	bool is_exchange_with_ax = in->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && in->opcode == 0x90;

	if (has_prefix(in, "\xf0"))
		return "uprobes cannot go on an instruction with a LOCK prefix";
	if (has_prefix(in, "\x26\x2e\x36\x3e"))
		return "uprobes cannot go on an instruction with a segment or NOTRACK prefix";
	if ((in->raw.imm[0].is_relative || is_exchange_with_ax) && has_prefix(in, "\x66"))
		return "uprobes cannot go on a branch or NOP with an operand-size prefix";
	if (is_mistaken_by_uprobes(in))
		return "uprobes mistake the AVX instruction there for another";
	if (is_exchange_with_ax && in->mnemonic == ZYDIS_MNEMONIC_XCHG)
		return "uprobes mistake the exchange there for a NOP";
	if (in->attributes &
	    (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
		return "a uprobe would fire for each repeat of the string instruction there";
	if (instruction->is_system_call)
		return "uprobes cannot step safely over a system call";
	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_PUSHF:
	case ZYDIS_MNEMONIC_PUSHFQ:
	case ZYDIS_MNEMONIC_XBEGIN:
		return "the instruction there behaves differently when it is single-stepped";
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_CLI:
	case ZYDIS_MNEMONIC_STI:
		return "the instruction there is privileged";
	default:
		break;
	}
	if (in->meta.category == ZYDIS_CATEGORY_IO ||
	    in->meta.category == ZYDIS_CATEGORY_IOSTRINGOP)
		return "uprobes cannot go on port I/O";
	return nullptr;
}

bool decode_x86_64(const uint8_t *bytes, size_t size, struct instruction *instruction)
{
	ZydisDecoder decoder;
	struct decoded decoded;

	if (ZYAN_FAILED(
		    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64)) ||
	    ZYAN_FAILED(
		    ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded.in, decoded.operands)))
		return false;
	instruction->length = decoded.in.length;
	instruction->kind = kind_of(&decoded.in);
	if (instruction->kind != INSTRUCTION_NOP)
		take_operands(&decoded, instruction);
	instruction->is_addition = decoded.in.mnemonic == ZYDIS_MNEMONIC_ADD;
	instruction->is_register_push = decoded.in.mnemonic == ZYDIS_MNEMONIC_PUSH &&
					(decoded.in.opcode & ~7) == 0x50 &&
					decoded.in.operand_width == 64;
	if (decoded.in.mnemonic == ZYDIS_MNEMONIC_MOV)
		take_move(&decoded, instruction);
	if (instruction->kind == INSTRUCTION_CALL || instruction_is_jump(instruction))
		take_branch(&decoded, instruction);

	const char *refusal = refusal_by_both(&decoded, instruction);
	instruction->no_kprobe = refusal ? refusal : refusal_by_kprobes(instruction);
	instruction->no_uprobe = refusal ? refusal : refusal_by_uprobes(&decoded.in, instruction);
	return true;
}
