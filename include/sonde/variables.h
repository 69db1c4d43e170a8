/* The variables at a probe point: their types, and whether a probe there could read them. */
#ifndef SONDE_VARIABLES_H
#define SONDE_VARIABLES_H

#include <sonde/target.h>

enum sonde_variable_kind {
	SONDE_VARIABLE_PARAMETER,
	SONDE_VARIABLE_LOCAL, /* or a function's static */
	SONDE_VARIABLE_GLOBAL,
	SONDE_VARIABLE_RESULT,
	SONDE_VARIABLE_MEMBER,
};

/* Link-time addresses from start up to, and not including, end. */
struct sonde_address_range {
	uint64_t start;
	uint64_t end;
};

struct sonde_variable {
	const struct sonde_variable *next;
	/* As a spec names it: "count", "$retval", "file->f_mode". */
	const char *name;
	/* As its language spells it: "const char *". */
	const char *type;
	enum sonde_variable_kind kind;
	/* Why it cannot be read here; NULL if it can. */
	const char *reason;
	/* The compiler left it out of this copy of the function altogether. */
	bool is_discarded;
	/* Only its callers know it, so it is missing at calls from those that do not record it. */
	bool depends_on_caller;
	/*
	 * The lines of the function at which it can be read, such as "12-15, 20"; "" if there are
	 * none. NULL unless ranges were asked for, or it cannot be read here and the sites are few.
	 */
	const char *lines;
	/* The addresses at which it can be read, if ranges were asked for. */
	const struct sonde_address_range *ranges;
	size_t range_count;
	/* The first member of the struct that it is or points to, if members were asked for. */
	const struct sonde_variable *members;
};

/* One of the places that a point stands for. */
struct sonde_variable_site {
	struct sonde_source_place place;
	uint64_t address; /* at link time */
	/* The symbol that holds address, or NULL, and how far into it that is. */
	const char *symbol;
	const char *demangled_symbol;
	uint64_t offset;
	/* Where the out-of-line function that holds the site is entered. */
	uint64_t entry_address;
	bool is_inlined;
	/* Why no probe can go here, or NULL. */
	const char *skipped;
	const struct sonde_variable *variables;
};

struct sonde_variables_options {
	size_t size;
	/* Also the globals that the site's source file defines or declares. */
	bool globals;
	bool ranges;
	bool no_inlines;
	/* How many levels of members to list. Only the first level goes through a pointer. */
	uint32_t member_depth;
	/* Globs joined by !, & and |: only the variables whose names match. */
	const char *filter;
};

/* The site and all that it points to last only for the call. */
typedef struct sonde_error *sonde_variables_callback(void *context,
						     const struct sonde_variable_site *site);

/*
 * Calls back for each site of a spec. If the spec has arguments, such as "vfs_read file->f_path",
 * only those are listed.
 */
SONDE_API struct sonde_error *sonde_list_variables(struct sonde_target *target, const char *spec,
						   const struct sonde_variables_options *options,
						   sonde_variables_callback *callback,
						   void *context);

#endif
