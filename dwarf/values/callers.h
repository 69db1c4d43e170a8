/* What a function's callers say about the arguments that it no longer has. */
#ifndef DWARF_VALUES_CALLERS_H
#define DWARF_VALUES_CALLERS_H

#include "dwarf/values/frame.h"

/* An argument is known by its register or, if a clone does not receive it, by its parameter. */
struct argument_key {
	uint64_t register_number;
	const void *parameter; /* the addr of its abstract DIE, or NULL */
};

/* Chooses by the return address, so that a caller which records nothing gives no value. */
const struct expr *callers_argument(const struct frame *frame, struct argument_key key);

#endif
