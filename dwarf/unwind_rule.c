#include "dwarf/unwind_rule.h"

#include <dwarf.h>

#include "dwarf/debuginfo.h"

static struct saved_register saved_in(Dwarf_Frame *frame, int number)
{
	Dwarf_Op room[3], *operations;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &operations, &count))
		return (struct saved_register){ SAVED_OTHERWISE, 0 };
	if (!count)
		return (struct saved_register){ operations ? SAVED_NOWHERE : SAVED_IN_PLACE, 0 };
	if (count == 2 && operations[0].atom == DW_OP_call_frame_cfa &&
	    operations[1].atom == DW_OP_plus_uconst)
		return (struct saved_register){ SAVED_ON_STACK, operations[1].number };
	return (struct saved_register){ SAVED_OTHERWISE, 0 };
}

struct unwind_rule unwind_rule_at(struct binary *binary, uint64_t address)
{
	AUTO_FREE Dwarf_Frame *frame = binary_frame_at(binary, address);
	const struct arch *arch = binary_arch(binary);
	struct unwind_rule rule = {};
	bool is_signal = false;

	if (!frame || !arch || !frame_rule_at(binary, address, &rule.frame))
		return rule;
	rule.return_address =
		saved_in(frame, dwarf_frame_info(frame, nullptr, nullptr, &is_signal));
	rule.frame_pointer = saved_in(frame, arch->frame_pointer);
	rule.is_plain = !is_signal && (rule.frame.base == arch->stack_pointer ||
				       rule.frame.base == arch->frame_pointer);
	return rule;
}
