/* Compiling a unit's abbreviations into steps. */
#include "dwarf/index/unit.h"

/* Compilers number abbreviations from 1 without gaps, and use a few hundred. */
enum { MAX_ABBREVIATION_CODE = 1 << 20, MAX_ATTRIBUTES = 1024 };

static enum role role_of(uint64_t tag)
{
	switch (tag) {
	case DW_TAG_compile_unit:
	case DW_TAG_partial_unit:
	case DW_TAG_type_unit:
	case DW_TAG_skeleton_unit:
		return ROLE_UNIT;
	case DW_TAG_imported_unit:
		return ROLE_IMPORT;
	case DW_TAG_namespace:
	case DW_TAG_module:
		return ROLE_NAMESPACE;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return ROLE_RECORD;
	case DW_TAG_typedef:
	case DW_TAG_base_type:
		return ROLE_TYPE;
	case DW_TAG_variable:
	case DW_TAG_member: /* the definition of a static one has its name through it */
		return ROLE_VARIABLE;
	case DW_TAG_subprogram:
		return ROLE_FUNCTION;
	case DW_TAG_inlined_subroutine:
		return ROLE_INLINED;
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
		return ROLE_BLOCK;
	default:
		return ROLE_OTHER;
	}
}

static enum slot slot_of(uint64_t attribute)
{
	static const uint8_t standard[] = {
		[DW_AT_sibling] = SLOT_SIBLING,
		[DW_AT_name] = SLOT_NAME,
		[DW_AT_linkage_name] = SLOT_LINKAGE_NAME,
		[DW_AT_abstract_origin] = SLOT_ORIGIN,
		[DW_AT_specification] = SLOT_ORIGIN,
		[DW_AT_import] = SLOT_ORIGIN,
		[DW_AT_decl_file] = SLOT_FILE,
		[DW_AT_decl_line] = SLOT_LINE,
		[DW_AT_declaration] = SLOT_DECLARATION,
		[DW_AT_byte_size] = SLOT_BYTE_SIZE,
		[DW_AT_location] = SLOT_VALUE,
		[DW_AT_const_value] = SLOT_VALUE,
		[DW_AT_low_pc] = SLOT_LOW_PC,
		[DW_AT_high_pc] = SLOT_HIGH_PC,
		[DW_AT_entry_pc] = SLOT_ENTRY_PC,
		[DW_AT_ranges] = SLOT_RANGES,
		[DW_AT_language] = SLOT_LANGUAGE,
		[DW_AT_comp_dir] = SLOT_COMPILE_DIRECTORY,
		[DW_AT_stmt_list] = SLOT_LINES,
		[DW_AT_addr_base] = SLOT_ADDR_BASE,
		[DW_AT_rnglists_base] = SLOT_RNGLISTS_BASE,
		[DW_AT_str_offsets_base] = SLOT_STR_OFFSETS_BASE,
		[DW_AT_dwo_name] = SLOT_DWO_NAME,
	};

	switch (attribute) {
	case DW_AT_MIPS_linkage_name:
		return SLOT_LINKAGE_NAME;
	case DW_AT_GNU_addr_base:
		return SLOT_ADDR_BASE;
	case DW_AT_GNU_ranges_base:
		return SLOT_RANGES_BASE;
	case DW_AT_GNU_dwo_name:
		return SLOT_DWO_NAME;
	default:
		return attribute < ARRAY_SIZE(standard) ? standard[attribute] : SLOT_IGNORED;
	}
}

/* It is enough to know whether these are present, unless slots_to_read() has them too. */
#define SLOTS_WITHOUT_VALUES \
	(SLOT_BIT(SLOT_DECLARATION) | SLOT_BIT(SLOT_VALUE) | SLOT_BIT(SLOT_LOW_PC) | \
	 SLOT_BIT(SLOT_ENTRY_PC) | SLOT_BIT(SLOT_RANGES))

static uint32_t slots_to_read(enum role role)
{
	const uint32_t named = SLOT_BIT(SLOT_SIBLING) | SLOT_BIT(SLOT_NAME) | SLOT_BIT(SLOT_ORIGIN);
	const uint32_t placed = named | SLOT_BIT(SLOT_FILE) | SLOT_BIT(SLOT_LINE);

	switch (role) {
	case ROLE_UNIT:
	case ROLE_FUNCTION:
		return ~(SLOT_BIT(SLOT_IGNORED) | SLOT_BIT(SLOT_DECLARATION));
	case ROLE_IMPORT:
	case ROLE_INLINED:
		return SLOT_BIT(SLOT_ORIGIN);
	case ROLE_NAMESPACE:
	case ROLE_VARIABLE:
		return named;
	case ROLE_RECORD:
	case ROLE_TYPE:
		return placed | SLOT_BIT(SLOT_BYTE_SIZE);
	case ROLE_BLOCK:
		return 0;
	default:
		return SLOT_BIT(SLOT_SIBLING);
	}
}

static bool can_leave_unit(uint64_t form)
{
	return form == DW_FORM_ref_addr || form == DW_FORM_ref_sig8 || form == DW_FORM_indirect;
}

