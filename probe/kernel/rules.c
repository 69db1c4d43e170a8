/*
 * Why the kernel would refuse a probe. It answers nearly every refusal with a bare EINVAL, so its
 * rules are applied here beforehand, to the same tables.
 */
#include <elf.h>
#include <inttypes.h>

#include "base/cursor.h"
#include "dwarf/instruction.h"
#include "probe/kernel/tables.h"

#define NOINSTR_REASON "noinstr code, which runs where the kernel cannot be instrumented"
#define BLACKLIST_REASON "on the kprobe blacklist"
#define NOTRACE_REASON "in a notrace function, which the kernel keeps free of probe events"
#define NOT_TEXT_REASON "outside the kernel's text"

/* With DYNAMIC_FTRACE_WITH_CALL_OPS, arm64's table points at a word that precedes the function. */
enum { ARM64_FTRACE_LEAD = 8, ARM64_WORD = 4 };

enum { MOST_ALIASES = 3 };

static bool is_arm64(const struct kernel_target *kernel)
{
	return kernel->base.arch->machine == EM_AARCH64;
}

static struct sonde_error *check_core_area(struct kernel_target *kernel, struct image *core,
					   uint64_t address, const char **reason)
{
	static const char *const reasons[AREA_COUNT] = {
		[AREA_INIT] = "init text, which the kernel frees once it has booted",
		[AREA_NOINSTR] = NOINSTR_REASON,
		[AREA_KPROBES] = BLACKLIST_REASON,
		[AREA_ENTRY] = BLACKLIST_REASON ", as all entry code is",
		[AREA_INTERRUPT_ENTRY] = BLACKLIST_REASON ", as all entry code is",
		[AREA_HYPERVISOR] = BLACKLIST_REASON ", as all hypervisor code is",
	};
	struct address_range range;

	TRY(area_of_core(core, AREA_TEXT, &range));
	*reason = range_contains(range, address) ? nullptr : NOT_TEXT_REASON;
	for (enum area area = AREA_INIT; area < AREA_COUNT; area++) {
		TRY(area_of_core(core, area, &range));
		if (range_contains(range, address) &&
		    (area != AREA_INTERRUPT_ENTRY || is_arm64(kernel)))
			*reason = reasons[area];
	}
	return nullptr;
}

static const char *check_module_section(const struct image *module, uint64_t address)
{
	struct section section;

	/* kallsyms lists only what is live. */
	if (module->from_kallsyms)
		return nullptr;
	if (!binary_section_at(module->binary, address, &section) || !section.is_code ||
	    starts_with(section.name, ".altinstr"))
		return NOT_TEXT_REASON;
	if (starts_with(section.name, ".init") && module->is_loaded)
		return "init text, which was freed once the module had loaded: unload the module, "
		       "add the probe, then load it";
	if (string_equals(section.name, ".noinstr.text"))
		return NOINSTR_REASON;
	return string_equals(section.name, ".kprobes.text") ? BLACKLIST_REASON : nullptr;
}

static struct sonde_error *check_area(struct kernel_target *kernel, struct image *image,
				      uint64_t address, const char **reason)
{
	if (!image->module)
		return check_core_area(kernel, image, address, reason);
	*reason = check_module_section(image, address);
	return nullptr;
}

static struct address_range only(uint64_t address)
{
	return (struct address_range){ address, address + 1 };
}

static struct sonde_error *is_listed(struct kernel_target *kernel, struct image *image,
				     const struct symbol *function, bool *listed)
{
	enum answer answer;

	TRY(image_table_has(image, TABLE_BLACKLIST, only(function->address), &answer));
	if (answer == ANSWER_UNKNOWN)
		kernel->unchecked |= UNCHECKED_BLACKLIST;
	*listed = answer == ANSWER_YES;
	return nullptr;
}

/* The kernel judges "f.cold" and "f.part.0" by f as well. whole->name is NULL if there is no f. */
static struct sonde_error *find_whole(struct image *image, const struct symbol *piece,
				      struct symbol *whole)
{
	const char *dot = strchr(piece->name, '.');
	size_t count;

	*whole = (struct symbol){};
	if (!dot)
		return nullptr;
	AUTO_FREE char *stem = strndup(piece->name, (size_t)(dot - piece->name));
	TRY_ALLOC(stem);
	return symbol_called(image->binary, stem, whole, &count);
}

static struct sonde_error *check_blacklist(struct kernel_target *kernel, struct image *image,
					   const struct symbol *function,
					   const struct symbol *whole, const char **reason)
{
	const char *whole_reason = nullptr;
	bool listed;

	TRY(is_listed(kernel, image, function, &listed));
	if (listed)
		*reason = BLACKLIST_REASON;
	if (listed || !whole->name)
		return nullptr;
	TRY(is_listed(kernel, image, whole, &listed));
	TRY(check_area(kernel, image, whole->address, &whole_reason));
	if (listed || (whole_reason && (starts_with(whole_reason, BLACKLIST_REASON) ||
					string_equals(whole_reason, NOINSTR_REASON))))
		*reason = "a piece of a function that is " BLACKLIST_REASON;
	return nullptr;
}

