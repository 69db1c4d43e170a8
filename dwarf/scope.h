/* Scopes from DWARF and from BTF. */
#ifndef DWARF_SCOPE_H
#define DWARF_SCOPE_H

#include "dwarf/point.h"
#include "value/scope.h"

/* When a probe fires, which decides what the registers mean. */
enum probe_moment {
	MOMENT_AT_ADDRESS,
	/* At one of the function's own return instructions. */
	MOMENT_BEFORE_RETURN,
	/* At a jump that leaves the function: there is no result yet. */
	MOMENT_BEFORE_TAIL_CALL,
	/* In the kernel's return probe. Parameters are in terms of EXPR_ENTRY_REGISTER. */
	MOMENT_AFTER_RETURN,
};

/* Where no DIE covers the point, the scope has only the binary's globals and types. */
struct sonde_error *dwarf_scope_open(struct binary *binary, const struct code_point *point,
				     enum probe_moment moment, struct arena *arena,
				     struct scope **scope);

/* Lets a module's scopes see the globals and types of its kernel, which must outlive them. */
struct sonde_error *dwarf_link_to_kernel(struct binary *module, struct binary *kernel);

/* The types of a kernel, or of a module on top of its kernel's. */
struct btf_types;
struct sonde_error *btf_types_open(const char *path, struct btf_types *kernel,
				   const struct arch *arch, struct btf_types **types);
void btf_types_close(struct btf_types *types);

/*
 * symbols is the kernel or module that point is in. Parameters and the result are readable only at
 * the entry or return of a function whose symbol is sure to have BTF's prototype.
 */
struct sonde_error *btf_scope_open(struct btf_types *types, struct binary *symbols,
				   const struct code_point *point, enum probe_moment moment,
				   struct arena *arena, struct scope **scope);

#endif
