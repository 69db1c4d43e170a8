/*
 * A function's rows of the line table, and whose they are.
 *
 * A row does not say which inlined copy it belongs to. The ranges of the copies tell for a row with
 * instructions. But gcc's statement marks have none: the caller's and the callee's share addresses,
 * and lie inside or outside the callee's ranges as it happens. There the source decides which
 * function a line is in, and addresses only choose between the copies of that function.
 */
#include <dwarf.h>

#include "dwarf/body.h"
#include "dwarf/index/format.h"
#include "dwarf/values/attribute.h"

struct body_row_vec VEC_OF(struct body_row);

static size_t rows_before(const struct row_vec *rows, uint64_t address)
{
	return address ? COUNT_UP_TO(rows->items, rows->count, address, address - 1) : 0;
}

/* After a call that does not return, the last rows of a function lie at the next one's start. */
static size_t first_row_of(const struct row_vec *rows, uint64_t address)
{
	size_t first = rows_before(rows, address);

	for (size_t i = first; i < rows->count && rows->items[i].address == address; i++)
		if (!rows->items[i].view || rows->items[i].ends_sequence)
			first = i + rows->items[i].ends_sequence;
	return first;
}

static struct sonde_error *add_rows(struct body *body, struct address_range range, bool has_views,
				    struct body_row_vec *rows)
{
	const struct row_vec *all = &body->unit->rows;
	size_t first = has_views ? first_row_of(all, range.start) : rows_before(all, range.start);

	TRY(VEC_RESERVE(rows, MAX(rows_before(all, range.end), first) - first));
	for (size_t i = first; i + 1 < all->count && all->items[i].address < range.end; i++) {
		const struct line_row *from = &all->items[i];
		struct body_row row = { .address = from->address,
					.end = MIN(from[1].address, range.end),
					.position = { .line = from->line, .column = from->column },
					.view = from->view,
					.is_statement = from->is_statement && from->line,
					.ends_prologue = from->ends_prologue };

		if (from->ends_sequence ||
		    (rows->count && rows->items[rows->count - 1].address > row.address))
			continue;
		if (i > first && rows->count && !from[-1].ends_sequence &&
		    from[-1].file == from->file)
			row.position.file = rows->items[rows->count - 1].position.file;
		else
			TRY(debuginfo_file_path(body->binary, &body->unit->die, from->file,
						&row.position.file));
		TRY(VEC_PUSH(rows, row));
	}
	return nullptr;
}

/* Inner copies come later, and paint over their callers. */
static void paint_rows(struct body *body)
{
	for (size_t i = 0; i < body->instance_count; i++) {
		struct instance *instance = &body->instances[i];

		for (size_t r = 0; r < instance->range_count; r++) {
			struct address_range range = instance->ranges[r];
			size_t end =
				COUNT_UP_TO(body->rows, body->row_count, address, range.end - 1);

			while (range.end && end && body->rows[end - 1].address >= range.start)
				body->rows[--end].innermost = instance;
		}
	}
}

/* A mark is followed by the row of the instruction at its address, which is no statement. */
static bool has_marks(const struct row_vec *rows, struct address_range range)
{
	for (size_t i = rows_before(rows, range.start) + 1;
	     i < rows->count && rows->items[i].address < range.end; i++) {
		const struct line_row *row = &rows->items[i];

		if (row[-1].is_statement && row[-1].address == row->address && !row->is_statement &&
		    !row[-1].ends_sequence && !row->ends_sequence)
			return true;
	}
	return false;
}

/* How many more of the variables stay in one stack slot than do not. */
static long stack_slot_surplus(Dwarf_Die *scope, unsigned int depth)
{
	Dwarf_Attribute attribute;
	long surplus = 0;
	Dwarf_Block block;
	Dwarf_Die die;

	if (dwarf_child(scope, &die))
		return 0;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_lexical_block && depth < MAX_SCOPE_DEPTH)
			surplus += stack_slot_surplus(&die, depth + 1);
		if (tag != DW_TAG_formal_parameter && tag != DW_TAG_variable)
			continue;
		if (dwarf_formblock(dwarf_attr(&die, DW_AT_location, &attribute), &block))
			block.length = 0;
		uint8_t first = block.length ? block.data[0] : DW_OP_nop;
		if (first == DW_OP_fbreg || (first >= DW_OP_breg0 && first <= DW_OP_breg31))
			surplus++;
		else if (first != DW_OP_addr && first != DW_OP_addrx)
			surplus--;
	} while (!dwarf_siblingof(&die, &die));
	return surplus;
}

