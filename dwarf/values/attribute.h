/* Reading attributes, which a DIE may have through its abstract origin or its declaration. */
#ifndef DWARF_VALUES_ATTRIBUTE_H
#define DWARF_VALUES_ATTRIBUTE_H

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "dwarf/debuginfo.h"
#include "value/type.h"

#define FOR_EACH_CHILD(child, parent) \
	for (Dwarf_Die child, *more = dwarf_child(parent, &(child)) ? nullptr : &(child); more; \
	     more = dwarf_siblingof(&(child), &(child)) ? nullptr : more)

/* A constant in two's complement. Compilers give a negative one a signed form. */
bool attribute_constant(Dwarf_Attribute *attribute, uint64_t *value);
bool die_constant(Dwarf_Die *die, unsigned int name, uint64_t *value);

/* 0 if there is none. */
uint64_t die_number(Dwarf_Die *die, unsigned int name);

bool die_flag(Dwarf_Die *die, unsigned int name);
bool die_follow(Dwarf_Die *die, unsigned int name, Dwarf_Die *target);
const char *die_linkage_name(Dwarf_Die *die);

/* The path of DW_AT_decl_file or DW_AT_call_file, or NULL. */
struct sonde_error *die_file(struct binary *binary, Dwarf_Die *die, unsigned int name,
			     const char **path);

/* The end of the chain of abstract origins; die itself if it has none. */
Dwarf_Die die_abstract(Dwarf_Die *die);

/* The same through specifications too: what all DIEs of one entity have in common. */
Dwarf_Die die_first_declaration(Dwarf_Die *die);

/* The type in a type unit that die stands in for; else die itself. */
Dwarf_Die die_full_type(Dwarf_Die *die);

/* Of the unit that die was written in. dwz's shared units have none, and give fallback. */
enum language die_language(Dwarf_Die *die, enum language fallback);

/* Whether the DW_AT_producer of a unit has this word. rustc has "clang" too. */
bool is_made_by(Dwarf_Die *unit, const char *word);

/* Newer than 12. Version 16 has faults that 12 lacks, and those between count as having them. */
bool is_made_by_new_gcc(Dwarf_Die *unit);

#endif
