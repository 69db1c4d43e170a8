/* Symbol names as programmers write them. */
#ifndef DWARF_DEMANGLE_H
#define DWARF_DEMANGLE_H

#include "base/text.h"

enum demangle_style {
	DEMANGLE_NAME,	    /* net::Conn::send */
	DEMANGLE_SIGNATURE, /* net::Conn::send(char const*) */
};

/* Whether name looks like a C++ or Rust symbol. */
bool is_mangled(const char *name);

/*
 * Appends a C++ or Rust symbol demangled, without Rust's hashes and without a clone's suffix. Any
 * other name is appended as it is, and so is one that libiberty cannot read, as many with C++20's
 * constraints are: is_mangled() then holds for the result.
 */
void text_add_demangled(struct text *text, const char *name, enum demangle_style style);

/* The same as a string: name itself if it is not mangled, and NULL if memory ran out. */
const char *demangle(struct arena *arena, const char *name, enum demangle_style style);

/* The length of name without the suffixes that compilers give to clones and pieces: ".isra.0". */
size_t symbol_stem_length(const char *name);

/* Whether it is a part of a C++ coroutine that runs after the call. name may be NULL. */
bool symbol_resumes_coroutine(const char *name);
/* Whether it is that, or a .cold or .part piece: code that is entered once the call has begun. */
bool symbol_is_piece(const char *name);

#endif
