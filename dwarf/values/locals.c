/*
 * A copy of a function lists only the variables that survived in it, while its abstract origin
 * lists them all, in the source's order. So the origin's come first, and each concrete one takes
 * the place of its origin: a variable that was optimized out still hides an outer one.
 *
 * Blocks are known by addresses, but with gcc several statements of different blocks share one
 * address. At the edge of a block, the lines that the block is known to span decide.
 */
#include "dwarf/values/locals.h"

#include "dwarf/body.h"
#include "dwarf/values/code_facts.h"

enum { MAX_LOCALS = 16384 };

enum membership { OUTSIDE, DOUBTFUL, INSIDE };

struct collector {
	struct memo *memo;
	const struct code_point *point;
	struct local_vec *locals;
};

static bool has_place(Dwarf_Die *die)
{
	return dwarf_hasattr(die, DW_AT_location) || dwarf_hasattr(die, DW_AT_const_value);
}

static struct sonde_error *add_local(struct local_vec *locals, Dwarf_Die *die, struct local local)
{
	local.name = dwarf_diename(die);
	local.die = *die;
	local.identity = die_abstract(die).addr;
	local.is_parameter = dwarf_tag(die) == DW_TAG_formal_parameter;
	local.is_result = local.is_parameter && die_flag(die, DW_AT_variable_parameter);
	local.is_boxed = local.name && local.name[0] == '&';
	if (local.is_boxed)
		local.name++;
	VEC_FOR_EACH(known, locals) {
		if (known->identity != local.identity)
			continue;
		if (!local.is_abstract && (known->is_abstract || !has_place(&known->die))) {
			known->die = *die;
			known->is_abstract = false;
		}
		return nullptr;
	}
	if (locals->count >= MAX_LOCALS)
		return sonde_error_new(SONDE_ERROR_LIMIT, "more than %d variables are in scope",
				       MAX_LOCALS);
	return VEC_PUSH(locals, local);
}

static struct sonde_error *add_children(struct local_vec *locals, Dwarf_Die *block,
					struct local like)
{
	FOR_EACH_CHILD(child, block)
	{
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
			TRY(add_local(locals, &child, like));
		else if (tag == DW_TAG_GNU_formal_parameter_pack && dwarf_tag(block) != tag)
			TRY(add_children(locals, &child, like));
	}
	return nullptr;
}

struct bounds {
	uint32_t first;
	uint32_t last;
};

static void span_add(struct bounds *span, uint64_t line)
{
	if (line == 0 || line > UINT32_MAX)
		return;
	span->first = MIN(span->first, (uint32_t)line);
	span->last = MAX(span->last, (uint32_t)line);
}

static void span_declarations(Dwarf_Die *block, unsigned int depth, struct bounds *span)
{
	FOR_EACH_CHILD(child, block)
	{
		if (dwarf_tag(&child) == DW_TAG_variable)
			span_add(span, die_number(&child, DW_AT_decl_line));
		else if (dwarf_tag(&child) == DW_TAG_inlined_subroutine)
			span_add(span, die_number(&child, DW_AT_call_line));
		else if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < MAX_SCOPE_DEPTH)
			span_declarations(&child, depth + 1, span);
	}
}

static bool is_own_mark(const struct body *body, const struct code_point *point,
			struct body_row *row)
{
	return row->is_statement && same_file(row->position.file, point->place.file) &&
	       body_row_owner(body, row)->ref == point->function;
}

/* Only what lies strictly inside a range is sure to be the block's. */
static void span_rows(const struct body *body, const struct code_point *point, Dwarf_Die *block,
		      struct bounds *span)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t offset = 0;
	     (offset = dwarf_ranges(block, offset, &base, &start, &end)) > 0;) {
		for (size_t i = COUNT_UP_TO(body->rows, body->row_count, address, start);
		     i < body->row_count && body->rows[i].address < end; i++) {
			struct body_row *row = &body->rows[i];

			if (is_own_mark(body, point, row))
				span_add(span, row->position.line);
		}
	}
}

/* The columns of the marks on a line. */
static struct bounds columns_on(const struct body *body, const struct code_point *point,
				uint64_t line)
{
	struct bounds columns = { UINT32_MAX, 0 };

	for (struct body_row *row = body->rows; row < body->rows + body->row_count; row++)
		if (row->position.line == line && is_own_mark(body, point, row))
			span_add(&columns, row->position.column);
	return columns;
}

/* Where the statement that declares a block's first variable begins; 0 if it may be in a `for`. */
static uint32_t indent_of(const struct body *body, const struct code_point *point, Dwarf_Die *block)
{
	FOR_EACH_CHILD(child, block)
	{
		if (dwarf_tag(&child) != DW_TAG_variable)
			continue;
		struct bounds columns =
			columns_on(body, point, die_number(&child, DW_AT_decl_line));

		return columns.first == columns.last &&
				       columns.first < die_number(&child, DW_AT_decl_column)
			       ? columns.first
			       : 0;
	}
	return 0;
}

/* Whether the point's line begins left of the block, and in line with one before the block. */
static bool is_left_of_block(const struct body *body, const struct code_point *point,
			     Dwarf_Die *block, uint32_t first_line)
{
	uint32_t column = columns_on(body, point, point->place.line).first;

	if (column >= indent_of(body, point, block))
		return false;
	for (struct body_row *row = body->rows; row < body->rows + body->row_count; row++)
		if (row->position.line < first_line && row->position.column == column &&
		    is_own_mark(body, point, row))
			return true;
	return false;
}

