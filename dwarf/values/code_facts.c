#include "dwarf/values/code_facts.h"

#include <elf.h>

#include "dwarf/body.h"
#include "dwarf/instruction.h"

enum {
	/* How far from an entry, or from a call, instructions are followed. */
	MAX_PREFIX_BYTES = 512,
	MAX_FOLLOWED = 128,
	MAX_RESULT_CHAIN = 3,
	MIN_ALIGNMENT = 8,
	MAX_ALIGNMENT = 64,
};

static uint64_t bit(uint64_t number)
{
	return UINT64_C(1) << (number & 63);
}

uint64_t call_target_before(struct binary *binary, uint64_t return_address)
{
	uint64_t length = binary_arch(binary)->machine == EM_X86_64 ? 5 : 4;
	struct instruction call;

	return instruction_at(binary, return_address - length, &call) &&
			       call.kind == INSTRUCTION_CALL && !call.is_indirect &&
			       call.length == length
		       ? call.target
		       : 0;
}

uint64_t code_skip_idle(struct binary *binary, uint64_t address, uint64_t limit)
{
	/* The kernel's x86 functions all start with this call, which changes no register. */
	bool may_call_ftrace =
		binary_kind(binary) != BINARY_PROGRAM && binary_arch(binary)->machine == EM_X86_64;
	struct instruction next;

	for (; address < limit && instruction_at(binary, address, &next);
	     address = instruction_end(&next)) {
		if (next.kind == INSTRUCTION_CALL && !next.is_indirect && may_call_ftrace)
			may_call_ftrace = false;
		else if (next.kind != INSTRUCTION_NOP)
			break;
	}
	return address;
}

bool code_is_idle(struct binary *binary, uint64_t entry_address, uint64_t address)
{
	return address - entry_address < MAX_PREFIX_BYTES &&
	       code_skip_idle(binary, entry_address, address) == address;
}

bool code_is_padding(struct binary *binary, struct address_range range)
{
	/* The kernel aligns nothing within a function; its no-ops are places to patch. */
	return binary_kind(binary) == BINARY_PROGRAM && range.end % MIN_ALIGNMENT == 0 &&
	       range.end - range.start < MAX_ALIGNMENT &&
	       code_is_idle(binary, range.start, range.end);
}

struct sonde_error *code_open_body(struct binary *binary, die_ref subprogram, struct body **body)
{
	*body = nullptr;
	if (subprogram)
		TRY(body_open(binary, subprogram, body));
	return *body ? body_need_rows(*body) : nullptr;
}

struct sonde_error *code_open_frame_body(const struct frame *frame, struct body **body)
{
	struct binary *binary = frame->memo->binary;
	Dwarf_Die subprogram = frame->subprogram;

	return code_open_body(binary, subprogram.addr ? debuginfo_ref(binary, &subprogram) : 0,
			      body);
}

struct sonde_error *code_open_flow(const struct frame *frame, struct body **body)
{
	TRY(code_open_frame_body(frame, body));
	return *body ? body_need_flow(*body) : nullptr;
}

struct sonde_error *code_count_views(const struct frame *frame, uint64_t address, size_t *count)
{
	struct body *body;

	TRY(code_open_frame_body(frame, &body));
	*count = body ? (size_t)(body_rows_from(body, address + 1) - body_rows_from(body, address))
		      : SIZE_MAX;
	return nullptr;
}

bool code_stores_nothing(struct binary *binary, uint64_t entry_address, uint64_t address)
{
	const struct arch *arch = binary_arch(binary);
	struct instruction next;

	if (address - entry_address >= MAX_PREFIX_BYTES)
		return false;
	for (uint64_t at = code_skip_idle(binary, entry_address, address); at < address;
	     at = instruction_end(&next)) {
		if (!instruction_at(binary, at, &next) || next.kind > INSTRUCTION_NOP)
			return false;
		/* A store that also moves the stack pointer saves a register. */
		if (next.writes_memory && !(next.writes & bit(arch->stack_pointer)))
			return false;
	}
	return true;
}

struct sonde_error *code_loops_back(const struct frame *frame, bool *loops)
{
	struct address_range before = { frame->entry_address, frame->address };
	struct binary *binary = frame->memo->binary;
	struct body *body;

	TRY(code_open_flow(frame, &body));
	if ((*loops = !body))
		return nullptr;
	for (size_t i = 0; i < body->flow->edge_count; i++) {
		uint64_t from = body->flow->steps[body->flow->edges[i].from].address;
		uint64_t to = body->flow->edges[i].target;

		/* No switch goes back into code that has not even set up a frame. */
		if (!to)
			*loops |= !code_stores_nothing(binary, before.start, before.end);
		/* Go returns to its entry, with the registers restored, once it has grown the
		 * stack. */
		else if (to >= before.start + body->is_go && to <= before.end)
			*loops |= !range_contains(before, from) || to <= from;
	}
	return nullptr;
}

