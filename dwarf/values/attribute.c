#include "dwarf/values/attribute.h"

enum { MAX_ORIGINS = 16, LANG_C_PLUS_PLUS_17 = 0x2a, LANG_C_PLUS_PLUS_20 = 0x2b };

bool attribute_constant(Dwarf_Attribute *attribute, uint64_t *value)
{
	Dwarf_Sword signed_value;

	switch (dwarf_whatform(attribute)) {
	case DW_FORM_sdata:
	case DW_FORM_implicit_const:
		if (dwarf_formsdata(attribute, &signed_value))
			return false;
		*value = (uint64_t)signed_value;
		return true;
	case DW_FORM_data1:
	case DW_FORM_data2:
	case DW_FORM_data4:
	case DW_FORM_data8:
	case DW_FORM_udata: {
		/* In old DWARF libdw takes some attributes' constants for section offsets. */
		Dwarf_Attribute plain = *attribute;

		plain.code = DW_AT_const_value;
		return dwarf_formudata(&plain, value) == 0;
	}
	default:
		return false;
	}
}

bool die_constant(Dwarf_Die *die, unsigned int name, uint64_t *value)
{
	Dwarf_Attribute attribute;

	return dwarf_attr_integrate(die, name, &attribute) && attribute_constant(&attribute, value);
}

uint64_t die_number(Dwarf_Die *die, unsigned int name)
{
	uint64_t value;

	return die_constant(die, name, &value) ? value : 0;
}

bool die_flag(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	bool flag;

	return !dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag) && flag;
}

bool die_follow(Dwarf_Die *die, unsigned int name, Dwarf_Die *target)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

const char *die_linkage_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(
		dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute)
			?: dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute));
}

/* A file number belongs to the unit that holds the attribute: another one under LTO and dwz. */
struct sonde_error *die_file(struct binary *binary, Dwarf_Die *die, unsigned int name,
			     const char **path)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	Dwarf_Die unit;

	*path = nullptr;
	if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ||
	    !dwarf_cu_die(attribute.cu, &unit, nullptr, nullptr, nullptr, nullptr, nullptr,
			  nullptr))
		return nullptr;
	return debuginfo_file_path(binary, &unit, number, path);
}

static Dwarf_Die follow_chain(Dwarf_Die die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Die next;

	for (int i = 0;
	     i < MAX_ORIGINS && dwarf_formref_die(dwarf_attr(&die, name, &attribute), &next); i++)
		die = next;
	return die;
}

Dwarf_Die die_abstract(Dwarf_Die *die)
{
	return follow_chain(*die, DW_AT_abstract_origin);
}

Dwarf_Die die_first_declaration(Dwarf_Die *die)
{
	return follow_chain(die_abstract(die), DW_AT_specification);
}

Dwarf_Die die_full_type(Dwarf_Die *die)
{
	return follow_chain(*die, DW_AT_signature);
}

enum language die_language(Dwarf_Die *die, enum language fallback)
{
	Dwarf_Die origin = die_abstract(die), unit;

	switch (dwarf_diecu(&origin, &unit, nullptr, nullptr) ? dwarf_srclang(&unit) : -1) {
	case -1:
		return fallback;
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
	case LANG_C_PLUS_PLUS_17:
	case LANG_C_PLUS_PLUS_20:
		return LANGUAGE_CXX;
	case DW_LANG_Rust:
		return LANGUAGE_RUST;
	case DW_LANG_Go:
		return LANGUAGE_GO;
	default:
		return LANGUAGE_C;
	}
}

static const char *producer_of(Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute)) ?: "";
}

bool is_made_by(Dwarf_Die *unit, const char *word)
{
	return strstr(producer_of(unit), word);
}

/* As in "GNU C17 12.2.0 -O2". */
bool is_made_by_new_gcc(Dwarf_Die *unit)
{
	const char *producer = producer_of(unit);
	const char *version = starts_with(producer, "GNU ") ? strchr(producer + 4, ' ') : nullptr;

	return version && strtoul(version, nullptr, 10) > 12;
}
