/* What a name means at a point: a local, a member of `this`, or a global. */
#include "base/suggest.h"
#include "dwarf/body.h"
#include "dwarf/values/bitfields.h"
#include "dwarf/values/code_facts.h"
#include "dwarf/values/evaluate.h"
#include "dwarf/values/kernel_names.h"
#include "dwarf/values/outline.h"
#include "dwarf/values/site_scope.h"
#include "dwarf/values/stale.h"
#include "dwarf/values/suspects.h"
#include "dwarf/values/types.h"
#include "value/abi.h"

struct sonde_error *scope_need_locals(struct site_scope *scope)
{
	AUTO_VEC struct local_vec locals = {};

	if (scope->locals)
		return nullptr;
	if (scope->viewpoint.function.addr)
		TRY(locals_at(scope->frame.memo, &scope->viewpoint.function, &scope->point,
			      &locals));
	TRY_ALLOC(scope->locals = VEC_KEEP(scope->scope.arena, &locals));
	return nullptr;
}

static bool depends_on_frame(struct location location)
{
	for (size_t i = 0; i < location.count; i++)
		if (string_equals(location.pieces[i].reason, REASON_NO_FRAME) ||
		    (location.pieces[i].expr &&
		     expr_contains(location.pieces[i].expr, EXPR_REGISTER)))
			return true;
	return false;
}

/* The kernel has no red zone: the probe's own trap overwrites what lies below the stack pointer. */
static bool is_below_kernel_stack(const struct frame *frame, struct location location)
{
	const struct expr *stack = frame_register(frame, frame->memo->arch->stack_pointer);

	for (size_t i = 0; i < location.count; i++) {
		const struct expr *height =
			expr_binary(frame->arena, EXPR_SUBTRACT, location.pieces[i].expr, stack);

		if (location.pieces[i].kind == PIECE_MEMORY && height &&
		    height->kind == EXPR_CONSTANT && (int64_t)height->value < 0)
			return binary_kind(frame->memo->binary) != BINARY_PROGRAM;
	}
	return false;
}

static struct sonde_error *mend_producers_faults(struct site_scope *scope, const struct type *type,
						 struct location *location)
{
	bool is_from_gcc = is_made_by(&scope->viewpoint.unit, "GNU ");
	struct arena *arena = scope->frame.arena;

	if (scope->viewpoint.language == LANGUAGE_GO)
		TRY(abi_mend_go_pieces(type, arena, location));
	else if (is_from_gcc)
		TRY(guard_bitfield_loads(scope, type, location));
	else if (is_made_by(&scope->viewpoint.unit, "clang"))
		TRY(drop_mistaken_slots(&scope->frame, type, location));
	return guard_narrow_arithmetic(arena, type, is_from_gcc, location);
}

static struct sonde_error *locate_local(struct site_scope *scope, const struct local *local,
					const struct type *type, struct location *location)
{
	struct frame frame = scope->frame;
	bool has_returned = scope->moment == MOMENT_AFTER_RETURN;
	Dwarf_Die die = local->die;

	if (dwarf_hasattr(&die, DW_AT_declaration))
		return global_locate(frame.memo, &die, type, frame.arena, location);
	frame.has_code = !local->is_abstract;
	TRY(evaluate_variable(&frame, &die, type, location));
	TRY(global_on_this_cpu(frame.memo, frame.arena, location));
	TRY(mend_producers_faults(scope, type, location));
	const struct piece *described = location->pieces;

	if (local->is_parameter && !local->is_result)
		TRY(parameter_settle(scope, local, type, location));
	else if (has_returned && (depends_on_frame(*location) || local_has_list(local)))
		return location_unavailable(frame.arena, "the function has returned", location);
	else if (local->is_pending && local_has_one_home(local) && depends_on_frame(*location))
		return location_unavailable(frame.arena, REASON_NOT_SET, location);
	if (has_returned)
		return local->is_parameter ? location_after_return(frame.arena, location) : nullptr;
	if (is_below_kernel_stack(&frame, *location))
		return location_unavailable(frame.arena, REASON_NO_FRAME, location);
	/* What the calling convention gave in its place cannot be stale. */
	return location->pieces == described ? drop_stale_parts(scope, local, type, location)
					     : nullptr;
}

static struct sonde_error *describe_local(struct site_scope *scope, const struct local *local,
					  struct variable *variable)
{
	struct arena *arena = scope->scope.arena;
	Dwarf_Die die = local->die;

	*variable = (struct variable){ .name = local->name,
				       .is_parameter = local->is_parameter && !local->is_result };
	TRY(type_of_die(scope->frame.memo, &die, scope->viewpoint.language, &variable->type));
	TRY(locate_local(scope, local, variable->type, &variable->location));
	variable->is_discarded =
		!dwarf_hasattr(&die, DW_AT_location) &&
		string_equals(location_why_unavailable(variable->location), REASON_OPTIMIZED_OUT);
	if (!local->is_boxed || !variable->type->target)
		return nullptr;
	variable->type = variable->type->target;
	return location_dereference(arena, variable->location, &variable->location);
}

