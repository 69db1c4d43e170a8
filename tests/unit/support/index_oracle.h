/* Checks the index and the line tables of a binary against what libdwfl and libdw alone read. */
#ifndef TESTS_UNIT_SUPPORT_INDEX_ORACLE_H
#define TESTS_UNIT_SUPPORT_INDEX_ORACLE_H

#include "dwarf/binary.h"

struct oracle_counts {
	size_t out_of_line;
	size_t inlined;
	size_t globals;
	size_t types;
	size_t rows; /* of line tables, which are not compared in a module */
};

/* Fails with the first difference. dwarf_path is a file from which libdwfl finds the same DWARF. */
struct sonde_error *compare_index_with_libdw(struct binary *binary, const char *dwarf_path,
					     struct oracle_counts *counts);

#endif
