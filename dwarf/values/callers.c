/*
 * A call site DIE gives each argument in terms of what survives the call. That holds for a frame
 * whose return address is the site's, provided that the site calls this very copy of the function,
 * and that no chain of tail calls can lead from the function back to itself with other arguments.
 * Only callers in the function's own unit are known.
 */
#include "dwarf/values/callers.h"

#include "dwarf/body.h"
#include "dwarf/values/code_facts.h"
#include "dwarf/values/evaluate.h"

enum {
	MAX_NESTING = 256,
	MAX_TAIL_CALLED = 32,
	MAX_CALLER_DEPTH = 6,
	/* Every caller's inputs are fetched at every hit. */
	MAX_ARGUMENT_WEIGHT = 128,
	MAX_CHOICE_WEIGHT = 384,
};

struct call_site {
	uint64_t target; /* 0 unless it is a direct call */
	uint64_t return_address;
	bool is_tail_call;
	Dwarf_Die die;
	Dwarf_Die caller;
};
struct call_site_vec VEC_OF(struct call_site);

static bool return_address_of(Dwarf_Die *site, uint64_t *address)
{
	Dwarf_Attribute attribute;

	return !dwarf_formaddr(dwarf_attr(site, DW_AT_call_return_pc, &attribute)
				       ?: dwarf_attr(site, DW_AT_low_pc, &attribute),
			       address);
}

static struct sonde_error *add_site(struct binary *binary, Dwarf_Die *die, const Dwarf_Die *caller,
				    struct call_site_vec *sites)
{
	struct call_site site = {
		.is_tail_call = dwarf_hasattr(die, DW_AT_call_tail_call) ||
				dwarf_hasattr(die, DW_AT_GNU_tail_call),
		.die = *die,
		.caller = *caller,
	};

	if (!site.is_tail_call && return_address_of(die, &site.return_address))
		site.target = call_target_before(binary, site.return_address);
	return site.is_tail_call || site.target ? VEC_PUSH(sites, site) : nullptr;
}

static struct sonde_error *collect_sites(struct binary *binary, Dwarf_Die *parent,
					 const Dwarf_Die *caller, unsigned int depth,
					 struct call_site_vec *sites)
{
	if (depth > MAX_NESTING)
		return sonde_error_new(SONDE_ERROR_LIMIT, "its unit's scopes nest too deeply");
	FOR_EACH_CHILD(child, parent)
	{
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
			TRY(add_site(binary, &child, caller, sites));
		else if (tag == DW_TAG_subprogram)
			TRY(collect_sites(binary, &child, &child, depth + 1, sites));
		else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine ||
			 tag == DW_TAG_namespace)
			TRY(collect_sites(binary, &child, caller, depth + 1, sites));
	}
	return nullptr;
}

static int compare_sites(const void *a, const void *b)
{
	const struct call_site *left = a, *right = b;

	return COMPARE(left->target, right->target)
		       ?: COMPARE(left->return_address, right->return_address);
}

/* Those in a unit or a function, in the order of their targets. The vector must not be freed. */
static struct sonde_error *sites_in(struct memo *memo, Dwarf_Die *die,
				    const struct call_site_vec **kept)
{
	AUTO_VEC struct call_site_vec sites = {};

	if ((*kept = memo_recall(memo, SHELF_CALL_SITES, die)))
		return nullptr;
	TRY(collect_sites(memo->binary, die, die, 0, &sites));
	VEC_SORT(&sites, compare_sites);
	TRY_ALLOC(*kept = VEC_KEEP(&memo->arena, &sites));
	return memo_remember(memo, SHELF_CALL_SITES, die, *kept);
}

static bool lists_its_tail_calls(Dwarf_Die *subprogram)
{
	return dwarf_hasattr(subprogram, DW_AT_call_all_calls) ||
	       dwarf_hasattr(subprogram, DW_AT_call_all_tail_calls) ||
	       dwarf_hasattr(subprogram, DW_AT_GNU_all_call_sites) ||
	       dwarf_hasattr(subprogram, DW_AT_GNU_all_tail_call_sites);
}

/* Appends the copies that a tail call may go to; none if that is not known. */
static struct sonde_error *tail_call_targets(struct binary *binary, Dwarf_Die site,
					     struct die_vec *targets)
{
	AUTO_VEC struct function_vec functions = {};
	AUTO_VEC struct copy_vec copies = {};
	Dwarf_Die callee;

