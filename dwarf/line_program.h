/* A unit's line table, read from its line program: libdw has no call for location views. */
#ifndef DWARF_LINE_PROGRAM_H
#define DWARF_LINE_PROGRAM_H

#include "dwarf/debuginfo.h"

struct line_row {
	uint64_t address;
	uint32_t line;
	uint32_t file; /* its number in the unit */
	uint32_t view; /* how many rows came before it at this address */
	uint16_t column;
	bool is_statement : 1;
	bool ends_prologue : 1;
	bool ends_sequence : 1; /* no code: only the end of the row before */
};
struct row_vec VEC_OF(struct line_row);

/* Sets rows, by address and then in the program's order. Code that the linker dropped has none. */
struct sonde_error *line_program_run(struct binary *binary, Dwarf_Die *unit, struct row_vec *rows);

#endif
