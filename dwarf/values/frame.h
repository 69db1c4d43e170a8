/*
 * A function stopped at one place. Everything here is an expression over the registers and memory
 * as they are there: unavailable if it cannot be known, and NULL if memory ran out.
 */
#ifndef DWARF_VALUES_FRAME_H
#define DWARF_VALUES_FRAME_H

#include "dwarf/values/memo.h"
#include "value/location.h"

#define REASON_BAD_LOCATION "its location in the debuginfo is malformed"
#define REASON_NO_FRAME "the function's stack frame is not set up here"

struct frame {
	struct memo *memo;
	struct arena *arena;
	/* Without code there are no registers, and only static locations hold. */
	bool has_code;
	Dwarf_Die subprogram; /* its addr is NULL if only a symbol is known */
	uint64_t entry_address;
	uint64_t address;
	uint32_t view;
	/* Nothing that matters has run yet. */
	bool is_at_entry;
	/* At a return or a tail call: the stack pointer is as it was at the entry. */
	bool is_leaving;
	/* Waiting for a callee, which may have changed every register that it need not preserve. */
	bool is_in_call;
	/* Entry values are not sought, and stay EXPR_ENTRY_REGISTER. */
	bool keeps_entry_values;
	/* How many locations are being evaluated for the sake of another. */
	unsigned int depth;
};

const struct expr *frame_register(const struct frame *frame, uint64_t number);

/* The canonical frame address: the stack pointer before the call. */
const struct expr *frame_cfa(const struct frame *frame);

/* What DW_OP_fbreg counts from. */
const struct expr *frame_base(const struct frame *frame);

const struct expr *frame_return_address(const struct frame *frame);

/*
 * What a register held before the call, given that the call preserves it: by the convention, or
 * because gcc has seen that the callee leaves it alone.
 */
const struct expr *frame_caller_register(const struct frame *frame, uint64_t number);

/* Replaces each register with what it held at the entry. */
struct substitution frame_as_at_entry(struct frame *frame);

/* For a step that reports errors in the usual way: frees error, and gives the reason or NULL. */
const struct expr *frame_failure(const struct frame *frame, struct sonde_error *error);

#endif