static struct sonde_error *has_ftrace_site(struct kernel_target *kernel, struct image *image,
					   const struct symbol *function, enum answer *answer)
{
	uint64_t lead = is_arm64(kernel) && !image->from_kallsyms ? ARM64_FTRACE_LEAD : 0;
	uint64_t size = MAX(function->size, lead + 1);

	return image_table_has(
		image, TABLE_FTRACE,
		(struct address_range){ function->address - lead, function->address - lead + size },
		answer);
}

/* The rule holds with DYNAMIC_FTRACE, unless KPROBE_EVENTS_ON_NOTRACE lifts it. */
static struct sonde_error *find_notrace_rule(struct kernel_target *kernel)
{
	struct image *core;
	struct symbol symbol;
	size_t checks = 0, ftraces = 1;
	bool lifted = false;

	TRY(image_of_core(kernel, &core));
	if (core) {
		TRY(symbol_called(core->binary, "__within_notrace_func", &symbol, &checks));
		TRY(symbol_called(core->binary, "ftrace_location_range", &symbol, &ftraces));
	}
	if (!checks)
		TRY(kernel_files_config_has(&kernel->files, "\nCONFIG_KPROBE_EVENTS_ON_NOTRACE=y",
					    &lifted));
	kernel->notrace_rule = ftraces && !lifted ? ANSWER_YES : ANSWER_NO;
	return nullptr;
}

static struct sonde_error *check_notrace(struct kernel_target *kernel, struct image *image,
					 const struct symbol *function, const struct symbol *whole,
					 const char **reason)
{
	enum answer traced;

	TRY(has_ftrace_site(kernel, image, function, &traced));
	if (traced == ANSWER_NO && whole->name)
		TRY(has_ftrace_site(kernel, image, whole, &traced));
	if (traced == ANSWER_YES)
		return nullptr;
	if (kernel->notrace_rule == ANSWER_UNKNOWN)
		TRY(find_notrace_rule(kernel));
	if (kernel->notrace_rule == ANSWER_YES && traced == ANSWER_UNKNOWN)
		kernel->unchecked |= UNCHECKED_NOTRACE;
	else if (kernel->notrace_rule == ANSWER_YES)
		*reason = image->hides_addresses ? UNLISTED_REASON : NOTRACE_REASON;
	return nullptr;
}

struct sonde_error *kprobe_check_function(struct kernel_target *kernel, struct image *image,
					  uint64_t address, const char **reason)
{
	struct symbol function, whole;

	TRY(check_area(kernel, image, address, reason));
	if (*reason)
		return nullptr;
	TRY(binary_symbol_at(image->binary, address, &function));
	if (!function.name)
		*reason = OVERRIDDEN_REASON;
	else if (starts_with(function.name, "__cfi_"))
		*reason = "padding before a function, which never runs";
	else if (function.kind == SYMBOL_OBJECT)
		*reason = NOT_TEXT_REASON;
	if (*reason)
		return nullptr;
	TRY(find_whole(image, &function, &whole));
	TRY(check_blacklist(kernel, image, &function, &whole, reason));
	return *reason ? nullptr : check_notrace(kernel, image, &function, &whole, reason);
}

/* kallsyms lists the names of one address together, and ftrace knows it by the first. */
struct sonde_error *kprobe_may_be_alias(struct kernel_target *kernel, struct image *image,
					uint64_t address, bool *may_be)
{
	enum answer traced = ANSWER_NO;
	struct symbol symbol;

	TRY(binary_symbol_at(image->binary, address, &symbol));
	for (size_t i = 0; i < MOST_ALIASES && traced == ANSWER_NO; i++) {
		TRY(binary_symbol_at(image->binary, symbol.address - 1, &symbol));
		if (!symbol.name || symbol.kind != SYMBOL_FUNCTION)
			break;
		TRY(has_ftrace_site(kernel, image, &symbol, &traced));
	}
	*may_be = traced == ANSWER_YES;
	return nullptr;
}

struct sonde_error *kprobe_check_boundary(struct image *image, uint64_t address,
					  struct arena *arena, const char **reason)
{
	AUTO_VEC struct instruction_vec instructions = {};
	struct symbol function;

	*reason = nullptr;
	TRY(binary_symbol_at(image->binary, address, &function));
	if (!binary_bytes(image->binary, address, 1))
		return nullptr;
	struct address_range code = { function.address, function.address + function.size };
	TRY(instructions_in(image->binary, code, &instructions));
	const struct instruction *covering = instruction_covering(&instructions, address);
	if (!covering)
		*reason =
			"not known to be an instruction boundary: the code before it does not decode";
	else if (covering->address != address)
		TRY_ALLOC(*reason = arena_printf(arena,
						 "not an instruction boundary: the nearest are "
						 "%s+%" PRIu64 " and %s+%" PRIu64,
						 function.name, covering->address - code.start,
						 function.name,
						 instruction_end(covering) - code.start));
	return nullptr;
}

