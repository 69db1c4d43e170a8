#include "dwarf/line_program.h"

#include <dwarf.h>

struct sequence {
	uint64_t address;
	size_t first;
	size_t count;
};

struct machine {
	struct binary *binary;
	struct line_header header;
	struct line_row row;
	struct row_vec *rows;
	size_t sequence_start;
	struct VEC_OF(struct sequence) sequences;
};

static void start_sequence(struct machine *machine)
{
	machine->row = (struct line_row){ .line = 1,
					  .file = 1,
					  .is_statement = machine->header.default_is_statement };
	machine->sequence_start = machine->rows->count;
}

static inline void advance(struct machine *machine, uint64_t instructions)
{
	machine->row.address += instructions * machine->header.minimum_instruction_length;
	if (instructions)
		machine->row.view = 0;
}

static inline struct sonde_error *add_row(struct machine *machine)
{
	TRY(VEC_PUSH(machine->rows, machine->row));
	machine->row.view++;
	machine->row.ends_prologue = false;
	return nullptr;
}

/* Linkers leave the rows of discarded code in place, at an address such as 0. */
static struct sonde_error *end_sequence(struct machine *machine)
{
	struct section section;

	machine->row.ends_sequence = true;
	machine->row.is_statement = false;
	TRY(add_row(machine));
	struct sequence sequence = { machine->rows->items[machine->sequence_start].address,
				     machine->sequence_start,
				     machine->rows->count - machine->sequence_start };
	if (sequence.address < machine->row.address &&
	    binary_section_at(machine->binary, sequence.address, &section) && section.is_code)
		TRY(VEC_PUSH(&machine->sequences, sequence));
	else
		machine->rows->count = machine->sequence_start;
	start_sequence(machine);
	return nullptr;
}

static struct sonde_error *run_extended(struct machine *machine, struct cursor *program)
{
	struct cursor operands = cursor_slice(program, cursor_uleb128(program));

	switch (cursor_u8(&operands)) {
	case DW_LNE_end_sequence:
		return end_sequence(machine);
	case DW_LNE_set_address:
		/* Even at the same address: that is how assemblers restart the views. */
		machine->row.address = cursor_unsigned(&operands, cursor_left(&operands));
		machine->row.view = 0;
		return nullptr;
	default:
		return nullptr;
	}
}

static struct sonde_error *run_standard(struct machine *machine, struct cursor *program,
					uint8_t opcode)
{
	const struct line_header *header = &machine->header;
	struct line_row *row = &machine->row;

	switch (opcode) {
	case 0:
		return run_extended(machine, program);
	case DW_LNS_copy:
		return add_row(machine);
	case DW_LNS_advance_pc:
		advance(machine, cursor_uleb128(program));
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)cursor_sleb128(program);
		break;
	case DW_LNS_set_file:
		row->file = (uint32_t)cursor_uleb128(program);
		break;
	case DW_LNS_set_column:
		row->column = (uint16_t)cursor_uleb128(program);
		break;
	case DW_LNS_negate_stmt:
		row->is_statement = !row->is_statement;
		break;
	case DW_LNS_const_add_pc:
		advance(machine, (255U - header->opcode_base) / header->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		/* The one way to advance that goes on counting views. */
		row->address += cursor_u16(program);
		break;
	case DW_LNS_set_prologue_end:
		row->ends_prologue = true;
		break;
	default:
		for (uint8_t i = 0; i < header->opcode_lengths[opcode - 1]; i++)
			(void)cursor_uleb128(program);
	}
	return nullptr;
}

static struct sonde_error *run(struct machine *machine)
{
	const struct line_header *header = &machine->header;
	struct cursor program = header->program;

	/* Rows take some five bytes each. */
	TRY(VEC_RESERVE(machine->rows, cursor_left(&program) / 4));
	start_sequence(machine);
	while (cursor_left(&program)) {
		uint8_t opcode = cursor_u8(&program);

		if (opcode < header->opcode_base) {
			TRY(run_standard(machine, &program, opcode));
			continue;
		}
		opcode -= header->opcode_base;
		advance(machine, opcode / header->line_range);
		machine->row.line += (uint32_t)(header->line_base + opcode % header->line_range);
		TRY(add_row(machine));
	}
	machine->rows->count = machine->sequence_start;
	return cursor_check(&program, "a line table");
}

static int compare_sequences(const void *a, const void *b)
{
	const struct sequence *left = a, *right = b;

	return COMPARE(left->address, right->address) ?: COMPARE(left->first, right->first);
}

static bool sequences_follow_each_other(const struct machine *machine)
{
	for (size_t i = 1; i < machine->sequences.count; i++) {
		const struct sequence *sequence = &machine->sequences.items[i];

		if (machine->rows->items[sequence->first - 1].address > sequence->address)
			return false;
	}
	return true;
}

/* Of sequences that overlap, as those of folded functions do, the first is kept. */
static struct sonde_error *sort_sequences(struct machine *machine)
{
	AUTO_VEC struct row_vec sorted = {};

	if (sequences_follow_each_other(machine))
		return nullptr;
	VEC_SORT(&machine->sequences, compare_sequences);
	TRY(VEC_RESERVE(&sorted, machine->rows->count));
	VEC_FOR_EACH(sequence, &machine->sequences) {
		if (sorted.count && sorted.items[sorted.count - 1].address > sequence->address)
			continue;
		memcpy(sorted.items + sorted.count, machine->rows->items + sequence->first,
		       sequence->count * sizeof(struct line_row));
		sorted.count += sequence->count;
	}
	struct row_vec unsorted = *machine->rows;
	*machine->rows = sorted;
	sorted = unsorted;
	return nullptr;
}

struct sonde_error *line_program_run(struct binary *binary, Dwarf_Die *unit, struct row_vec *rows)
{
	const struct line_header *header = nullptr;

	rows->count = 0;
	TRY(debuginfo_line_header(binary, unit, &header));
	if (!header)
		return nullptr;
	struct machine machine = { .binary = binary, .header = *header, .rows = rows };
	struct sonde_error *error = run(&machine) ?: sort_sequences(&machine);
	vec_free(&machine.sequences);
	return error;
}
