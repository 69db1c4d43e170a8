/* Checks the index of a binary against a walk of its DWARF that uses only libdwfl and libdw. */
#ifndef TESTS_UNIT_SUPPORT_INDEX_ORACLE_H
#define TESTS_UNIT_SUPPORT_INDEX_ORACLE_H

#include "dwarf/binary.h"

struct oracle_counts {
	size_t out_of_line;
	size_t inlined;
	size_t globals;
	size_t types;
};

/* Fails with the first difference. dwarf_path is a file from which libdwfl finds the same DWARF. */
struct sonde_error *compare_index_with_libdw(struct binary *binary, const char *dwarf_path,
					     struct oracle_counts *counts);

#endif
