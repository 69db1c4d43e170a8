/* Lists a site's variables, and asks the argument compiler whether each could be shown. */
#include <sonde/variables.h>

#include "base/options.h"
#include "dwarf/demangle.h"
#include "probe/arguments.h"

enum {
	/* Finding where else a variable can be read takes a look at every line of its function. */
	MAX_SITES_WITH_ADVICE = 8,
	MAX_MEMBERS = 100000,
};

struct listing {
	struct sonde_target *target;
	struct sonde_variables_options options;
	struct spec spec;
	const struct name_filter *filter;
	bool gives_advice;
	/* The rest is of the site in hand. */
	const struct site *site;
	struct scope *scope;
	struct arena *arena;
	size_t member_count;
};

/* The end of a linked list. */
typedef const struct sonde_variable **list_end;

static bool may_be_optimized_out(const struct expr *expr)
{
	if (!expr || expr->kind == EXPR_UNAVAILABLE)
		return expr && string_equals(expr->text, REASON_OPTIMIZED_OUT);
	return may_be_optimized_out(expr->operands[0]) || may_be_optimized_out(expr->operands[1]) ||
	       may_be_optimized_out(expr->operands[2]);
}

static struct sonde_error *append(struct listing *listing, const struct variable *variable,
				  enum sonde_variable_kind kind, list_end *end,
				  struct sonde_variable **added)
{
	struct sonde_variable *entry = *added = ARENA_NEW(listing->arena, struct sonde_variable);
	AUTO_TEXT struct text type = {};

	TRY_ALLOC(entry);
	type_spell(variable->type, &type);
	if (variable->bit_size)
		text_printf(&type, " : %u", variable->bit_size);
	entry->name = variable->name;
	entry->kind = kind;
	entry->is_discarded = variable->is_discarded;
	TRY_ALLOC(entry->type = text_keep(&type, listing->arena));
	TRY(argument_check(listing->target, listing->site, listing->scope, variable, listing->arena,
			   &entry->reason));
	for (size_t i = 0; !entry->reason && i < variable->location.count; i++)
		entry->depends_on_caller |= may_be_optimized_out(variable->location.pieces[i].expr);
	**end = entry;
	*end = &entry->next;
	return nullptr;
}

/* A struct whose members are named by prefix and then their own names. */
struct container {
	const char *prefix;
	const struct type *type;
	struct location location;
	uint32_t levels;
	unsigned int nesting;
};

static struct sonde_error *list_members(struct listing *listing, struct container container,
					list_end *end);

static struct sonde_error *list_member(struct listing *listing, struct container container,
				       const struct type_member *member, list_end *end)
{
	struct variable variable = { .type = member->type, .bit_size = member->bit_size };
	struct sonde_variable *entry;
	list_end inner_end;

	if (member->elsewhere)
		variable.location = *member->elsewhere;
	else
		TRY(location_slice(listing->arena, container.location, member->bit_offset,
				   member->bit_size ?: member->type->size * 8, &variable.location));
	container.type = member->type;
	container.location = variable.location;
	if (!member->name)
		return list_members(listing, container, end);
	TRY_ALLOC(variable.name =
			  arena_printf(listing->arena, "%s%s", container.prefix, member->name));
	TRY(append(listing, &variable, SONDE_VARIABLE_MEMBER, end, &entry));
	if (!--container.levels || member->elsewhere)
		return nullptr;
	TRY_ALLOC(container.prefix = arena_printf(listing->arena, "%s.", variable.name));
	inner_end = &entry->members;
	return list_members(listing, container, &inner_end);
}

static struct sonde_error *list_members(struct listing *listing, struct container container,
					list_end *end)
{
	struct sonde_error *error;
	const struct type *type;

	if (!type_is_aggregate(container.type))
		return nullptr;
	if ((error = type_complete(container.type, &type)))
		return error_tolerate(error);
	listing->member_count += type->body.member_count;
	if (++container.nesting > MAX_TYPE_DEPTH || listing->member_count > MAX_MEMBERS)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_LIMIT, "there are more than %d members to list",
					MAX_MEMBERS),
			"list fewer levels, or name one variable after the point");
	for (size_t i = 0; i < type->body.member_count; i++)
		TRY(list_member(listing, container, &type->body.members[i], end));
	return nullptr;
}

