/*
 * gcc splits a function into a head, which it can inline, and a piece NAME.part.N. The out-of-line
 * head jumps to the piece, whose returns are then the function's. Inlined heads call the same
 * piece, so a return counts only if it does not go back to one of those calls.
 */
#ifndef PROBE_PROGRAM_PIECES_H
#define PROBE_PROGRAM_PIECES_H

#include "probe/program/branch_scan.h"
#include "value/expr.h"

/* The branches to all pieces of one binary, found when first needed. A zeroed one is empty. */
struct piece_references {
	struct binary *binary;
	struct VEC_OF(struct branch_candidate) sorted;
};

void piece_references_free(struct piece_references *references);

/*
 * Whether the head's tail call to address can be followed. If so, *condition tells at the piece's
 * exits whether it came from the head, and is NULL if it always does.
 */
struct sonde_error *piece_follow(struct piece_references *references,
				 const struct function_code *head, uint64_t address,
				 struct arena *arena, bool *can_follow,
				 const struct expr **condition);

#endif