struct result_search {
	struct binary *binary;
	uint64_t mask;
	unsigned int chain;
	unsigned int followed;
	bool is_read;
	bool is_passed_on;
};

static void follow_result(struct result_search *search, uint64_t address)
{
	struct instruction next;

	while (!search->is_read && search->followed++ < MAX_FOLLOWED &&
	       instruction_at(search->binary, address, &next)) {
		search->is_read = next.reads & search->mask;
		search->is_passed_on |= next.kind == INSTRUCTION_RETURN;
		if (next.writes & search->mask || next.kind == INSTRUCTION_CALL || next.is_indirect)
			return;
		if (instruction_is_jump(&next))
			follow_result(search, next.target);
		if (!instruction_falls_through(&next))
			return;
		address = instruction_end(&next);
	}
}

static struct sonde_error *find_use(struct result_search search, Dwarf_Die subprogram,
				    uint64_t entry, enum result_use *use);

/* A caller that hands the result on uses it, if its own callers do or it has none in sight. */
static struct sonde_error *caller_needs_result(struct result_search search, uint64_t address,
					       bool *needs)
{
	enum result_use use = RESULT_USED;
	struct symbol symbol;
	struct body *body;
	Dwarf_Die caller;

	*needs = false;
	TRY(body_at(search.binary, address, &body));
	if (!body || ++search.chain > MAX_RESULT_CHAIN)
		return nullptr;
	caller = body->instances->die;
	symbol = body->symbol;
	if (!dwarf_hasattr_integrate(&caller, DW_AT_type))
		return nullptr;
	if (!symbol.is_global)
		TRY(find_use(search, caller, symbol.address, &use));
	*needs = use != RESULT_UNUSED;
	return nullptr;
}

/* Cheap enough for every byte of a unit. What it lets through is decoded. */
static bool may_branch_to(const struct arch *arch, struct cursor bytes, uint64_t distance)
{
	uint8_t opcode;

	if (arch->machine != EM_X86_64)
		return low_bits(cursor_u32(&bytes), 26) == low_bits(distance / 4, 26);
	opcode = cursor_u8(&bytes);
	if (opcode == 0xeb)
		return (uint64_t)sign_extend(cursor_u8(&bytes), 8) == distance - 2;
	return (opcode == 0xe8 || opcode == 0xe9) && cursor_u32(&bytes) == (uint32_t)(distance - 5);
}

static struct sonde_error *find_use_in(struct result_search fresh, struct address_range range,
				       uint64_t entry, enum result_use *use)
{
	const struct arch *arch = binary_arch(fresh.binary);
	const uint8_t *bytes = binary_bytes(fresh.binary, range.start, range.end - range.start);
	struct instruction branch;

	for (uint64_t at = range.start; bytes && at < range.end && *use != RESULT_USED;
	     at += arch->instruction_alignment) {
		struct result_search search = fresh;

		if (!may_branch_to(arch, cursor_over(bytes + (at - range.start), range.end - at),
				   entry - at) ||
		    !instruction_at(search.binary, at, &branch) || branch.target != entry)
			continue;
		if (branch.kind == INSTRUCTION_CALL)
			follow_result(&search, instruction_end(&branch));
		if (!search.is_read && (search.is_passed_on || branch.kind != INSTRUCTION_CALL))
			TRY(caller_needs_result(fresh, at, &search.is_read));
		*use = search.is_read ? RESULT_USED : RESULT_UNUSED;
	}
	return nullptr;
}

static struct sonde_error *find_use(struct result_search search, Dwarf_Die subprogram,
				    uint64_t entry, enum result_use *use)
{
	struct address_range range;
	Dwarf_Addr base;
	Dwarf_Die unit;

	*use = RESULT_NO_CALLER;
	if (!dwarf_diecu(&subprogram, &unit, nullptr, nullptr))
		return nullptr;
	for (ptrdiff_t offset = 0;
	     (offset = dwarf_ranges(&unit, offset, &base, &range.start, &range.end)) > 0;)
		TRY(find_use_in(search, range, entry, use));
	return nullptr;
}

struct sonde_error *code_result_use(const struct frame *frame, uint64_t number,
				    enum result_use *use)
{
	return find_use((struct result_search){ frame->memo->binary, .mask = bit(number) },
			frame->subprogram, frame->entry_address, use);
}
