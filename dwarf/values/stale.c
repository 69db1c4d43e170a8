/*
 * An optimizing compiler keeps a location true only as far as it tracks the variable. It delays
 * and advances the stores to one that lives in memory, and gcc does not track the members of a
 * struct parameter. Each rule seeks a path to the probe on which the instructions contradict the
 * location, for one scalar part of the variable at a time.
 */
#include "dwarf/values/stale.h"

#include "dwarf/values/code_facts.h"
#include "dwarf/values/inquiry.h"
#include "dwarf/values/operations.h"

#define REASON_OVERWRITTEN "its register may have been reused"
#define REASON_SHIFTED_BITS "its location may have the bits of its struct out of place"
#define REASON_MOVED_STORE "a store to it was moved across the start of this statement"
#define REASON_LOST_ASSIGNMENT "its location may leave out an assignment just before this statement"

enum {
	MAX_PARTS = 64,
	MAX_PART_DEPTH = 8,
	MAX_WRITES = 16,
	MAX_STRAIGHT_STEPS = 128,
	/* A larger parameter may be copied to its place by a call. */
	LARGEST_COPIED_INLINE = 64,
};

struct part_vec VEC_OF(struct part);

static enum flow_verdict judge_store(const void *context, const struct flow_step *step)
{
	const struct inquiry *inquiry = context;

	if (inquiry_change(inquiry, step) ||
	    (step_is_call(step) && inquiry->part.whole->size > LARGEST_COPIED_INLINE))
		return FLOW_BLOCKED;
	return step->address == inquiry->body->flow->entry ? FLOW_FOUND : FLOW_GO_ON;
}

static bool may_be_unstored(const struct inquiry *inquiry)
{
	return flow_search_back(inquiry->body->flow, inquiry->step->address, BY_ANY_WAY,
				judge_store, inquiry);
}

/* A callee can reach the frame only once a register has been computed from the stack pointer. */
static enum flow_verdict judge_access(const void *context, const struct flow_step *step)
{
	const struct inquiry *inquiry = context;
	const struct arch *arch = inquiry->frame->memo->arch;
	uint32_t bases = UINT32_C(1) << arch->stack_pointer | UINT32_C(1) << arch->frame_pointer;

	return inquiry_change(inquiry, step) || (step->reads & bases && step->writes & ~bases) ||
			       flow_is_orphan(inquiry->body->flow, step)
		       ? FLOW_FOUND
		       : FLOW_GO_ON;
}

/* A local need not be set on every path, so only one that is set on none is refused. */
static bool is_untouched(const struct inquiry *inquiry)
{
	return !flow_is_orphan(inquiry->body->flow, inquiry->step) &&
	       !flow_search_back(inquiry->body->flow, inquiry->step->address, BY_ANY_WAY,
				 judge_access, inquiry);
}

/* The line of the probe's function that a step belongs to; 0 if it is its caller's. */
static uint32_t line_of(const struct inquiry *inquiry, const struct flow_step *step)
{
	struct body_row *row = body_row_at(inquiry->body, step->address);
	struct source_position position;

	return row && body_row_position_in(inquiry->body, row, inquiry->instance, &position)
		       ? position.line
		       : 0;
}

/* Whether a copy of the line begins in a range of addresses. The probe's own does not count. */
static bool has_mark(const struct inquiry *inquiry, uint32_t line, uint64_t first, uint64_t last)
{
	const struct body *body = inquiry->body;
	const struct frame *frame = inquiry->frame;
	bool is_ahead = first == frame->address;

	for (const struct body_row *row = body_rows_from(body, first);
	     row < body->rows + body->row_count && row->address <= last; row++)
		if (row->is_statement && row->position.line == line &&
		    (row->address != frame->address ||
		     (is_ahead ? row->view > frame->view : row->view < frame->view)))
			return true;
	return false;
}

/* Whether the straight code after the probe has a store that an earlier statement asked for. */
static bool is_store_delayed(const struct inquiry *inquiry)
{
	const struct flow *flow = inquiry->body->flow;
	const struct flow_step *end =
		MIN(inquiry->step + MAX_STRAIGHT_STEPS, flow->steps + flow->count);

	for (const struct flow_step *step = inquiry->step; step < end && step->kind < STEP_CALL;
	     step++) {
		if (step > inquiry->step && step->is_target)
			break;
		if (inquiry_change(inquiry, step) != CHANGE_CERTAIN)
			continue;
		uint32_t line = line_of(inquiry, step);

		return line < inquiry->scope->point.place.line &&
		       (line || inquiry->local->is_parameter) &&
		       !has_mark(inquiry, line, inquiry->step->address, step->address);
	}
	return false;
}

