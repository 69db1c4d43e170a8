/*
 * One ELF file with its debuginfo. Addresses are link-time addresses; a kernel module's sections
 * are laid out at made-up ones that its symbols and DWARF agree on. Symbols, debuginfo and the
 * index are each loaded when first needed. All that a binary hands out lives as long as it does.
 */
#ifndef DWARF_BINARY_H
#define DWARF_BINARY_H

#include "base/arch.h"
#include "base/text.h"
#include "base/vec.h"

struct binary;

/* Where to look for things. It must outlive the binaries. Lists end with NULL; any may be NULL. */
struct search_paths {
	const char *root;	/* --symfs, or /proc/PID/root */
	const char *debug_file; /* tried first */
	const char *const *debug_dirs;
	const char *const *source_dirs;
	const char *cache_dir;
	/* Fail if something cannot be stored in the cache, which otherwise costs only time. */
	bool must_cache;
	struct sonde_observer observer;
};

enum binary_kind { BINARY_PROGRAM, BINARY_KERNEL, BINARY_MODULE };

enum symbol_kind { SYMBOL_FUNCTION, SYMBOL_INDIRECT_FUNCTION, SYMBOL_OBJECT, SYMBOL_OTHER };

struct symbol {
	const char *name;    /* mangled, without its version */
	const char *version; /* or NULL */
	uint64_t address;
	uint64_t size;
	enum symbol_kind kind;
	bool is_global;
	bool is_default_version; /* name@@version: the one that a program linked now gets */
};
struct symbol_vec VEC_OF(struct symbol);

struct section {
	const char *name;
	uint64_t address;
	uint64_t size;
	bool is_code;
};

/* Opens a program, library, vmlinux or module, compressed or not. */
struct sonde_error *binary_open(const char *path, const struct search_paths *search,
				struct binary **binary);

/* Opens the debug file of a build, from the debug folders or debuginfod. name is for the error. */
struct sonde_error *binary_open_by_build_id(const char *build_id, const char *name,
					    const struct search_paths *search,
					    struct binary **binary);

/* A binary that has symbols and nothing else, as a kernel known from kallsyms has. */
struct symbol_source {
	const char *name;
	enum binary_kind kind;
	const struct arch *arch;
	const char *build_id; /* or NULL */
	/* What they depend on besides the build, as any text; NULL if they cannot be cached. */
	const char *inputs;
	/* Called unless they are in the cache. One of size 0 reaches to the next. */
	struct sonde_error *(*list)(void *context, struct symbol_vec *symbols);
	void *context;
};
struct sonde_error *binary_from_symbols(const struct symbol_source *source,
					const struct search_paths *search, struct binary **binary);

/* Whether a look at its unwind tables has found nothing only because memory ran out. */
bool binary_has_lacked_memory(const struct binary *binary);

void binary_close(struct binary *binary);
DEFINE_AUTO_POINTER(struct binary, binary_close)

const char *binary_path(const struct binary *binary);
enum binary_kind binary_kind(const struct binary *binary);
const struct arch *binary_arch(const struct binary *binary); /* NULL if unknown */
const char *binary_build_id(const struct binary *binary);    /* in hex, or NULL */
const struct search_paths *binary_search_paths(const struct binary *binary);

/* Whether it is a separate debug file: one that describes code but does not hold it. */
bool binary_is_debug_file(const struct binary *binary);

/* NULL if it has DWARF; else SONDE_ERROR_NO_DEBUGINFO, with the places tried and the package. */
struct sonde_error *binary_need_debuginfo(struct binary *binary);
bool binary_has_debuginfo(struct binary *binary);

/* A source file from debuginfod, by its path in the index; *local_path is NULL if there is none. */
struct sonde_error *binary_fetch_source(struct binary *binary, const char *path,
					const char **local_path);

/* Builds the symbol table and the index now, so that they are in the cache. */
struct sonde_error *binary_warm(struct binary *binary, size_t *symbol_count,
				size_t *function_count);

/* Defined symbols, from .symtab, .dynsym, MiniDebugInfo and the debug file, each once. */
struct sonde_error *binary_symbol_count(struct binary *binary, size_t *count);
/* In the order of their addresses; number is below what binary_symbol_count() gave. */
struct symbol binary_symbol(const struct binary *binary, size_t number);
/* Appends those called name, and those called name.SUFFIX: clones and cold parts. */
struct sonde_error *binary_symbols_named(struct binary *binary, const char *name,
					 struct symbol_vec *symbols);
/* The first object of that name, or a NULL name. It is quicker than building the table of all. */
struct sonde_error *binary_object_called(struct binary *binary, const char *name,
					 struct symbol *object);
/* The symbol that covers address, the best of its aliases; its name is NULL if none does. */
struct sonde_error *binary_symbol_at(struct binary *binary, uint64_t address,
				     struct symbol *symbol);
/* Appends all that start at address. */
struct sonde_error *binary_symbols_at(struct binary *binary, uint64_t address,
				      struct symbol_vec *symbols);

bool binary_section_named(struct binary *binary, const char *name, struct section *section);
bool binary_section_at(struct binary *binary, uint64_t address, struct section *section);

/* The file's bytes for an address, relocated in a module; NULL if it does not hold size of them. */
const uint8_t *binary_bytes(struct binary *binary, uint64_t address, size_t size);

/* The bytes of any section, loaded or not, such as .BTF; NULL if the file has none for it. */
const uint8_t *binary_section_bytes(struct binary *binary, const char *name, size_t *size);

/* Through the program headers of the file that runs, never the debug file's. */
bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset);
bool binary_address_of(const struct binary *binary, uint64_t offset, uint64_t *address);

/* Bytes that are worth keeping between runs. They are checked in full each time they are loaded. */
struct derivation {
	const char *kind; /* lower-case letters */
	uint32_t version; /* raise it when build changes */
	/* What they depend on, other than the binary's files, as any text; or NULL. */
	const char *inputs;
	struct sonde_error *(*build)(void *context, struct text *bytes);
	void *context;
};

/* From the cache, or else built and stored there. The bytes are aligned for any type. */
struct sonde_error *binary_cached_blob(struct binary *binary, const struct derivation *derivation,
				       const void **bytes, size_t *size);

#endif
