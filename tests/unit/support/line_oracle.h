/* Checks a unit's line table against the one that libdw reads. */
#ifndef TESTS_UNIT_SUPPORT_LINE_ORACLE_H
#define TESTS_UNIT_SUPPORT_LINE_ORACLE_H

#include "dwarf/debuginfo.h"

/* theirs is the unit, or its skeleton, in a libdw of its own. Adds the rows compared to *total. */
struct sonde_error *compare_lines_with_libdw(struct binary *binary, die_ref unit, Dwarf_Die *theirs,
					     size_t *total);

#endif
