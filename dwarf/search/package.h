/* Which package holds a file's debuginfo. */
#ifndef DWARF_SEARCH_PACKAGE_H
#define DWARF_SEARCH_PACKAGE_H

#include "dwarf/binary.h"

/* Appends the next step for a user whose binary has no debuginfo. */
void advise_debug_package(const char *path, enum binary_kind kind, struct text *advice);

#endif
