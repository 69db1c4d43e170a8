/* Whether what the user wrote names a function, by the habits of each language. */
#ifndef DWARF_FUNCTION_NAME_H
#define DWARF_FUNCTION_NAME_H

#include "base/text.h"

/* Appends the last part of a name, without template arguments or parameters. */
void function_name_base(const char *name, struct text *base);

/* Appends the scope just before that part, if a mangled name would spell it out. */
void function_name_scope(const char *name, struct text *scope);

/*
 * For C, C++ and Rust. written may leave out leading scopes, template arguments and parameters, and
 * may call a trait's method after the type or the trait. A leading "::" leaves out no scope.
 */
bool function_name_matches(const char *written, const char *name);

/* written may leave out the folders of the package, and type arguments. */
bool go_name_matches(const char *written, const char *name);

/* A glob matches all of the name, or what follows any "::" in it. */
bool glob_matches_function(const char *glob, const char *name);

#endif
