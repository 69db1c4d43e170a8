/*
 * Finds what each argument means at each site. Trouble at one site only makes the value unavailable
 * there; it is an error once it holds for all.
 */
#include <ctype.h>

#include "probe/argument/bound.h"

/* What is known of one argument of the spec over all sites so far. */
struct verdict {
	bool is_readable;
	struct sonde_error *error; /* the first */
	/* The first site at which it exists and cannot be read, and why. */
	struct site_context *context;
	const char *reason;
};

struct binding {
	const struct spec *spec;
	struct arena *scratch;
	struct verdict *verdicts;
};

struct value_vec VEC_OF(struct bound_value);

static void binding_free(struct binding *binding)
{
	for (size_t i = 0; binding->verdicts && i < binding->spec->argument_count; i++)
		sonde_error_free(binding->verdicts[i].error);
}

static const struct spec_expr *root_of(const struct spec_expr *expr)
{
	while (expr->operand)
		expr = expr->operand;
	return expr;
}

static bool is_list(const struct spec_argument *argument)
{
	return argument->expr->kind == SPEC_PARAMS || argument->expr->kind == SPEC_VARS;
}

static bool is_for_return(const struct spec_argument *argument)
{
	const struct spec_expr *root = root_of(argument->expr);

	return argument->at_exit || root->kind == SPEC_RETVAL ||
	       (root->kind == SPEC_RAW && strstr(root->name, "$retval"));
}

static bool is_in_other_half(const struct site *site, const struct spec_argument *argument)
{
	return site->role == (is_for_return(argument) ? ROLE_CALL_ENTRY : ROLE_CALL_RETURN);
}

/* perf's: the last member, a variable with its :TYPE, or the kernel's name for one without any. */
static const char *perf_name(struct arena *arena, const struct spec_argument *argument,
			     size_t position)
{
	if (argument->expr->kind == SPEC_VARIABLE && argument->type)
		return arena_printf(arena, "%s_%s", argument->expr->name, argument->type);
	for (const struct spec_expr *expr = argument->expr; expr; expr = expr->operand)
		if (expr->kind == SPEC_VARIABLE || expr->kind == SPEC_DOT ||
		    expr->kind == SPEC_ARROW)
			return expr->name;
	return arena_printf(arena, "arg%zu", position + 1);
}

/* A field has a variable's bare name only if it holds that variable. */
static const char *own_name(struct arena *arena, const struct spec_expr *expr, size_t position)
{
	static const char *const suffixes[] = { [SPEC_DEREFERENCE] = "value",
						[SPEC_ADDRESS_OF] = "address",
						[SPEC_CAST] = "cast" };

	if (expr->kind == SPEC_RETVAL)
		return "retval";
	if (expr->kind == SPEC_ARGUMENT_NUMBER)
		return arena_printf(arena, "arg%d", (int)expr->number);
	if (expr->kind == SPEC_RAW)
		return arena_printf(arena, "raw%zu", position + 1);
	if (expr->name && expr->kind != SPEC_CAST)
		return expr->name;

	const char *operand = own_name(arena, expr->operand, position);

	if (!operand)
		return nullptr;
	return expr->kind == SPEC_INDEX
		       ? arena_printf(arena, "%s_%d", operand, (int)expr->number)
		       : arena_printf(arena, "%s_%s", operand, suffixes[expr->kind]);
}

static const char *valid_field_name(struct arena *arena, const char *name)
{
	char *valid =
		name ? arena_strndup(arena, name, MIN(strlen(name), MAX_FIELD_NAME)) : nullptr;

	if (!valid || !*valid)
		return valid ? "_" : nullptr;
	for (char *next = valid; *next; next++)
		if (!isascii(*next) || !(next == valid ? isalpha(*next) : isalnum(*next)))
			*next = '_';
	return valid;
}

static struct sonde_error *name_value(const struct site_context *context, size_t position,
				      struct bound_value *value)
{
	const struct spec_argument *argument = value->argument;
	bool as_perf = context->options.perf_compatible;
	const char *name = value->variable ? value->variable : argument->name;

	if (!name)
		name = as_perf ? perf_name(context->scratch, argument, position)
			       : own_name(context->scratch, argument->expr, position);
	TRY_ALLOC(value->field_name = valid_field_name(context->scratch, name));
	if (as_perf)
		value->name = value->field_name;
	return nullptr;
}

/* Keeps the first error of an argument, and makes the value unavailable here. */
static struct sonde_error *note_failure(struct site_context *context, struct sonde_error *failure,
					struct verdict *verdict, struct object *object)
{
	AUTO_POINTER(sonde_error_free) struct sonde_error *error = failure;

