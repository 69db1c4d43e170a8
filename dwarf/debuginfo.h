/* libdw's view of a binary, and the index into it. For dwarf/ only. */
#ifndef DWARF_DEBUGINFO_H
#define DWARF_DEBUGINFO_H

#include <elfutils/libdw.h>

#include "base/suggest.h"
#include "dwarf/binary.h"
#include "dwarf/line_header.h"
#include "dwarf/point.h"

/* The file that runs; NULL for a binary made from symbols. */
Elf *binary_elf(struct binary *binary);

/* A pointer that one file of dwarf/ keeps with the binary. release runs when that is closed. */
enum binary_attachment { ATTACHED_LINES, ATTACHED_TYPES, ATTACHED_FRAMES, ATTACHMENT_COUNT };
void *binary_attached(const struct binary *binary, enum binary_attachment which);
void binary_attach(struct binary *binary, enum binary_attachment which, void *data,
		   void (*release)(void *data));

/* From .eh_frame, else .debug_frame; NULL if neither covers address. The caller frees it. */
Dwarf_Frame *binary_frame_at(struct binary *binary, uint64_t address);

/* The rest fail as binary_need_debuginfo() does. */

/*
 * A die_ref also says which file the DIE is in: the main one, dwz's alternate, or a .dwo. Each unit
 * may have a Dwarf of its own, so reach other DIEs only through this call and through references.
 */
struct sonde_error *debuginfo_die(struct binary *binary, die_ref ref, Dwarf_Die *die);
die_ref debuginfo_ref(struct binary *binary, Dwarf_Die *die);

/* The raw bytes of a section of the file that die is in, for what libdw has no call for. */
bool debuginfo_section(struct binary *binary, Dwarf_Die *die, const char *name, Elf_Data *data);

/* The header of the line table of die's unit; NULL if that has none. It is read once. */
struct sonde_error *debuginfo_line_header(struct binary *binary, Dwarf_Die *die,
					  const struct line_header **header);

/* The path, as the index has it, of a file number in die's unit; NULL if there is no such file. */
struct sonde_error *debuginfo_file_path(struct binary *binary, Dwarf_Die *die, uint64_t file,
					const char **path);

struct die_vec VEC_OF(die_ref);

/* One function of the source: its copies from all units, which agree on name, file and line. */
struct indexed_function {
	uint32_t number;
	const char *name;	    /* DW_AT_name */
	const char *qualified_name; /* with its namespaces and classes; name if it has none */
	const char *linkage_name;   /* or NULL */
	const char *file;	    /* of its definition, or NULL */
	uint32_t line;
	uint32_t out_of_line_count;
	uint32_t inlined_count;
};
struct function_vec VEC_OF(struct indexed_function);

/* Since Linux 6.10, kmalloc and its kin are macros that call kmalloc_noprof and so on. */
#define ALLOCATOR_SUFFIX "_noprof"

/*
 * The numbers below the count are in the order of the names. Only functions with code are there.
 * One that is found by its name or its file may have another number besides.
 */
struct sonde_error *index_function_count(struct binary *binary, size_t *count);
struct indexed_function index_function(const struct binary *binary, size_t number);
struct sonde_error *index_offer_functions(struct binary *binary, struct suggestions *suggestions);
/* Appends those whose name (less any template arguments) or linkage name is name. */
struct sonde_error *index_functions_named(struct binary *binary, const char *name,
					  struct function_vec *functions);
/* Whether there is any, in the whole index. */
struct sonde_error *index_has_function(struct binary *binary, const char *name, bool *has);
/*
 * Appends those whose code these symbols are, in a kernel, where name has matched their names. The
 * copies in units that have none of the symbols may be missing.
 */
struct sonde_error *index_functions_of_symbols(struct binary *binary, const char *name,
					       const struct symbol_vec *symbols,
					       struct function_vec *functions);

/* A DW_TAG_subprogram with code, or a DW_TAG_inlined_subroutine. */
struct indexed_copy {
	die_ref die;
	die_ref subprogram; /* the out-of-line function that holds it; die itself if not inlined */
	uint64_t subprogram_entry;
	uint32_t subprogram_number;
};
struct copy_vec VEC_OF(struct indexed_copy);
struct sonde_error *index_copies(struct binary *binary, uint32_t function, struct copy_vec *copies);
/* One of those, by its place among them. */
struct indexed_copy index_copy(const struct binary *binary, uint32_t function, uint32_t place);

/* The whole index numbers its subprograms unit by unit, and so mostly in the order of addresses. */
size_t index_subprogram_count(const struct binary *binary);
uint64_t index_subprogram_entry(const struct binary *binary, size_t number);

/* Definitions outside functions, by DW_AT_name. A type that many units repeat may come once. */
struct sonde_error *index_globals_named(struct binary *binary, const char *name,
					struct die_vec *dies);
struct sonde_error *index_types_named(struct binary *binary, const char *name,
				      struct die_vec *dies);

/* The unit whose code covers address, a split unit for its skeleton; 0 if none does. */
struct sonde_error *index_unit_at(struct binary *binary, uint64_t address, die_ref *unit);

/* Any function that is asked for may be a file, but a kernel's files all have suffixes. */
static inline bool index_may_have_file(const struct binary *binary, const char *file_name)
{
	return binary_kind(binary) == BINARY_PROGRAM || strchr(file_name, '.');
}

/*
 * Appends the source files whose last component is file_name, or all if that is NULL. Each comes
 * once, with "." and ".." resolved, as in indexed_function.file.
 */
struct sonde_error *index_files(struct binary *binary, const char *file_name,
				struct string_vec *paths);
/* Appends the functions that are defined in that file. */
struct sonde_error *index_file_functions(struct binary *binary, const char *path,
					 struct function_vec *functions);
/* The units whose line tables list that file. */
struct sonde_error *index_file_units(struct binary *binary, const char *path,
				     struct die_vec *units);

#endif
