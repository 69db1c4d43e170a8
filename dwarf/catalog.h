/* All functions of a binary, for listings. */
#ifndef DWARF_CATALOG_H
#define DWARF_CATALOG_H

#include <sonde/functions.h>

#include "dwarf/function.h"

struct catalog_query {
	/*
	 * *reason is why no probe can go at address, or NULL. It must last as long as the binary.
	 * Without check, nothing is refused.
	 */
	struct sonde_error *(*check)(void *context, uint64_t address, const char **reason);
	void *check_context;
	sonde_function_visitor *visit;
	void *context;
	bool only_symbols;
};

/* Visits the functions in the order of their names. */
struct sonde_error *catalog_walk(struct binary *binary, const struct catalog_query *query);

/* The same through the cache, for where check's answers depend on the build alone. */
struct sonde_error *catalog_walk_cached(struct binary *binary, const struct catalog_query *query);

/* Sorts these and visits them. */
struct sonde_error *catalog_describe(struct binary *binary, struct function_list *functions,
				     const struct catalog_query *query);

#endif
