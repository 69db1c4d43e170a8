/* Statically defined tracing: the markers that <sys/sdt.h> leaves in .note.stapsdt. */
#ifndef DWARF_SDT_H
#define DWARF_SDT_H

#include "dwarf/binary.h"
#include "value/scope.h"

/* One site; a marker may have several. The strings live as long as the binary. */
struct marker {
	const char *provider;
	const char *name;
	const char *operands; /* in the assembler's syntax: "-4@%edi 8@16(%rsp)" */
	uint64_t address;
	uint64_t semaphore; /* its address, or 0 */
};
struct marker_vec VEC_OF(struct marker);

/* Appends the sites in the order of their notes, without those whose code the linker dropped. */
struct sonde_error *markers_read(struct binary *binary, struct marker_vec *markers);

/*
 * Appends a variable for each operand, called arg1, arg2 and so on. An operand that cannot be
 * understood is unavailable. binary gives the addresses of symbols, and may be NULL.
 */
struct sonde_error *marker_arguments(const char *operands, const struct arch *arch,
				     struct binary *binary, struct arena *arena,
				     struct variable_vec *arguments);

/* A scope with the arguments as its parameters, and then the names of outer, which may be NULL. */
struct sonde_error *marker_scope_open(struct binary *binary, const struct marker *marker,
				      struct scope *outer, struct arena *arena,
				      struct scope **scope);

#endif
