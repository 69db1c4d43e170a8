/* Functions by the names that programmers call them, and where they are entered. */
#ifndef DWARF_FUNCTION_H
#define DWARF_FUNCTION_H

#include "dwarf/point.h"

static constexpr uint32_t NOT_INDEXED = UINT32_MAX;

struct function {
	const char *name; /* demangled, without parameters; it lives as long as the binary */
	const char *file; /* or NULL */
	uint32_t line;
	uint32_t number; /* in the index, or NOT_INDEXED without DWARF */
	/* If it has a name, only the copy at this symbol is meant: an alias, a version or a clone.
	 */
	struct symbol symbol;
};
struct function_list VEC_OF(struct function);

/* The less that is wanted, the less of a kernel's debuginfo is read. */
enum wanted_copies {
	ALL_COPIES,
	/* Of a global function. Its namesakes that are only inlined have no return, and are left
	   out. */
	COPIES_OF_RETURNING,
	OUT_OF_LINE_COPIES,
};

/*
 * Appends the functions that name stands for: as the source or a symbol spells it, or a glob.
 * qualifier is NULL, or a source file or symbol version that narrows them.
 */
struct sonde_error *functions_find(struct binary *binary, const char *name, const char *qualifier,
				   enum wanted_copies copies, struct function_list *functions);

/* Gives error a hint: the near names, or the files or signatures that name does come with. */
struct sonde_error *functions_hint(struct binary *binary, const char *name, const char *qualifier,
				   struct sonde_error *error);

/*
 * Appends one point for each way in which a call of one of the functions can begin. With
 * prefers_out_of_line, inlined copies are decoded only if there is nothing else.
 */
struct sonde_error *function_entries(struct binary *binary, const struct function *functions,
				     size_t count, bool prefers_out_of_line,
				     struct point_vec *points);

#endif
