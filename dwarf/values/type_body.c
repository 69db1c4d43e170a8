/* The members, enumerators or parameters of a type. */
#include "dwarf/values/globals.h"
#include "dwarf/values/types.h"

struct member_vec VEC_OF(struct type_member);

static struct sonde_error *load_enumerators(struct dwarf_type *type)
{
	AUTO_VEC struct VEC_OF(struct enumerator) enumerators = {};
	unsigned int bits = (unsigned int)MIN(type->type.size ?: 8, 8) * 8;

	FOR_EACH_CHILD(child, &type->die)
	{
		const char *name = dwarf_diename(&child);
		uint64_t value;

		if (!name || !die_constant(&child, DW_AT_const_value, &value))
			continue;
		TRY(VEC_PUSH(
			&enumerators,
			(struct enumerator){ name, type->type.is_signed
							   ? sign_extend(value, bits)
							   : (int64_t)low_bits(value, bits) }));
	}
	TRY_ALLOC(type->type.body.enumerators = VEC_COPY_TO(&type->memo->arena, &enumerators));
	type->type.body.enumerator_count = enumerators.count;
	return nullptr;
}

/* False if finding the member takes the object itself, as for a virtual base. */
static bool member_byte_offset(Dwarf_Die *die, uint64_t *offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;

	*offset = 0;
	if (!dwarf_attr(die, DW_AT_data_member_location, &attribute) ||
	    attribute_constant(&attribute, offset))
		return true;
	if (dwarf_getlocation(&attribute, &operations, &count) || count != 1 ||
	    operations->atom != DW_OP_plus_uconst)
		return false;
	*offset = operations->number;
	return true;
}

static bool place_member(Dwarf_Die *die, struct type_member *member)
{
	uint64_t offset, from_top;

	if (!member_byte_offset(die, &offset))
		return false;
	member->bit_size = (uint32_t)die_number(die, DW_AT_bit_size);
	member->bit_offset = offset * 8 + die_number(die, DW_AT_data_bit_offset);
	/* The older form counts from the highest bit of a storage unit. */
	if (member->bit_size && die_constant(die, DW_AT_bit_offset, &from_top))
		member->bit_offset += (die_number(die, DW_AT_byte_size) ?: member->type->size) * 8 -
				      from_top - member->bit_size;
	return true;
}

static struct sonde_error *load_member(struct dwarf_type *owner, Dwarf_Die *die,
				       struct member_vec *members)
{
	struct type_member member = { .is_base = dwarf_tag(die) == DW_TAG_inheritance };
	bool is_static = dwarf_tag(die) == DW_TAG_variable || dwarf_hasattr(die, DW_AT_declaration);
	struct arena *arena = &owner->memo->arena;
	struct location *elsewhere;

	member.name = dwarf_diename(die);
	TRY(type_of_die(owner->memo, die, owner->type.language, &member.type));
	if (!is_static && place_member(die, &member))
		return VEC_PUSH(members, member);
	TRY_ALLOC(member.elsewhere = elsewhere = ARENA_NEW(arena, struct location));
	if (is_static)
		TRY(global_locate(owner->memo, die, member.type, arena, elsewhere));
	else
		TRY(location_unavailable(arena, "in a virtual base class", elsewhere));
	return VEC_PUSH(members, member);
}

static bool takes_only_own_class(Dwarf_Die *constructor, const char *class_name)
{
	size_t count = 0;
	Dwarf_Die type;
	int tag;

	FOR_EACH_CHILD(child, constructor)
	if (dwarf_tag(&child) == DW_TAG_formal_parameter && !die_flag(&child, DW_AT_artificial) &&
	    die_follow(&child, DW_AT_type, &type))
		count++;
	if (count != 1 || dwarf_peel_type(&type, &type))
		return false;
	tag = dwarf_tag(&type);
	if ((tag != DW_TAG_reference_type && tag != DW_TAG_rvalue_reference_type) ||
	    !die_follow(&type, DW_AT_type, &type) || dwarf_peel_type(&type, &type))
		return false;
	type = die_full_type(&type);
	return string_equals(dwarf_diename(&type), class_name);
}

static bool copies_or_moves(Dwarf_Die *method, const char *name, const char *class_name)
{
	return class_name && strlen(name) == strcspn(class_name, "<") &&
	       starts_with(class_name, name) && takes_only_own_class(method, class_name);
}

/* By the class's own declarations; its members and bases speak for themselves. */
static bool is_nontrivial(Dwarf_Die *class)
{
	uint64_t convention = die_number(class, DW_AT_calling_convention);
	bool has_deleted = false, has_defaulted = false;

	/* clang says it outright. */
	if (convention)
		return convention == DW_CC_pass_by_reference;
	FOR_EACH_CHILD(child, class)
	{
		const char *name = dwarf_diename(&child);
		bool is_destructor = name && name[0] == '~';

		if (die_number(&child, DW_AT_virtuality))
			return true;
		if (dwarf_tag(&child) != DW_TAG_subprogram || !name ||
		    die_flag(&child, DW_AT_artificial) ||
		    !(is_destructor || copies_or_moves(&child, name, dwarf_diename(class))))
			continue;
		if (die_flag(&child, DW_AT_deleted))
			has_deleted |= !is_destructor;
		else if (die_number(&child, DW_AT_defaulted) == DW_DEFAULTED_in_class)
			has_defaulted |= !is_destructor;
		else
			return true;
	}
	return has_deleted && !has_defaulted;
}

struct sonde_error *type_load_body(struct dwarf_type *type)
{
	AUTO_VEC struct member_vec members = {};

	if (type->type.kind == TYPE_ENUM)
		return load_enumerators(type);
	FOR_EACH_CHILD(child, &type->die)
	{
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_member || tag == DW_TAG_inheritance || tag == DW_TAG_variable ||
		    tag == DW_TAG_formal_parameter)
			TRY(load_member(type, &child, &members));
		type->type.is_variadic |= tag == DW_TAG_unspecified_parameters;
	}
	type->type.is_nontrivial = type->type.language == LANGUAGE_CXX && is_nontrivial(&type->die);
	TRY_ALLOC(type->type.body.members = VEC_COPY_TO(&type->memo->arena, &members));
	type->type.body.member_count = members.count;
	return nullptr;
}
