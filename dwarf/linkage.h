/* What a program or library tells the dynamic linker. Strings live as long as the binary. */
#ifndef DWARF_LINKAGE_H
#define DWARF_LINKAGE_H

#include "dwarf/binary.h"

enum load_kind {
	LOAD_NEVER, /* an object file or a core dump */
	LOAD_AT_LINK_ADDRESS,
	LOAD_ANYWHERE,
};

/* Any string may be NULL. */
struct linkage {
	const char *interpreter;
	const char *soname;
	const char *rpath;
	const char *runpath;
	struct string_vec needed;
};

enum load_kind linkage_load_kind(struct binary *binary);

struct sonde_error *linkage_read(struct binary *binary, struct linkage *linkage);
void linkage_free(struct linkage *linkage);

/* Appends the mangled names of the functions that it leaves to libraries. */
struct sonde_error *linkage_imports(struct binary *binary, struct string_vec *names);

/* Whether others can link to a symbol of that mangled name. It needs no debug file. */
bool linkage_exports(struct binary *binary, const char *name);

/* Whether address is in the PLT. */
bool is_linkage_stub(struct binary *binary, uint64_t address);

/* Whether an earlier writable segment also maps the page at a file offset, as lld has it. */
bool linkage_maps_page_twice(struct binary *binary, uint64_t offset);

/* The link-time address that the pointer at address holds once the file is loaded. */
bool linkage_pointer_at(struct binary *binary, uint64_t address, uint64_t *pointer);

#endif