static enum row_style style_of(const struct body *body, bool from_gcc)
{
	Dwarf_Die *die = &body->instances->die;

	for (size_t i = 0; from_gcc && i < body->instances->range_count; i++)
		if (has_marks(&body->unit->rows, body->instances->ranges[i]))
			return ROWS_MARK_STATEMENTS;
	if (body->is_go)
		return ROWS_IN_ORDER;
	/* clang describes calls only in optimized code. */
	if (!from_gcc && (dwarf_hasattr(die, DW_AT_call_all_calls) ||
			  dwarf_hasattr(die, DW_AT_GNU_all_call_sites)))
		return ROWS_SHUFFLED;
	if (stack_slot_surplus(die, 0) >= 0)
		return ROWS_IN_ORDER;
	/* In a small function each instruction may be at the position of its mark. */
	return from_gcc && has_marks(&body->unit->rows, (struct address_range){ 0, UINT64_MAX })
		       ? ROWS_MARK_STATEMENTS
		       : ROWS_SHUFFLED;
}

static int compare_lines(struct source_position a, struct source_position b)
{
	return (a.file == b.file ? 0 : strcmp(a.file ?: "", b.file ?: ""))
		       ?: COMPARE(a.line, b.line);
}

static int compare_definitions(const void *a, const void *b)
{
	const struct instance *left = *(struct instance *const *)a;
	const struct instance *right = *(struct instance *const *)b;

	return compare_lines(left->definition, right->definition) ?: COMPARE(left, right);
}

static struct sonde_error *sort_by_definition(struct body *body)
{
	body->by_definition =
		ARENA_ARRAY(&body->unit->arena, struct instance *, body->instance_count);
	TRY_ALLOC(body->by_definition);
	for (size_t i = 0; i < body->instance_count; i++)
		body->by_definition[i] = &body->instances[i];
	qsort(body->by_definition, body->instance_count, sizeof(struct instance *),
	      compare_definitions);
	return nullptr;
}

struct sonde_error *body_need_rows(struct body *body)
{
	AUTO_VEC struct body_row_vec rows = {};
	AUTO_VEC struct range_vec ranges = {};
	struct instance *own = body->instances;

	if (body->rows)
		return nullptr;
	TRY(code_unit_need_rows(body->unit));
	bool from_gcc = is_made_by(&body->unit->die, "GNU ");
	for (size_t i = 0; i < own->range_count; i++)
		TRY(VEC_PUSH(&ranges, own->ranges[i]));
	VEC_SORT(&ranges, compare_addresses);
	VEC_FOR_EACH(range, &ranges)
		TRY(add_rows(body, *range, from_gcc, &rows));
	TRY(sort_by_definition(body));
	body->rows = VEC_COPY_TO(&body->unit->arena, &rows);
	TRY_ALLOC(body->rows);
	body->row_count = rows.count;
	body->unit->arena_size += rows.count * sizeof(struct body_row);
	body->is_go = dwarf_srclang(&body->unit->die) == DW_LANG_Go;
	body->style = style_of(body, from_gcc);
	paint_rows(body);
	return nullptr;
}

struct body_row *body_row_at(const struct body *body, uint64_t address)
{
	size_t count = COUNT_UP_TO(body->rows, body->row_count, address, address);

	return count && address < body->rows[count - 1].end ? &body->rows[count - 1] : nullptr;
}

struct body_row *body_rows_from(const struct body *body, uint64_t address)
{
	return body->rows +
	       (address ? COUNT_UP_TO(body->rows, body->row_count, address, address - 1) : 0);
}

