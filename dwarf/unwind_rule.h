/* The way from a frame to its caller's, in the form that nearly all code has. For dwarf/ only. */
#ifndef DWARF_UNWIND_RULE_H
#define DWARF_UNWIND_RULE_H

#include "dwarf/stack_frames.h"

/* Where the caller's value of a register is. */
struct saved_register {
	enum { SAVED_OTHERWISE, SAVED_NOWHERE, SAVED_IN_PLACE, SAVED_ON_STACK } how;
	uint64_t offset; /* from the frame's address */
};

struct unwind_rule {
	/* The frame's address counts from the stack or frame pointer, and no signal made it. */
	bool is_plain;
	struct frame_rule frame;
	struct saved_register return_address;
	struct saved_register frame_pointer;
};

struct unwind_rule unwind_rule_at(struct binary *binary, uint64_t address);

#endif
