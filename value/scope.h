/* The names that are visible at one site, whether DWARF, BTF or an SDT note tells them. */
#ifndef VALUE_SCOPE_H
#define VALUE_SCOPE_H

#include "base/vec.h"
#include "value/location.h"

struct range_vec;
struct variable_vec VEC_OF(struct variable);

enum scope_selection {
	SCOPE_PARAMETERS,
	SCOPE_LOCALS,  /* parameters, then locals and function statics; no hidden ones */
	SCOPE_GLOBALS, /* those of the site's unit */
};

/*
 * A scope lives in the arena that it was opened with, and puts its answers there. A variable that
 * exists but cannot be read is no error: its location gives the reason. Any function may be NULL.
 */
struct scope {
	const struct scope_ops *ops;
	struct arena *arena;
};

struct scope_ops {
	/* The innermost of that name, else a global. SONDE_ERROR_NO_VARIABLE suggests near names.
	 */
	struct sonde_error *(*find_variable)(struct scope *scope, const char *name,
					     struct variable *variable);
	struct sonde_error *(*list_variables)(struct scope *scope, enum scope_selection selection,
					      struct variable_vec *variables);
	/* "struct file", "size_t", "ns::Class". */
	struct sonde_error *(*find_type)(struct scope *scope, const char *name,
					 const struct type **type);
	/* The function's result, as it is at a return; of TYPE_VOID if there is none. */
	struct sonde_error *(*result)(struct scope *scope, struct variable *variable);
	/* The stack pointer before the call: the same at a call's entry and at its return. */
	struct sonde_error *(*frame_address)(struct scope *scope, const struct expr **address);
	/* The lines of the function at which a variable can be read, as "12-15, 20"; may be "". */
	struct sonde_error *(*readable_lines)(struct scope *scope, const char *name,
					      struct text *lines);
	/* Appends the addresses at which a parameter or local can be read. */
	struct sonde_error *(*readable_ranges)(struct scope *scope, const char *name,
					       struct range_vec *ranges);
};

#endif
