/* What has been decoded of a unit's code, kept for the next question. For dwarf/ only. */
#ifndef DWARF_CODE_UNIT_H
#define DWARF_CODE_UNIT_H

#include "base/hash.h"
#include "dwarf/line_program.h"

/* A stretch of code of an out-of-line function. */
struct unit_function {
	uint64_t start;
	uint64_t end;
	die_ref die;
};

struct code_unit {
	struct binary *binary;
	die_ref ref;
	Dwarf_Die die;
	struct row_vec rows;
	struct VEC_OF(struct unit_function) functions; /* by address */
	struct die_vec without_code;	  /* definitions that gcc folded into their twins */
	struct address_vec thunk_targets; /* see folding.c */
	bool has_rows, has_functions, has_thunk_targets;
	struct body *bodies;		/* a hash table in arena */
	struct inlined_origin *origins; /* see body.c */
	struct arena arena;
	size_t arena_size; /* roughly */
	UT_hash_handle hh;
};

/* Only so many are kept: opening a unit may close any other, with all that came from it. */
struct sonde_error *code_unit_open(struct binary *binary, die_ref ref, struct code_unit **unit);

bool code_unit_is_c(struct code_unit *unit);

struct sonde_error *code_unit_need_rows(struct code_unit *unit);
struct sonde_error *code_unit_need_functions(struct code_unit *unit);

/* The out-of-line function that covers address, or 0. */
struct sonde_error *code_unit_function_at(struct code_unit *unit, uint64_t address, die_ref *die);

/* A demangled name that lives as long as the binary. symbol must do so too. */
struct sonde_error *binary_demangle(struct binary *binary, const char *symbol, const char **name);

#endif
