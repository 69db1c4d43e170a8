/* From DWARF's types to struct type. They live as long as the binary. */
#ifndef DWARF_VALUES_TYPES_H
#define DWARF_VALUES_TYPES_H

#include "dwarf/values/memo.h"

/* The type of a variable or member, or what a function returns. language is that of its user. */
struct sonde_error *type_of_die(struct memo *memo, Dwarf_Die *die, enum language language,
				const struct type **type);

/* By a name as a cast has it. The unit of near, which may be NULL, is searched first. */
struct sonde_error *type_named(struct memo *memo, Dwarf_Die *near, const char *name,
			       const struct type **type);

/* The rest is shared by the files that implement these. */

struct dwarf_type {
	struct type type;
	struct memo *memo;
	Dwarf_Die die;
	unsigned int chain_length;
	bool has_body;
};

struct sonde_error *type_load(struct memo *memo, Dwarf_Die *die, enum language language,
			      const struct type **type);
struct sonde_error *type_load_body(struct dwarf_type *type);
struct sonde_error *type_find_definition(const struct dwarf_type *declaration,
					 const struct type **definition);

#endif
