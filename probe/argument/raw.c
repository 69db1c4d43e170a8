/*
 * What a spec names without debuginfo: $argN, $retval and tracefs's own fetches. These become
 * expressions like any other, so that a read through a bad pointer is caught in them too.
 */
#include "base/suggest.h"
#include "probe/argument/object.h"
#include "probe/argument/text_types.h"

const struct expr *raw_leaf(struct arena *arena, enum raw_leaf kind, const char *text)
{
	struct expr leaf = { .kind = EXPR_FIELD, .weight = 1, .value = kind, .text = text };

	return text ? arena_copy(arena, &leaf, sizeof(leaf)) : nullptr;
}

static void make_raw(struct object *object)
{
	object->type = type_integer(8, false);
	object->style = STYLE_HEX;
	object->is_raw = true;
}

struct sonde_error *object_of_word(struct site_context *context, const struct expr *word,
				   struct object *object)
{
	*object = (struct object){};
	make_raw(object);
	return location_of_value(context->scratch, word, &object->location);
}

static struct sonde_error *word_at(struct site_context *context, const struct expr *address,
				   struct object *object)
{
	make_raw(object);
	return location_in_memory(context->scratch, address, &object->location);
}

static const struct expr *stack_pointer(struct site_context *context, int64_t offset)
{
	return expr_offset(
		context->scratch,
		expr_leaf(context->scratch, EXPR_REGISTER, context->target->arch->stack_pointer),
		offset);
}

static struct sonde_error *word_on_stack(struct site_context *context, uint64_t offset,
					 struct object *object)
{
	TRY(object_of_word(context,
			   expr_load(context->scratch, stack_pointer(context, (int64_t)offset),
				     sizeof(uint64_t)),
			   object));
	/* Further up, the stack may have ended. */
	object->has_strayed = offset > 64;
	return nullptr;
}

static bool is_at_first_instruction(const struct site *site)
{
	return site->moment == MOMENT_AT_ADDRESS &&
	       site->point.address == site->point.entry_address;
}

struct sonde_error *context_frame(struct site_context *context, const struct expr **frame)
{
	const struct site *site = context->site;
	struct scope *scope;

	*frame = nullptr;
	if (site->moment == MOMENT_AFTER_RETURN) {
		TRY_ALLOC(*frame = stack_pointer(context, 0));
	} else if (site->moment != MOMENT_AT_ADDRESS || is_at_first_instruction(site)) {
		TRY_ALLOC(*frame = stack_pointer(context,
						 context->target->arch->return_address_size));
	} else {
		TRY(context_scope(context, &scope));
		if (scope && scope->ops->frame_address)
			TRY(error_tolerate(scope->ops->frame_address(scope, frame)));
	}
	if (*frame && (*frame)->kind == EXPR_UNAVAILABLE)
		*frame = nullptr;
	return nullptr;
}

/* Past the prologue a register may have been reused, but debuginfo knows where its value went. */
static struct sonde_error *moved_argument(struct site_context *context, size_t index,
					  struct object *object)
{
	AUTO_VEC struct variable_vec parameters = {};
	struct scope *scope;

	TRY(object_of_word(context,
			   expr_unavailable(context->scratch,
					    "arguments have numbers only at a function's entry"),
			   object));
	TRY(context_scope(context, &scope));
	if (!context->site->point.is_entry || !scope || !scope->ops->list_variables)
		return nullptr;
	TRY(scope->ops->list_variables(scope, SCOPE_PARAMETERS, &parameters));
	if (index >= parameters.count)
		return nullptr;
	for (size_t i = 0; i <= index; i++) {
		const struct type *type = type_underlying(parameters.items[i].type);

		if (type->kind == TYPE_FLOAT || type_is_aggregate(type) || type->size > 8)
			return nullptr;
	}
	return object_of_word(context,
			      location_read(context->scratch, parameters.items[index].location,
					    parameters.items[index].type->size * 8),
			      object);
}

static struct sonde_error *marker_argument(struct site_context *context, uint64_t number,
					   struct object *object)
{
	const struct spec_expr variable = { .kind = SPEC_VARIABLE,
					    .name = arena_printf(context->scratch, "arg%u",
								 (unsigned)number) };
	AUTO_POINTER(sonde_error_free) struct sonde_error *error = nullptr;

