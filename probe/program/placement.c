/*
 * The kernel checks no boundaries, and it stays silent when it refuses an instruction in a file
 * that is mapped later. So both are settled here.
 *
 * A probe on a refused instruction moves to a neighbour that runs exactly as often: one in the same
 * straight run of code, which nothing jumps into. The site still means its own address, so whatever
 * the instructions in between change cannot be read.
 */
#include "probe/program/placement.h"

#include <inttypes.h>

#include "base/text.h"

enum { MAX_MOVE = 8, NEIGHBOURS_SHOWN = 4, COST_OF_MEMORY = 64, ENDBR_LENGTH = 4 };

static bool can_be_passed(const struct instruction *at)
{
	return at && !at->is_system_call &&
	       (at->kind == INSTRUCTION_PLAIN || at->kind == INSTRUCTION_NOP);
}

static void pass(const struct instruction *at, struct placement *placement)
{
	placement->stale_registers |= at->writes;
	placement->has_stale_memory |= at->writes_memory;
}

/* A switch can lead to the start of any statement, even one that the previous case runs into. */
static bool move_forward(const struct function_code *code, const struct instruction *at,
			 uint64_t statement_end, struct placement *placement)
{
	for (int i = 0; i < MAX_MOVE && can_be_passed(at); i++) {
		pass(at, placement);
		at = code_next(code, at);
		if (!at || code_has_mark(code, at, MARK_JUMP_TARGET) ||
		    (code->has_indirect_jump && at->address >= statement_end))
			return false;
		placement->address = at->address;
		if (!at->no_uprobe)
			return true;
	}
	return false;
}

static bool move_back(const struct function_code *code, const struct instruction *at,
		      struct placement *placement)
{
	for (int i = 0; i < MAX_MOVE && !code->has_indirect_jump; i++) {
		if (at->address == code->entry || code_has_mark(code, at, MARK_JUMP_TARGET))
			return false;
		at = code_previous(code, at);
		if (!can_be_passed(at) || !code_has_mark(code, at, MARK_LIVE))
			return false;
		pass(at, placement);
		placement->address = at->address;
		if (!at->no_uprobe)
			return true;
	}
	return false;
}

static int cost_of(const struct placement *placement)
{
	return __builtin_popcountll(placement->stale_registers) +
	       (placement->has_stale_memory ? COST_OF_MEMORY : 0);
}

static void move_to_neighbour(const struct function_code *code, const struct instruction *at,
			      uint64_t statement_end, struct placement *placement)
{
	struct placement ahead = {}, behind = {};
	bool can_advance = move_forward(code, at, statement_end, &ahead);
	bool can_retreat = move_back(code, at, &behind);

	if (can_advance && (!can_retreat || cost_of(&ahead) <= cost_of(&behind)))
		*placement = ahead;
	else if (can_retreat)
		*placement = behind;
}

struct sonde_error *placement_find(struct function_code *code, struct binary *binary,
				   const struct code_point *point, struct placement *placement)
{
	struct instruction instruction;
	struct section section;
	uint64_t offset;

	*placement = (struct placement){ .address = point->address };
	if (!binary_offset_of(binary, point->address, &offset) ||
	    (binary_section_at(binary, point->address, &section) && !section.is_code)) {
		placement->refusal = "the file holds no code there";
		return nullptr;
	}
	if (!instruction_at(binary, point->address, &instruction)) {
		placement->refusal = "the instruction there cannot be decoded";
		return nullptr;
	}
	placement->refusal = instruction.no_uprobe;
	if (!placement->refusal && point->address == point->entry_address)
		return nullptr;

	TRY(code_read(code, binary, point));
	const struct instruction *at = instruction_covering(&code->instructions, point->address);
	if (at && at->address != point->address)
		placement->refusal = "the address lies inside an instruction";
	else if (at && placement->refusal && code->is_understood)
		move_to_neighbour(code, at, point->statement_end, placement);
	return nullptr;
}

void placement_pass_landing_pad(struct binary *binary, struct placement *placement)
{
	struct instruction pad, next;

	if (instruction_at(binary, placement->address, &pad) && pad.kind == INSTRUCTION_NOP &&
	    pad.length == ENDBR_LENGTH && instruction_at(binary, instruction_end(&pad), &next) &&
	    next.is_register_push && !next.no_uprobe)
		placement->address = next.address;
}

static bool is_sure_start(const struct function_code *code, const struct instruction *at)
{
	return code_has_mark(code, at, code->is_understood ? MARK_LIVE : MARK_REACHED) ||
	       (code->is_understood && at->kind == INSTRUCTION_NOP);
}

struct sonde_error *placement_check_boundary(const struct function_code *code, uint64_t address,
					     const char *origin_name, uint64_t origin)
{
	const struct instruction *covering = instruction_covering(&code->instructions, address);
	size_t after =
		COUNT_UP_TO(code->instructions.items, code->instructions.count, address, address);
	AUTO_TEXT struct text valid = {};

	if (covering && covering->address == address && is_sure_start(code, covering))
		return nullptr;
	for (size_t i = after - MIN(after, NEIGHBOURS_SHOWN);
	     i < MIN(after + NEIGHBOURS_SHOWN, code->instructions.count); i++) {
		const struct instruction *at = &code->instructions.items[i];

		if (!is_sure_start(code, at) || (origin_name && at->address < origin))
			continue;
		text_add(&valid, valid.length ? ", " : "");
		if (origin_name)
			text_printf(&valid, "%s+%" PRIu64, origin_name, at->address - origin);
		else
			text_printf(&valid, "0x%" PRIx64, at->address - origin);
	}
	TRY(text_check(&valid));

	struct sonde_error *error = sonde_error_new(
		SONDE_ERROR_UNPROBEABLE, "%s; a probe there could crash the program",
		covering && covering->address != address
			? "this is not an instruction boundary"
			: "no instruction boundary is known to be here");
	if (!valid.length)
		return sonde_error_with_hint(error, "name a function or a source line instead");
	return sonde_error_with_hint(error, "the nearest instructions start at %s",
				     text_string(&valid));
}