	if (!error || error_is(error, SONDE_ERROR_NO_MEMORY) || error_is(error, SONDE_ERROR_USAGE))
		return TAKE(error);

	/* The walk has no type yet if it did not get past the variable. */
	const char *reason = error_is(error, SONDE_ERROR_NO_VARIABLE) && !object->type
				     ? "not in scope"
				     : arena_strdup(context->scratch, sonde_error_message(error));

	*object = (struct object){ .type = type_integer(8, false), .has_failed = true };
	/* That it is out of scope at one site says less than what went wrong with it at another. */
	if (!verdict->error || (error_is(verdict->error, SONDE_ERROR_NO_VARIABLE) &&
				!error_is(error, SONDE_ERROR_NO_VARIABLE))) {
		sonde_error_free(verdict->error);
		verdict->error = TAKE(error);
	}
	return location_unavailable(context->scratch, reason, &object->location);
}

static struct sonde_error *find_object(struct site_context *context,
				       const struct spec_argument *argument,
				       const struct spec_expr *expr, struct object *object)
{
	TRY(object_of_expr(context, expr, object));
	return object_retype(context, argument, object);
}

static struct sonde_error *listed_object(struct site_context *context,
					 const struct spec_argument *argument,
					 const struct variable *variable, struct object *object)
{
	TRY(object_of_variable(context, variable, object));
	return object_retype(context, argument, object);
}

static bool is_named_in_spec(const struct spec *spec, const char *name)
{
	for (size_t i = 0; i < spec->argument_count; i++) {
		const struct spec_argument *argument = &spec->arguments[i];

		if (string_equals(argument->name ? argument->name : argument->text, name))
			return true;
	}
	return false;
}

static bool has_value(const struct value_vec *values, const char *name)
{
	VEC_FOR_EACH(value, values) {
		if (string_equals(value->name, name))
			return true;
	}
	return false;
}

static struct sonde_error *list_variables(struct site_context *context,
					  const struct spec_argument *argument,
					  struct variable_vec *variables)
{
	struct scope *scope;

	TRY(context_scope(context, &scope));
	if (!scope || !scope->ops->list_variables)
		return no_debuginfo_for(argument->text);
	return scope->ops->list_variables(
		scope, argument->expr->kind == SPEC_PARAMS ? SCOPE_PARAMETERS : SCOPE_LOCALS,
		variables);
}

static struct sonde_error *bind_list(struct binding *binding, struct site_context *context,
				     const struct spec_argument *argument, struct value_vec *values)
{
	struct verdict *verdict = &binding->verdicts[argument - binding->spec->arguments];
	AUTO_VEC struct variable_vec variables = {};
	struct sonde_error *error = list_variables(context, argument, &variables);
	struct bound_value value = { .argument = argument };

	verdict->is_readable |= !error;
	TRY(note_failure(context, error_at(error, context->spec_text, argument->span), verdict,
			 &value.object));
	VEC_FOR_EACH(variable, &variables) {
		if (!(value.name = value.variable = variable->name))
			continue;
		if (argument->at_exit)
			TRY_ALLOC(value.name =
					  arena_printf(binding->scratch, "exit(%s)", value.name));
		if (is_named_in_spec(binding->spec, value.name) || has_value(values, value.name))
			continue;
		value.is_in_other_half = is_in_other_half(context->site, argument);
		TRY(note_failure(context, listed_object(context, argument, variable, &value.object),
				 verdict, &value.object));
		TRY(name_value(context, values->count, &value));
		TRY(VEC_PUSH(values, value));
	}
	return nullptr;
}

static struct sonde_error *bind_value(struct binding *binding, struct site_context *context,
				      const struct spec_expr *expr, struct bound_value *value)
{
	const struct spec_argument *argument = value->argument;

	value->is_in_other_half = is_in_other_half(context->site, argument);
	if (value->is_in_other_half)
		return nullptr;
	return note_failure(context, find_object(context, argument, expr, &value->object),
			    &binding->verdicts[argument - binding->spec->arguments],
			    &value->object);
}

static struct sonde_error *bind_arguments(struct binding *binding, struct site_context *context,
					  struct value_vec *values)
{
	for (size_t i = 0; i < binding->spec->argument_count; i++) {
		const struct spec_argument *argument = &binding->spec->arguments[i];
		struct bound_value value = { .argument = argument,
					     .name = argument->name ? argument->name
								    : argument->text };

		if (is_list(argument)) {
			TRY(bind_list(binding, context, argument, values));
			continue;
		}
		TRY(name_value(context, values->count, &value));
		TRY(bind_value(binding, context, argument->expr, &value));
		TRY(VEC_PUSH(values, value));
	}
	return nullptr;
}

