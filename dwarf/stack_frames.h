/* What the unwind tables say about code. Stripping leaves them in place. */
#ifndef DWARF_STACK_FRAMES_H
#define DWARF_STACK_FRAMES_H

#include "dwarf/binary.h"

/* The stack pointer before the call is offset bytes above the register base. */
struct frame_rule {
	uint64_t base;
	uint64_t offset;
};

/* False if no table covers address, or its rule has another form. */
bool frame_rule_at(struct binary *binary, uint64_t address, struct frame_rule *rule);

/* The function, or piece of one, that .eh_frame_hdr has for address. */
bool unwound_range_at(struct binary *binary, uint64_t address, struct address_range *range);

#endif
