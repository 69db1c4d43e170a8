/*
 * What a jump is about to do, as expressions over the registers that a probe on it sees. Each is 1
 * or 0, unavailable if a probe cannot tell, and NULL if memory ran out.
 */
#ifndef PROBE_PROGRAM_JUMP_CONDITION_H
#define PROBE_PROGRAM_JUMP_CONDITION_H

#include "dwarf/instruction.h"
#include "dwarf/point.h"
#include "value/expr.h"

/* Whether a conditional jump is taken; or, without is_taken, whether it is not. */
const struct expr *jump_goes(struct arena *arena, const struct arch *arch,
			     const struct instruction *jump, bool is_taken);

const struct expr *jump_lands_outside(struct arena *arena, const struct instruction *jump,
				      const struct range_vec *ranges);

const struct expr *condition_negated(struct arena *arena, const struct expr *condition);

#endif