static struct sonde_error *look_inside(struct listing *listing, const struct variable *variable,
				       struct sonde_variable *entry)
{
	const struct type *type = type_underlying(variable->type);
	struct container container = { .type = type,
				       .location = variable->location,
				       .levels = listing->options.member_depth };
	bool needs_parentheses = strchr("*&(", variable->name[0]);
	list_end end = &entry->members;

	if (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE) {
		container.type = type->target;
		TRY(location_dereference(listing->arena, variable->location, &container.location));
	}
	TRY_ALLOC(container.prefix = arena_printf(
			  listing->arena, "%s%s%s%s", needs_parentheses ? "(" : "", variable->name,
			  needs_parentheses ? ")" : "", type->kind == TYPE_POINTER ? "->" : "."));
	return list_members(listing, container, &end);
}

static struct sonde_error *add_ranges(struct listing *listing, struct sonde_variable *entry)
{
	AUTO_VEC struct range_vec found = {};
	struct sonde_address_range *ranges;

	TRY(listing->scope->ops->readable_ranges(listing->scope, entry->name, &found));
	TRY_ALLOC(ranges = ARENA_ARRAY(listing->arena, struct sonde_address_range, found.count));
	VEC_FOR_EACH(range, &found)
		ranges[entry->range_count++] =
			(struct sonde_address_range){ range->start, range->end };
	entry->ranges = ranges;
	return nullptr;
}

static struct sonde_error *add_whereabouts(struct listing *listing, struct sonde_variable *entry)
{
	const struct scope_ops *ops = listing->scope->ops;
	AUTO_TEXT struct text lines = {};

	if (ops->readable_ranges && listing->options.ranges)
		TRY(add_ranges(listing, entry));
	if (!ops->readable_lines ||
	    !(listing->options.ranges ||
	      (entry->reason && !entry->is_discarded && listing->gives_advice)))
		return nullptr;
	TRY(ops->readable_lines(listing->scope, entry->name, &lines));
	TRY_ALLOC(entry->lines = text_keep(&lines, listing->arena));
	return nullptr;
}

static struct sonde_error *list_variable(struct listing *listing, const struct variable *variable,
					 enum sonde_variable_kind kind, list_end *end)
{
	struct sonde_variable *entry;

	if (listing->filter && !name_filter_matches(listing->filter, variable->name))
		return nullptr;
	TRY(append(listing, variable, kind, end, &entry));
	if (kind == SONDE_VARIABLE_PARAMETER || kind == SONDE_VARIABLE_LOCAL)
		TRY(add_whereabouts(listing, entry));
	return listing->options.member_depth ? look_inside(listing, variable, entry) : nullptr;
}

static enum sonde_variable_kind kind_of(const struct variable *variable)
{
	if (variable->is_global)
		return SONDE_VARIABLE_GLOBAL;
	return variable->is_parameter ? SONDE_VARIABLE_PARAMETER : SONDE_VARIABLE_LOCAL;
}

static bool is_hidden(const struct variable_vec *variables, const struct variable *global)
{
	for (const struct variable *local = variables->items; !local->is_global; local++)
		if (string_equals(local->name, global->name))
			return true;
	return false;
}

static struct sonde_error *list_scope(struct listing *listing, list_end end)
{
	AUTO_VEC struct variable_vec variables = {};
	struct scope *scope = listing->scope;
	struct variable result;

	if (listing->site->moment != MOMENT_AT_ADDRESS && scope->ops->result) {
		TRY(scope->ops->result(scope, &result));
		if (type_underlying(result.type)->kind != TYPE_VOID)
			TRY(list_variable(listing, &result, SONDE_VARIABLE_RESULT, &end));
	}
	TRY(scope->ops->list_variables(scope, SCOPE_LOCALS, &variables));
	if (listing->options.globals)
		TRY(scope->ops->list_variables(scope, SCOPE_GLOBALS, &variables));
	VEC_FOR_EACH(variable, &variables)
		if (!variable->is_global || !is_hidden(&variables, variable))
			TRY(list_variable(listing, variable, kind_of(variable), &end));
	return nullptr;
}

