#include "dwarf/elf/symbols.h"

enum { VERSION_IS_HIDDEN = 0x8000 };

struct versions {
	struct string_vec names; /* by their numbers */
	struct cursor of_symbols;
};

static void versions_free(struct versions *versions)
{
	vec_free(&versions->names);
}

static struct sonde_error *read_versions(const struct elf_file *file, struct versions *versions)
{
	const struct elf_section *section = elf_section_of_type(file, SHT_GNU_verdef);
	struct cursor cursor = elf_section_bytes(section);

	versions->of_symbols = elf_section_bytes(elf_section_of_type(file, SHT_GNU_versym));
	for (uint64_t offset = 0, step = 1; step; offset += step) {
		GElf_Verdef definition;

		cursor_seek(&cursor, offset);
		const void *bytes = cursor_bytes(&cursor, sizeof(definition));
		if (!bytes)
			break;
		memcpy(&definition, bytes, sizeof(definition));
		step = definition.vd_next;
		/* The base version is only the name of the file. */
		if (definition.vd_flags & VER_FLG_BASE)
			continue;
		while (versions->names.count <= definition.vd_ndx)
			TRY(VEC_PUSH(&versions->names, nullptr));
		cursor_seek(&cursor, offset + definition.vd_aux);
		versions->names.items[definition.vd_ndx] =
			elf_strptr(file->elf, section->header.sh_link, cursor_u32(&cursor));
	}
	return nullptr;
}

static void set_dynamic_version(struct symbol *symbol, size_t number, struct versions *versions)
{
	cursor_seek(&versions->of_symbols, number * sizeof(GElf_Versym));
	uint16_t entry = cursor_u16(&versions->of_symbols);
	size_t version = entry % VERSION_IS_HIDDEN;

	symbol->version =
		version < versions->names.count ? versions->names.items[version] : nullptr;
	symbol->is_default_version = symbol->version && !(entry & VERSION_IS_HIDDEN);
}

/* In .symtab a version is part of the name. */
static struct sonde_error *split_version(struct symbol *symbol, struct arena *arena)
{
	const char *mark = strchr(symbol->name, '@');

	if (!mark || mark == symbol->name)
		return nullptr;
	symbol->is_default_version = mark[1] == '@';
	symbol->version = mark + (symbol->is_default_version ? 2 : 1);
	symbol->name = arena_strndup(arena, symbol->name, (size_t)(mark - symbol->name));
	TRY_ALLOC(symbol->name);
	return nullptr;
}

/* False for what names no place in memory. */
static bool classify(const struct elf_symbol *found, enum symbol_kind *kind)
{
	if (!found->section || !(found->section->header.sh_flags & SHF_ALLOC) || !*found->name)
		return false;
	switch (GELF_ST_TYPE(found->entry.st_info)) {
	case STT_FUNC:
		/* A third of a kernel's symbols name only the padding before a function. */
		*kind = SYMBOL_FUNCTION;
		return !starts_with(found->name, "__pfx_");
	case STT_GNU_IFUNC:
		*kind = SYMBOL_INDIRECT_FUNCTION;
		return true;
	case STT_OBJECT:
		*kind = SYMBOL_OBJECT;
		return true;
	case STT_NOTYPE:
		/*
		 * Not arm64's marks between code and data, an assembler's local labels, or the
		 * kernel's three or four on the records of each export.
		 */
		*kind = SYMBOL_OTHER;
		return *found->name != '$' && !starts_with(found->name, ".L") &&
		       !starts_with(found->name, "__kstrtab") &&
		       !starts_with(found->name, "__ksymtab_") &&
		       !starts_with(found->name, "__crc_");
	default:
		return false;
	}
}

static struct symbol symbol_of(const struct elf_symbol *found)
{
	return (struct symbol){
		.name = found->name,
		.address = found->entry.st_value,
		.size = found->entry.st_size,
		.is_global = GELF_ST_BIND(found->entry.st_info) != STB_LOCAL,
	};
}

static struct sonde_error *read_table(struct elf_file *file, uint32_t type,
				      struct symbol_vec *symbols)
{
	struct elf_symbols table = elf_symbols_of(file, elf_section_of_type(file, type));
	AUTO(versions_free) struct versions versions = {};
	struct elf_symbol found;

	if (type == SHT_DYNSYM)
		TRY(read_versions(file, &versions));
	TRY(VEC_RESERVE(symbols, table.count));
	for (size_t i = 0; elf_symbol_get(&table, i, &found); i++) {
		struct symbol symbol = symbol_of(&found);

		if (!classify(&found, &symbol.kind))
			continue;
		if (type == SHT_DYNSYM)
			set_dynamic_version(&symbol, i, &versions);
		else
			TRY(split_version(&symbol, &file->arena));
		TRY(VEC_PUSH(symbols, symbol));
	}
	return nullptr;
}

struct sonde_error *elf_file_symbols(struct elf_file *file, struct symbol_vec *symbols)
{
	TRY(read_table(file, SHT_SYMTAB, symbols));
	return read_table(file, SHT_DYNSYM, symbols);
}

bool elf_file_object_called(const struct elf_file *file, const char *name, struct symbol *object)
{
	struct elf_symbols table = elf_symbols_of(file, elf_section_of_type(file, SHT_SYMTAB));
	struct elf_symbol found;

	for (size_t i = 0; elf_symbol_get(&table, i, &found); i++) {
		if (GELF_ST_TYPE(found.entry.st_info) == STT_OBJECT && !strcmp(found.name, name)) {
			*object = symbol_of(&found);
			return classify(&found, &object->kind);
		}
	}
	return false;
}