	TRY_ALLOC(variable.name);
	error = object_of_expr(context, &variable, object);
	if (!error_is(error, SONDE_ERROR_NO_VARIABLE))
		return TAKE(error);
	return sonde_error_with_hint(sonde_error_new(SONDE_ERROR_NO_VARIABLE,
						     "the marker has no argument %u",
						     (unsigned)number),
				     "'sonde vars' lists its arguments");
}

static struct sonde_error *numbered_argument(struct site_context *context, uint64_t number,
					     struct object *object)
{
	const struct arch *arch = context->target->arch;
	const struct site *site = context->site;
	struct arena *arena = context->scratch;
	uint64_t index = number - 1;
	bool in_register = index < arch->argument_register_count;

	if (site->marker)
		return marker_argument(context, number, object);
	if (site->moment != MOMENT_AT_ADDRESS)
		return object_of_word(context,
				      in_register ? expr_leaf(arena, EXPR_ENTRY_REGISTER,
							      arch->argument_registers[index])
						  : expr_unavailable(arena, "it was on the stack"),
				      object);
	if (!is_at_first_instruction(site) || site->point.is_inlined)
		return moved_argument(context, index, object);
	if (context->options.perf_compatible && context_in_kernel(context) &&
	    context->target->features.argument_numbers)
		return object_of_word(
			context,
			raw_leaf(arena, RAW_WORD, arena_printf(arena, "$arg%u", (unsigned)number)),
			object);
	if (in_register)
		return object_of_word(
			context, expr_leaf(arena, EXPR_REGISTER, arch->argument_registers[index]),
			object);
	index -= arch->argument_register_count;
	return word_on_stack(context, arch->return_address_size + index * 8, object);
}

static struct sonde_error *result_register(struct site_context *context, struct object *object)
{
	const struct site *site = context->site;
	struct arena *arena = context->scratch;

	if (site->moment == MOMENT_BEFORE_TAIL_CALL)
		return object_of_word(context, expr_unavailable(arena, REASON_TAIL_CALL), object);
	if (context->options.perf_compatible && site->place.is_return)
		return object_of_word(context, raw_leaf(arena, RAW_WORD, "$retval"), object);
	return object_of_word(
		context,
		expr_leaf(arena, EXPR_REGISTER, context->target->arch->result_registers[0]),
		object);
}

static struct sonde_error *check_is_return(const struct site_context *context)
{
	if (context->site->role == ROLE_RETURN || context->site->role == ROLE_CALL_RETURN)
		return nullptr;
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_USAGE, "$retval exists only when a function returns"),
		"write FUNC%%return, or FUNC%%call to see the arguments too");
}

/* perf gives the whole register, which is right for anything that is returned in it. */
static bool perf_shows_result(const struct variable *result)
{
	enum type_kind kind = type_underlying(result->type)->kind;

	return kind == TYPE_VOID || (kind != TYPE_FLOAT && result->type->size <= 8 &&
				     !location_why_unavailable(result->location));
}

static struct sonde_error *typed_result(struct site_context *context, struct object *object)
{
	struct variable result = {};
	struct scope *scope;

	TRY(check_is_return(context));
	TRY(context_scope(context, &scope));
	if (scope && scope->ops->result) {
		struct sonde_error *error = scope->ops->result(scope, &result);

		if (error)
			result.type = nullptr;
		TRY(error_tolerate(error));
	}
	if (!result.type || (context->options.perf_compatible && perf_shows_result(&result)))
		return result_register(context, object);
	if (type_underlying(result.type)->kind == TYPE_VOID)
		return sonde_error_new(SONDE_ERROR_TYPE, "the function returns nothing");
	TRY(object_of_variable(context, &result, object));
	object->is_status = true;
	return nullptr;
}

static struct sonde_error *named_register(struct site_context *context, const char *name,
					  struct object *object)
{
	const struct arch *arch = context->target->arch;
	const char *const others[] = { arch->program_counter_name,
				       arch_register_name(arch, FLAGS_REGISTER) };
	struct arena *arena = context->scratch;
	struct suggestions near = { .wanted = name };

