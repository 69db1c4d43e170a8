/* The tables of the index, as they are stored. Strings go by their offsets; 0 is none. */
#ifndef DWARF_INDEX_FORMAT_H
#define DWARF_INDEX_FORMAT_H

#include "dwarf/cache/tables.h"
#include "dwarf/point.h"

/* Raise it whenever the same debuginfo would give other bytes. */
enum { INDEX_VERSION = 11 };

enum index_table {
	FUNCTION_TABLE = STRING_TABLE + 1, /* stored_function, by name */
	COPY_TABLE,			   /* stored_copy, by function and then by DIE */
	BODY_TABLE,			   /* stored_body, of each out-of-line copy */
	FUNCTION_NAME_TABLE,		   /* stored_name, with a function's number */
	FUNCTION_MAP,
	GLOBAL_TABLE, /* stored_name, with a die_ref */
	GLOBAL_MAP,
	TYPE_TABLE, /* stored_name, with a die_ref */
	TYPE_MAP,
	FILE_TABLE,	 /* stored_file, by path */
	FILE_UNIT_TABLE, /* uint32_t places in UNIT_TABLE, by file */
	UNIT_TABLE,	 /* stored_unit, of .debug_info */
	RANGE_TABLE,	 /* stored_range, by address and without overlaps */
	SKELETON_TABLE,	 /* the die_ref of each split unit's skeleton */
	SUMMARY_TABLE,	 /* one stored_summary */
};

struct stored_function {
	uint32_t name;
	uint32_t qualified_name;
	uint32_t linkage_name;
	uint32_t file; /* one more than its place in FILE_TABLE, or 0 */
	uint32_t line;
	uint32_t first_copy;
	uint32_t out_of_line_count;
	uint32_t inlined_count;
};

struct stored_body {
	die_ref die;
	uint64_t entry;
};

struct stored_copy {
	uint32_t body;
	uint32_t distance; /* of its DIE from the body's */
};

/* Among a million names, the chance that another has the hash of the one sought is 1 in 10^13. */
struct stored_name {
	uint64_t hash;
	uint64_t value;
};

struct stored_file {
	uint32_t path;
	uint32_t first_unit;
	uint32_t unit_count;
};

struct stored_unit {
	uint64_t start;
	die_ref root; /* for a skeleton, the split unit's */
};

struct stored_range {
	struct address_range range;
	die_ref unit;
};

struct stored_summary {
	/* No unit refers to a DIE in another. */
	uint32_t has_lone_units;
	/* An excerpt has every function whose name is fewer edits than this from its word. */
	uint32_t edits_covered;
};

/* The length of a function's name without any template arguments at its end. */
size_t plain_name_length(const char *name);

#endif