/* How many instances are defined at or before position, in the order of by_definition. */
static size_t definitions_up_to(const struct body *body, struct source_position position)
{
	size_t low = 0, high = body->instance_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_lines(body->by_definition[middle]->definition, position) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* How well a copy fits a mark; the lowest fits best. */
enum { FIT_ENTERED_HERE, FIT_COVERS, FIT_TOUCHES, FIT_NEAR, FIT_NONE };

struct fit {
	unsigned int kind;
	uint64_t distance;
};

static struct fit fit_of(const struct instance *instance, const struct body_row *row)
{
	bool enters_here = instance->has_entry && instance->entry_address == row->address;
	struct fit fit = { FIT_NONE, UINT64_MAX };

	if (enters_here && instance->caller && instance->entry_view <= row->view)
		return (struct fit){ FIT_ENTERED_HERE, row->view - instance->entry_view };
	if (enters_here && instance->caller)
		return fit;
	if (instance->has_entry && instance->entry_address < row->address)
		fit = (struct fit){ FIT_NEAR, row->address - instance->entry_address };
	/* Among copies that hold each other the innermost is meant, and it comes last. */
	uint64_t outerness = UINT64_MAX - instance->ref;
	for (size_t i = 0; i < instance->range_count; i++) {
		struct address_range range = instance->ranges[i];
		uint64_t distance = row->address < range.start ? range.start - row->address
							       : row->address - range.end;

		if (range_contains(range, row->address))
			return (struct fit){ FIT_COVERS, outerness };
		if (range.end == row->address)
			fit = (struct fit){ FIT_TOUCHES, outerness };
		else if (fit.kind >= FIT_NEAR && distance < fit.distance)
			fit = (struct fit){ FIT_NEAR, distance };
	}
	return fit;
}

static bool starts_after(const struct instance *instance, struct source_position position)
{
	return instance->definition.line == position.line &&
	       instance->definition.column > position.column;
}

/* The function that is defined last before the line holds it, unless that is a closure. */
static struct instance *owner_by_source(const struct body *body, const struct body_row *row)
{
	struct fit best_fit = { FIT_NONE, UINT64_MAX };
	struct instance *best = nullptr;

	for (size_t i = definitions_up_to(body, row->position); i > 0; i--) {
		struct instance *instance = body->by_definition[i - 1];

		if (!same_file(instance->definition.file, row->position.file) ||
		    (best && instance->definition.line != best->definition.line))
			break;
		struct fit fit = fit_of(instance, row);
		if (starts_after(instance, row->position) ||
		    (instance->is_closure && fit.kind > FIT_TOUCHES))
			continue;
		if (!best || fit.kind < best_fit.kind ||
		    (fit.kind == best_fit.kind && fit.distance < best_fit.distance)) {
			best = instance;
			best_fit = fit;
		}
	}
	return best;
}

struct instance *body_row_owner(const struct body *body, struct body_row *row)
{
	if (!row->owner && body->style == ROWS_MARK_STATEMENTS && row->is_statement)
		row->owner = owner_by_source(body, row);
	if (!row->owner)
		row->owner = row->innermost;
	return row->owner;
}

uint64_t body_statement_end(const struct body *body, const struct body_row *start)
{
	const struct body_row *row = body_row_at(body, start->address);

	if (!row)
		return start->address;
	while (row + 1 < body->rows + body->row_count && row[1].address == row->end &&
	       !row[1].is_statement)
		row++;
	return row->end;
}

/* gcc flags no end, but starts a new row there. Go flags none where there is no prologue. */
uint64_t body_prologue_end(const struct body *body)
{
	const struct body_row *first = body_row_at(body, body->instances->entry_address);

	for (const struct body_row *row = first; row && row < body->rows + body->row_count; row++)
		if (row->ends_prologue)
			return row->address;
	if (body->is_go || dwarf_srclang(&body->unit->die) == DW_LANG_Mips_Assembler)
		return body->instances->entry_address;
	return first && !body->is_go && body_row_at(body, first->end)
		       ? first->end
		       : body->instances->entry_address;
}

bool body_row_position_in(const struct body *body, struct body_row *row,
			  const struct instance *instance, struct source_position *position)
{
	const struct instance *owner = body_row_owner(body, row);

	if (!instance_holds(instance, owner))
		return false;
	for (*position = row->position; owner != instance; owner = owner->caller)
		*position = owner->call;
	return true;
}

struct sonde_error *instance_row_style(const struct body *body, struct instance *instance,
				       enum row_style *style)
{
	const char *name = nullptr;

	*style = body->style;
	if (body->style != ROWS_MARK_STATEMENTS)
		return nullptr;
	TRY(instance_name(body, instance, &name));
	if (strstr(name, ">::") || name[plain_name_length(name)])
		*style = ROWS_SHUFFLED;
	return nullptr;
}
