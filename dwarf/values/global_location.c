/* Where a global is at run time, which is not always where its DIE says. */
#include <gelf.h>

#include "dwarf/values/evaluate.h"
#include "dwarf/values/globals.h"
#include "dwarf/values/outline.h"

#define PER_CPU_SECTION ".data..percpu"

static bool is_per_cpu(struct binary *binary, uint64_t address, struct section *section)
{
	return binary_kind(binary) != BINARY_PROGRAM &&
	       binary_section_named(binary, PER_CPU_SECTION, section) &&
	       address - section->address < section->size;
}

const struct expr *global_address(struct memo *memo, uint64_t address, struct arena *arena)
{
	struct binary *binary = memo->binary;
	struct section section;

	if (is_per_cpu(binary, address, &section)) {
		if (binary_kind(binary) == BINARY_MODULE)
			return expr_unavailable(arena, REASON_MODULE_PER_CPU);
		/* Until Linux 6.15, x86 links them from 0 and does not relocate them. */
		return expr_leaf(arena, section.address ? EXPR_ADDRESS : EXPR_CONSTANT, address);
	}
	/* Linkers give what they discard the address 0 or -1. A pointer may lie just past an
	 * object. */
	if ((address == 0 && binary_kind(binary) != BINARY_MODULE) ||
	    (!binary_section_at(binary, address, &section) &&
	     !binary_section_at(binary, address - 1, &section)))
		return expr_unavailable(arena, REASON_OPTIMIZED_OUT);
	return expr_leaf(arena, EXPR_ADDRESS, address);
}

/* NULL unless all of the object is in memory at an address of one kind. */
static const struct expr *fixed_address(struct location location, enum expr_kind kind)
{
	if (location.count != 1 || location.pieces->kind != PIECE_MEMORY)
		return nullptr;
	return location.pieces->expr->kind == kind ? location.pieces->expr : nullptr;
}

struct sonde_error *global_on_this_cpu(struct memo *memo, struct arena *arena,
				       struct location *location)
{
	const struct expr *address =
		fixed_address(*location, EXPR_CONSTANT) ?: fixed_address(*location, EXPR_ADDRESS);
	struct section section;

	if (!address || !is_per_cpu(memo->binary, address->value, &section))
		return nullptr;
	return location_in_memory(
		arena,
		expr_binary(arena, EXPR_ADD, expr_leaf(arena, EXPR_PER_CPU_OFFSET, 0), address),
		location);
}

/* A slot of the global offset table, in which the dynamic linker puts a symbol's address. */
struct import {
	const char *name;
	uint64_t slot;
};
struct import_vec VEC_OF(struct import);

static struct sonde_error *read_imports(Elf *elf, Elf_Scn *section, const GElf_Shdr *header,
					struct import_vec *imports)
{
	Elf_Scn *symbol_section = elf_getscn(elf, header->sh_link);
	Elf_Data *relocations = elf_getdata(section, nullptr);
	Elf_Data *symbols = elf_getdata(symbol_section, nullptr);
	GElf_Shdr symbol_header;
	GElf_Rela relocation;
	GElf_Sym symbol;

	if (!symbols || !gelf_getshdr(symbol_section, &symbol_header))
		return nullptr;
	for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
		uint64_t type = GELF_R_TYPE(relocation.r_info);
		struct import import = { .slot = relocation.r_offset };

		if ((type == R_X86_64_GLOB_DAT || type == R_AARCH64_GLOB_DAT) &&
		    !relocation.r_addend &&
		    gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol) &&
		    (import.name = elf_strptr(elf, symbol_header.sh_link, symbol.st_name)))
			TRY(VEC_PUSH(imports, import));
	}
	return nullptr;
}

/* In the order of their names. The vector must not be freed. */
static struct sonde_error *imports_of(struct memo *memo, const struct import_vec **kept)
{
	AUTO_VEC struct import_vec imports = {};
	Elf *elf = binary_elf(memo->binary);
	GElf_Shdr header;

	if ((*kept = memo_recall(memo, SHELF_IMPORTS, nullptr)))
		return nullptr;
	for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    (header.sh_flags & SHF_ALLOC))
			TRY(read_imports(elf, section, &header, &imports));
	VEC_SORT(&imports, compare_strings);
	TRY_ALLOC(*kept = VEC_KEEP(&memo->arena, &imports));
	return memo_remember(memo, SHELF_IMPORTS, nullptr, *kept);
}

/*
 * A library's own copy of a variable goes unused when the program has one too, as with optind. Its
 * code finds the right one through the global offset table, and so does a probe.
 */
static struct sonde_error *locate_import(struct memo *memo, const char *symbol, struct arena *arena,
					 struct location *location)
{
	const struct import_vec *imports;
	const struct import *import;

	TRY(imports_of(memo, &imports));
	import = bsearch(&symbol, imports->items, imports->count, sizeof(*import), compare_strings);
	if (!import)
		return nullptr;
	return location_in_memory(arena,
				  expr_load(arena, expr_leaf(arena, EXPR_ADDRESS, import->slot),
					    memo->arch->pointer_size),
				  location);
}

struct sonde_error *global_symbol(struct binary *binary, const char *name, struct symbol *found)
{
	AUTO_VEC struct symbol_vec symbols = {};