	if ((!die_follow(&site, DW_AT_call_origin, &callee) &&
	     !die_follow(&site, DW_AT_abstract_origin, &callee)) ||
	    !dwarf_diename(&callee))
		return nullptr;
	if (lists_its_tail_calls(&callee))
		return VEC_PUSH(targets, debuginfo_ref(binary, &callee));
	TRY(index_functions_named(binary, die_linkage_name(&callee) ?: dwarf_diename(&callee),
				  &functions));
	VEC_FOR_EACH(function, &functions)
		TRY(index_copies(binary, function->number, &copies));
	VEC_FOR_EACH(copy, &copies)
		if (copy->die == copy->subprogram)
			TRY(VEC_PUSH(targets, copy->die));
	return nullptr;
}

static struct sonde_error *may_tail_call_itself(struct memo *memo, Dwarf_Die function, bool *may)
{
	die_ref self = debuginfo_ref(memo->binary, &function);
	AUTO_VEC struct die_vec reached = {};
	const struct call_site_vec *sites;

	*may = true;
	TRY(VEC_PUSH(&reached, self));
	for (size_t i = 0; i < reached.count; i++) {
		TRY(debuginfo_die(memo->binary, reached.items[i], &function));
		if ((i && reached.items[i] == self) || i > MAX_TAIL_CALLED ||
		    !lists_its_tail_calls(&function))
			return nullptr;
		TRY(sites_in(memo, &function, &sites));
		VEC_FOR_EACH(site, sites) {
			size_t count_before = reached.count;

			if (!site->is_tail_call)
				break;
			TRY(tail_call_targets(memo->binary, site->die, &reached));
			if (reached.count == count_before)
				return nullptr;
		}
	}
	*may = false;
	return nullptr;
}

static bool is_argument(Dwarf_Die *parameter, struct argument_key key)
{
	Dwarf_Attribute attribute;
	Dwarf_Block block;
	Dwarf_Die origin;

	if (key.parameter)
		return (die_follow(parameter, DW_AT_call_parameter, &origin) ||
			die_follow(parameter, DW_AT_abstract_origin, &origin)) &&
		       die_abstract(&origin).addr == key.parameter;
	if (dwarf_formblock(dwarf_attr(parameter, DW_AT_location, &attribute), &block))
		return false;
	if (key.register_number <= DW_OP_reg31 - DW_OP_reg0)
		return block.length == 1 && block.data[0] == DW_OP_reg0 + key.register_number;
	return block.length == 2 && block.data[0] == DW_OP_regx &&
	       block.data[1] == key.register_number;
}

static const struct expr *unwind_register(void *frame, const struct expr *node)
{
	return frame_caller_register(frame, node->value);
}

static struct frame frame_in_call(const struct frame *callee, struct call_site site)
{
	struct frame caller = {
		.memo = callee->memo,
		.arena = callee->arena,
		.has_code = true,
		.subprogram = site.caller,
		.address = site.return_address - 1,
		.view = LAST_VIEW,
		.is_in_call = true,
		.depth = callee->depth + 1,
	};

	if (!subprogram_entry(&site.caller, &caller.entry_address))
		caller.entry_address = 0;
	return caller;
}

static const struct expr *recorded_value(const struct frame *caller, Dwarf_Die site,
					 struct argument_key key)
{
	Dwarf_Attribute value;

	FOR_EACH_CHILD(parameter, &site)
	if (is_argument(&parameter, key) &&
	    (dwarf_attr(&parameter, DW_AT_call_value, &value) ||
	     dwarf_attr(&parameter, DW_AT_GNU_call_site_value, &value)))
		return evaluate_attribute(caller, &parameter, &value);
	return expr_unavailable(caller->arena, REASON_OPTIMIZED_OUT);
}

static bool is_place(const struct expr *expr)
{
	return expr->kind == EXPR_REGISTER || expr->kind == EXPR_ENTRY_REGISTER ||
	       expr->kind == EXPR_LOAD;
}

/* Whether they could be one computation, on inputs that have moved meanwhile. */
static bool are_alike(const struct expr *a, const struct expr *b)
{
	if (is_place(a) || is_place(b))
		return is_place(a) && is_place(b);
	if (a->kind != b->kind || a->value != b->value)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(a->operands) && a->operands[i]; i++)
		if (!are_alike(a->operands[i], b->operands[i]))
			return false;
	return true;
}

struct repeat_search {
	const struct frame *callee;
	const struct call_site_vec *sites;
	struct argument_key key;
	const struct call_site *site;
	const struct expr *value;
};

