/* The instructions at which a function is left. One of them fires, and counts, for each return. */
#ifndef PROBE_PROGRAM_EXITS_H
#define PROBE_PROGRAM_EXITS_H

#include "probe/program/code.h"
#include "value/expr.h"

enum exit_kind { EXIT_RETURN, EXIT_TAIL_CALL };

struct function_exit {
	enum exit_kind kind;
	uint64_t address;
	uint64_t target; /* of a direct tail call; else 0 */
	bool has_live_frame;
	/* Not 0 when the instruction does leave; NULL if it always does. It may be unavailable. */
	const struct expr *condition;
};
struct exit_vec VEC_OF(struct function_exit);

struct sonde_error *exits_find(const struct function_code *code, struct arena *arena,
			       struct exit_vec *exits);

#endif
