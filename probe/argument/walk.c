/* C's operators on objects. */
#include <inttypes.h>
#include <stdio.h>

#include "probe/argument/object.h"

struct sonde_error *context_scope(struct site_context *context, struct scope **scope)
{
	if (!context->scope_is_open)
		TRY(context->target->ops->open_scope(context->target, context->site,
						     context->scratch, &context->scope));
	context->scope_is_open = true;
	*scope = context->scope;
	return nullptr;
}

struct sonde_error *type_error(const struct type *type, const char *problem)
{
	AUTO_TEXT struct text spelling = {};

	type_spell(type, &spelling);
	TRY(text_check(&spelling));
	return sonde_error_new(SONDE_ERROR_TYPE, "'%s' %s", text_string(&spelling), problem);
}

struct sonde_error *no_debuginfo_for(const char *name)
{
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_NO_DEBUGINFO, "no debuginfo tells what '%s' is here",
				name),
		"install the debuginfo, or name arguments by position: $arg1, $arg2:string");
}

static bool is_word(const struct object *object)
{
	enum type_kind kind = object_kind(object);

	return object_bits(object) <= 64 &&
	       (kind == TYPE_INTEGER || kind == TYPE_CHAR || kind == TYPE_BOOL ||
		kind == TYPE_ENUM || kind == TYPE_POINTER || kind == TYPE_REFERENCE);
}

/* As C would widen it. */
static const struct expr *word_of(struct site_context *context, const struct object *object)
{
	uint64_t bits = object_bits(object);
	const struct expr *word = location_read(context->scratch, object->location, bits);

	return type_underlying(object->type)->is_signed
		       ? expr_sign_extend(context->scratch, word, bits)
		       : word;
}

/* What is known of the way to an object stays; what is known of the object itself does not. */
static void become(struct object *object, const struct type *type)
{
	object->type = type;
	object->bit_size = object->bit_lead = 0;
	object->is_raw = object->is_status = false;
	object->style = STYLE_NATURAL;
}

static bool is_loaded(const struct expr *address)
{
	return address->kind == EXPR_LOAD ||
	       (address->kind == EXPR_ADD && address->operands[0]->kind == EXPR_LOAD);
}

/* The structs of system calls point to one other struct at most. A mistake gives no wrong value. */
static struct sonde_error *is_kernel_struct(const struct type *type, bool *is_kernels)
{
	size_t links = 0;

	TRY(error_tolerate(type_complete(type, &type)));
	for (size_t i = 0; i < type->body.member_count; i++) {
		const struct type *member = type_underlying(type->body.members[i].type);

		links += member->kind == TYPE_POINTER && type_is_aggregate(member->target);
	}
	*is_kernels = links > 1;
	return nullptr;
}

static struct sonde_error *note_pointer(struct site_context *context, const struct expr *address,
					const struct type *pointee, struct object *object)
{
	struct followed_pointer pointer = { object->followed, address, MEMORY_TYPED };
	bool is_kernels = false;

	if (type_is_aggregate(pointee))
		TRY(is_kernel_struct(pointee, &is_kernels));
	if (is_kernels) {
		pointer.memory = object->is_guessed ? MEMORY_TYPED : MEMORY_KERNEL_STRUCT;
		object->is_guessed = false;
	} else if (object->is_raw || object->is_guessed || pointee->size == 1 ||
		   type_underlying(pointee)->kind == TYPE_ARRAY) {
		pointer.memory = MEMORY_DATA;
		object->is_guessed = true;
	}
	TRY_ALLOC(object->followed = arena_copy(context->scratch, &pointer, sizeof(pointer)));
	return nullptr;
}

struct sonde_error *object_follow(struct site_context *context, const struct type *type,
				  int64_t index, struct object *object)
{
	struct arena *arena = context->scratch;
	uint64_t offset = (uint64_t)index * type->size;

	if (!is_word(object))
		return type_error(object->type, "is not a pointer");
	if (object->location.count && object->location.pieces->kind == PIECE_IMPLICIT_POINTER) {
		become(object, type);
		object->has_strayed |= index != 0;
		TRY(location_dereference(arena, object->location, &object->location));
		if (index < 0)
			return location_unavailable(arena, REASON_OPTIMIZED_OUT, &object->location);
		return location_slice(arena, object->location, offset * 8, type->size * 8,
				      &object->location);
	}
	const struct expr *address = expr_offset(arena, word_of(context, object), (int64_t)offset);

	TRY_ALLOC(address);
	object->has_strayed |= !is_loaded(address);
	if (context_in_kernel(context))
		TRY(note_pointer(context, address, type, object));
	become(object, type);
	return location_in_memory(arena, address, &object->location);
}

/* A struct that is only declared where the pointer is has no size until it is completed. */
static struct sonde_error *with_size(const struct type *type, const struct type **sized)
{
	*sized = type;
	return !type->size && type_is_aggregate(type) ? type_complete(type, sized) : nullptr;
}