/* The return half of a %call lists exactly what its entry does. */
static struct sonde_error *bind_like(struct binding *binding, struct site_context *context,
				     const struct bound_site *entry, struct value_vec *values)
{
	for (size_t i = 0; i < entry->value_count; i++) {
		struct bound_value value = entry->values[i];
		struct spec_expr variable = { .kind = SPEC_VARIABLE, .name = value.variable };

		TRY(bind_value(binding, context, value.variable ? &variable : value.argument->expr,
			       &value));
		TRY(VEC_PUSH(values, value));
	}
	return nullptr;
}

static struct sonde_error *bind_site(struct binding *binding, const struct bound_site *entry,
				     struct bound_site *site)
{
	AUTO_VEC struct value_vec values = {};

	if (entry && site->context.site->role == ROLE_CALL_RETURN)
		TRY(bind_like(binding, &site->context, entry, &values));
	else
		TRY(bind_arguments(binding, &site->context, &values));
	TRY_ALLOC(site->values = VEC_COPY_TO(binding->scratch, &values));
	site->value_count = values.count;
	return nullptr;
}

static bool all_are_readable(const struct binding *binding)
{
	for (size_t i = 0; i < binding->spec->argument_count; i++)
		if (!binding->verdicts[i].is_readable)
			return false;
	return true;
}

/* Only lowering tells whether the kernel can fetch a value. */
static struct sonde_error *try_site(struct binding *binding, struct bound_site *site)
{
	AUTO(site_requests_free)
	struct site_requests requests = site_requests_begin(&site->context, binding->scratch, 100);
	struct lowered_value *lowered;

	TRY(lower_site(site, &requests, &lowered));
	for (size_t i = 0; i < site->value_count; i++) {
		const struct bound_value *value = &site->values[i];
		struct verdict *verdict =
			&binding->verdicts[value->argument - binding->spec->arguments];

		if (!lowered[i].recipe || value->object.has_failed)
			continue;

		const char *reason = recipe_why_unavailable(lowered[i].recipe);

		/* No other spec would do better, and the calls are still worth seeing. */
		verdict->is_readable |= !reason || string_equals(reason, REASON_TAIL_CALL);
		if (reason && !verdict->reason) {
			verdict->reason = reason;
			verdict->context = &site->context;
		}
	}
	return nullptr;
}

static bool is_missing(struct site_context *context, const struct spec_expr *variable)
{
	struct object object;
	AUTO_POINTER(sonde_error_free)
	struct sonde_error *error = object_of_expr(context, variable, &object);

	return !error && location_why_unavailable(object.location);
}

static struct sonde_error *hint_where_readable(const struct verdict *verdict,
					       const struct spec_argument *argument,
					       struct sonde_error *error)
{
	const struct spec_expr *root = root_of(argument->expr);
	struct scope *scope = verdict->context->scope;
	AUTO_TEXT struct text lines = {};

	if (root->kind != SPEC_VARIABLE)
		return error;
	if (verdict->context->site->role == ROLE_RETURN)
		return sonde_error_with_hint(error,
					     "FUNC%%call shows arguments as they were at entry");
	if (!scope || !scope->ops->readable_lines ||
	    (root != argument->expr && !is_missing(verdict->context, root)))
		return error;
	sonde_error_free(scope->ops->readable_lines(scope, root->name, &lines));
	if (!lines.length || lines.failed)
		return sonde_error_with_hint(error, "'sonde vars' lists what can be read there");
	return sonde_error_with_hint(error, "%s can be read at line%s %s", root->name,
				     strpbrk(text_string(&lines), ",-") ? "s" : "",
				     text_string(&lines));
}

static struct sonde_error *refuse(const struct spec *spec, const struct spec_argument *argument,
				  struct verdict *verdict)
{
	if (!verdict->reason)
		return TAKE(verdict->error);

	bool is_full = string_equals(verdict->reason, REASON_NO_ROOM);
	bool is_long = string_equals(verdict->reason, REASON_TOO_LONG);
	struct sonde_error *error =
		sonde_error_new(is_full || is_long ? SONDE_ERROR_LIMIT : SONDE_ERROR_UNAVAILABLE,
				"cannot read '%s': %s", argument->text, verdict->reason);

	if (is_full)
		error = sonde_error_with_hint(error, "spread the arguments over several specs; "
						     "a per-CPU value takes a field for each CPU");
	else if (is_long)
		error = sonde_error_with_hint(error,
					      "probe a function that has a pointer nearer to it");
	else
		error = hint_where_readable(verdict, argument, error);
	return error_at(error, spec->text, argument->span);
}

