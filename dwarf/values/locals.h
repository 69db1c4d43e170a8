/* Which parameters and locals a statement can see. */
#ifndef DWARF_VALUES_LOCALS_H
#define DWARF_VALUES_LOCALS_H

#include "dwarf/values/memo.h"

struct local {
	const char *name;
	/* Abstract if the compiler left the variable out of this copy of the function. */
	Dwarf_Die die;
	Dwarf_Die block;      /* or the function */
	const void *identity; /* the addr of its abstract DIE */
	uint32_t depth;	      /* of its block; the function's is 0 */
	bool is_parameter;
	bool is_result; /* Go declares its results as parameters */
	bool is_boxed;	/* Go: it moved to the heap, and die is that of a pointer to it */
	bool is_abstract;
	/* The statement that declares it has not run yet. */
	bool is_pending;
	/* Its block ends or starts at this very address, and may not hold the statement. */
	bool is_doubtful;
};
struct local_vec VEC_OF(struct local);

/* Those of the function itself, parameters first, and then of each block that holds the point. */
struct sonde_error *locals_at(struct memo *memo, Dwarf_Die *function,
			      const struct code_point *point, struct local_vec *locals);

/* Whether its location is one expression for all of its block, or a list. It may have neither. */
bool local_has_one_home(const struct local *local);
bool local_has_list(const struct local *local);

#endif
