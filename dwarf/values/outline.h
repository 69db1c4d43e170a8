/* What a unit declares outside its functions, and in which namespaces and classes. */
#ifndef DWARF_VALUES_OUTLINE_H
#define DWARF_VALUES_OUTLINE_H

#include "dwarf/values/memo.h"

struct declaration {
	const char *name;
	Dwarf_Die die;
};

struct declarations {
	const struct declaration *items;
	size_t count;
};

struct outline {
	struct declarations variables;
	struct declarations types;
	const struct container *containers;
	size_t container_count;
};

/* Of the unit that holds die, with the units that it imports. */
struct sonde_error *outline_of(struct memo *memo, Dwarf_Die *die, const struct outline **outline);

/* "ns::Class::name", without anonymous namespaces. *name is NULL if die has none. */
struct sonde_error *qualified_name_of(struct memo *memo, Dwarf_Die *die, enum language language,
				      const char **name);

/* What follows the last "::" outside template arguments. */
const char *unqualified_name(const char *name);

/* Whether tail is name, or name without its outer namespaces. */
bool name_ends_with(const char *name, const char *tail);

#endif