/* A variable does not hide another until its declaration has been reached. */
static int compare_claims(const struct local *a, const struct local *b)
{
	return COMPARE(b->is_pending, a->is_pending) ?: COMPARE(a->depth, b->depth);
}

static const struct local *innermost(const struct local_vec *locals, const char *name,
				     bool *is_ambiguous)
{
	const struct local *best = nullptr;

	*is_ambiguous = false;
	VEC_FOR_EACH(local, locals) {
		int claim;

		if (!local->name || strcmp(local->name, name))
			continue;
		claim = best ? compare_claims(local, best) : 1;
		if (claim > 0) {
			*is_ambiguous = best && local->is_doubtful && !best->is_pending;
			best = local;
		} else if (!local->is_pending && local->block.addr != best->block.addr) {
			*is_ambiguous |= claim == 0 || best->is_doubtful;
		}
	}
	return best;
}

struct sonde_error *scope_find_local(struct site_scope *scope, const char *name,
				     const struct local **local, struct variable *variable)
{
	bool is_ambiguous;

	TRY(scope_need_locals(scope));
	if (!(*local = innermost(scope->locals, name, &is_ambiguous)))
		return nullptr;
	TRY(describe_local(scope, *local, variable));
	if (!is_ambiguous)
		return nullptr;
	return location_unavailable(scope->scope.arena,
				    "two blocks that meet here each have a variable of this name",
				    &variable->location);
}

static struct sonde_error *find_member_of_this(struct site_scope *scope, const char *name,
					       struct variable *variable)
{
	struct arena *arena = scope->scope.arena;
	struct type_member member;
	const struct local *local;
	struct sonde_error *error;
	struct variable object;

	TRY(scope_find_local(scope, "this", &local, &object));
	if (!local || type_underlying(object.type)->kind != TYPE_POINTER)
		return nullptr;
	if ((error = type_find_member(type_underlying(object.type)->target, name, &member)))
		return error_tolerate(error);
	*variable = (struct variable){ .name = member.name,
				       .type = member.type,
				       .bit_size = member.bit_size };
	if (member.elsewhere) {
		variable->location = *member.elsewhere;
		return nullptr;
	}
	TRY(location_dereference(arena, object.location, &object.location));
	return location_slice(arena, object.location, member.bit_offset, member.bit_size,
			      &variable->location);
}

static struct sonde_error *no_such_variable(struct site_scope *scope, const char *name)
{
	const char *function = scope->point.place.function;
	struct suggestions names = { .wanted = name };
	const struct outline *outline;
	struct sonde_error *error;

	VEC_FOR_EACH(local, scope->locals)
		if (local->name)
			suggestions_offer(&names, local->name);
	if (!names.count && scope->viewpoint.unit.addr) {
		TRY(outline_of(scope->frame.memo, &scope->viewpoint.unit, &outline));
		for (size_t i = 0; i < outline->variables.count; i++)
			suggestions_offer(&names, outline->variables.items[i].name);
	}
	if (!scope->viewpoint.function.addr)
		return sonde_error_new(
			SONDE_ERROR_NO_VARIABLE,
			"there is no global '%s', and the debuginfo does not describe %s", name,
			function ?: "this code");
	error = sonde_error_new(SONDE_ERROR_NO_VARIABLE, "there is no variable '%s' here in %s",
				name, function ?: "this function");
	if (string_equals(name, "retval"))
		return sonde_error_with_hint(error, "the result is $retval, in single quotes");
	if (!names.count && scope->viewpoint.saw_foreign_static)
		return sonde_error_with_hint(
			error,
			"another file has a static of that name, which only its own code sees");
	return suggestions_hint(&names,
				sonde_error_with_hint(error, "'sonde vars' lists what there is"));
}

static struct sonde_error *find_variable(struct scope *base, const char *name,
					 struct variable *variable)
{
	struct site_scope *scope = site_scope_of(base);
	const struct local *local;

	*variable = (struct variable){};
	TRY(scope_find_local(scope, name, &local, variable));
	if (!variable->name && scope->viewpoint.language == LANGUAGE_CXX)
		TRY(find_member_of_this(scope, name, variable));
	if (!variable->name && binary_kind(scope->frame.memo->binary) != BINARY_PROGRAM)
		TRY(kernel_find_macro(base, name, variable));
	if (!variable->name)
		TRY(global_find(&scope->viewpoint, name, variable));
	return variable->name ? nullptr : no_such_variable(scope, name);
}

/* Compilers make up variables such as __func__, and Go's ~r0 and .dict. */
static bool is_worth_listing(const struct local *local)
{
	Dwarf_Die die = local->die;

	return local->name && !strchr("~.", local->name[0]) &&
	       !dwarf_hasattr(&die, DW_AT_declaration) &&
	       (!die_flag(&die, DW_AT_artificial) || (local->is_parameter && !local->is_abstract) ||
		!starts_with(local->name, "__"));
}

static struct sonde_error *list_variables(struct scope *base, enum scope_selection selection,
					  struct variable_vec *variables)
{
	struct site_scope *scope = site_scope_of(base);
	const struct local *meant;
	struct variable variable;
	bool is_ambiguous;

