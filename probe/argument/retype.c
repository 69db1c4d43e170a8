/* The :TYPE after an argument. The parser has checked that it is one of these. */
#include "probe/argument/object.h"
#include "probe/argument/text_types.h"

struct named_type {
	const char *name;
	const char *type; /* for type_builtin(); NULL keeps the object's own */
	enum value_style style;
};

static const struct named_type named_types[] = {
	{ "u", nullptr, STYLE_UNSIGNED },    { "s", nullptr, STYLE_SIGNED },
	{ "x", nullptr, STYLE_HEX },	     { "errno", nullptr, STYLE_ERRNO },
	{ "u8", "u8", STYLE_UNSIGNED },	     { "u16", "u16", STYLE_UNSIGNED },
	{ "u32", "u32", STYLE_UNSIGNED },    { "u64", "u64", STYLE_UNSIGNED },
	{ "s8", "s8", STYLE_SIGNED },	     { "s16", "s16", STYLE_SIGNED },
	{ "s32", "s32", STYLE_SIGNED },	     { "s64", "s64", STYLE_SIGNED },
	{ "x8", "u8", STYLE_HEX },	     { "x16", "u16", STYLE_HEX },
	{ "x32", "u32", STYLE_HEX },	     { "x64", "u64", STYLE_HEX },
	{ "be16", "u16", STYLE_BIG_ENDIAN }, { "be32", "u32", STYLE_BIG_ENDIAN },
	{ "be64", "u64", STYLE_BIG_ENDIAN }, { "symbol", "u64", STYLE_SYMBOL },
	{ "symstr", "u64", STYLE_SYMBOL },   { "char", "char", STYLE_NATURAL },
	{ "ipv4", "u32", STYLE_IP_ADDRESS }, { "ipv6", nullptr, STYLE_IP_ADDRESS },
	{ "string", nullptr, STYLE_TEXT },   { "ustring", nullptr, STYLE_TEXT },
};

static const struct type ipv6_address = { .kind = TYPE_INTEGER, .name = "ipv6", .size = 16 };

static bool is_in_memory(const struct object *object)
{
	return object->location.count == 1 && object->location.pieces->kind == PIECE_MEMORY;
}

/* As in tracefs, a raw fetch of memory is the thing itself, and any other word points to it. */
static bool leads_elsewhere(const struct object *object)
{
	if (object->is_raw)
		return !is_in_memory(object);
	return object_kind(object) == TYPE_POINTER;
}

static struct sonde_error *as_string(struct site_context *context, struct object *object)
{
	const struct type *type = type_underlying(object->type);

	if (is_counted_text(type))
		return nullptr;
	if (type->kind == TYPE_POINTER && is_counted_text(type_underlying(type->target)))
		return object_follow(context, type->target, 0, object);
	if (object->is_raw && is_in_memory(object)) {
		object->type = &open_string;
	} else if (type->kind == TYPE_ARRAY) {
		/* perf's field is a string of any length. */
		bool is_open =
			!type->size || (context->options.perf_compatible && is_in_memory(object));

		object->type =
			is_open ? &open_string
				: type_array_of(context->scratch, open_string.target, type->size);
		TRY_ALLOC(object->type);
	} else if (type->kind == TYPE_POINTER || (type->kind == TYPE_INTEGER && type->size == 8)) {
		object->type = &string_pointer;
	} else {
		return type_error(object->type, "is not text, nor a pointer to it");
	}
	object->is_raw = false;
	return nullptr;
}

/* %pd and %pD, by way of the kernel's types, so that they work before Linux 6.10 too. */
static struct sonde_error *as_file_name(struct site_context *context, bool is_file,
					struct object *object)
{
	static const char *const path[] = { "f_path", "dentry", "d_name", "name" };
	const struct type *type;

	TRY(context_find_type(context, is_file ? "struct file" : "struct dentry", &type));
	TRY(object_follow(context, type, 0, object));
	for (size_t i = is_file ? 0 : 2; i < ARRAY_SIZE(path); i++)
		TRY(object_member(context, path[i], object));
	object->style = STYLE_TEXT;
	return nullptr;
}

/* bWIDTH@OFFSET/CONTAINER */
static struct sonde_error *as_bitfield(struct site_context *context, const char *name,
				       struct object *object)
{
	char *rest;
	uint32_t width = (uint32_t)strtoul(name + 1, &rest, 0);
	uint32_t offset = (uint32_t)strtoul(rest + 1, &rest, 0);

	TRY(object_convert(context, type_integer(strtoul(rest + 1, nullptr, 0) / 8, false),
			   object));
	object->bit_size = width;
	object->bit_lead = offset;
	return location_slice(context->scratch, object->location, offset, width, &object->location);
}

