/*
 * Finding the direct branches into some code without decoding all the rest. On x86 every byte that
 * could be an opcode is tried, so a candidate is a branch only if its function, decoded, agrees.
 */
#ifndef PROBE_PROGRAM_BRANCH_SCAN_H
#define PROBE_PROGRAM_BRANCH_SCAN_H

#include "base/cursor.h"
#include "probe/program/code.h"

struct branch_scan {
	const struct arch *arch;
	uint64_t base;
	struct cursor code;
};

struct branch_candidate {
	uint64_t target;
	uint64_t last_byte;
};

/* range lies in one section. */
struct branch_scan branch_scan_over(struct binary *binary, struct address_range range);
bool branch_scan_next(struct branch_scan *scan, struct branch_candidate *candidate);

/* Reads the candidate's function into code. *branch is NULL if that has no such branch. */
struct sonde_error *branch_confirm(struct function_code *code, struct binary *binary,
				   struct branch_candidate candidate,
				   const struct instruction **branch);

/* Whether a function nearby jumps into the middle of this one, as glibc's mempcpy does to memcpy.
 */
struct sonde_error *code_is_entered_sideways(const struct function_code *code, bool *is_entered);

#endif
