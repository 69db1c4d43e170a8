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

/* Returns what is wrong with the abbreviation, or NULL. */
static inline const char *compile_attributes(struct cursor *cursor, struct form_sizes sizes,
					     struct abbreviation *abbreviation,
					     struct step steps[static MAX_ATTRIBUTES])
{
	uint32_t wanted = slots_to_read(abbreviation->role), present = 0, skip = 0, position = 0;
	uint32_t step_count = 0;
	bool is_fixed = true;

	for (size_t count = 0;; count++) {
		uint64_t attribute = read_uleb(cursor), form = read_uleb(cursor);

		if (!attribute && !form)
			break;
		enum encoding encoding = encoding_of_form(form, sizes);
		if (encoding == ENCODING_UNKNOWN || count == MAX_ATTRIBUTES)
			return "has an attribute of an unknown form, or too many in one DIE";
		enum slot slot = slot_of(attribute);
		uint32_t size = encoding <= ENCODING_16 ? encoding : 0;
		bool is_wanted = wanted & SLOT_BIT(slot);
		bool varies = encoding > ENCODING_16 && encoding != ENCODING_IMPLICIT;

		/* Always written and only sometimes kept: a branch would be mispredicted. */
		steps[step_count] = (struct step){
			.skip = skip,
			.position = position,
			.mask = low_bits(UINT64_MAX, size * 8),
			.form = (uint16_t)form,
			.encoding = (uint8_t)encoding,
			.slot = is_wanted ? (uint8_t)slot : SLOT_IGNORED,
			.implicit_value = encoding == ENCODING_IMPLICIT
						  ? (uint64_t)cursor_sleb128(cursor)
						  : 0,
		};
		step_count += is_wanted | varies;
		skip = (is_wanted | varies) ? 0 : skip + size;
		position += size;
		present |= SLOT_BIT(slot);
		is_fixed &= !varies;
		abbreviation->can_leave_unit |= can_leave_unit(form);
	}
	abbreviation->step_count = step_count;
	abbreviation->final_skip = skip;
	abbreviation->size = is_fixed ? position : VARIABLE_SIZE;
	abbreviation->present = present & (wanted | SLOTS_WITHOUT_VALUES);
	return nullptr;
}

/* Returns whether any of them can refer to another unit. */
static bool skip_attributes(struct cursor *cursor)
{
	bool can_leave = false;

	for (uint64_t attribute = 1, form = 0; attribute || form;) {
		attribute = read_uleb(cursor);
		form = read_uleb(cursor);
		can_leave |= can_leave_unit(form);
		if (form == DW_FORM_implicit_const)
			(void)cursor_sleb128(cursor);
	}
	return can_leave;
}

struct sonde_error *unit_reader_prepare(struct unit_reader *reader, const struct unit *unit,
					enum reach reach)
{
	struct cursor cursor = unit->file->abbrev;

	cursor_seek(&cursor, unit->abbreviations);
	reader->unit = unit;
	reader->effort = 0;
	/* Go, dwz and LTO give all units one table. */
	if (reader->table == cursor.next && reader->reach == reach &&
	    !memcmp(&reader->sizes, &unit->sizes, sizeof(unit->sizes)))
		return nullptr;
	reader->table = cursor.next;
	reader->reach = reach;
	reader->sizes = unit->sizes;
	reader->abbreviations.count = reader->steps.count = 0;
	reader->refers_to_others = false;
	for (uint64_t code; (code = read_uleb(&cursor));) {
		uint64_t tag = read_uleb(&cursor);
		struct abbreviation abbreviation = {
			.first_step = (uint32_t)reader->steps.count,
			.tag = (uint16_t)tag,
			.role = (uint8_t)role_of(tag),
			.has_children = cursor_u8(&cursor),
		};
		struct step steps[MAX_ATTRIBUTES];

		if (reach == ONLY_ROOT && abbreviation.role != ROLE_UNIT) {
			reader->refers_to_others |= skip_attributes(&cursor);
			continue;
		}
		const char *problem =
			compile_attributes(&cursor, unit->sizes, &abbreviation, steps);

		if (problem || code > MAX_ABBREVIATION_CODE)
			return unit_damaged(unit, problem ?: "has too many abbreviations");
		TRY(VEC_RESERVE(&reader->steps, abbreviation.step_count));
		for (uint32_t i = 0; i < abbreviation.step_count; i++)
			reader->steps.items[reader->steps.count++] = steps[i];
		while (reader->abbreviations.count <= code)
			TRY(VEC_PUSH(&reader->abbreviations,
				     (struct abbreviation){ .role = ROLE_UNDEFINED }));
		reader->abbreviations.items[code] = abbreviation;
		reader->refers_to_others |= abbreviation.can_leave_unit;
	}
	reader->effort = reader->abbreviations.count + (size_t)(cursor.next - reader->table) / 2;
	return nullptr;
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
		return (struct shortcut){};
	uint8_t size = (uint8_t)(abbreviation->size + 1);
	if (!abbreviation->has_children)
		return (struct shortcut){ size, 0 };
	for (uint32_t i = 0; i < abbreviation->step_count; i++) {
		const struct step *step = &reader->steps.items[abbreviation->first_step + i];

		if (step->slot == SLOT_SIBLING && step->form == DW_FORM_ref4)
			return (struct shortcut){ size, (uint8_t)(step->position + 1) };
	}
	return (struct shortcut){};
}

void find_shortcuts(struct unit_reader *reader)
{
	/* A byte with its top bit set is only the start of a code. */
	for (uint8_t code = 0; code <= INT8_MAX; code++)
		reader->shortcuts[code] = shortcut_of(reader, abbreviation_of(reader, code));
}