	*found = (struct symbol){};
	TRY(binary_symbols_named(binary, name, &symbols));
	VEC_FOR_EACH(symbol, &symbols)
		if (symbol->is_global && string_equals(symbol->name, name) &&
		    (!found->name || symbol->is_default_version))
			*found = *symbol;
	return nullptr;
}

struct rebasing {
	struct arena *arena;
	uint64_t text;
};

static const struct expr *from_kernel_text(void *context, const struct expr *address)
{
	const struct rebasing *rebasing = context;

	return expr_offset(rebasing->arena, expr_symbol(rebasing->arena, "_text"),
			   (int64_t)(address->value - rebasing->text));
}

struct sonde_error *global_seen_from_module(struct memo *kernel, struct arena *arena,
					    struct location *location)
{
	struct symbol text;

	TRY(global_symbol(kernel->binary, "_text", &text));
	if (!text.name)
		return location_unavailable(arena, "the kernel image has no symbol _text",
					    location);
	return location_substitute(
		arena,
		(struct substitution){ EXPR_ADDRESS, from_kernel_text,
				       &(struct rebasing){ arena, text.address } },
		location);
}

/* Leaves location empty if the symbol is not known. */
static struct sonde_error *locate_symbol(struct memo *memo, const char *name, struct arena *arena,
					 struct location *location)
{
	struct symbol symbol;

	TRY(global_symbol(memo->binary, name, &symbol));
	if (symbol.name && symbol.kind != SYMBOL_FUNCTION) {
		TRY(location_in_memory(arena, global_address(memo, symbol.address, arena),
				       location));
		return global_on_this_cpu(memo, arena, location);
	}
	if (!memo->kernel)
		return nullptr;
	TRY(locate_symbol(memo->kernel, name, arena, location));
	return location->count ? global_seen_from_module(memo->kernel, arena, location) : nullptr;
}

static bool is_definition(Dwarf_Die *die)
{
	return dwarf_hasattr(die, DW_AT_location) ||
	       dwarf_hasattr_integrate(die, DW_AT_const_value);
}

static struct sonde_error *locate_definition(struct memo *memo, Dwarf_Die *die,
					     const struct type *type, struct arena *arena,
					     struct location *location)
{
	TRY(evaluate_variable(&(struct frame){ .memo = memo, .arena = arena }, die, type,
			      location));
	return global_on_this_cpu(memo, arena, location);
}

static struct sonde_error *is_same_variable(struct memo *memo, Dwarf_Die *a, Dwarf_Die *b,
					    bool *is_same)
{
	enum language language = die_language(a, LANGUAGE_CXX);
	const char *a_name, *b_name;

	*is_same = die_first_declaration(a).addr == die_first_declaration(b).addr;
	if (*is_same || !die_flag(a, DW_AT_external) || !die_flag(b, DW_AT_external))
		return nullptr;
	TRY(qualified_name_of(memo, a, language, &a_name));
	TRY(qualified_name_of(memo, b, language, &b_name));
	*is_same = string_equals(a_name, b_name);
	return nullptr;
}

static struct sonde_error *locate_through_index(struct memo *memo, Dwarf_Die *declaration,
						const struct type *type, struct arena *arena,
						struct location *location)
{
	AUTO_VEC struct die_vec dies = {};
	Dwarf_Die die;
	bool is_same;

	TRY(index_globals_named(memo->binary, dwarf_diename(declaration), &dies));
	VEC_FOR_EACH(ref, &dies) {
		TRY(debuginfo_die(memo->binary, *ref, &die));
		TRY(is_same_variable(memo, declaration, &die, &is_same));
		if (is_same && is_definition(&die))
			TRY(locate_definition(memo, &die, type, arena, location));
		if (!location_why_unavailable(*location))
			break;
	}
	return nullptr;
}

/* NULL if other files cannot refer to it, or its symbol's name is not known. */
static const char *symbol_name_of(Dwarf_Die *die)
{
	if (!die_flag(die, DW_AT_external) || dwarf_hasattr_integrate(die, DW_AT_const_value))
		return nullptr;
	return die_linkage_name(die)
		       ?: dwarf_tag(die) == DW_TAG_member ? nullptr
							  : dwarf_diename(die);
}

struct sonde_error *global_locate(struct memo *memo, Dwarf_Die *die, const struct type *type,
				  struct arena *arena, struct location *location)
{
	enum binary_kind kind = binary_kind(memo->binary);
	const char *symbol = symbol_name_of(die);

	*location = (struct location){};
	if (symbol && kind == BINARY_PROGRAM)
		TRY(locate_import(memo, symbol, arena, location));
	if (!location->count && is_definition(die))
		return locate_definition(memo, die, type, arena, location);
	/* A kernel's units declare thousands, and its symbols answer without opening another unit.
	 */
	if (!location->count && dwarf_diename(die) && (kind == BINARY_PROGRAM || !symbol))
		TRY(locate_through_index(memo, die, type, arena, location));
	if (!location->count && symbol)
		TRY(locate_symbol(memo, symbol, arena, location));
	if (location->count)
		return nullptr;
	return location_unavailable(arena,
				    symbol && dwarf_hasattr(die, DW_AT_declaration)
					    ? "only declared: its definition is not in this file"
					    : REASON_OPTIMIZED_OUT,
				    location);
}
