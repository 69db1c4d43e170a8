/* .debug_aranges: which units have the code at some addresses, without a look at any unit. */
#ifndef DWARF_INDEX_ARANGES_H
#define DWARF_INDEX_ARANGES_H

#include "base/cursor.h"
#include "base/vec.h"

/*
 * Fills units with offsets in .debug_info, in order. addresses is in order too. units is left empty
 * unless each address has one: compilers may leave units out of the section.
 */
struct sonde_error *aranges_find_units(struct cursor section, const struct address_vec *addresses,
				       struct address_vec *units);

#endif