static struct sonde_error *follow_references(struct site_context *context, struct object *object)
{
	const struct type *type = type_underlying(object->type);

	return type->kind == TYPE_REFERENCE ? object_follow(context, type->target, 0, object)
					    : nullptr;
}

static bool names_a_status(const char *name)
{
	static const char *const names[] = { "ret", "retval", "rc",    "res",	"result",
					     "err", "error",  "errno", "status" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (string_equals(names[i], name))
			return true;
	return false;
}

struct sonde_error *object_of_variable(struct site_context *context,
				       const struct variable *variable, struct object *object)
{
	*object = (struct object){ .type = variable->type,
				   .location = variable->location,
				   .bit_size = variable->bit_size };
	TRY(follow_references(context, object));
	object->is_status = names_a_status(variable->name);
	return nullptr;
}

static struct sonde_error *find_variable(struct site_context *context, const char *name,
					 struct object *object)
{
	struct variable variable;
	struct scope *scope;

	TRY(context_scope(context, &scope));
	if (!scope || !scope->ops->find_variable)
		return no_debuginfo_for(name);
	TRY(scope->ops->find_variable(scope, name, &variable));
	return object_of_variable(context, &variable, object);
}

static struct sonde_error *index_array(struct site_context *context, int64_t index,
				       struct object *object)
{
	const struct type *array = type_underlying(object->type), *element = array->target;
	bool is_bounded = array->has_length && array->length;

	if (index < 0 || (is_bounded && (uint64_t)index >= array->length)) {
		char problem[64];

		snprintf(problem, sizeof(problem), "has no element %" PRId64, index);
		return sonde_error_with_hint(
			type_error(object->type, problem),
			"to read past its bounds on purpose, cast it: ((TYPE *)ARRAY)[%" PRId64 "]",
			index);
	}
	if (!element->size && index)
		return type_error(element, "has a size that is known only at run time");
	object->has_strayed |= !is_bounded;
	become(object, element);
	return location_slice(context->scratch, object->location,
			      (uint64_t)index * element->size * 8, element->size * 8,
			      &object->location);
}

static struct sonde_error *index_object(struct site_context *context, int64_t index,
					struct object *object)
{
	const struct type *type = type_underlying(object->type), *target = type->target;

	if (type->kind == TYPE_ARRAY)
		return index_array(context, index, object);
	if (object->is_raw)
		return object_follow(context, type_integer(8, false), index, object);
	if (type->kind != TYPE_POINTER)
		return type_error(object->type, "is not a pointer or an array");

	enum type_kind kind = type_underlying(target)->kind;

	if (kind == TYPE_VOID || kind == TYPE_FUNCTION)
		return sonde_error_with_hint(type_error(object->type, "does not point to data"),
					     "say what is there with a cast: *(int *)POINTER");
	if (index)
		TRY(with_size(target, &target));
	if (index && !target->size)
		return type_error(target, "has a size that is known only at run time");
	return object_follow(context, target, index, object);
}

struct sonde_error *object_member(struct site_context *context, const char *name,
				  struct object *object)
{
	const struct type *type = type_underlying(object->type);
	struct type_member member;

	/* Either of . and -> will do, as in Go, Rust and gdb. */
	if ((type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY) &&
	    type_is_aggregate(type->target))
		TRY(index_object(context, 0, object));
	if (!type_is_aggregate(object->type))
		return sonde_error_with_hint(type_error(object->type, "has no members"),
					     "if it points to a struct, cast it: "
					     "((struct NAME *)VALUE)->%s",
					     name);
	TRY(type_find_member(object->type, name, &member));
	become(object, member.type);
	object->bit_size = member.bit_size;
	if (member.bit_size && member.type->size)
		object->bit_lead = (uint32_t)(member.bit_offset % (member.type->size * 8));
	if (member.elsewhere)
		object->location = *member.elsewhere;
	else
		TRY(location_slice(context->scratch, object->location, member.bit_offset,
				   object_bits(object), &object->location));
	TRY(follow_references(context, object));
	object->is_status = names_a_status(name);
	return nullptr;
}

static struct sonde_error *take_address(struct site_context *context, const struct type *target,
					struct object *object)
{
	const char *reason = location_why_unavailable(object->location);
	const struct expr *address = location_address(context->scratch, object->location);

	if (object->bit_size)
		return sonde_error_new(SONDE_ERROR_TYPE, "a bitfield has no address");
	become(object, type_pointer_to(context->scratch, target));
	TRY_ALLOC(object->type && address);
	if (address->kind != EXPR_UNAVAILABLE)
		return location_of_value(context->scratch, address, &object->location);
	if (reason)
		return location_unavailable(context->scratch, reason, &object->location);

	const struct location *pointee =
		arena_copy(context->scratch, &object->location, sizeof(*pointee));

	TRY_ALLOC(pointee);
	return location_of_piece(
		context->scratch,
		(struct piece){ PIECE_IMPLICIT_POINTER, WHOLE_OBJECT, .pointee = pointee },
		&object->location);
}

struct sonde_error *object_convert(struct site_context *context, const struct type *type,
				   struct object *object)
{
	struct object wanted = { .type = type };
	struct arena *arena = context->scratch;

	if (object_kind(&wanted) == TYPE_POINTER && object_kind(object) == TYPE_ARRAY)
		TRY(take_address(context, type_underlying(object->type)->target, object));
	if (!is_word(&wanted) || !is_word(object) ||
	    (object_kind(&wanted) != TYPE_BOOL && !object->bit_size &&
	     type->size <= object->type->size)) {
		/* The same bits, under another type. */
		if (!object->is_raw && (!type->size || type->size * 8 > object_bits(object)))
			return type_error(object->type, "is too small for that type");
		become(object, type);
		return nullptr;
	}
	const struct expr *word = word_of(context, object);

	if (object_kind(&wanted) == TYPE_BOOL)
		word = expr_binary(arena, EXPR_LESS_UNSIGNED, expr_constant(arena, 0), word);
	become(object, type);
	return location_of_value(arena, word, &object->location);
}

struct sonde_error *context_find_type(struct site_context *context, const char *name,
				      const struct type **type)
{
	struct scope *scope;

	if ((*type = type_builtin(name)))
		return nullptr;
	TRY(context_scope(context, &scope));
	if (!scope || !scope->ops->find_type)
		return no_debuginfo_for(name);
	return scope->ops->find_type(scope, name, type);
}

static struct sonde_error *cast(struct site_context *context, const struct spec_expr *step,
				struct object *object)
{
	const struct type *type;

	TRY(context_find_type(context, step->name, &type));
	for (int64_t i = 0; i < step->number; i++)
		TRY_ALLOC(type = type_pointer_to(context->scratch, type));
	TRY(with_size(type, &type));

	bool to_float = type_underlying(type)->kind == TYPE_FLOAT;
	bool from_float = object_kind(object) == TYPE_FLOAT;

	if (!object->is_raw &&
	    (to_float != from_float || (to_float && type->size != object->type->size)))
		return sonde_error_with_hint(
			type_error(object->type, "cannot be converted to that"),
			"for the bits of a float, write :x32 or :x64 after it");
	TRY(object_convert(context, type, object));
	object->is_guessed = true;
	return nullptr;
}

static bool is_current_task(const struct site_context *context, const struct spec_expr *expr,
			    const struct object *object)
{
	const struct type *type = type_underlying(object->type);
	const struct piece *piece = object->location.pieces;

	if (!context_in_kernel(context) || !expr || expr->kind != SPEC_VARIABLE ||
	    !string_equals(expr->name, "current") || type->kind != TYPE_POINTER ||
	    !string_equals(type_underlying(type->target)->name, "task_struct"))
		return false;
	return location_why_unavailable(object->location) ||
	       (piece->expr && expr_contains(piece->expr, EXPR_PER_CPU_OFFSET));
}

/* Any other member takes a fetch for each CPU, which a large machine has no room for. */
static struct sonde_error *member_of_current(struct site_context *context, const char *name,
					     bool is_last, struct object *object)
{
	TRY_ALLOC(object->sound_pointer = word_of(context, object));
	TRY(object_member(context, name, object));
	if (is_last && string_equals(name, "comm"))
		return object_of_comm(context, object);
	if (is_last && string_equals(name, "pid"))
		return location_of_value(context->scratch,
					 raw_leaf(context->scratch, RAW_PID, "common_pid"),
					 &object->location);
	return nullptr;
}

static struct sonde_error *apply(struct site_context *context, const struct spec_expr *step,
				 bool is_last, struct object *object)
{
	if (!step->operand)
		return step->kind == SPEC_VARIABLE ? find_variable(context, step->name, object)
						   : object_of_raw(context, step, object);
	switch (step->kind) {
	case SPEC_DOT:
	case SPEC_ARROW:
		return is_current_task(context, step->operand, object)
			       ? member_of_current(context, step->name, is_last, object)
			       : object_member(context, step->name, object);
	case SPEC_INDEX:
		return index_object(context, step->number, object);
	case SPEC_DEREFERENCE:
		return index_object(context, 0, object);
	case SPEC_ADDRESS_OF:
		return take_address(context, object->type, object);
	case SPEC_CAST:
		return cast(context, step, object);
	default:
		return object_of_raw(context, step, object);
	}
}

static struct sonde_error *walk(struct site_context *context, const struct spec_expr *expr,
				bool is_last, struct object *object)
{
	if (expr->operand)
		TRY(walk(context, expr->operand, false, object));
	return error_at(apply(context, expr, is_last, object), context->spec_text, expr->span);
}

struct sonde_error *object_of_expr(struct site_context *context, const struct spec_expr *expr,
				   struct object *object)
{
	*object = (struct object){};
	return walk(context, expr, true, object);
}
