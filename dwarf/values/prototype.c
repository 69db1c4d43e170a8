/*
 * Parameters and results by the calling convention. DWARF never says where a result is. And where
 * it gives a parameter one home for the whole function, that holds only once the prologue has put
 * it there. The convention is applied only if the compiler cannot have changed the signature: gcc
 * renames a function when it does, while LLVM may silently change any local one that it optimizes.
 */
#include "dwarf/body.h"
#include "dwarf/demangle.h"
#include "dwarf/values/arguments.h"
#include "dwarf/values/code_facts.h"
#include "dwarf/values/evaluate.h"
#include "dwarf/values/site_scope.h"
#include "dwarf/values/types.h"
#include "value/abi.h"

struct function_facts {
	const char *suffix; /* of its symbol; "" if it has none */
	enum row_style style;
	bool is_local;
	bool has_other_convention;
	bool is_in_prologue;
};

static bool has_other_convention(struct site_scope *scope)
{
	uint64_t convention = die_number(&scope->frame.subprogram, DW_AT_calling_convention);

	if (scope->viewpoint.language != LANGUAGE_GO)
		return convention && convention != DW_CC_normal && convention != DW_CC_program;
	return !is_made_by(&scope->viewpoint.unit, "regabi");
}

static struct sonde_error *gather_facts(struct site_scope *scope, struct function_facts *facts)
{
	const struct frame *frame = &scope->frame;
	struct binary *binary = frame->memo->binary;
	struct body *body;

	*facts = (struct function_facts){ .suffix = "", .has_other_convention = true };
	TRY(code_open_body(binary, scope->point.subprogram, &body));
	if (!body)
		return nullptr;
	facts->style = body->style;
	facts->is_local = !body->symbol.is_global;
	facts->has_other_convention = has_other_convention(scope);
	if (body->symbol.name && scope->viewpoint.language != LANGUAGE_GO)
		facts->suffix = body->symbol.name + symbol_stem_length(body->symbol.name);
	facts->is_in_prologue = range_contains((struct address_range){ frame->entry_address,
								       body_prologue_end(body) },
					       frame->address) ||
				code_stores_nothing(binary, frame->entry_address, frame->address);
	facts->is_in_prologue &= !frame->is_leaving || frame->is_at_entry;
	return nullptr;
}

static bool is_llvm_local(const struct function_facts *facts)
{
	return facts->style == ROWS_SHUFFLED && (facts->is_local || facts->suffix[0]);
}

static bool may_have_lost_result(const struct function_facts *facts)
{
	return strstr(facts->suffix, ".isra") || strstr(facts->suffix, ".part") ||
	       is_llvm_local(facts);
}

static bool keeps_parameters(const struct function_facts *facts)
{
	return !facts->has_other_convention && !may_have_lost_result(facts) &&
	       !strstr(facts->suffix, ".constprop");
}

/* Several results become one struct. */
static struct sonde_error *bundle_results(struct arena *arena, const struct variable_vec *results,
					  const struct type **type)
{
	struct type_member *members = ARENA_ARRAY(arena, struct type_member, results->count);
	struct type bundle = { TYPE_STRUCT, LANGUAGE_GO,
			       .body = { .members = members, .member_count = results->count } };

	TRY_ALLOC(members);
	for (size_t i = 0; i < results->count; i++) {
		const struct variable *result = &results->items[i];

		members[i].name = result->name ? result->name + (result->name[0] == '~') : "_";
		members[i].type = result->type;
		members[i].bit_offset = bundle.size * 8;
		bundle.size += roundup(result->type->size, UINT64_C(8));
	}
	TRY_ALLOC(*type = results->count == 1 ? members->type
					      : arena_copy(arena, &bundle, sizeof(bundle)));
	return nullptr;
}

struct prototype {
	struct signature signature;
	struct variable_vec parameters;
	struct variable_vec results;
	struct VEC_OF(const void *) identities; /* of the parameters */
};

static void prototype_free(struct prototype *prototype)
{
	vec_free(&prototype->parameters);
	vec_free(&prototype->results);
	vec_free(&prototype->identities);
}

static struct sonde_error *add_parameter(struct site_scope *scope, Dwarf_Die die,
					 struct prototype *prototype)
{
	struct variable variable = { .name = dwarf_diename(&die) };

	TRY(type_of_die(scope->frame.memo, &die, scope->viewpoint.language, &variable.type));
	if (variable.name && variable.name[0] == '&' && variable.type->target) {
		variable.name++;
		variable.type = variable.type->target;
	}
	if (die_flag(&die, DW_AT_variable_parameter))
		return VEC_PUSH(&prototype->results, variable);
	TRY(VEC_PUSH(&prototype->identities, die_abstract(&die).addr));
	return VEC_PUSH(&prototype->parameters, variable);
}

