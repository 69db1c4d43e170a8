/*
 * Which tables answer a question. The first word that a large binary is asked about gets an
 * excerpt, since many are asked nothing else. Any other question gets the whole index.
 */
#ifndef DWARF_INDEX_LOAD_H
#define DWARF_INDEX_LOAD_H

#include "dwarf/binary_parts.h"

struct sonde_error *index_load_whole(struct binary *binary, struct tables **tables);

/* Tables that have all the functions of that name; all the files with that last component. */
struct sonde_error *index_load_for_function(struct binary *binary, const char *name,
					    struct tables **tables);
struct sonde_error *index_load_for_file(struct binary *binary, const char *file_name,
					struct tables **tables);

/* Tables that have the units with code at addresses, which are in order and go by name, or a glob.
 */
struct sonde_error *index_load_for_code(struct binary *binary, const char *name,
					const struct address_vec *addresses,
					struct tables **tables);

/* The excerpt, if there is one and no whole index yet. */
struct sonde_error *index_load_any(struct binary *binary, struct tables **tables);

#endif
