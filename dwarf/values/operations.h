/*
 * DWARF expressions and location lists, read from their bytes: libdw knows no location views, and
 * gives up a whole list for one operation that it does not know.
 */
#ifndef DWARF_VALUES_OPERATIONS_H
#define DWARF_VALUES_OPERATIONS_H

#include "base/cursor.h"
#include "dwarf/values/memo.h"

/* What reading the expressions of one unit takes. */
struct encoding {
	struct binary *binary;
	Dwarf_Die unit;
	bool is_split;
	uint16_t version;
	uint8_t address_size;
	uint8_t offset_size;
};

bool encoding_of(struct binary *binary, Dwarf_CU *unit, struct encoding *encoding);

/* An entry of .debug_addr. */
bool encoding_address(struct encoding *encoding, uint64_t index, uint64_t *address);

/*
 * libdw's form, which call frame information comes in. A block of `number` bytes is at the address
 * number2, an indexed address becomes DW_OP_addr, and GNU's operations become the standard ones.
 * DW_OP_const_type has its type in number and its value in number2.
 */
struct operation_vec VEC_OF(Dwarf_Op);

/* An operation that cannot be read ends the expression as this one. */
enum { OP_UNKNOWN = DW_OP_hi_user };

struct sonde_error *operations_decode(struct encoding *encoding, struct cursor bytes,
				      struct operation_vec *operations);

/* An entry holds from its start and first view, until before its end and end view. */
struct location_entry {
	struct address_range range;
	uint64_t first_view;
	uint64_t end_view;
	struct cursor expression;
};

struct location_list {
	struct encoding encoding;
	bool is_single; /* no list, but one expression for wherever the variable is in scope */
	bool is_done;
	uint64_t base;
	struct cursor entries;
	struct cursor views;
};

/* False if the attribute is neither an expression nor a list that can be found. */
bool location_list_open(struct memo *memo, Dwarf_Die *die, Dwarf_Attribute *attribute,
			struct location_list *list);
/* The same for the place of a variable. False unless that is a list. */
bool location_list_of(struct memo *memo, Dwarf_Die die, struct location_list *list);
bool location_list_next(struct location_list *list, struct location_entry *entry);

#endif