static const struct expr *plain_value(const struct repeat_search *search,
				      const struct call_site *site)
{
	struct frame caller = frame_in_call(search->callee, *site);

	caller.keeps_entry_values = true;
	return recorded_value(&caller, site->die, search->key);
}

static enum flow_verdict judge_repeat(const void *context, const struct flow_step *step)
{
	const struct repeat_search *search = context;
	struct call_site key = { .target = step->target,
				 .return_address = step->address + step->length };

	if (step->kind != STEP_CALL || step->target != search->site->target)
		return FLOW_GO_ON;
	const struct call_site *earlier = bsearch(&key, search->sites->items, search->sites->count,
						  sizeof(key), compare_sites);

	if (!earlier || earlier == search->site)
		return FLOW_BLOCKED;
	const struct expr *value = plain_value(search, earlier);

	return !value || are_alike(value, search->value) ? FLOW_FOUND : FLOW_BLOCKED;
}

/*
 * When gcc drops a parameter from a clone, and loses the argument at one call, it records there
 * the argument of the call before.
 */
static struct sonde_error *may_repeat_earlier_call(struct repeat_search search, bool *may)
{
	struct frame caller = frame_in_call(search.callee, *search.site);
	struct body *body;

	TRY_ALLOC(search.value = plain_value(&search, search.site));
	if (search.value->kind == EXPR_UNAVAILABLE)
		return nullptr;
	TRY(code_open_flow(&caller, &body));
	const struct flow_step *call =
		body ? flow_step_covering(body->flow, caller.address) : nullptr;

	*may = !call ||
	       flow_search_back(body->flow, call->address, BY_ANY_WAY, judge_repeat, &search);
	return nullptr;
}

static const struct expr *argument_at(struct frame callee, const struct call_site_vec *sites,
				      const struct call_site *site, struct argument_key key)
{
	struct substitution unwinding = { EXPR_REGISTER, unwind_register, &callee };
	struct repeat_search search = { &callee, sites, key, .site = site };
	struct frame caller = frame_in_call(&callee, *site);
	struct sonde_error *error;
	bool may_repeat = false;

	if (key.parameter && (error = may_repeat_earlier_call(search, &may_repeat)))
		return frame_failure(&callee, error);
	if (may_repeat)
		return expr_unavailable(callee.arena, REASON_OPTIMIZED_OUT);
	return expr_substitute(callee.arena, recorded_value(&caller, site->die, key), unwinding);
}

static const struct expr *choose_by_caller(const struct frame *frame,
					   const struct call_site_vec *sites,
					   struct argument_key key)
{
	struct arena *arena = frame->arena;
	const struct expr *return_address = frame_return_address(frame);
	const struct expr *choice = expr_unavailable(arena, REASON_OPTIMIZED_OUT);
	size_t next = COUNT_UP_TO(sites->items, sites->count, target, frame->entry_address);

	while (choice && choice->weight < MAX_CHOICE_WEIGHT && next-- &&
	       sites->items[next].target == frame->entry_address) {
		const struct call_site *site = &sites->items[next];
		const struct expr *value = argument_at(*frame, sites, site, key);

		if (value &&
		    (value->kind == EXPR_UNAVAILABLE || value->weight > MAX_ARGUMENT_WEIGHT))
			continue;
		choice = expr_select(
			arena,
			expr_binary(arena, EXPR_EQUAL, return_address,
				    expr_leaf(arena, EXPR_ADDRESS, site->return_address)),
			value, choice);
	}
	return choice;
}

const struct expr *callers_argument(const struct frame *frame, struct argument_key key)
{
	Dwarf_Die subprogram = frame->subprogram, unit;
	const struct call_site_vec *sites;
	struct sonde_error *error;
	bool may_be_stale;

	if (!frame->entry_address || frame->depth > MAX_CALLER_DEPTH || !subprogram.addr ||
	    !dwarf_diecu(&subprogram, &unit, nullptr, nullptr))
		return expr_unavailable(frame->arena, REASON_OPTIMIZED_OUT);
	if ((error = may_tail_call_itself(frame->memo, subprogram, &may_be_stale)))
		return frame_failure(frame, error);
	if (may_be_stale)
		return expr_unavailable(frame->arena, REASON_OPTIMIZED_OUT);
	if ((error = sites_in(frame->memo, &unit, &sites)))
		return frame_failure(frame, error);
	return choose_by_caller(frame, sites, key);
}
