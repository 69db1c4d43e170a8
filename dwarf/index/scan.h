/*
 * The one pass over all DIEs. Each thread has a scanner, which takes whole units and shares nothing
 * that changes: where a DIE refers into another unit, the scanner opens that unit for itself.
 * Files and functions go by their numbers in the scanner's own inventory.
 */
#ifndef DWARF_INDEX_SCAN_H
#define DWARF_INDEX_SCAN_H

#include "dwarf/index/inventory.h"
#include "dwarf/index/unit.h"

/* How deep DIEs may nest, and names may be qualified. */
enum { MAX_DIE_DEPTH = 1024, MAX_NAME_DEPTH = 256 };

/* An out-of-line copy. */
struct found_body {
	die_ref die;
	uint64_t address;
	uint32_t function;
	/* For the writer: whether an earlier unit has the same code, and else its place. */
	bool is_repeat;
	uint32_t place;
};

/* Any copy, out-of-line ones too. */
struct found_copy {
	uint32_t offset; /* in its unit */
	uint32_t body;
	uint32_t function;
};

struct found_global {
	die_ref die;
	union {
		const char *name; /* until its unit has been walked */
		uint64_t name_hash;
	};
};

/* How far a scanner's arrays had got. */
struct findings_mark {
	size_t bodies;
	size_t copies;
	size_t globals;
	size_t files;
	size_t ranges;
};

struct unit_findings {
	struct scanner *scanner; /* NULL if the unit was not scanned */
	struct findings_mark first;
	struct findings_mark end;
	bool is_imported;
	/* For a skeleton: what its split unit inherits, and the root of that. */
	const char *dwo_name;
	struct unit_facts facts;
	die_ref split_root;
};

/* A namespace, class or function that has children. Offsets are in the unit. */
struct name_scope {
	uint64_t start;
	uint32_t end;
	uint32_t parent; /* one more than its place in the array, or 0 */
	/* The rest is worked out when it is first needed. */
	bool is_named;
	const char *name; /* or NULL */
	/* The scope that qualifies the name, which for a definition is around its declaration. */
	const struct name_scope *outer;
	uint64_t hash; /* of the qualified name */
};

/* A unit with what it takes to name its DIEs. */
struct open_unit {
	struct unit_reader reader;
	struct cursor after_root;
	bool has_files;
	struct number_vec files; /* by the line table's numbers */
	bool has_scopes;
	struct VEC_OF(struct name_scope) scopes; /* by their starts */
};

/* A DIE that is named once its whole unit has been walked. */
struct pending_name {
	die_ref die;
	size_t copy;
	size_t origin; /* its place among the scanner's */
};

/* A function that copies in the current unit go by, on its way into the inventory. */
struct origin {
	die_ref die;
	struct found_function function; /* without a name if it has none */
	const struct name_scope *qualifier;
	const char *alias; /* or NULL */
	struct key key;
	uint32_t number;
};

struct scanner {
	const struct unit_vec *units;
	struct address_range code;
	uint64_t allowance;
	bool wants_only_code; /* no excerpt is asked for a type or a global */

	struct inventory inventory;
	struct arena arena;
	struct VEC_OF(struct found_body) bodies;
	struct VEC_OF(struct found_copy) copies;
	struct VEC_OF(struct found_global) globals;
	struct number_vec files;
	struct range_vec ranges;
	/* DIEs of dwz's alternate file whose units are part of this binary. */
	struct die_vec imports;
	bool has_cross_references;

	struct open_unit current;
	struct VEC_OF(struct open_unit *) others; /* by their places in units */
	struct VEC_OF(struct pending_name) pending;
	struct VEC_OF(struct origin) origins;
	struct recent *recent;
	struct line_header line_header;
	struct address_vec folder_hashes;
	struct range_vec function_ranges; /* of the current unit */
	struct text scratch;
};

/*
 * Units repeat the same types and files, and the linker has given equal names one
 * address. So a sighting, which is a hash of that address and of the details, is known again
 * without a look at the name. The tables forget on a clash. Names that are met together lie
 * together, and so do their places here.
 */
enum { RECENT_ORIGINS = 1 << 10, RECENT_FILES = 1 << 13, RECENT_NAMES = 1 << 15 };
struct sighting {
	uint64_t hash;
	uint32_t number;
};
struct recent {
	uint32_t origins[RECENT_ORIGINS]; /* places among the scanner's, by die_ref */
	struct sighting files[RECENT_FILES];
	uint64_t types[RECENT_NAMES];
};

static inline size_t place_of_name(uint64_t identity)
{
	return identity / 8 % RECENT_NAMES;
}

struct sonde_error *scan_unit(struct scanner *scanner, const struct unit *unit,
			      struct unit_findings *findings);

/*
 * Any number of DIEs can point at one long table of abbreviations, files or ranges. Each entry that
 * is read counts against an allowance, which keeps the time in proportion to the size of the file.
 */
struct sonde_error *scanner_spend(struct scanner *scanner, size_t items);

void scanner_close_units(struct scanner *scanner);
void scanner_free(struct scanner *scanner);

/* Walks a unit only to find its scopes. */
struct sonde_error *find_scopes(struct scanner *scanner, struct open_unit *unit);

/* The place in units of the one that holds die; units->count if none does. */
size_t unit_holding(const struct unit_vec *units, die_ref die);

struct sonde_error *open_unit_begin(struct scanner *scanner, struct open_unit *open,
				    const struct unit *unit, struct raw_die *root);
void open_unit_free(struct open_unit *open);

/* Into scanner->line_header. The unit has a line table. */
struct sonde_error *read_line_header(struct scanner *scanner, const struct open_unit *unit);

/* Fills unit->files, if that has not been done. */
struct sonde_error *load_files(struct scanner *scanner, struct open_unit *unit);

/* A DIE's name, which may be its origin's. */
struct sonde_error *find_name(struct scanner *scanner, die_ref die, const char **name);

/* Gives each pending copy the function that it is a copy of; 0 if that has no name. */
struct sonde_error *name_copies(struct scanner *scanner);

#endif