static struct sonde_error *read_parameters(struct site_scope *scope, struct prototype *prototype)
{
	/* Go leaves unnamed results out of an abstract function, but never out of a copy. */
	if (scope->viewpoint.language == LANGUAGE_GO) {
		FOR_EACH_CHILD(child, &scope->viewpoint.function)
		if (dwarf_tag(&child) == DW_TAG_formal_parameter)
			TRY(add_parameter(scope, child, prototype));
		return nullptr;
	}
	TRY(scope_need_locals(scope));
	VEC_FOR_EACH(local, scope->locals) {
		Dwarf_Die die = local->die;

		/* An abstract constructor has the hidden parameters of all its variants. */
		if (local->is_parameter &&
		    !(local->is_abstract && die_flag(&die, DW_AT_artificial)))
			TRY(add_parameter(scope, die, prototype));
	}
	return nullptr;
}

static struct sonde_error *read_prototype(struct site_scope *scope, struct prototype *prototype)
{
	struct viewpoint *viewpoint = &scope->viewpoint;
	struct signature *signature = &prototype->signature;

	TRY(read_parameters(scope, prototype));
	signature->arch = viewpoint->memo->arch;
	signature->language = viewpoint->language;
	signature->parameters = prototype->parameters.items;
	signature->parameter_count = prototype->parameters.count;
	if (prototype->results.count)
		return bundle_results(viewpoint->arena, &prototype->results, &signature->result);
	return type_of_die(viewpoint->memo, &viewpoint->function, viewpoint->language,
			   &signature->result);
}

static struct sonde_error *locate_at_entry(struct site_scope *scope, const struct local *local,
					   struct location *location)
{
	AUTO(prototype_free) struct prototype prototype = {};

	TRY(read_prototype(scope, &prototype));
	TRY(abi_locate_parameters(&prototype.signature, scope->frame.arena));
	for (size_t i = 0; i < prototype.identities.count; i++)
		if (prototype.identities.items[i] == local->identity)
			*location = prototype.parameters.items[i].location;
	return nullptr;
}

static struct sonde_error *locate_as_passed(struct site_scope *scope, const struct local *local,
					    struct location *location)
{
	TRY(locate_at_entry(scope, local, location));
	return location_substitute(scope->frame.arena, frame_as_at_entry(&scope->frame), location);
}

/* Whether it uses only what the caller set up: argument registers, and the stack above the CFA. */
static bool is_callers_work(const struct frame *frame, const struct expr *cfa,
			    const struct expr *expr)
{
	const struct arch *arch = frame->memo->arch;
	const struct expr *height = expr_binary(frame->arena, EXPR_SUBTRACT, expr, cfa);

	if (height && height->kind == EXPR_CONSTANT)
		return (int64_t)height->value >= 0;
	if (expr->kind == EXPR_REGISTER)
		return expr->value != arch->stack_pointer &&
		       !abi_preserves_register(arch, expr->value);
	for (size_t i = 0; i < ARRAY_SIZE(expr->operands) && expr->operands[i]; i++)
		if (!is_callers_work(frame, cfa, expr->operands[i]))
			return false;
	return true;
}

static bool awaits_prologue(const struct frame *frame, const struct local *local,
			    struct location location)
{
	const struct expr *cfa = frame_cfa(frame);

	if (!local_has_one_home(local))
		return false;
	for (size_t i = 0; i < location.count; i++) {
		const struct piece *piece = &location.pieces[i];

		if (string_equals(piece->reason, REASON_NO_FRAME) ||
		    (piece->expr && (piece->kind == PIECE_MEMORY || frame->is_at_entry) &&
		     !is_callers_work(frame, cfa, piece->expr)))
			return true;
	}
	return false;
}

static bool is_incomplete(struct location location, const struct type *type)
{
	uint64_t bits = 0;

	for (size_t i = 0; i < location.count; i++) {
		if (string_equals(location.pieces[i].reason, REASON_OPTIMIZED_OUT))
			return true;
		bits += location.pieces[i].bit_size;
	}
	return bits < type->size * 8;
}

/* LLVM's callers do not pass a word that the function does not use. */
static struct sonde_error *locate_if_used(struct site_scope *scope, const struct local *local,
					  struct location *location)
{
	struct location passed = {};
	bool is_used = true;

	TRY(locate_at_entry(scope, local, &passed));
	for (size_t i = 0; i < passed.count && is_used; i++) {
		const struct piece *piece = &passed.pieces[i];

		is_used = piece->kind == PIECE_VALUE && piece->expr->kind == EXPR_REGISTER;
		if (is_used)
			TRY(argument_is_used(&scope->frame, piece->expr->value, &is_used));
	}
	return is_used ? locate_as_passed(scope, local, location) : nullptr;
}

