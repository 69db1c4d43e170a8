/* The functions and SDT markers of a target. Listing them needs no privilege. */
#ifndef SONDE_FUNCTIONS_H
#define SONDE_FUNCTIONS_H

#include <sonde/target.h>

struct sonde_function {
	/* Demangled and without parameters. A marker is "%PROVIDER:NAME". */
	const char *name;
	const char *signature;	  /* the name with its parameters, for C++; else NULL */
	const char *linkage_name; /* the mangled name, or NULL */
	const char *version;	  /* of its symbol, or NULL */
	const char *module;	  /* the kernel module that holds it, or NULL */
	const char *file;	  /* of its definition; NULL if unknown */
	uint32_t line;
	uint32_t copies;  /* out-of-line ones, or a marker's sites; 0 if it is only inlined */
	uint32_t clones;  /* how many of those the compiler has specialized or split off */
	uint32_t inlined; /* copies inside other functions */
	/* Why no copy can be probed; NULL if one can. */
	const char *reason;
	bool is_marker;
};

struct sonde_function_options {
	size_t size;
	/*
	 * [MODULE:]NAMES[@FILE|@VERSION]. NAMES is a function as a spec names it, a glob, or globs
	 * joined by !, &, | and parentheses. One that starts with % picks markers. NULL picks all.
	 */
	const char *pattern;
	/* Lists each symbol of a function, clones and pieces too, and nothing else: no signatures.
	 */
	bool only_symbols;
	/* Leaves each reason NULL. With only_symbols, no debuginfo is then read. */
	bool unchecked;
};

/* function is valid during the call. Returning an error ends the listing with it. */
typedef struct sonde_error *sonde_function_visitor(void *context,
						   const struct sonde_function *function);

/* Goes file by file, in the order of the names. SONDE_ERROR_NOT_FOUND if nothing matches. */
SONDE_API struct sonde_error *sonde_target_functions(struct sonde_target *target,
						     const struct sonde_function_options *options,
						     sonde_function_visitor *visit, void *context);

#endif