static struct sonde_error *as_array(struct site_context *context, const struct type *element,
				    uint32_t count, struct object *object)
{
	const struct type *type = type_underlying(object->type);

	if (!element && type->kind != TYPE_POINTER && type->kind != TYPE_ARRAY)
		return type_error(object->type, "does not tell the size of the elements");
	element = element ? element : type->target;

	const struct type *array = type_array_of(context->scratch, element, count);

	TRY_ALLOC(array);
	if (!array->size)
		return type_error(element, "has no size");
	if (leads_elsewhere(object))
		return object_follow(context, array, 0, object);
	if (type->kind == TYPE_ARRAY && !type->size)
		object->is_raw = object->has_strayed = true;
	return object_convert(context, array, object);
}

static struct sonde_error *as_scalar(struct site_context *context, const struct type *type,
				     enum value_style style, struct object *object)
{
	const struct type *own = type_underlying(object->type);

	if (style == STYLE_IP_ADDRESS &&
	    (object->is_raw ? type->size > 8 && leads_elsewhere(object) : leads_elsewhere(object)))
		return object_follow(context, type, 0, object);
	/* Widening would change nothing that is shown, and no fetch could do it. */
	if (own->kind == TYPE_INTEGER && own->size < type->size &&
	    (style == STYLE_HEX || style == (own->is_signed ? STYLE_SIGNED : STYLE_UNSIGNED)))
		return nullptr;
	return object_convert(context, type, object);
}

static struct sonde_error *apply_named_type(struct site_context *context,
					    const struct named_type *named, uint32_t count,
					    struct object *object)
{
	const struct type *type = named->type ? type_builtin(named->type) : nullptr;

	if (named->style == STYLE_IP_ADDRESS && !type)
		type = &ipv6_address;
	if (count)
		TRY(as_array(context, named->style == STYLE_TEXT ? &string_pointer : type, count,
			     object));
	else if (named->style == STYLE_TEXT)
		TRY(as_string(context, object));
	else if (type)
		TRY(as_scalar(context, type, named->style, object));
	else if (named->style == STYLE_ERRNO && object->is_raw)
		/* Without a type, the upper half of an int's register is not to be trusted. */
		TRY(object_convert(context, type_integer(4, true), object));
	object->style = named->style;
	return nullptr;
}

static struct sonde_error *apply_type(struct site_context *context,
				      const struct spec_argument *argument, struct object *object)
{
	for (size_t i = 0; i < ARRAY_SIZE(named_types); i++)
		if (string_equals(named_types[i].name, argument->type))
			return apply_named_type(context, &named_types[i], argument->type_count,
						object);
	if (argument->type_count)
		return sonde_error_new(SONDE_ERROR_TYPE, "there are no arrays of '%s'",
				       argument->type);
	if (argument->type[0] == '%')
		return as_file_name(context, argument->type[2] == 'D', object);
	return as_bitfield(context, argument->type, object);
}

/* What the programmer thinks of as text, though the type says it is elsewhere. */
static struct sonde_error *reach_text(struct site_context *context, struct object *object)
{
	const struct type *type = type_underlying(object->type);
	const struct piece *piece = object->location.pieces;

	if (type->kind != TYPE_POINTER)
		return nullptr;
	if (type->language == LANGUAGE_RUST && is_counted_text(type_underlying(type->target)))
		return object_follow(context, type->target, 0, object);
	if (!is_text_pointer(type) || object->location.count != 1 ||
	    piece->kind != PIECE_IMPLICIT_POINTER || piece->pointee->count != 1)
		return nullptr;

	/* A literal that the compiler kept only in the debuginfo. */
	const struct piece *literal = piece->pointee->pieces;

	if (literal->kind != PIECE_BYTES || literal->bit_size <= piece->bit_offset)
		return nullptr;
	TRY_ALLOC(type = type_array_of(context->scratch, open_string.target,
				       (literal->bit_size - piece->bit_offset) / 8));
	return object_follow(context, type, 0, object);
}

struct sonde_error *object_retype(struct site_context *context,
				  const struct spec_argument *argument, struct object *object)
{
	if (argument->type)
		TRY(error_at(apply_type(context, argument, object), context->spec_text,
			     argument->type_span));
	object->in_user_memory |= argument->in_user_memory;
	object->is_ustring = string_equals(argument->type, "ustring");
	if (object->style == STYLE_NATURAL || object->style == STYLE_TEXT)
		TRY(reach_text(context, object));
	if (!object->type->size && !is_counted_text(type_underlying(object->type)) &&
	    (type_is_aggregate(object->type) || object_kind(object) == TYPE_ENUM))
		TRY(error_at(type_complete(object->type, &object->type), context->spec_text,
			     argument->span));
	return nullptr;
}