static struct sonde_error *add_step(struct unit_reader *reader, struct abbreviation *abbreviation,
				    struct step step)
{
	step.skip = abbreviation->final_skip;
	step.position = abbreviation->size;
	step.mask = step.encoding <= ENCODING_8 ? low_bits(UINT64_MAX, step.encoding * 8U) : 0;
	abbreviation->step_count++;
	abbreviation->final_skip = 0;
	return VEC_PUSH(&reader->steps, step);
}

static struct sonde_error *compile_attributes(struct unit_reader *reader, struct cursor *cursor,
					      struct abbreviation *abbreviation)
{
	uint32_t wanted = slots_to_read(abbreviation->role);
	bool is_fixed = true;

	for (size_t count = 0; count < MAX_ATTRIBUTES; count++) {
		uint64_t attribute = read_uleb(cursor), form = read_uleb(cursor);

		if (!attribute && !form) {
			abbreviation->size = is_fixed ? abbreviation->size : VARIABLE_SIZE;
			return NULL;
		}
		enum slot slot = slot_of(attribute);
		enum encoding encoding = encoding_of_form(form, reader->unit->sizes);
		uint32_t size = encoding <= ENCODING_16 ? encoding : 0;
		bool varies = encoding > ENCODING_16 && encoding != ENCODING_IMPLICIT;
		struct step step = {
			.form = (uint16_t)form,
			.encoding = (uint8_t)encoding,
			.slot = wanted & SLOT_BIT(slot) ? (uint8_t)slot : SLOT_IGNORED,
			.implicit_value =
				encoding == ENCODING_IMPLICIT ? (uint64_t)cursor_sleb128(cursor) : 0,
		};
		if (encoding == ENCODING_UNKNOWN)
			return unit_damaged(reader->unit, "has an attribute of an unknown form");
		reader->refers_to_others |= can_leave_unit(form);
		abbreviation->present |= SLOT_BIT(slot) & (wanted | SLOTS_WITHOUT_VALUES);
		is_fixed &= !varies;
		if (step.slot != SLOT_IGNORED || varies)
			TRY(add_step(reader, abbreviation, step));
		else
			abbreviation->final_skip += size;
		abbreviation->size += size;
	}
	return unit_damaged(reader->unit, "has a DIE with too many attributes");
}

struct sonde_error *compile_abbreviations(struct unit_reader *reader)
{
	struct cursor cursor = reader->unit->file->abbrev;

	reader->abbreviations.count = reader->steps.count = 0;
	reader->refers_to_others = false;
	cursor_seek(&cursor, reader->unit->abbreviations);
	for (uint64_t code; (code = read_uleb(&cursor));) {
		uint64_t tag = read_uleb(&cursor);
		struct abbreviation abbreviation = {
			.first_step = (uint32_t)reader->steps.count,
			.tag = (uint16_t)tag,
			.role = (uint8_t)role_of(tag),
			.has_children = cursor_u8(&cursor),
		};

		if (code > MAX_ABBREVIATION_CODE)
			return unit_damaged(reader->unit, "has too many abbreviations");
		TRY(compile_attributes(reader, &cursor, &abbreviation));
		while (reader->abbreviations.count <= code)
			TRY(VEC_PUSH(&reader->abbreviations,
				     (struct abbreviation){ .role = ROLE_UNDEFINED }));
		reader->abbreviations.items[code] = abbreviation;
	}
	return NULL;
}

/* Whether the index has no use for such a DIE, nor for any of its descendants. */
static bool is_inert(const struct abbreviation *abbreviation, bool has_scopes)
{
	uint32_t present = abbreviation->present;
	bool is_declaration = present & SLOT_BIT(SLOT_DECLARATION);

	switch (abbreviation->role) {
	case ROLE_OTHER:
		return true;
	case ROLE_VARIABLE:
		return !(present & SLOT_BIT(SLOT_VALUE));
	case ROLE_RECORD:
	case ROLE_TYPE:
		return (is_declaration || !(present & SLOT_BIT(SLOT_NAME))) &&
		       !(has_scopes && abbreviation->has_children);
	case ROLE_FUNCTION:
		return !(present & (SLOT_BIT(SLOT_LOW_PC) | SLOT_BIT(SLOT_RANGES))) &&
		       (!abbreviation->has_children || (is_declaration && !has_scopes));
	default:
		return false;
	}
}

static struct shortcut shortcut_of(const struct unit_reader *reader,
				   const struct abbreviation *abbreviation)
{
	if (!abbreviation || abbreviation->size >= UINT8_MAX ||
	    !is_inert(abbreviation, reader->facts.has_scopes))
		return (struct shortcut){ 0 };
	uint8_t size = (uint8_t)(abbreviation->size + 1);
	if (!abbreviation->has_children)
		return (struct shortcut){ size, 0 };
	for (uint32_t i = 0; i < abbreviation->step_count; i++) {
		const struct step *step = &reader->steps.items[abbreviation->first_step + i];

		if (step->slot == SLOT_SIBLING && step->form == DW_FORM_ref4)
			return (struct shortcut){ size, (uint8_t)(step->position + 1) };
	}
	return (struct shortcut){ 0 };
}

void find_shortcuts(struct unit_reader *reader)
{
	/* A byte with its top bit set is only the start of a code. */
	for (uint8_t code = 0; code <= INT8_MAX; code++)
		reader->shortcuts[code] = shortcut_of(reader, abbreviation_of(reader, code));
}