static struct sonde_error *judge_edge(const struct collector *collector, Dwarf_Die *block,
				      bool covers, enum membership *membership)
{
	const struct code_point *point = collector->point;
	struct bounds span = { UINT32_MAX, 0 };
	const struct body_row *last;
	struct body *body;

	*membership = covers ? INSIDE : OUTSIDE;
	if (point->view == LAST_VIEW)
		return nullptr;
	TRY(code_open_body(collector->memo->binary, point->subprogram, &body));
	if (!body)
		return nullptr;
	last = body_row_at(body, point->address);
	if (body->style != ROWS_MARK_STATEMENTS || !last ||
	    (last->position.line == point->place.line && covers))
		return nullptr;
	span_declarations(block, 0, &span);
	span_rows(body, point, block, &span);
	if (point->place.line < span.first ||
	    (point->place.line > span.last && is_left_of_block(body, point, block, span.first)))
		*membership = OUTSIDE;
	else if (point->place.line <= span.last)
		*membership = INSIDE;
	else if (last->position.line != point->place.line)
		*membership = DOUBTFUL;
	return nullptr;
}

static struct sonde_error *judge_block(const struct collector *collector, Dwarf_Die *block,
				       enum membership *membership)
{
	uint64_t address = collector->point->address;
	bool covers = false, touches = false, has_ranges = false;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t offset = 0;
	     (offset = dwarf_ranges(block, offset, &base, &start, &end)) > 0;) {
		has_ranges = true;
		covers |= address >= start && address < end;
		touches |= address == start || address == end;
	}
	if (touches || !has_ranges)
		return judge_edge(collector, block, covers, membership);
	*membership = covers ? INSIDE : OUTSIDE;
	return nullptr;
}

static struct sonde_error *collect(const struct collector *collector, Dwarf_Die *block,
				   struct local like)
{
	Dwarf_Die origin = die_abstract(block);
	enum membership membership;

	if (like.depth > MAX_SCOPE_DEPTH)
		return sonde_error_new(SONDE_ERROR_LIMIT, "blocks nest more than %d deep",
				       MAX_SCOPE_DEPTH);
	like.block = *block;
	like.is_abstract = true;
	if (origin.addr != block->addr)
		TRY(add_children(collector->locals, &origin, like));
	like.is_abstract = false;
	TRY(add_children(collector->locals, block, like));
	FOR_EACH_CHILD(child, block)
	{
		if (dwarf_tag(&child) != DW_TAG_lexical_block)
			continue;
		TRY(judge_block(collector, &child, &membership));
		if (membership != OUTSIDE)
			TRY(collect(collector, &child,
				    (struct local){ .depth = like.depth + 1,
						    .is_doubtful = like.is_doubtful ||
								   membership == DOUBTFUL }));
	}
	return nullptr;
}

/* Whether nothing on the point's line has run, as far as the order of the code tells. */
static struct sonde_error *is_start_of_line(const struct collector *collector, bool *is_start)
{
	const struct code_point *point = collector->point;
	struct source_position position = { point->place.file, point->place.line, 0 };
	struct body *body;

	*is_start = true;
	if (point->is_entry)
		return nullptr;
	TRY(code_open_body(collector->memo->binary, point->subprogram, &body));
	for (size_t i = 0; body && i < body->row_count && *is_start; i++) {
		struct body_row *row = &body->rows[i];

		if (row->address > point->address ||
		    (row->address == point->address &&
		     (row->view >= point->view || point->view == LAST_VIEW)))
			break;
		*is_start = !row->is_statement || !same_line(row->position, position) ||
			    body_row_owner(body, row)->ref != point->function;
	}
	return nullptr;
}

static struct sonde_error *judge_declaration(const struct collector *collector, struct local *local)
{
	const struct sonde_source_place *place = &collector->point->place;
	uint64_t line = die_number(&local->die, DW_AT_decl_line);
	const char *file;

	if (local->is_parameter || !place->line || line < place->line)
		return nullptr;
	TRY(die_file(collector->memo->binary, &local->die, DW_AT_decl_file, &file));
	if (file && !same_file(file, place->file))
		return nullptr;
	local->is_pending = true;
	return line == place->line ? is_start_of_line(collector, &local->is_pending) : nullptr;
}

struct sonde_error *locals_at(struct memo *memo, Dwarf_Die *function,
			      const struct code_point *point, struct local_vec *locals)
{
	struct collector collector = { memo, point, locals };

	TRY(collect(&collector, function, (struct local){}));
	VEC_FOR_EACH(local, locals)
		TRY(judge_declaration(&collector, local));
	return nullptr;
}

bool local_has_one_home(const struct local *local)
{
	Dwarf_Die die = local->die;
	Dwarf_Attribute attribute;
	Dwarf_Block block;

	return !dwarf_formblock(dwarf_attr(&die, DW_AT_location, &attribute), &block);
}

bool local_has_list(const struct local *local)
{
	Dwarf_Die die = local->die;

	return dwarf_hasattr(&die, DW_AT_location) && !local_has_one_home(local);
}