/* The same for the code before the probe, and a statement that has not begun. */
static bool is_store_advanced(const struct inquiry *inquiry)
{
	const struct flow_step *first = inquiry->step, *store = nullptr;

	for (size_t i = 0;
	     i < MAX_STRAIGHT_STEPS && flow_only_falls_into(inquiry->body->flow, first) &&
	     !(store && first[-1].kind == STEP_BRANCH);
	     i++) {
		if (!store && first[-1].kind >= STEP_CALL)
			return false;
		if (inquiry_change(inquiry, --first) == CHANGE_CERTAIN && !store)
			store = first;
	}
	const struct body_row *row = store ? body_row_at(inquiry->body, store->address) : nullptr;
	/* An instruction without a position of its own seems to have that of the one before. */
	uint32_t line = row && row->address == store->address ? line_of(inquiry, store) : 0;

	return line >= inquiry->scope->point.place.line &&
	       line > inquiry->instance->definition.line &&
	       !has_mark(inquiry, line, first->address, inquiry->step->address);
}

struct write_search {
	const struct inquiry *inquiry;
	bool is_lowest; /* the part begins with its register */
	const struct flow_step **writes;
	size_t *count;
};

/* A step that computes a register from itself may set or extend the part that is lowest there. */
static enum flow_verdict judge_write(const void *context, const struct flow_step *step)
{
	const struct write_search *search = context;
	struct flow_step fresh = *step;

	fresh.writes &= search->is_lowest ? ~fresh.reads : UINT32_MAX;
	if (!inquiry_change(search->inquiry, &fresh))
		return FLOW_GO_ON;
	if (*search->count < MAX_WRITES)
		search->writes[(*search->count)++] = step;
	return FLOW_BLOCKED;
}

/*
 * Whether the part was said to be in the same register before that last got something new, or the
 * register got a constant that was not the part's.
 */
static struct sonde_error *is_overwritten(const struct inquiry *inquiry, const struct piece *piece,
					  bool *is)
{
	const struct flow_step *writes[MAX_WRITES];
	size_t count = 0;
	struct write_search search = { inquiry, !piece->bit_offset, writes, &count };
	bool holds = true;

	flow_search_back(inquiry->body->flow, inquiry->step->address, BY_ANY_WAY, judge_write,
			 &search);
	for (size_t i = 0; i < count && !*is; i++) {
		const struct flow_step *write = writes[i];

		TRY(inquiry_holds_at(inquiry, write->address, LAST_VIEW, is));
		if (!write->reads && !inquiry->scope->point.is_inlined)
			TRY(inquiry_holds_at(inquiry, write->address + write->length, LAST_VIEW,
					     &holds));
		*is |= !holds;
	}
	return nullptr;
}

static bool is_at_mark(const struct inquiry *inquiry)
{
	return inquiry->body->style == ROWS_MARK_STATEMENTS && inquiry->frame->view != LAST_VIEW;
}

static const char *why_slot_is_stale(const struct inquiry *inquiry)
{
	if (inquiry->local->is_parameter ? may_be_unstored(inquiry) : is_untouched(inquiry))
		return REASON_NOT_STORED;
	if (is_at_mark(inquiry) && (is_store_delayed(inquiry) || is_store_advanced(inquiry)))
		return REASON_MOVED_STORE;
	return nullptr;
}

static bool is_untracked_struct(const struct site_scope *scope, const struct local *local,
				const struct type *type)
{
	return local->is_parameter && type_is_aggregate(type) &&
	       (local_has_list(local) || !scope->point.is_inlined);
}

static bool is_in_register(const struct location *own)
{
	return own->count == 1 && own->pieces->kind == PIECE_VALUE &&
	       own->pieces->expr->kind == EXPR_REGISTER;
}

static bool is_in_own_slot(const struct inquiry *inquiry, const struct piece *piece)
{
	return piece->kind == PIECE_MEMORY &&
	       contents_are_in_frame(inquiry->frame, inquiry->contents) &&
	       (local_has_one_home(inquiry->local) || inquiry->local->is_parameter);
}