/* For a parameter at the entry, of which the debuginfo lacks some or all. */
static struct sonde_error *complete_parameter(struct site_scope *scope, const struct local *local,
					      const struct function_facts *facts,
					      const struct type *type, struct location *location)
{
	if (!keeps_parameters(facts))
		return nullptr;
	if (facts->style != ROWS_SHUFFLED ||
	    (type->size <= 8 && !location_why_unavailable(*location)))
		return locate_as_passed(scope, local, location);
	return locate_if_used(scope, local, location);
}

/* gcc may bind an inlined function's parameters just after the mark of its entry. */
static struct sonde_error *locate_after_entry_mark(struct site_scope *scope,
						   const struct local *local,
						   const struct type *type,
						   struct location *location)
{
	struct frame frame = scope->frame;
	Dwarf_Die die = local->die;
	uint64_t view;

	if (!die_constant(&scope->viewpoint.function, DW_AT_GNU_entry_view, &view) ||
	    view != frame.view)
		return nullptr;
	frame.view++;
	return evaluate_variable(&frame, &die, type, location);
}

struct sonde_error *parameter_settle(struct site_scope *scope, const struct local *local,
				     const struct type *type, struct location *location)
{
	const struct code_point *point = &scope->point;
	bool is_starting = scope->moment == MOMENT_AFTER_RETURN ||
			   (scope->moment == MOMENT_AT_ADDRESS && point->is_entry);
	bool is_waiting = awaits_prologue(&scope->frame, local, *location);
	struct function_facts facts;

	if (is_starting && point->is_inlined && local_has_list(local) &&
	    location_why_unavailable(*location))
		return locate_after_entry_mark(scope, local, type, location);
	/* Go lists where its parameters are from the first instruction on. */
	if (scope->viewpoint.language == LANGUAGE_GO ||
	    (!is_waiting && !(is_starting && !point->is_inlined && is_incomplete(*location, type))))
		return nullptr;
	TRY(gather_facts(scope, &facts));
	if (point->is_inlined) {
		if (!is_starting || facts.style == ROWS_IN_ORDER)
			return nullptr;
		return location_unavailable(scope->frame.arena, REASON_NOT_STORED, location);
	}
	if (!is_waiting)
		return complete_parameter(scope, local, &facts, type, location);
	if (!facts.is_in_prologue)
		return nullptr;
	/* In optimized code, a statement before this one may have changed it without a store. */
	if (keeps_parameters(&facts) &&
	    (is_starting || facts.style == ROWS_IN_ORDER ||
	     (scope->frame.is_at_entry && (point->view <= 1 || point->view == LAST_VIEW))))
		return locate_as_passed(scope, local, location);
	return location_unavailable(scope->frame.arena, REASON_NOT_STORED, location);
}

/* A result that some caller reads cannot have been removed. */
static struct sonde_error *confirm_result(struct site_scope *scope,
					  const struct function_facts *facts,
					  struct location *location)
{
	enum result_use use;

	for (size_t i = 0; i < location->count; i++) {
		const struct expr *expr = location->pieces[i].expr;

		if (!expr || expr->kind != EXPR_REGISTER)
			continue;
		TRY(code_result_use(&scope->frame, expr->value, &use));
		if (use == RESULT_UNUSED || (use == RESULT_NO_CALLER && !is_llvm_local(facts)))
			return location_unavailable(
				scope->frame.arena,
				"no caller is seen to use the result, so the compiler may have removed it",
				location);
	}
	return nullptr;
}

static const char *why_no_result(const struct site_scope *scope, const struct function_facts *facts)
{
	if (scope->moment == MOMENT_AT_ADDRESS || scope->point.is_inlined)
		return REASON_NOT_RETURNED;
	if (scope->moment == MOMENT_BEFORE_TAIL_CALL)
		return REASON_TAIL_CALL;
	if (facts->has_other_convention && !is_llvm_local(facts))
		return "the function does not use the standard calling convention";
	return nullptr;
}

struct sonde_error *result_describe(struct scope *base, struct variable *variable)
{
	AUTO(prototype_free) struct prototype prototype = {};
	struct site_scope *scope = site_scope_of(base);
	struct function_facts facts;
	const char *reason;

	TRY(read_prototype(scope, &prototype));
	TRY(gather_facts(scope, &facts));
	*variable = (struct variable){ .name = "$retval", .type = prototype.signature.result };
	if ((reason = why_no_result(scope, &facts)))
		return location_unavailable(base->arena, reason, &variable->location);
	TRY(abi_locate_result(&prototype.signature, base->arena, &variable->location));
	return may_have_lost_result(&facts) ? confirm_result(scope, &facts, &variable->location)
					    : nullptr;
}
