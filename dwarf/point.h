/* Places in the code, and what the source calls them. */
#ifndef DWARF_POINT_H
#define DWARF_POINT_H

#include "dwarf/binary.h"

/* Names a DIE of a binary; 0 is none. */
typedef uint64_t die_ref;

/* After everything that happens at an address without an instruction. */
static constexpr uint32_t LAST_VIEW = UINT32_MAX;

#define CAVEAT_LOOP_AT_ENTRY \
	"a loop jumps back to the first instruction, so each of its turns counts as a call"

struct code_point {
	uint64_t address;
	/* gcc's location view: which of the statements that share the address is meant. */
	uint32_t view;
	/*
	 * 0, unless the statement begins at a jump's target that other paths pass too. Then this is
	 * that address, at which view and the variables hold, and the probe is one instruction
	 * before it.
	 */
	uint64_t early_for;
	struct sonde_source_place place;
	/* The line at which place.function is defined; 0 if unknown. */
	uint32_t function_line;
	/* The copy of the function that is meant, maybe inlined, and the one that holds its code.
	 */
	die_ref function;
	die_ref subprogram;
	/* The first instruction of subprogram, or of the symbol. */
	uint64_t entry_address;
	bool is_inlined;
	/* Asked for by the function's name alone. The address may be past the prologue. */
	bool is_entry;
	/* Why the count may not be exact, or NULL. */
	const char *caveat;
	/* Later addresses of the same statement end here, for when this one cannot be probed. */
	uint64_t statement_end;
};
struct point_vec VEC_OF(struct code_point);

/* The point at an address, in the innermost inlined function. Without DWARF, by its symbol. */
struct sonde_error *point_at(struct binary *binary, uint64_t address, struct code_point *point);

/* If that function has a copy in the code that holds point, moves point to its definition. */
struct sonde_error *point_prefer_function(struct binary *binary, const char *function,
					  struct code_point *point);

/* All code of the out-of-line function that holds point, cold parts included. */
struct sonde_error *point_function_ranges(struct binary *binary, const struct code_point *point,
					  struct range_vec *ranges);

/* Appends the inlined frames at an address, innermost first, then the function that holds them. */
struct place_vec VEC_OF(struct sonde_source_place);
struct sonde_error *places_at(struct binary *binary, uint64_t address, struct place_vec *places);

/* Appends a point for each copy of each statement of point's copy of its function. */
struct sonde_error *points_of_every_line(struct binary *binary, const struct code_point *point,
					 struct point_vec *points);

/* Gives it to the points from first on that have none. It may be NULL. */
void points_add_caveat(struct point_vec *points, size_t first, const char *caveat);

/* Sorts the points from first on by address and view, and drops those that repeat another. */
void points_sort_unique(struct point_vec *points, size_t first);

#endif