/* LLVM may give the word of several bitfields as it is once shifted to extract one of them. */
static bool may_be_shifted(const struct inquiry *inquiry, const struct piece *piece)
{
	return inquiry->part.is_bitfield && inquiry->body->style == ROWS_SHUFFLED &&
	       piece->kind == PIECE_VALUE && expr_contains(piece->expr, EXPR_SHIFT_LEFT);
}

/* *reason stays NULL if the part has none of the faults that only gcc has. */
static struct sonde_error *find_gcc_fault(const struct inquiry *inquiry, const struct location *own,
					  const char **reason, const struct expr **rival)
{
	bool is_reused = false, is_missed = false;

	if (is_in_register(own) &&
	    is_untracked_struct(inquiry->scope, inquiry->local, inquiry->part.whole))
		TRY(is_overwritten(inquiry, own->pieces, &is_reused));
	if (is_reused)
		*reason = REASON_OVERWRITTEN;
	if (is_reused || !local_has_list(inquiry->local) || inquiry->scope->point.is_entry)
		return nullptr;
	if (is_at_mark(inquiry) && is_made_by_new_gcc(&inquiry->body->unit->die))
		TRY(may_miss_assignment(inquiry, &is_missed));
	if (is_missed)
		*reason = REASON_LOST_ASSIGNMENT;
	return is_missed ? nullptr : find_later_turns_value(inquiry, rival);
}

/* *value is the part's, and becomes unavailable wherever it may be stale. */
static struct sonde_error *judge_part(const struct inquiry *inquiry, const struct location *own,
				      const struct expr **value)
{
	struct arena *arena = inquiry->frame->arena;
	const struct expr *rival = nullptr;
	const char *reason = nullptr;

	if (is_in_own_slot(inquiry, own->pieces))
		reason = why_slot_is_stale(inquiry);
	else if (may_be_shifted(inquiry, own->pieces))
		reason = REASON_SHIFTED_BITS;
	if (!reason && inquiry->body->style == ROWS_MARK_STATEMENTS)
		TRY(find_gcc_fault(inquiry, own, &reason, &rival));
	if (reason)
		TRY_ALLOC(*value = expr_unavailable(arena, reason));
	else if (rival)
		TRY_ALLOC(*value = expr_select(arena, expr_binary(arena, EXPR_XOR, *value, rival),
					       expr_unavailable(arena, REASON_FIRST_TURN), *value));
	return nullptr;
}

/* Puts value in place of the part's bits. An object that lies in memory keeps its address. */
static struct sonde_error *replace_part(struct arena *arena, const struct part *part,
					const struct expr *value, struct location *location)
{
	uint64_t end = part->offset + part->bits, size = part->whole->size * 8;
	AUTO_VEC struct piece_vec pieces = {};
	struct location before = {}, after = {};

	if (part->offset)
		TRY(location_slice(arena, *location, 0, part->offset, &before));
	if (end < size)
		TRY(location_slice(arena, *location, end, size - end, &after));
	for (size_t i = 0; i < before.count; i++)
		TRY(VEC_PUSH(&pieces, before.pieces[i]));
	TRY(VEC_PUSH(&pieces, (struct piece){ PIECE_VALUE, part->bits, .expr = value }));
	for (size_t i = 0; i < after.count; i++)
		TRY(VEC_PUSH(&pieces, after.pieces[i]));

	const struct expr *home = location_address(arena, *location);

	TRY_ALLOC(home);
	TRY(location_of_pieces(arena, &pieces, location));
	location->home = home->kind != EXPR_UNAVAILABLE ? home : nullptr;
	return nullptr;
}

static struct sonde_error *check_part(struct inquiry *inquiry, struct location *location)
{
	const struct frame *frame = inquiry->frame;
	const struct part *part = &inquiry->part;
	const struct expr *value, *judged;
	struct location own;

	TRY(location_slice(frame->arena, *location, part->offset, part->bits, &own));
	TRY_ALLOC(judged = value = location_read(frame->arena, own, part->bits));
	if (value->kind == EXPR_UNAVAILABLE)
		return nullptr;
	TRY_ALLOC(inquiry->contents = contents_at(*frame, frame->address, frame->view, part));
	if (expr_contains(inquiry->contents, EXPR_LOAD))
		TRY(stores_of(frame, inquiry->body->flow, &inquiry->stores));
	if (inquiry->contents->kind != EXPR_UNAVAILABLE)
		TRY(judge_part(inquiry, &own, &judged));
	return judged == value ? nullptr : replace_part(frame->arena, part, judged, location);
}

