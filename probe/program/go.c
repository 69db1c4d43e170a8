#include "probe/program/go.h"

#include <elf.h>

#include "dwarf/kernel_files.h"

enum {
	MAX_CHECK_LENGTH = 10, /* in instructions */
	MAX_RESTART_LENGTH = 128,
	/* The registers that hold the running goroutine's runtime.g. */
	X86_GOROUTINE = 14,
	ARM64_GOROUTINE = 28,
	STACK_TOP_OFFSET = 8,
	/* Two runtime.g are over 256 bytes apart, and a stack is at most 1 GB deep. */
	GOROUTINE_SHIFT = 22,
};

bool is_go_binary(struct binary *binary)
{
	struct section section;

	return binary_section_named(binary, ".go.buildinfo", &section) ||
	       binary_section_named(binary, ".note.go.buildid", &section) ||
	       binary_section_named(binary, ".gopclntab", &section);
}

/* The code that saves the arguments, calls runtime.morestack and jumps to the entry. */
static bool restarts_function(const struct function_code *code, const struct instruction *at)
{
	bool has_call = false;

	for (int i = 0; i < MAX_RESTART_LENGTH && at && !instruction_is_jump(at); i++) {
		has_call |= at->kind == INSTRUCTION_CALL;
		at = instruction_falls_through(at) ? code_next(code, at) : nullptr;
	}
	return has_call && at && at->kind == INSTRUCTION_JUMP && at->target == code->entry;
}

uint64_t go_past_stack_check(const struct function_code *code)
{
	const struct instruction *at = code_at(code, code->entry);
	uint64_t past = code->entry;

	for (int i = 0; i < MAX_CHECK_LENGTH && at && !at->writes_memory; i++) {
		if (at->kind == INSTRUCTION_CONDITIONAL_JUMP &&
		    restarts_function(code, code_at(code, at->target)))
			past = instruction_end(at);
		else if (at->kind != INSTRUCTION_PLAIN && at->kind != INSTRUCTION_NOP)
			break;
		at = code_next(code, at);
	}
	return past;
}

/* On x86-64 only the register convention keeps g in a register. Its linker marks the others. */
static struct sonde_error *has_goroutine_register(struct binary *binary, uint64_t entry, bool *has)
{
	struct symbol symbol, start, end, marked;
	size_t count;

	TRY(symbol_called(binary, "runtime.text", &start, &count));
	TRY(symbol_called(binary, "runtime.etext", &end, &count));
	TRY(symbol_called(binary, "runtime.morestack.abi0", &marked, &count));
	TRY(binary_symbol_at(binary, entry, &symbol));
	*has = entry >= start.address && entry < end.address && symbol.name &&
	       strchr(symbol.name, '.') &&
	       (binary_arch(binary)->machine != EM_X86_64 ||
		(marked.name && !ends_with(symbol.name, ".abi0")));
	return nullptr;
}

struct sonde_error *go_make_frame(struct binary *binary, uint64_t entry, struct arena *arena,
				  const struct expr **frame)
{
	bool is_x86 = binary_arch(binary)->machine == EM_X86_64, has_register;

	TRY(has_goroutine_register(binary, entry, &has_register));
	if (!has_register) {
		*frame = nullptr;
		return nullptr;
	}

	const struct expr *goroutine =
		expr_leaf(arena, EXPR_REGISTER, is_x86 ? X86_GOROUTINE : ARM64_GOROUTINE);
	const struct expr *top =
		expr_load(arena, expr_offset(arena, goroutine, STACK_TOP_OFFSET), sizeof(uint64_t));
	const struct expr *depth = expr_binary(arena, EXPR_SUBTRACT, top, *frame);
	*frame = expr_binary(arena, EXPR_SUBTRACT,
			     expr_with_constant(arena, EXPR_SHIFT_LEFT, goroutine, GOROUTINE_SHIFT),
			     depth);
	TRY_ALLOC(*frame);
	return nullptr;
}
