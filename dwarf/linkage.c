#include "dwarf/linkage.h"

#include <gelf.h>
#include <limits.h>

#include "base/cursor.h"
#include "dwarf/debuginfo.h"

/* The entries of one section, and the strings that they name. */
struct table {
	Elf *elf;
	Elf_Scn *section;
	GElf_Shdr header;
	Elf_Data *data;
};

/* Steps to the next section of a type that is loaded. A new table has only elf set. */
static bool next_table(struct table *table, uint32_t type)
{
	while ((table->section = elf_nextscn(table->elf, table->section))) {
		if (!gelf_getshdr(table->section, &table->header) ||
		    table->header.sh_type != type || !(table->header.sh_flags & SHF_ALLOC))
			continue;
		table->data = elf_getdata(table->section, nullptr);
		if (table->data)
			return true;
	}
	return false;
}

static const char *table_string(const struct table *table, uint64_t offset)
{
	return elf_strptr(table->elf, table->header.sh_link, offset);
}

static bool table_symbol(const struct table *table, uint64_t number, GElf_Sym *symbol)
{
	return number < INT_MAX && gelf_getsym(table->data, (int)number, symbol);
}

enum load_kind linkage_load_kind(struct binary *binary)
{
	GElf_Ehdr header;

	if (!gelf_getehdr(binary_elf(binary), &header))
		return LOAD_NEVER;
	if (header.e_type == ET_EXEC)
		return LOAD_AT_LINK_ADDRESS;
	return header.e_type == ET_DYN ? LOAD_ANYWHERE : LOAD_NEVER;
}

static const char *interpreter_of(struct binary *binary)
{
	struct section section;

	if (!binary_section_named(binary, ".interp", &section))
		return nullptr;
	const uint8_t *bytes = binary_bytes(binary, section.address, section.size);
	struct cursor cursor = cursor_over(bytes, bytes ? section.size : 0);
	const char *path = cursor_string(&cursor);
	return *path ? path : nullptr;
}

struct sonde_error *linkage_read(struct binary *binary, struct linkage *linkage)
{
	struct table table = { .elf = binary_elf(binary) };
	GElf_Dyn entry;

	*linkage = (struct linkage){ .interpreter = interpreter_of(binary) };
	if (!next_table(&table, SHT_DYNAMIC))
		return nullptr;
	for (int i = 0; gelf_getdyn(table.data, i, &entry) && entry.d_tag != DT_NULL; i++) {
		const char *string = table_string(&table, entry.d_un.d_val);

		if (entry.d_tag == DT_NEEDED && string)
			TRY(VEC_PUSH(&linkage->needed, string));
		else if (entry.d_tag == DT_SONAME)
			linkage->soname = string;
		else if (entry.d_tag == DT_RPATH)
			linkage->rpath = string;
		else if (entry.d_tag == DT_RUNPATH)
			linkage->runpath = string;
	}
	return nullptr;
}

void linkage_free(struct linkage *linkage)
{
	vec_free(&linkage->needed);
}

struct sonde_error *linkage_imports(struct binary *binary, struct string_vec *names)
{
	struct table table = { .elf = binary_elf(binary) };
	GElf_Sym symbol;

	if (!next_table(&table, SHT_DYNSYM))
		return nullptr;
	for (uint64_t i = 1; table_symbol(&table, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);

		if (symbol.st_shndx != SHN_UNDEF || type == STT_OBJECT || type == STT_TLS)
			continue;
		const char *name = table_string(&table, symbol.st_name);
		if (name)
			TRY(VEC_PUSH(names, name));
	}
	return nullptr;
}

bool linkage_exports(struct binary *binary, const char *name)
{
	struct table table = { .elf = binary_elf(binary) };
	GElf_Sym symbol;

	if (!next_table(&table, SHT_DYNSYM))
		return false;
	for (uint64_t i = 1; table_symbol(&table, i, &symbol); i++)
		if (symbol.st_shndx != SHN_UNDEF &&
		    string_equals(table_string(&table, symbol.st_name), name))
			return true;
	return false;
}

bool is_linkage_stub(struct binary *binary, uint64_t address)
{
	struct section section;

	return binary_section_at(binary, address, &section) &&
	       (starts_with(section.name, ".plt") || string_equals(section.name, ".iplt"));
}

bool linkage_maps_page_twice(struct binary *binary, uint64_t offset)
{
	uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(binary_elf(binary), i, &segment); i++) {
		uint64_t end = segment.p_offset + segment.p_filesz;

		if (segment.p_type == PT_LOAD && segment.p_flags & PF_W && end <= offset &&
		    offset < roundup(end, page))
			return true;
	}
	return false;
}

static bool relocated_value(Elf *elf, const GElf_Rela *relocation, uint64_t *value)
{
	uint64_t type = GELF_R_TYPE(relocation->r_info);
	struct table symbols = { .elf = elf };
	GElf_Sym symbol;

	*value = (uint64_t)relocation->r_addend;
	if (!GELF_R_SYM(relocation->r_info))
		return type == R_X86_64_RELATIVE || type == R_AARCH64_RELATIVE;
	if (!next_table(&symbols, SHT_DYNSYM) ||
	    !table_symbol(&symbols, GELF_R_SYM(relocation->r_info), &symbol))
		return false;
	*value += symbol.st_value;
	return symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC;
}

bool linkage_pointer_at(struct binary *binary, uint64_t address, uint64_t *pointer)
{
	struct table table = { .elf = binary_elf(binary) };
	const uint8_t *bytes = binary_bytes(binary, address, sizeof(*pointer));
	GElf_Rela relocation;

	if (!bytes)
		return false;
	while (next_table(&table, SHT_RELA))
		for (int i = 0; gelf_getrela(table.data, i, &relocation); i++)
			if (relocation.r_offset == address)
				return relocated_value(table.elf, &relocation, pointer);
	memcpy(pointer, bytes, sizeof(*pointer));
	return true;
}