	if (selection == SCOPE_GLOBALS)
		return globals_of_unit(&scope->viewpoint, variables);
	TRY(scope_need_locals(scope));
	VEC_FOR_EACH(local, scope->locals) {
		if (!is_worth_listing(local))
			continue;
		if (selection == SCOPE_PARAMETERS) {
			if (!local->is_parameter || local->is_result)
				continue;
			TRY(describe_local(scope, local, &variable));
		} else {
			if (innermost(scope->locals, local->name, &is_ambiguous) != local)
				continue;
			TRY(scope_find_local(scope, local->name, &meant, &variable));
		}
		if (!local->is_doubtful || is_ambiguous ||
		    !location_why_unavailable(variable.location))
			TRY(VEC_PUSH(variables, variable));
	}
	return nullptr;
}

static struct sonde_error *find_type(struct scope *base, const char *name, const struct type **type)
{
	struct viewpoint *viewpoint = &site_scope_of(base)->viewpoint;

	return type_named(viewpoint->memo, viewpoint->unit.addr ? &viewpoint->unit : nullptr, name,
			  type);
}

static struct sonde_error *frame_address(struct scope *base, const struct expr **address)
{
	struct site_scope *scope = site_scope_of(base);

	TRY_ALLOC(*address = scope->moment == MOMENT_AFTER_RETURN
				     ? frame_register(&scope->frame,
						      scope->frame.memo->arch->stack_pointer)
				     : frame_cfa(&scope->frame));
	return nullptr;
}

static const struct scope_ops function_ops = {
	.find_variable = find_variable,
	.list_variables = list_variables,
	.find_type = find_type,
	.result = result_describe,
	.frame_address = frame_address,
	.readable_lines = scope_readable_lines,
	.readable_ranges = scope_readable_ranges,
};

static const struct scope_ops undescribed_ops = {
	.find_variable = find_variable,
	.list_variables = list_variables,
	.find_type = find_type,
	.frame_address = frame_address,
};

/* With LTO the function was written in its origin's unit. dwz moves origins to no unit's own. */
static struct sonde_error *set_viewpoint(struct viewpoint *viewpoint, die_ref function)
{
	Dwarf_Die origin;

	TRY(debuginfo_die(viewpoint->memo->binary, function, &viewpoint->function));
	origin = die_abstract(&viewpoint->function);
	if ((!dwarf_diecu(&origin, &viewpoint->unit, nullptr, nullptr) ||
	     dwarf_tag(&viewpoint->unit) == DW_TAG_partial_unit) &&
	    !dwarf_diecu(&viewpoint->function, &viewpoint->unit, nullptr, nullptr))
		viewpoint->unit.addr = nullptr;
	viewpoint->language =
		viewpoint->unit.addr ? die_language(&viewpoint->unit, LANGUAGE_C) : LANGUAGE_C;
	/* Assemblers write DIEs that say nothing but the name. */
	if (viewpoint->unit.addr && dwarf_srclang(&viewpoint->unit) == DW_LANG_Mips_Assembler)
		viewpoint->function.addr = viewpoint->unit.addr = nullptr;
	return nullptr;
}

static struct sonde_error *set_frame(struct frame *frame, const struct code_point *point,
				     enum probe_moment moment)
{
	bool loops = false;

	frame->has_code = true;
	frame->entry_address = point->entry_address;
	frame->address = point->address;
	frame->view = point->view;
	frame->is_leaving = moment == MOMENT_BEFORE_RETURN || moment == MOMENT_BEFORE_TAIL_CALL;
	if (moment == MOMENT_AFTER_RETURN) {
		frame->address = point->entry_address;
		frame->view = 0;
	}
	if (point->subprogram)
		TRY(debuginfo_die(frame->memo->binary, point->subprogram, &frame->subprogram));
	if (!code_is_idle(frame->memo->binary, frame->entry_address, frame->address))
		return nullptr;
	if (frame->subprogram.addr && moment != MOMENT_AFTER_RETURN &&
	    (!point->is_entry || point->is_inlined))
		TRY(code_loops_back(frame, &loops));
	frame->is_at_entry = !loops;
	return nullptr;
}

struct sonde_error *dwarf_scope_open(struct binary *binary, const struct code_point *point,
				     enum probe_moment moment, struct arena *arena,
				     struct scope **opened)
{
	struct site_scope *scope = ARENA_NEW(arena, struct site_scope);
	struct memo *memo;

	TRY_ALLOC(scope);
	TRY(memo_of(binary, &memo));
	scope->point = *point;
	scope->moment = moment;
	scope->frame = (struct frame){ .memo = memo, .arena = arena };
	scope->viewpoint = (struct viewpoint){ .memo = memo, .arena = arena };
	scope->point.address = point->early_for ?: point->address;
	TRY(set_frame(&scope->frame, &scope->point, moment));
	if (point->function && point->subprogram)
		TRY(set_viewpoint(&scope->viewpoint, point->function));
	scope->scope =
		(struct scope){ scope->viewpoint.function.addr ? &function_ops : &undescribed_ops,
				arena };
	*opened = &scope->scope;
	return nullptr;
}
