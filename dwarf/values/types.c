/*
 * Loading a type follows its chain of targets and stops at a struct, union, enum or parameter list,
 * whose body type_complete() loads. So a cycle in sound DWARF ends by itself; any other is cut off
 * with an opaque type.
 */
#include "dwarf/values/types.h"

#include "dwarf/values/outline.h"

enum { TAG_LLVM_ANNOTATION = 0x6000 };

struct loader {
	struct memo *memo;
	enum language language;
	unsigned int depth;
};

static const struct dwarf_type void_type = { .type = { .kind = TYPE_VOID, .name = "void" } };
static const struct dwarf_type broken_type = { .type.kind = TYPE_OPAQUE };

static struct sonde_error *load(struct loader loader, Dwarf_Die die,
				const struct dwarf_type **type);

static struct sonde_error *load_type_of(struct loader loader, Dwarf_Die *owner,
					const struct dwarf_type **type)
{
	Dwarf_Die die;

	if (die_follow(owner, DW_AT_type, &die))
		return load(loader, die, type);
	*type = dwarf_hasattr_integrate(owner, DW_AT_type) ? &broken_type : &void_type;
	return nullptr;
}

static void set_target(struct dwarf_type *type, const struct dwarf_type *target)
{
	if (target->chain_length + 1 >= MAX_TYPE_DEPTH)
		target = &broken_type;
	type->type.target = &target->type;
	type->chain_length = target->chain_length + 1;
}

static struct sonde_error *load_target(struct loader loader, struct dwarf_type *type,
				       enum type_kind kind)
{
	const struct dwarf_type *target;

	TRY(load_type_of(loader, &type->die, &target));
	type->type.kind = kind;
	set_target(type, target);
	return nullptr;
}

static struct sonde_error *define(const struct type *type, const struct type **definition)
{
	struct dwarf_type *self = CONTAINER_OF(type, struct dwarf_type, type);

	/* Only what has a name can be defined elsewhere. Spelling the others needs their bodies. */
	if (dwarf_hasattr(&self->die, DW_AT_declaration) &&
	    (type_is_aggregate(type) || (type->kind == TYPE_ENUM && !type->size)))
		return type_find_definition(self, definition);
	*definition = type;
	if (!self->has_body)
		TRY(type_load_body(self));
	self->has_body = true;
	return nullptr;
}

static void describe_base(struct type *type, uint64_t encoding)
{
	type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char ||
			  encoding == DW_ATE_float;
	switch (encoding) {
	case DW_ATE_signed:
	case DW_ATE_unsigned:
	case DW_ATE_address:
		type->kind = TYPE_INTEGER;
		break;
	case DW_ATE_signed_char:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF:
		type->kind = type->size == 1 ? TYPE_CHAR : TYPE_INTEGER;
		break;
	case DW_ATE_boolean:
		type->kind = TYPE_BOOL;
		break;
	case DW_ATE_float:
		type->kind = TYPE_FLOAT;
		break;
	default:
		break;
	}
	/* Rust's () and !. */
	if (type->size == 0)
		type->kind = TYPE_VOID;
}

static struct sonde_error *load_alias(struct loader loader, struct dwarf_type *type,
				      const char *qualifier)
{
	TRY(load_target(loader, type, qualifier ? TYPE_QUALIFIED : TYPE_TYPEDEF));
	type->type.size = type->type.target->size;
	type->type.is_signed = type->type.target->is_signed;
	if (qualifier)
		type->type.name = qualifier;
	return nullptr;
}

/* clang records the kernel's __user on the pointer; gcc does not record it. */
static bool points_to_user_memory(Dwarf_Die *pointer)
{
	Dwarf_Attribute value;

	FOR_EACH_CHILD(child, pointer)
	if (dwarf_tag(&child) == TAG_LLVM_ANNOTATION &&
	    string_equals(dwarf_formstring(dwarf_attr(&child, DW_AT_const_value, &value)), "user"))
		return true;
	return false;
}

static struct sonde_error *load_pointer(struct loader loader, struct dwarf_type *type,
					enum type_kind kind)
{
	TRY(load_target(loader, type, kind));
	if (!type->type.size)
		type->type.size = loader.memo->arch->pointer_size;
	if (points_to_user_memory(&type->die))
		TRY_ALLOC(type->type.target =
				  type_qualified(&loader.memo->arena, type->type.target, "__user"));
	return nullptr;
}

static void measure_array(struct type *array, const struct type *element)
{
	if (ckd_mul(&array->size, element->size, array->length))
		array->size = 0;
}

/* clang leaves a class that another unit defines without a size, even as an array's element. */
static struct sonde_error *define_array(const struct type *type, const struct type **definition)
{
	struct type *array = &CONTAINER_OF(type, struct dwarf_type, type)->type;

	*definition = type;
	TRY(type_complete(array->target, &array->target));
	measure_array(array, array->target);
	return nullptr;
}

/* An array of no elements is C's old way to say that the length is open. */
static void set_dimension(struct dwarf_type *array, Dwarf_Die *subrange)
{
	struct type *type = &array->type;
	uint64_t bound;

	if (die_constant(subrange, DW_AT_upper_bound, &bound))
		type->length = bound + 1 - die_number(subrange, DW_AT_lower_bound);
	else
		type->length = die_number(subrange, DW_AT_count);
	type->has_length = type->length != 0 || type->language >= LANGUAGE_RUST;
	measure_array(type, type->target);
	if (!type->target->size && type->length)
		type->define = define_array;
}