	for (uint16_t i = 0; i < arch->register_count; i++) {
		if (string_equals(arch->register_names[i], name))
			return object_of_word(context, expr_leaf(arena, EXPR_REGISTER, i), object);
		suggestions_offer(&near, arch->register_names[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (string_equals(others[i], name))
			return object_of_word(
				context,
				raw_leaf(arena, RAW_WORD, arena_printf(arena, "%%%s", name)),
				object);
	return suggestions_hint(&near, sonde_error_new(SONDE_ERROR_NO_VARIABLE,
						       "tracefs knows no register '%s' on %s", name,
						       arch->name));
}

static struct sonde_error *raw_string(struct site_context *context, const char *text,
				      struct object *object)
{
	*object = (struct object){ .type = &open_string, .style = STYLE_TEXT };
	return location_in_memory(context->scratch, raw_leaf(context->scratch, RAW_STRING, text),
				  &object->location);
}

struct sonde_error *object_of_comm(struct site_context *context, struct object *object)
{
	return raw_string(context, "$comm", object);
}

static uint64_t number_in(const char *text)
{
	return strtoull(text, nullptr, 0);
}

static struct sonde_error *raw_constant(struct site_context *context, const char *text,
					struct object *object)
{
	if (text[1] != '"')
		return object_of_word(context, expr_constant(context->scratch, number_in(text + 1)),
				      object);
	if (!context_in_kernel(context) || !context->target->features.constants)
		return sonde_error_new(SONDE_ERROR_UNSUPPORTED,
				       "the kernel has no text constants for this kind of probe");
	return raw_string(context, text, object);
}

/* After the @. */
static struct sonde_error *raw_memory(struct site_context *context, const char *text,
				      struct object *object)
{
	const struct site *site = context->site;
	struct arena *arena = context->scratch;
	size_t length = strcspn(text, "+-");

	if (text[0] >= '0' && text[0] <= '9')
		return word_at(context, expr_constant(arena, number_in(text)), object);
	if (context_in_kernel(context) && length)
		return word_at(context,
			       expr_offset(arena,
					   expr_symbol(arena, arena_strndup(arena, text, length)),
					   (int64_t)number_in(text + length)),
			       object);
	if (context_in_kernel(context))
		return sonde_error_new(SONDE_ERROR_USAGE, "@+OFFSET is for programs only");
	if (length)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_USAGE, "@SYMBOL is for the kernel only"),
			"name a program's global without the @");
	object->has_strayed = true;
	return word_at(context,
		       expr_leaf(arena, EXPR_ADDRESS,
				 site->point.address - site->place.offset + number_in(text)),
		       object);
}

static struct sonde_error *raw_fetch(struct site_context *context, const char *text,
				     struct object *object);

/* +OFFSET(FETCH) */
static struct sonde_error *raw_dereference(struct site_context *context, const char *text,
					   struct object *object)
{
	bool in_user_memory = text[1] == 'u';
	uint64_t offset = number_in(text + 1 + in_user_memory);
	const char *inner = strchr(text, '(') + 1;

	TRY_ALLOC(inner = arena_strndup(context->scratch, inner, strlen(inner) - 1));
	TRY(raw_fetch(context, inner, object));
	TRY(object_follow(context, type_integer(1, false),
			  (int64_t)(text[0] == '-' ? -offset : offset), object));
	make_raw(object);
	object->in_user_memory = in_user_memory;
	return nullptr;
}

/* The parser has checked the syntax. */
static struct sonde_error *raw_fetch(struct site_context *context, const char *text,
				     struct object *object)
{
	if (text[0] == '%')
		return named_register(context, text + 1, object);
	if (text[0] == '@')
		return raw_memory(context, text + 1, object);
	if (text[0] == '\\')
		return raw_constant(context, text, object);
	if (text[0] != '$')
		return raw_dereference(context, text, object);
	if (starts_with(text, "$arg"))
		return numbered_argument(context, MAX(number_in(text + strlen("$arg")), 1), object);
	if (string_equals(text, "$retval")) {
		TRY(check_is_return(context));
		return result_register(context, object);
	}
	if (!starts_with(text, "$stack"))
		return object_of_comm(context, object);
	if (context->options.perf_compatible)
		return object_of_word(context, raw_leaf(context->scratch, RAW_WORD, text), object);
	text += strlen("$stack");
	if (!*text)
		return object_of_word(context, stack_pointer(context, 0), object);
	return word_on_stack(context, number_in(text) * 8, object);
}

struct sonde_error *object_of_raw(struct site_context *context, const struct spec_expr *expr,
				  struct object *object)
{
	if (expr->kind == SPEC_RETVAL)
		return typed_result(context, object);
	if (expr->kind == SPEC_ARGUMENT_NUMBER)
		return numbered_argument(context, (uint64_t)expr->number, object);
	return raw_fetch(context, expr->name, object);
}
