#include "dwarf/entry.h"

#include <dwarf.h>

#include "dwarf/demangle.h"
#include "dwarf/folding.h"
#include "dwarf/starts.h"
#include "dwarf/succession.h"
#include "dwarf/values/attribute.h"

static const char is_a_part[] = "this is a part of the function, which not every call reaches";
static const char is_folded[] =
	"an identical function shares this code, so its calls are counted too";

/* It calls the real destructor, and then frees the object. */
static bool is_deleting_destructor(const char *symbol)
{
	size_t length = symbol && is_mangled(symbol) ? symbol_stem_length(symbol) : 0;

	return length > 4 && starts_with(symbol + length - 4, "D0Ev");
}

bool symbol_begins_calls(const struct symbol *symbol)
{
	const char *name = symbol->name;

	return (symbol->kind == SYMBOL_FUNCTION || symbol->kind == SYMBOL_INDIRECT_FUNCTION) &&
	       !starts_with(name, "__pfx_") && !starts_with(name, "__cfi_") &&
	       !symbol_is_piece(name) && !is_deleting_destructor(name);
}

/*
 * gcc splits a function into a head, which it inlines, and a .part, which it may inline back. The
 * call of the part has the position of the definition, where no call in the source can be.
 */
bool instance_continues_a_call(const struct body *body, struct instance *instance)
{
	const struct instance *caller = instance->caller;

	if (dwarf_hasattr(&instance->die, DW_AT_trampoline) ||
	    is_deleting_destructor(die_linkage_name(&instance->die)) ||
	    symbol_resumes_coroutine(die_linkage_name(&instance->die)))
		return true;
	if (!caller)
		return body->symbol.name &&
		       (symbol_is_piece(body->symbol.name) ||
			/* libstdc++ has plain functions that are written with such names. */
			(is_deleting_destructor(body->symbol.name) &&
			 !string_equals(body->symbol.name, dwarf_diename(&instance->die))));
	if (!same_position(instance->call, instance->definition))
		return false;
	/* Identical parts are folded, so one may serve another function. Or it is a lambda. */
	if (!same_position(caller->definition, instance->definition))
		return code_unit_is_c(body->unit);
	return string_equals(dwarf_diename(&instance->die),
			     dwarf_diename(&instance->caller->die)) &&
	       !is_deleting_destructor(die_linkage_name(&instance->caller->die));
}

struct sonde_error *function_out_of_line_entries(struct binary *binary, uint32_t function,
						 struct address_vec *entries)
{
	AUTO_VEC struct copy_vec copies = {};

	TRY(index_copies(binary, function, &copies));
	VEC_FOR_EACH(copy, &copies) {
		struct symbol symbol;

		if (copy->die != copy->subprogram)
			continue;
		TRY(binary_symbol_at(binary, copy->subprogram_entry, &symbol));
		TRY(VEC_PUSH(entries, first_instruction_of(&symbol, copy->subprogram_entry)));
	}
	return nullptr;
}

/* Whether each call passes address once: nothing leaves the code before it, or comes back. */
static bool passed_once(const struct flow *flow, uint64_t entry, uint64_t address)
{
	for (const struct flow_step *step = flow->steps; step < flow->steps + flow->count; step++) {
		bool is_before = step->address >= entry && step->address < address;
		bool jumps = step->kind == STEP_JUMP || step->kind == STEP_BRANCH ||
			     step->kind == STEP_TAIL_CALL;
		bool lands_before = step->target >= entry && step->target <= address;

		if ((jumps && is_before != lands_before) || (is_before && step->kind == STEP_LEAVE))
			return false;
	}
	return true;
}

static uint64_t entry_site(const struct body *body)
{
	uint64_t entry = body->instances->entry_address;
	const struct flow_step *first = flow_step_at(body->flow, entry);

	/* Go grows the stack from the prologue, and then starts the function again. */
	if (body->is_go)
		return first && first->is_target ? body_prologue_end(body) : entry;
	if (body->style != ROWS_IN_ORDER)
		return entry;
	uint64_t end = body_prologue_end(body);
	return passed_once(body->flow, entry, end) ? end : entry;
}

static struct sonde_error *add_own_entry(struct body *body, struct point_vec *points)
{
	struct instance *own = body->instances;
	struct code_point point;
	bool shares = false;

	TRY(body_need_rows(body));
	TRY(body_need_flow(body));
	TRY(body_is_shared(body, &shares));
	TRY(instance_point(body, own, entry_site(body), own->definition, &point));
	const struct flow_step *step = flow_step_at(body->flow, point.address);
	point.view = 0;
	if (shares)
		point.caveat = is_folded;
	else if (body->symbol.name && symbol_is_piece(body->symbol.name))
		point.caveat = is_a_part;
	else if (point.address == own->entry_address && step && step->is_target)
		point.caveat = CAVEAT_LOOP_AT_ENTRY;
	return VEC_PUSH(points, point);
}

struct sonde_error *instance_entries(struct body *body, struct instance *instance,
				     struct point_vec *points)
{
	size_t first = points->count;

	TRY(instance->caller ? starts_of_inlined(body, instance, points)
			     : add_own_entry(body, points));
	for (size_t i = first; i < points->count; i++)
		points->items[i].is_entry = true;
	if (!instance->caller)
		return nullptr;
	return succession_add_caveats(body, instance, instance->definition.line, points, first);
}

struct sonde_error *instance_opens_at(struct body *body, const struct instance *instance,
				      struct source_position line, bool *opens)
{
	*opens = same_line(instance->definition, line);
	if (*opens || instance->caller || !instance->definition.line)
		return nullptr;
	TRY(body_need_rows(body));
	const struct body_row *row = body_row_at(body, instance->entry_address);
	while (row && row > body->rows && row[-1].address == row->address)
		row--;
	*opens = row && same_line(row->position, line);
	return nullptr;
}

struct sonde_error *symbol_entry(struct binary *binary, const struct symbol *symbol,
				 struct code_point *point)
{
	struct address_range range = { symbol->address, symbol->address + symbol->size };
	AUTO(arena_free) struct arena arena = {};
	struct flow *flow = nullptr;

	TRY(point_at(binary, symbol->address, point));
	TRY(binary_demangle(binary, symbol->name, &point->place.function));
	point->entry_address = symbol->address;
	point->is_entry = true;
	TRY(flow_build(binary, &range, 1, symbol->address, &arena, &flow));
	if (flow->count && flow->steps[0].is_target)
		point->caveat = CAVEAT_LOOP_AT_ENTRY;
	return nullptr;
}