static struct sonde_error *load_array(struct loader loader, struct dwarf_type *array)
{
	Dwarf_Die dimensions[MAX_TYPE_DEPTH];
	const struct dwarf_type *element;
	size_t count = 0;

	FOR_EACH_CHILD(child, &array->die)
	if (dwarf_tag(&child) == DW_TAG_subrange_type && count < ARRAY_SIZE(dimensions))
		dimensions[count++] = child;
	TRY(load_type_of(loader, &array->die, &element));
	array->type.is_vector = die_flag(&array->die, DW_AT_GNU_vector);
	while (count--) {
		struct dwarf_type *level =
			count ? ARENA_NEW(&loader.memo->arena, struct dwarf_type) : array;

		TRY_ALLOC(level);
		level->type.kind = TYPE_ARRAY;
		level->type.language = array->type.language;
		set_target(level, element);
		set_dimension(level, &dimensions[count]);
		element = level;
	}
	return nullptr;
}

static struct sonde_error *load_enum(struct loader loader, struct dwarf_type *type)
{
	uint64_t encoding = die_number(&type->die, DW_AT_encoding);
	const struct dwarf_type *base;

	TRY(load_type_of(loader, &type->die, &base));
	type->type.kind = TYPE_ENUM;
	type->type.size = type->type.size ?: base->type.size;
	type->type.is_signed =
		base == &void_type ? encoding != DW_ATE_unsigned : base->type.is_signed;
	type->type.define = define;
	return nullptr;
}

/* Which of the members of a Rust enum with data exist depends on its value. */
static bool has_variants(Dwarf_Die *die)
{
	FOR_EACH_CHILD(child, die)
	if (dwarf_tag(&child) == DW_TAG_variant_part)
		return true;
	return false;
}

static void describe_aggregate(struct dwarf_type *type, enum type_kind kind)
{
	if (type->type.language == LANGUAGE_RUST && has_variants(&type->die))
		return;
	type->type.kind = kind;
	type->type.define = define;
}

static struct sonde_error *describe(struct loader loader, struct dwarf_type *type)
{
	int tag = dwarf_tag(&type->die);

	switch (tag) {
	case DW_TAG_base_type:
		describe_base(&type->type, die_number(&type->die, DW_AT_encoding));
		return nullptr;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		describe_aggregate(type, tag == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT);
		return nullptr;
	case DW_TAG_enumeration_type:
		return load_enum(loader, type);
	case DW_TAG_array_type:
		return load_array(loader, type);
	case DW_TAG_pointer_type:
		return load_pointer(loader, type, TYPE_POINTER);
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		type->type.is_rvalue = tag == DW_TAG_rvalue_reference_type;
		return load_pointer(loader, type, TYPE_REFERENCE);
	case DW_TAG_subroutine_type:
		/* Go's is the type of a func value, which is a pointer. */
		if (type->type.language == LANGUAGE_GO) {
			type->type.kind = TYPE_POINTER;
			type->type.size = loader.memo->arch->pointer_size;
			set_target(type, &void_type);
			return nullptr;
		}
		type->type.define = define;
		return load_target(loader, type, TYPE_FUNCTION);
	case DW_TAG_typedef:
		return load_alias(loader, type, nullptr);
	case DW_TAG_const_type:
		return load_alias(loader, type, "const");
	case DW_TAG_volatile_type:
		return load_alias(loader, type, "volatile");
	case DW_TAG_restrict_type:
		return load_alias(loader, type, "restrict");
	case DW_TAG_atomic_type:
		return load_alias(loader, type, "_Atomic");
	default:
		return nullptr;
	}
}

static struct sonde_error *load(struct loader loader, Dwarf_Die die, const struct dwarf_type **type)
{
	struct dwarf_type *loaded;

	die = die_full_type(&die);
	if ((*type = memo_recall(loader.memo, SHELF_TYPE, &die)))
		return nullptr;
	*type = &broken_type;
	if (++loader.depth > MAX_TYPE_DEPTH)
		return nullptr;
	loader.language = die_language(&die, loader.language);
	TRY_ALLOC(loaded = ARENA_NEW(&loader.memo->arena, struct dwarf_type));
	loaded->memo = loader.memo;
	loaded->die = die;
	loaded->type = (struct type){
		.kind = TYPE_OPAQUE,
		.language = loader.language,
		.size = die_number(&die, DW_AT_byte_size),
		.alignment = (uint32_t)die_number(&die, DW_AT_alignment),
	};
	TRY(qualified_name_of(loader.memo, &die, loader.language, &loaded->type.name));
	TRY(describe(loader, loaded));
	*type = loaded;
	return memo_remember(loader.memo, SHELF_TYPE, &die, loaded);
}

struct sonde_error *type_load(struct memo *memo, Dwarf_Die *die, enum language language,
			      const struct type **type)
{
	const struct dwarf_type *loaded;

	TRY(load((struct loader){ .memo = memo, .language = language }, *die, &loaded));
	*type = &loaded->type;
	return nullptr;
}

struct sonde_error *type_of_die(struct memo *memo, Dwarf_Die *die, enum language language,
				const struct type **type)
{
	const struct dwarf_type *loaded;

	TRY(load_type_of((struct loader){ .memo = memo, .language = language }, die, &loaded));
	*type = &loaded->type;
	return nullptr;
}
