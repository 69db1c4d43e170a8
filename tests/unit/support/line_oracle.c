#include "line_oracle.h"

#include <inttypes.h>

#include "dwarf/line_program.h"

/* Fails for the end of a sequence. */
static bool read_row(Dwarf_Line *line, struct line_row *row)
{
	Dwarf_Files *files;
	size_t file;
	int number, column;
	bool is_statement, ends_prologue, ends_sequence;

	*row = (struct line_row){};
	if (dwarf_lineaddr(line, &row->address) || dwarf_lineno(line, &number) ||
	    dwarf_linecol(line, &column) || dwarf_line_file(line, &files, &file) ||
	    dwarf_linebeginstatement(line, &is_statement) ||
	    dwarf_lineprologueend(line, &ends_prologue) ||
	    dwarf_lineendsequence(line, &ends_sequence))
		return false;
	row->line = (uint32_t)number;
	row->column = (uint16_t)column;
	row->file = (uint32_t)file;
	row->is_statement = is_statement;
	row->ends_prologue = ends_prologue;
	return !ends_sequence;
}

static bool rows_are_equal(const struct line_row *a, const struct line_row *b)
{
	return a->address == b->address && a->line == b->line && a->column == b->column &&
	       a->file == b->file && a->is_statement == b->is_statement &&
	       a->ends_prologue == b->ends_prologue;
}

static bool has_row(const struct row_vec *rows, const struct line_row *row)
{
	size_t place = COUNT_UP_TO(rows->items, rows->count, address, row->address);

	while (place-- && rows->items[place].address == row->address)
		if (!rows->items[place].ends_sequence && rows_are_equal(&rows->items[place], row))
			return true;
	return false;
}

/* libdw also has the rows of code that the linker has dropped. */
static bool is_kept(struct binary *binary, Dwarf_Die *unit, uint64_t address)
{
	struct section section;

	return binary_section_at(binary, address, &section) && section.is_code &&
	       dwarf_haspc(unit, address) > 0;
}

struct sonde_error *compare_lines_with_libdw(struct binary *binary, die_ref unit, Dwarf_Die *theirs,
					     size_t *total)
{
	AUTO_VEC struct row_vec ours = {};
	size_t count, shared = 0, own = 0;
	struct line_row row;
	Dwarf_Lines *lines;
	Dwarf_Die root;

	if (dwarf_getsrclines(theirs, &lines, &count))
		return nullptr;
	TRY(debuginfo_die(binary, unit, &root));
	TRY(line_program_run(binary, &root, &ours));
	for (size_t i = 0; i < count; i++) {
		if (!read_row(dwarf_onesrcline(lines, i), &row))
			continue;
		if (has_row(&ours, &row))
			shared++;
		else if (is_kept(binary, theirs, row.address))
			return sonde_error_new(SONDE_ERROR_MISMATCH,
					       "line %" PRIu32 " at %#" PRIx64 " is missing",
					       row.line, row.address);
	}
	VEC_FOR_EACH(our, &ours)
		own += !our->ends_sequence;
	/* libdw turns whichever row it has sorted last into the end of a sequence. */
	if (own > shared + 1)
		return sonde_error_new(SONDE_ERROR_MISMATCH,
				       "unit %#" PRIx64 " has %zu rows, and %zu for libdw", unit,
				       own, shared);
	*total += shared;
	return nullptr;
}
