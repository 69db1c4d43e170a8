/* All functions of a binary, for listings: from the index and the symbols, and hardly any DIE. */
#ifndef DWARF_CATALOG_H
#define DWARF_CATALOG_H

#include <sonde/functions.h>

#include "dwarf/function.h"

struct catalog_query {
	/* Given the demangled name. NULL wants all. */
	bool (*wants)(const void *context, const char *name);
	/* *reason is why no probe can go at address, or NULL. */
	struct sonde_error *(*check)(void *context, uint64_t address, const char **reason);
	sonde_function_visitor *visit;
	void *context;
	const char *qualifier; /* a source file or a symbol version, or NULL */
	bool only_symbols;
};

/* Visits the wanted functions in the order of their names. */
struct sonde_error *catalog_walk(struct binary *binary, const struct catalog_query *query);

/* Visits these, whatever the query wants. */
struct sonde_error *catalog_describe(struct binary *binary, const struct function_list *functions,
				     const struct catalog_query *query);

#endif