/* Text is read as a whole, so the elements of an array of bytes are no parts. */
static struct sonde_error *list_parts(const struct type *type, struct part part, unsigned int depth,
				      struct part_vec *parts)
{
	uint64_t start = part.offset;

	type = type_underlying(type);
	if (parts->count >= MAX_PARTS || depth > MAX_PART_DEPTH)
		return nullptr;
	if (type->kind == TYPE_ARRAY) {
		part.bits = type->target->size * 8;
		for (uint64_t i = 0; part.bits > 8 && i < MIN(type->length, MAX_PARTS); i++) {
			part.offset = start + i * part.bits;
			TRY(list_parts(type->target, part, MAX(depth + 1, MAX_PART_DEPTH - 1),
				       parts));
		}
		return nullptr;
	}
	if (type->kind != TYPE_STRUCT)
		return part.bits - 1 < 64 ? VEC_PUSH(parts, part) : nullptr;
	struct sonde_error *error = type_complete(type, &type);

	for (size_t i = 0; !error && i < MIN(type->body.member_count, MAX_PARTS); i++) {
		const struct type_member *member = &type->body.members[i];

		part.offset = start + member->bit_offset;
		part.bits = member->bit_size ?: member->type->size * 8;
		part.is_bitfield = member->bit_size;
		if (!member->elsewhere)
			TRY(list_parts(member->type, part, depth + 1, parts));
	}
	return error_tolerate(error);
}

static bool has_piece(struct location location, enum expr_kind kind)
{
	for (size_t i = 0; i < location.count; i++)
		if (location.pieces[i].expr && expr_contains(location.pieces[i].expr, kind))
			return true;
	return false;
}

static bool is_in_memory(struct location location)
{
	for (size_t i = 0; i < location.count; i++)
		if (location.pieces[i].kind == PIECE_MEMORY)
			return true;
	return false;
}

/* Whether a statement at the frame's address gave a scalar the value that it then keeps. */
static bool is_just_set(const struct frame *frame, const struct local *local,
			const struct type *type)
{
	struct location_entry entry;
	struct location_list list;

	if (type->size > 8 || type_is_aggregate(type) ||
	    !location_list_of(frame->memo, local->die, &list))
		return false;
	while (location_list_next(&list, &entry))
		if (entry.range.start == frame->address && entry.first_view &&
		    entry.first_view <= frame->view && entry.range.end > frame->address)
			return true;
	return false;
}

/* What a parameter is said to hold where its function begins is all that it has ever held. */
static bool may_be_stale(const struct site_scope *scope, const struct local *local,
			 const struct type *type, struct location location)
{
	if (local->is_abstract || scope->viewpoint.language == LANGUAGE_GO ||
	    location_why_unavailable(location) ||
	    (scope->frame.is_at_entry && scope->frame.view <= 1))
		return false;
	if (is_in_memory(location) && has_piece(location, EXPR_REGISTER))
		return true;
	if (is_untracked_struct(scope, local, type))
		return true;
	return local_has_list(local) && !scope->point.is_entry &&
	       !is_just_set(&scope->frame, local, type);
}

struct sonde_error *drop_stale_parts(const struct site_scope *scope, const struct local *local,
				     const struct type *type, struct location *location)
{
	const struct frame *frame = &scope->frame;
	struct inquiry inquiry = { .scope = scope, .frame = frame, .local = local };
	AUTO_VEC struct part_vec parts = {};

	if (may_be_stale(scope, local, type, *location))
		TRY(code_open_frame_body(frame, &inquiry.body));
	if (!inquiry.body || inquiry.body->style == ROWS_IN_ORDER)
		return nullptr;
	TRY(body_need_flow(inquiry.body));
	inquiry.instance = body_instance(inquiry.body, scope->point.function);
	inquiry.step = flow_step_at(inquiry.body->flow, frame->address);
	if (!inquiry.instance || !inquiry.step)
		return nullptr;
	TRY(list_parts(type,
		       (struct part){ .die = local->die, .whole = type, .bits = type->size * 8 }, 0,
		       &parts));
	VEC_FOR_EACH(part, &parts) {
		inquiry.part = *part;
		TRY(check_part(&inquiry, location));
	}
	return nullptr;
}