static struct sonde_error *check_argument(const struct spec *spec,
					  const struct spec_argument *argument)
{
	const char *name = argument->name ? argument->name : argument->text;

	if (argument->at_exit && spec->point.timing == TIMING_AT)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_USAGE, "exit() reads when a function returns"),
			"write FUNC%%call or FUNC%%return");
	for (const struct spec_argument *other = spec->arguments; other < argument; other++)
		if (!is_list(other) && string_equals(other->name ? other->name : other->text, name))
			return sonde_error_with_hint(
				sonde_error_new(SONDE_ERROR_USAGE, "two arguments are called '%s'",
						name),
				"give one of them another name: NAME=%s", argument->text);
	return nullptr;
}

/* A marker's arguments are what it is there for, so they need not be asked for. */
static const struct spec *with_default_arguments(const struct spec *spec, const struct site *site,
						 struct arena *scratch)
{
	static const struct spec_expr parameters = { .kind = SPEC_PARAMS };
	static const struct spec_argument all = { .text = "$params", .expr = &parameters };
	struct spec copy = *spec;

	if (site->marker && !spec->argument_count) {
		copy.arguments = &all;
		copy.argument_count = 1;
	}
	return arena_copy(scratch, &copy, sizeof(copy));
}

struct sonde_error *arguments_bind(struct sonde_target *target, const struct spec *spec,
				   const struct site *sites, size_t site_count,
				   struct argument_options options, struct arena *scratch,
				   struct bound_arguments **bound)
{
	AUTO(binding_free) struct binding binding = { .scratch = scratch };
	const struct bound_site *entry = nullptr;

	TRY_ALLOC(spec = binding.spec = with_default_arguments(spec, sites, scratch));
	TRY_ALLOC(binding.verdicts = ARENA_ARRAY(scratch, struct verdict, spec->argument_count));
	TRY_ALLOC(*bound = ARENA_NEW(scratch, struct bound_arguments));
	TRY_ALLOC((*bound)->sites = ARENA_ARRAY(scratch, struct bound_site, site_count));
	for (size_t i = 0; i < spec->argument_count; i++)
		TRY(error_at(check_argument(spec, &spec->arguments[i]), spec->text,
			     spec->arguments[i].span));
	for (size_t i = 0; i < site_count; i++) {
		struct bound_site *site = &(*bound)->sites[i];

		site->context = (struct site_context){ .target = target,
						       .site = &sites[i],
						       .options = options,
						       .spec_text = spec->text,
						       .scratch = scratch };
		TRY(bind_site(&binding, entry, site));
		if (!all_are_readable(&binding))
			TRY(try_site(&binding, site));
		if (sites[i].role == ROLE_CALL_ENTRY)
			entry = site;
	}
	for (size_t i = 0; i < spec->argument_count; i++)
		if (!binding.verdicts[i].is_readable)
			TRY(refuse(spec, &spec->arguments[i], &binding.verdicts[i]));
	return nullptr;
}

static struct site_context context_in_scope(struct sonde_target *target, const struct site *site,
					    struct scope *scope, const char *spec_text,
					    struct arena *scratch)
{
	return (struct site_context){ .target = target,
				      .site = site,
				      .options.generic_fields = true,
				      .spec_text = spec_text,
				      .scratch = scratch,
				      .scope = scope,
				      .scope_is_open = true };
}

struct sonde_error *argument_locate(struct sonde_target *target, const struct site *site,
				    struct scope *scope, const struct spec *spec,
				    const struct spec_argument *argument, struct arena *scratch,
				    struct variable *variable)
{
	struct site_context context = context_in_scope(target, site, scope, spec->text, scratch);
	struct object object;

	if (is_list(argument))
		return error_at(
			sonde_error_new(SONDE_ERROR_USAGE, "%s is not one value", argument->text),
			spec->text, argument->span);
	TRY(object_of_expr(&context, argument->expr, &object));
	*variable = (struct variable){ .name = argument->text,
				       .type = object.type,
				       .location = object.location,
				       .bit_size = object.bit_size };
	return nullptr;
}

struct sonde_error *argument_check(struct sonde_target *target, const struct site *site,
				   struct scope *scope, const struct variable *variable,
				   struct arena *scratch, const char **reason)
{
	static const struct spec_argument plain = {};
	struct site_context context = context_in_scope(target, site, scope, "", scratch);
	AUTO(site_requests_free)
	struct site_requests requests = site_requests_begin(&context, scratch, 100);
	struct bound_value value = { .argument = &plain };
	struct verdict verdict = {};
	struct value_recipe *recipe;
	struct sonde_error *error =
		note_failure(&context, listed_object(&context, &plain, variable, &value.object),
			     &verdict, &value.object);

	sonde_error_free(verdict.error);
	TRY(error);
	TRY(lower_value(&requests, &value, &recipe));
	*reason = recipe_why_unavailable(recipe);
	return nullptr;
}
