/* The instructions of one function, with its cold parts, and which of them are really code. */
#ifndef PROBE_PROGRAM_CODE_H
#define PROBE_PROGRAM_CODE_H

#include "dwarf/instruction.h"
#include "dwarf/point.h"

enum code_mark {
	MARK_REACHED = 1, /* from the entry, by direct jumps alone */
	MARK_LIVE = 2,	  /* reached, or taken for a case of a switch or a landing pad */
	MARK_JUMP_TARGET = 4,
};

/* A zeroed one is empty. */
struct function_code {
	struct binary *binary;
	uint64_t entry;
	struct range_vec ranges;
	struct instruction_vec instructions; /* by address */
	uint8_t *marks;			     /* one for each instruction */
	bool has_indirect_jump;
	/* Some live instructions, other than padding, are not reached. */
	bool has_hidden_code;
	/* All paths stay on decoded instructions, and each return is the function's own. */
	bool is_understood;
};

/* Replaces code with the function that holds point, unless that is what it has. */
struct sonde_error *code_read(struct function_code *code, struct binary *binary,
			      const struct code_point *point);

/* The same for the function that the symbols, or else the unwind tables, put at address. */
struct sonde_error *code_read_at(struct function_code *code, struct binary *binary,
				 uint64_t address);

void code_free(struct function_code *code);

bool code_holds(const struct function_code *code, uint64_t address);

/* The instruction that starts at address, or NULL. */
const struct instruction *code_at(const struct function_code *code, uint64_t address);

/* The instruction that lies right after or before another, or NULL. */
const struct instruction *code_next(const struct function_code *code, const struct instruction *at);
const struct instruction *code_previous(const struct function_code *code,
					const struct instruction *at);

static inline bool code_has_mark(const struct function_code *code, const struct instruction *at,
				 enum code_mark mark)
{
	return code->marks[at - code->instructions.items] & mark;
}

/* Whether the unwind tables say that the function still has something on the stack at address. */
bool frame_is_live(const struct function_code *code, uint64_t address);

#endif