static struct sonde_error *check_patched_code(struct kernel_target *kernel, struct image *image,
					      uint64_t address, const char **reason)
{
	static const char *const reasons[IMAGE_TABLE_COUNT] = {
		[TABLE_JUMP_LABELS] = JUMP_LABEL_REASON,
		[TABLE_STATIC_CALLS] = "a static call site, which the kernel rewrites as it runs",
		[TABLE_EXCEPTIONS] = "an instruction that may fault, which arm64 cannot step",
	};
	enum table last = is_arm64(kernel) ? TABLE_EXCEPTIONS : TABLE_STATIC_CALLS;

	for (enum table table = TABLE_JUMP_LABELS; table <= last && !*reason; table++) {
		enum answer answer;

		TRY(image_table_has(image, table, only(address), &answer));
		if (answer == ANSWER_YES)
			*reason = reasons[table];
	}
	return nullptr;
}

static uint32_t arm64_word(struct binary *binary, uint64_t address)
{
	const uint8_t *bytes = binary_bytes(binary, address, ARM64_WORD);
	struct cursor word = cursor_over(bytes, bytes ? ARM64_WORD : 0);

	return cursor_u32(&word);
}

/* The kernel's test is loose: acquiring loads and releasing stores count as exclusive too. */
static bool follows_exclusive_load(struct binary *binary, uint64_t function, uint64_t address)
{
	enum { REACH = 128, MASK = 0x3f400000, LOAD = 0x08400000, STORE = 0x08000000 };

	for (uint64_t back = ARM64_WORD; back <= MIN(address - function, REACH);
	     back += ARM64_WORD) {
		uint32_t class = arm64_word(binary, address - back) & MASK;

		if (class == LOAD || class == STORE)
			return class == LOAD;
	}
	return false;
}

static struct sonde_error *check_arm64_context(struct kernel_target *kernel, struct image *image,
					       const struct symbol *function, uint64_t address,
					       const char **reason)
{
	bool has_landing_pad =
		(arm64_word(image->binary, function->address) & 0xffffff3f) == 0xd503241f;
	enum answer traced;

	TRY(has_ftrace_site(kernel, image, function, &traced));
	if (traced == ANSWER_YES &&
	    address == function->address + ARM64_WORD * (1U + has_landing_pad))
		*reason = "ftrace's call site, which the kernel rewrites as it runs";
	else if (follows_exclusive_load(image->binary, function->address, address))
		*reason = "shortly after an exclusive or acquiring load, which a trap could undo";
	return nullptr;
}

/* A call through pv_ops is in the file only: booting makes it a direct call, or native code. */
static bool is_paravirtual_call(const struct instruction *instruction)
{
	return instruction->kind == INSTRUCTION_CALL && instruction->memory.scale &&
	       instruction->memory.base == NO_REGISTER && instruction->memory.index == NO_REGISTER;
}

struct sonde_error *kprobe_check_instruction(struct kernel_target *kernel, struct image *image,
					     uint64_t address, const char **reason)
{
	struct instruction instruction;
	struct symbol function;

	*reason = nullptr;
	TRY(binary_symbol_at(image->binary, address, &function));
	if (!instruction_at(image->binary, address, &instruction)) {
		if (address != function.address)
			kernel->unchecked |= UNCHECKED_INSTRUCTION;
		return nullptr;
	}
	if (instruction.kind == INSTRUCTION_TRAP && instruction.no_kprobe)
		*reason = "a trap, such as that of a BUG or WARN site";
	else if (!is_paravirtual_call(&instruction))
		*reason = instruction.no_kprobe;
	TRY(check_patched_code(kernel, image, address, reason));
	if (!*reason && is_arm64(kernel))
		TRY(check_arm64_context(kernel, image, &function, address, reason));
	return nullptr;
}

struct sonde_error *kprobe_check_return(struct kernel_target *kernel, struct image *image,
					uint64_t entry, const char **reason)
{
	struct symbol function;

	*reason = nullptr;
	TRY(binary_symbol_at(image->binary, entry, &function));
	if (function.address != entry)
		*reason = "a return probe needs the first instruction of a function";
	/* The kernel would take it, and swap some other word of the stack for its trampoline. */
	else if (strstr(function.name, ".cold"))
		*reason = "a cold piece is jumped to, so it has no return address to catch";
	else if (!is_arm64(kernel) && string_equals(function.name, "__switch_to"))
		*reason = "it returns in another task, so the kernel refuses a return probe";
	return nullptr;
}
