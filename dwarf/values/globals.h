/* Variables at fixed addresses. */
#ifndef DWARF_VALUES_GLOBALS_H
#define DWARF_VALUES_GLOBALS_H

#include "dwarf/values/memo.h"
#include "value/scope.h"

/* What a link-time address in the debuginfo is at run time. */
const struct expr *global_address(struct memo *memo, uint64_t address, struct arena *arena);

/* die defines or only declares a global, a function's static or a static member. */
struct sonde_error *global_locate(struct memo *memo, Dwarf_Die *die, const struct type *type,
				  struct arena *arena, struct location *location);

/* Makes the location of a variable in the per-CPU section that of the current CPU's copy. */
struct sonde_error *global_on_this_cpu(struct memo *memo, struct arena *arena,
				       struct location *location);

/* Restates a location in the kernel for a probe in a module. */
struct sonde_error *global_seen_from_module(struct memo *kernel, struct arena *arena,
					    struct location *location);

/* The exported symbol of that name; found->name is NULL if there is none. */
struct sonde_error *global_symbol(struct binary *binary, const char *name, struct symbol *found);

/* From where a global's name is looked up. Both DIEs have a NULL addr where there is no DWARF. */
struct viewpoint {
	struct memo *memo;
	struct arena *arena;
	Dwarf_Die function;
	Dwarf_Die unit;
	enum language language;
	/* unit is a module's, and memo its kernel's. */
	bool is_in_module;
	/* Set by a search that failed: another unit has a static of that name. */
	bool saw_foreign_static;
};

/* variable->name stays NULL if there is none. */
struct sonde_error *global_find(struct viewpoint *viewpoint, const char *name,
				struct variable *variable);

/* Appends those that the unit defines or declares, in the order of their names. */
struct sonde_error *globals_of_unit(struct viewpoint *viewpoint, struct variable_vec *variables);

#endif
