#include "probe/program/return_probe.h"

#include "dwarf/stack_frames.h"
#include "probe/program/exits.h"
#include "probe/program/go.h"

/* The depth is far enough below the kernel's 64 to leave room for signal handlers. */
enum { MAX_CALL_DEPTH = 12, MAX_FUNCTIONS = 64 };

/* A walk through the functions that one can call. */
struct proof {
	uint64_t path[MAX_CALL_DEPTH];
	size_t depth;
	size_t visits;
	bool holds;
	bool trusts_imports;
	struct arena arena;
};

/* A signal handler can throw from any instruction of code that has exception tables. */
static bool may_unwind(struct binary *binary)
{
	struct section section;

	return is_go_binary(binary) || binary_section_named(binary, ".gcc_except_table", &section);
}

static bool uses_return_address(const struct function_code *code, const struct instruction *at)
{
	const struct arch *arch = binary_arch(code->binary);
	uint8_t base = at->memory.scale ? at->memory.base : (uint8_t)arch->stack_pointer;
	struct frame_rule rule;

	if (at->kind == INSTRUCTION_RETURN)
		return false;
	if (!arch->return_address_size)
		return at->reads >> ARM64_LINK_REGISTER & 1 && !at->writes_memory;
	if (!at->reads_memory || (base != arch->stack_pointer && base != arch->frame_pointer))
		return false;
	if (!frame_rule_at(code->binary, at->address, &rule))
		return true;
	return rule.base == base &&
	       rule.offset - arch->return_address_size == (uint64_t)at->memory.displacement;
}

static bool switches_stack(const struct arch *arch, const struct instruction *at)
{
	uint64_t stack = UINT64_C(1) << arch->stack_pointer;
	uint64_t frame = UINT64_C(1) << arch->frame_pointer;

	return at->writes & stack && !(at->reads & (stack | frame));
}

static struct sonde_error *prove_callee(struct proof *proof, struct binary *binary,
					uint64_t address);

static struct sonde_error *prove_function(struct proof *proof, const struct function_code *code)
{
	AUTO_VEC struct exit_vec exits = {};

	proof->holds &= code->is_understood;
	proof->path[proof->depth++] = code->entry;
	VEC_FOR_EACH(at, &code->instructions) {
		if (!proof->holds || !code_has_mark(code, at, MARK_LIVE))
			continue;
		proof->holds = !at->is_system_call && !uses_return_address(code, at) &&
			       !switches_stack(binary_arch(code->binary), at);
		if (at->kind == INSTRUCTION_CALL)
			TRY(prove_callee(proof, code->binary, at->target));
	}
	if (proof->holds)
		TRY(exits_find(code, &proof->arena, &exits));
	VEC_FOR_EACH(found, &exits)
		if (found->kind == EXIT_TAIL_CALL)
			TRY(prove_callee(proof, code->binary, found->target));
	proof->depth--;
	return nullptr;
}

/* address is 0 for an indirect call. */
static struct sonde_error *prove_callee(struct proof *proof, struct binary *binary,
					uint64_t address)
{
	AUTO(code_free) struct function_code code = {};

	if (is_linkage_stub(binary, address)) {
		proof->holds &= proof->trusts_imports;
		return nullptr;
	}
	proof->holds &=
		address && proof->depth < MAX_CALL_DEPTH && ++proof->visits <= MAX_FUNCTIONS;
	for (size_t i = 0; i < proof->depth; i++)
		proof->holds &= proof->path[i] != address;
	if (!proof->holds)
		return nullptr;
	TRY(code_read_at(&code, binary, address));
	proof->holds = code.entry == address;
	return prove_function(proof, &code);
}

struct sonde_error *return_probe_is_exact(const struct program_file *file,
					  const struct function_code *code, bool *is_exact)
{
	const struct instruction *first = code_at(code, code->entry);
	struct proof proof = {
		.holds = first && !first->no_uprobe &&
			 !code_has_mark(code, first, MARK_JUMP_TARGET) &&
			 !frame_is_live(code, code->entry) && !may_unwind(code->binary),
	};

	TRY(return_probe_is_harmless(file, &proof.trusts_imports));
	struct sonde_error *error = proof.holds ? prove_function(&proof, code) : nullptr;
	arena_free(&proof.arena);
	*is_exact = proof.holds;
	return error;
}

/* libc's functions that unwind, switch stacks, look at their caller, or call back. */
static bool is_hazard(const char *import)
{
	static const char *const prefixes[] = {
		"backtrace",
		"bsearch",
		"call_once",
		"clone",
		"dl",
		"fopencookie",
		"fts",
		"ftw",
		"glob",
		"lfind",
		"lsearch",
		"makecontext",
		"nftw",
		"pthread_atfork",
		"pthread_cancel",
		"pthread_exit",
		"pthread_once",
		"qsort",
		"register_printf",
		"scandir",
		"tdelete",
		"tdestroy",
		"tfind",
		"thrd_exit",
		"tsearch",
		"twalk",
		"vfork",
		"mcount",
		"__fentry__",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(import, prefixes[i]))
			return true;
	return false;
}

struct sonde_error *return_probe_is_harmless(const struct program_file *file, bool *is_harmless)
{
	AUTO_VEC struct string_vec imports = {};

	*is_harmless =
		file->linkage.interpreter && !file->linkage.soname && !may_unwind(file->binary);
	VEC_FOR_EACH(library, &file->linkage.needed)
		*is_harmless &=
			starts_with(*library, "libc.so") || starts_with(*library, "libm.so");
	if (*is_harmless)
		TRY(linkage_imports(file->binary, &imports));
	VEC_FOR_EACH(name, &imports)
		*is_harmless &= !is_hazard(*name);
	return nullptr;
}
