/*
 * Relocating a module's sections for the addresses that they were given. libdwfl does this only for
 * absolute relocations in debug sections; jump tables, bug tables and x86 calls are relative.
 * What lies outside the module counts as being at address 0.
 */
#include <limits.h>

#include "dwarf/elf/file.h"

struct relocation_kind {
	uint16_t machine;
	uint32_t type;
	uint8_t size;
	bool is_relative;
};

static const struct relocation_kind kinds[] = {
	{ EM_X86_64, R_X86_64_32, 4, false },	   { EM_X86_64, R_X86_64_64, 8, false },
	{ EM_X86_64, R_X86_64_32S, 4, false },	   { EM_X86_64, R_X86_64_PC32, 4, true },
	{ EM_X86_64, R_X86_64_PLT32, 4, true },	   { EM_X86_64, R_X86_64_PC64, 8, true },
	{ EM_AARCH64, R_AARCH64_ABS32, 4, false }, { EM_AARCH64, R_AARCH64_ABS64, 8, false },
	{ EM_AARCH64, R_AARCH64_PREL32, 4, true }, { EM_AARCH64, R_AARCH64_PREL64, 8, true },
};

static const struct relocation_kind *kind_of(uint16_t machine, uint64_t type)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].type == type && kinds[i].machine == machine)
			return &kinds[i];
	return nullptr;
}

/* What a relocation's r_info stands for. */
struct referent {
	uint64_t info;
	const struct relocation_kind *kind; /* NULL if it cannot be applied */
	uint64_t address;
};

static struct referent referent_of(const struct elf_symbols *symbols, uint64_t info)
{
	struct elf_symbol symbol;

	if (!elf_symbol_get(symbols, GELF_R_SYM(info), &symbol))
		return (struct referent){ .info = info };
	return (struct referent){ info, kind_of(symbols->file->header.e_machine, GELF_R_TYPE(info)),
				  symbol.entry.st_value };
}

void elf_relocate(const struct elf_file *file, const struct elf_section *section, uint8_t *bytes,
		  size_t size)
{
	if (!section->relocations)
		return;
	Elf_Data *data = elf_getdata(section->relocations->handle, nullptr);
	struct elf_symbols symbols = elf_symbols_of(
		file, elf_section_numbered(file, section->relocations->header.sh_link));
	struct referent referent = {};
	GElf_Rela relocation;

	for (int i = 0; i < INT_MAX && gelf_getrela(data, i, &relocation); i++) {
		/* Most are like the one before: offsets into .debug_str. */
		if (relocation.r_info != referent.info)
			referent = referent_of(&symbols, relocation.r_info);
		const struct relocation_kind *kind = referent.kind;

		if (!kind || relocation.r_offset > size || kind->size > size - relocation.r_offset)
			continue;
		uint64_t value = referent.address + (uint64_t)relocation.r_addend;
		if (kind->is_relative)
			value -= section->header.sh_addr + relocation.r_offset;
		value = htole64(value);
		memcpy(bytes + relocation.r_offset, &value, kind->size);
	}
}
