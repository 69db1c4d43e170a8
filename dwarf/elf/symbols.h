/* Reading the symbols that an ELF file defines. */
#ifndef DWARF_ELF_SYMBOLS_H
#define DWARF_ELF_SYMBOLS_H

#include "dwarf/elf/file.h"

/* Appends those of .symtab and .dynsym, with any repeats. Their strings live as long as file. */
struct sonde_error *elf_file_symbols(struct elf_file *file, struct symbol_vec *symbols);

/* From .symtab alone. Returns whether there is one. */
bool elf_file_object_called(const struct elf_file *file, const char *name, struct symbol *object);

#endif