static struct sonde_error *list_arguments(struct listing *listing, list_end end)
{
	for (size_t i = 0; i < listing->spec.argument_count; i++) {
		const struct spec_argument *argument = &listing->spec.arguments[i];
		enum spec_expr_kind kind = argument->expr->kind;
		struct variable variable;

		TRY(argument_locate(listing->target, listing->site, listing->scope, &listing->spec,
				    argument, listing->arena, &variable));
		TRY(list_variable(listing, &variable,
				  kind == SPEC_VARIABLE ? kind_of(&variable)
				  : kind == SPEC_RETVAL ? SONDE_VARIABLE_RESULT
							: SONDE_VARIABLE_MEMBER,
				  &end));
	}
	return nullptr;
}

static struct sonde_error *describe_site(struct listing *listing, struct sonde_variable_site *view)
{
	const struct site *site = listing->site;
	struct symbol symbol = {};

	if (site->binary)
		TRY(binary_symbol_at(site->binary, site->point.address, &symbol));
	*view = (struct sonde_variable_site){
		.place = site->point.place,
		.address = site->point.address,
		.symbol = symbol.name,
		.offset = symbol.name ? site->point.address - symbol.address : 0,
		.entry_address = site->point.entry_address,
		.is_inlined = site->point.is_inlined,
		.skipped = site->skipped,
	};
	if (symbol.name)
		TRY_ALLOC(view->demangled_symbol =
				  demangle(listing->arena, symbol.name, DEMANGLE_NAME));
	TRY(listing->target->ops->open_scope(listing->target, site, listing->arena,
					     &listing->scope));
	if (!listing->scope || !listing->scope->ops->list_variables)
		return (site->binary ? binary_need_debuginfo(site->binary) : nullptr)
			       ?: sonde_error_new(SONDE_ERROR_NO_DEBUGINFO,
						  "nothing describes this code");
	if (listing->spec.argument_count)
		return list_arguments(listing, &view->variables);
	return list_scope(listing, &view->variables);
}

/* A site of which nothing is known is left out, unless they all are. */
static struct sonde_error *list_sites(struct listing *listing, const struct site_vec *sites,
				      sonde_variables_callback *callback, void *context)
{
	AUTO_POINTER(sonde_error_free) struct sonde_error *first_failure = nullptr;
	const struct spec_point *point = &listing->spec.point;
	size_t listed = 0;

	VEC_FOR_EACH(site, sites) {
		AUTO_POINTER(sonde_error_free) struct sonde_error *error = nullptr;
		struct sonde_variable_site view;

		if (listing->options.no_inlines && site->point.is_inlined)
			continue;
		arena_reset(listing->arena);
		listing->site = site;
		listing->member_count = 0;
		if (!(error = describe_site(listing, &view))) {
			TRY(callback(context, &view));
			listed++;
		} else if (!error_is(error, SONDE_ERROR_NO_VARIABLE) &&
			   !error_is(error, SONDE_ERROR_NO_DEBUGINFO)) {
			return TAKE(error);
		} else if (!first_failure) {
			first_failure = TAKE(error);
		}
	}
	if (listed)
		return nullptr;
	return error_at(
		TAKE(first_failure)
			?: sonde_error_new(SONDE_ERROR_UNPROBEABLE, "it has no code out of line"),
		point->text, point->span);
}

struct sonde_error *sonde_list_variables(struct sonde_target *target, const char *spec,
					 const struct sonde_variables_options *options,
					 sonde_variables_callback *callback, void *context)
{
	struct spec_dialect dialect = { .has_modules = target->kind == PROBE_KERNEL };
	AUTO(arena_free) struct arena site_arena = {};
	struct listing listing = { .target = target, .arena = &site_arena };
	const struct spec_point *point = &listing.spec.point;
	AUTO(arena_free) struct arena arena = {};
	AUTO_VEC struct site_vec sites = {};

	TRY(OPTIONS_COPY(&listing.options, options));
	TRY(spec_parse(spec, dialect, &arena, &listing.spec));
	if (listing.options.filter)
		TRY(name_filter_parse(listing.options.filter, &arena, &listing.filter));
	TRY(error_at(target->ops->find_sites(target, point, &arena, &sites), point->text,
		     point->span));
	listing.gives_advice =
		sites.count <= MAX_SITES_WITH_ADVICE && point->kind != POINT_EVERY_LINE;
	return sites_outcome(&sites, list_sites(&listing, &sites, callback, context));
}
