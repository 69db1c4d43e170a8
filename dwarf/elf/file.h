/*
 * One ELF file, unpacked if it is compressed. Its bytes are private to this process, so sections
 * are relocated in place. The sections of a relocatable file are given addresses.
 */
#ifndef DWARF_ELF_FILE_H
#define DWARF_ELF_FILE_H

#include <gelf.h>

#include "base/cursor.h"
#include "dwarf/binary.h"
#include "dwarf/cache/blob.h"

struct elf_section {
	const char *name;
	Elf_Scn *handle;
	GElf_Shdr header;
	/* Those that are still to be applied to it, or NULL. */
	const struct elf_section *relocations;
};

struct elf_file {
	const char *path;
	const struct search_paths *search;
	Elf *elf;
	GElf_Ehdr header;
	struct elf_section *sections;
	size_t section_count;
	const char *build_id; /* in hex, or NULL */
	/* Changes when the file's contents can have changed. */
	uint64_t stamp;
	/* Set only while they are of use: see keeps_descriptor(). */
	int fd;
	struct cursor mapping;
	struct blob unpacked;
	/* The debug sections that had to be inflated or relocated. */
	struct blob prepared;
	struct arena arena;
};

struct sonde_error *elf_file_open(const char *path, const struct search_paths *search,
				  struct elf_file **file);

/* The file that a section of outer holds in compressed form. */
struct sonde_error *elf_file_open_embedded(struct elf_file *outer, struct elf_section *section,
					   struct elf_file **file);

void elf_file_close(struct elf_file *file);
DEFINE_AUTO_POINTER(struct elf_file, elf_file_close)

/* Gives the sections of a module's debug file the addresses that they have in the module. */
struct sonde_error *elf_file_follow_layout(struct elf_file *file, const struct elf_file *module);

/* Copies bytes that libelf has given, if it can without mapping their page. file may be NULL. */
void elf_file_peek(const struct elf_file *file, const void *bytes, void *copy, size_t size);

/* Lets go of the pages of bytes that libelf has given, if they can be read from the file again. */
void elf_file_release(const struct elf_file *file, const void *bytes, size_t size);

/* NULL if there is none. */
struct elf_section *elf_section_named(const struct elf_file *file, const char *name);
struct elf_section *elf_section_of_type(const struct elf_file *file, uint32_t type);
struct elf_section *elf_section_numbered(const struct elf_file *file, size_t number);

/* Whether it takes up addresses when the file is loaded. */
bool elf_section_is_loaded(const struct elf_section *section);

static inline struct cursor cursor_over_data(const Elf_Data *data)
{
	return data && data->d_buf ? cursor_over(data->d_buf, data->d_size)
				   : cursor_over(nullptr, 0);
}

/* NULL unless a terminated string starts there. */
static inline const char *string_at(const struct cursor *section, uint64_t offset)
{
	size_t size = (size_t)(section->end - section->start);

	/* A section of strings ends with a terminator, which saves looking at the string itself. */
	if (offset >= size ||
	    (section->end[-1] && !memchr(section->start + offset, '\0', size - offset)))
		return nullptr;
	return (const char *)section->start + offset;
}

/* As they are in the file; empty for a NULL section, and for one without contents. */
struct cursor elf_section_bytes(const struct elf_section *section);

struct elf_symbols {
	const struct elf_file *file;
	Elf_Data *entries;
	Elf_Data *section_numbers;
	struct cursor names;
	size_t count;
};

struct elf_symbol {
	const char *name;
	GElf_Sym entry;			   /* with an address as its value, in a module too */
	const struct elf_section *section; /* NULL if it is undefined or absolute */
};

/* table may be NULL, and then has no symbols. */
struct elf_symbols elf_symbols_of(const struct elf_file *file, const struct elf_section *table);
bool elf_symbol_get(const struct elf_symbols *symbols, size_t number, struct elf_symbol *symbol);

/* Applies the relocations of data, and those of x86-64 code, to bytes: the section's contents. */
void elf_relocate(const struct elf_file *file, const struct elf_section *section, uint8_t *bytes,
		  size_t size);

bool elf_file_has_dwarf(const struct elf_file *file);

/* Makes libelf give all debug sections inflated and relocated. The work is cached. */
struct sonde_error *elf_file_prepare_dwarf(struct elf_file *file);

/* A prepared section such as ".debug_info", which may be called .zdebug_info or .debug_info.dwo. */
Elf_Data *elf_debug_section(Elf *elf, const char *name);
/* The same; empty if there is no such section. */
struct cursor elf_debug_bytes(Elf *elf, const char *name);

#endif
