#include "probe/program/branch_scan.h"

#include <elf.h>

/* Functions that share code come from one source file. */
enum { NEARBY_BYTES = 2048 };

struct branch_scan branch_scan_over(struct binary *binary, struct address_range range)
{
	const uint8_t *bytes = binary_bytes(binary, range.start, range.end - range.start);

	return (struct branch_scan){ binary_arch(binary), range.start,
				     cursor_over(bytes, bytes ? range.end - range.start : 0) };
}

static bool take_x86_byte(struct branch_scan *scan, struct branch_candidate *candidate)
{
	uint8_t previous = cursor_offset(&scan->code) ? scan->code.next[-1] : 0;
	uint8_t opcode = cursor_u8(&scan->code);
	struct cursor operand = scan->code;
	int64_t distance;

	if (opcode == 0xe8 || opcode == 0xe9 || (previous == 0x0f && opcode >> 4 == 8))
		distance = (int32_t)cursor_u32(&operand);
	else if (opcode == 0xeb || opcode >> 4 == 7)
		distance = sign_extend(cursor_u8(&operand), 8);
	else
		return false;

	uint64_t end = scan->base + cursor_offset(&operand);
	*candidate = (struct branch_candidate){ end + (uint64_t)distance, end - 1 };
	return !operand.overrun;
}

static bool take_word(struct branch_scan *scan, struct branch_candidate *candidate)
{
	uint64_t address = scan->base + cursor_offset(&scan->code);
	size_t size = scan->arch->instruction_alignment;
	const uint8_t *bytes = cursor_bytes(&scan->code, size);
	struct instruction found;

	if (!bytes || !instruction_decode(scan->arch, bytes, size, address, &found))
		return false;
	*candidate = (struct branch_candidate){ found.target, address + size - 1 };
	return found.target != 0;
}

bool branch_scan_next(struct branch_scan *scan, struct branch_candidate *candidate)
{
	while (cursor_left(&scan->code))
		if (scan->arch->machine == EM_X86_64 ? take_x86_byte(scan, candidate)
						     : take_word(scan, candidate))
			return true;
	return false;
}

struct sonde_error *branch_confirm(struct function_code *code, struct binary *binary,
				   struct branch_candidate candidate,
				   const struct instruction **branch)
{
	TRY(code_read_at(code, binary, candidate.last_byte));
	*branch = instruction_covering(&code->instructions, candidate.last_byte);
	if (*branch && (*branch)->target != candidate.target)
		*branch = nullptr;
	return nullptr;
}

struct sonde_error *code_is_entered_sideways(const struct function_code *code, bool *is_entered)
{
	AUTO(code_free) struct function_code other = {};
	struct branch_candidate candidate;
	const struct instruction *branch = nullptr;
	struct section section;

	*is_entered = false;
	if (!binary_section_at(code->binary, code->entry, &section))
		return nullptr;

	uint64_t before = MIN(code->entry - section.address, NEARBY_BYTES);
	struct address_range nearby = { code->entry - before, code->entry };
	VEC_FOR_EACH(range, &code->ranges)
		if (range_contains(*range, code->entry))
			nearby.end = MIN(range->end + NEARBY_BYTES, section.address + section.size);

	struct branch_scan scan = branch_scan_over(code->binary, nearby);
	while (!branch && branch_scan_next(&scan, &candidate))
		if (candidate.target != code->entry && code_at(code, candidate.target) &&
		    !code_holds(code, candidate.last_byte))
			TRY(branch_confirm(&other, code->binary, candidate, &branch));
	*is_entered = branch != nullptr;
	return nullptr;
}
