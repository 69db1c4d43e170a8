/* Where the copies of a function are entered. For dwarf/ only. */
#ifndef DWARF_ENTRY_H
#define DWARF_ENTRY_H

#include "dwarf/body.h"

/* Whether the copy only carries on a call that another copy of its function has begun. */
bool instance_continues_a_call(const struct body *body, struct instance *instance);

/* Appends a point for each way into the copy, where its parameters hold their values. */
struct sonde_error *instance_entries(struct body *body, struct instance *instance,
				     struct point_vec *points);

/* Whether a line is the one with the function's name, or the one with its opening brace. */
struct sonde_error *instance_opens_at(struct body *body, const struct instance *instance,
				      struct source_position line, bool *opens);

/* Appends where callers come into its out-of-line copies, without reading their bodies. */
struct sonde_error *function_out_of_line_entries(struct binary *binary, uint32_t function,
						 struct address_vec *entries);

/* The entry of a function of which there is only a symbol. */
struct sonde_error *symbol_entry(struct binary *binary, const struct symbol *symbol,
				 struct code_point *point);

/* Whether calls of a function begin at the symbol: it is no piece, wrapper or padding. */
bool symbol_begins_calls(const struct symbol *symbol);

#endif
