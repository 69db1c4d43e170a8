#include "dwarf/index/unit.h"

#include <inttypes.h>

enum { LARGEST_HEADER = 40 };

struct dwarf_file dwarf_file_of(Elf *elf, const char *path)
{
	return (struct dwarf_file){
		.path = path,
		.abbrev = elf_debug_bytes(elf, ".debug_abbrev"),
		.addr = elf_debug_bytes(elf, ".debug_addr"),
		.ranges = elf_debug_bytes(elf, ".debug_ranges"),
		.rnglists = elf_debug_bytes(elf, ".debug_rnglists"),
		.str_offsets = elf_debug_bytes(elf, ".debug_str_offsets"),
		.lines = line_sections_of(elf),
	};
}

struct sonde_error *unit_damaged(const struct unit *unit, const char *problem)
{
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_CORRUPT,
				"the debuginfo in %s is damaged: its unit at %#" PRIx64 " %s",
				unit->file->path, low_bits(unit->start, DIE_OFFSET_BITS), problem),
		"install or build it again");
}

static bool is_types_section(uint64_t source)
{
	return source < SOURCE_FIRST_SPLIT ? source == SOURCE_TYPES
					   : (source - SOURCE_FIRST_SPLIT) % 2 == SOURCE_TYPES;
}

static struct sonde_error *read_header(struct unit *unit, struct cursor *cursor)
{
	struct form_sizes *sizes = &unit->sizes;
	uint8_t type =
		is_types_section(unit->start >> DIE_OFFSET_BITS) ? DW_UT_type : DW_UT_compile;

	sizes->version = cursor_u16(cursor);
	if (sizes->version >= 5) {
		type = cursor_u8(cursor);
		sizes->address = cursor_u8(cursor);
	}
	unit->abbreviations = cursor_unsigned(cursor, sizes->offset);
	if (sizes->version < 5)
		sizes->address = cursor_u8(cursor);
	if (type == DW_UT_skeleton || type == DW_UT_split_compile)
		(void)cursor_u64(cursor);
	if (type == DW_UT_type || type == DW_UT_split_type)
		(void)cursor_bytes(cursor, sizeof(uint64_t) + sizes->offset);
	unit->root = unit->start + cursor_offset(cursor);
	cursor_seek(&unit->bytes, cursor_offset(cursor));
	if (cursor->overrun || unit->bytes.overrun)
		return unit_damaged(unit, "is cut off");
	if (sizes->version < 2 || sizes->version > 5)
		return unit_damaged(unit, "is not of DWARF 2, 3, 4 or 5");
	if (sizes->address != 4 && sizes->address != 8)
		return unit_damaged(unit, "has addresses of an unknown size");
	return nullptr;
}

struct sonde_error *next_unit(const struct dwarf_file *file, struct cursor *section,
			      uint64_t source, struct unit_vec *units)
{
	struct unit unit = { .start = die_ref_of(source, cursor_offset(section)), .file = file };
	uint8_t copy[LARGEST_HEADER];
	struct cursor header = cursor_over(copy, MIN(sizeof(copy), cursor_left(section)));

	elf_file_peek(file->origin, section->next, copy, cursor_left(&header));
	uint64_t length = read_initial_length(&header, &unit.sizes.offset);
	if (length > UINT32_MAX - LARGEST_HEADER)
		return unit_damaged(&unit, "claims more than the limit of 4 GiB");
	unit.bytes = cursor_slice(section, cursor_offset(&header) + length);
	if (header.overrun || section->overrun)
		return unit_damaged(&unit, "is cut off");
	/* Linkers may pad between units. */
	if (!length)
		return nullptr;
	TRY(read_header(&unit, &header));
	return cursor_left(&unit.bytes) ? VEC_PUSH(units, unit) : nullptr;
}

struct sonde_error *read_die(const struct unit_reader *reader, struct cursor *cursor,
			     struct raw_die *die)
{
	const struct abbreviation *abbreviation = abbreviation_of(reader, read_uleb(cursor));

	if (!abbreviation)
		return unit_damaged(reader->unit, "has no DIE where one should be");
	read_attributes(reader, abbreviation, cursor, die);
	return cursor->overrun ? unit_damaged(reader->unit, "ends within a DIE") : nullptr;
}

static bool has_scopes(uint64_t language)
{
	switch (language) {
	case DW_LANG_C89:
	case DW_LANG_C:
	case DW_LANG_C99:
	case DW_LANG_C11:
	case DW_LANG_Go:
	case DW_LANG_Mips_Assembler:
		return false;
	default:
		return true;
	}
}

/* A split unit's tables start just after their headers, and no attribute says so. */
static struct unit_facts facts_of_split_unit(const struct unit *unit)
{
	struct unit_facts facts = *unit->skeleton;
	uint64_t length_size = unit->sizes.offset == 8 ? 12 : 4;

	facts.str_offsets_base = unit->sizes.version >= 5 ? length_size + 4 : 0;
	facts.rnglists_base = length_size + 8;
	return facts;
}

static void read_facts(struct unit_reader *reader, const struct raw_die *root)
{
	struct unit_facts *facts = &reader->facts;

	if (reader->unit->skeleton) {
		*facts = facts_of_split_unit(reader->unit);
	} else {
		*facts = (struct unit_facts){
			.linked_file = reader->unit->file,
			.has_lines = die_has(root, SLOT_LINES),
			.lines = die_number(root, SLOT_LINES),
			.addr_base = die_number(root, SLOT_ADDR_BASE),
			.ranges_base = die_number(root, SLOT_RANGES_BASE),
			.rnglists_base = die_number(root, SLOT_RNGLISTS_BASE),
			.str_offsets_base = die_number(root, SLOT_STR_OFFSETS_BASE),
		};
		facts->compile_directory = die_string(reader, root, SLOT_COMPILE_DIRECTORY);
		facts->base_address = die_address(reader, root, SLOT_LOW_PC);
	}
	facts->has_scopes = has_scopes(die_number(root, SLOT_LANGUAGE));
}

struct sonde_error *unit_reader_read_root(struct unit_reader *reader, struct raw_die *root,
					  struct cursor *rest)
{
	const struct unit *unit = reader->unit;

	*rest = unit->bytes;
	TRY(read_die(reader, rest, root));
	if (root->abbreviation->role != ROLE_UNIT)
		return unit_damaged(unit, "does not start with the DIE of a unit");
	read_facts(reader, root);
	if (reader->reach == ALL_DIES)
		find_shortcuts(reader);
	return nullptr;
}

void unit_reader_free(struct unit_reader *reader)
{
	vec_free(&reader->abbreviations);
	vec_free(&reader->steps);
}

uint64_t read_table_entry(struct cursor section, uint64_t base, uint64_t index, uint8_t size)
{
	cursor_seek(&section, base);
	(void)cursor_array(&section, index, size);
	uint64_t entry = cursor_unsigned(&section, size);
	return section.overrun ? UINT64_MAX : entry;
}

const char *string_of_form(const struct unit_reader *reader, uint16_t form, uint64_t value)
{
	const struct unit *unit = reader->unit;
	const struct dwarf_file *file = unit->file;

	switch (form) {
	case DW_FORM_line_strp:
		return string_at(&file->lines.line_str, value);
	case DW_FORM_string:
		return string_at(&unit->bytes, value);
	case DW_FORM_GNU_strp_alt:
		return file->alternate ? string_at(&file->alternate->lines.str, value) : nullptr;
	case DW_FORM_strx:
	case DW_FORM_strx1 ... DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		return string_at(&file->lines.str,
				 read_table_entry(file->str_offsets, reader->facts.str_offsets_base,
						  value, unit->sizes.offset));
	default:
		return nullptr;
	}
}

die_ref die_reference(const struct unit_reader *reader, const struct raw_die *die, enum slot slot)
{
	const struct unit *unit = reader->unit;
	uint64_t value = die_number(die, slot), source = unit->start >> DIE_OFFSET_BITS;

	if (!value || value >> DIE_OFFSET_BITS)
		return 0;
	switch (die->forms[slot]) {
	case DW_FORM_ref1 ... DW_FORM_ref_udata:
		return unit->start + value;
	case DW_FORM_ref_addr:
		return die_ref_of(source - is_types_section(source), value);
	case DW_FORM_GNU_ref_alt:
		return die_ref_of(SOURCE_ALTERNATE, value);
	default:
		return 0;
	}
}

uint64_t indexed_address(const struct unit_reader *reader, uint64_t index)
{
	return read_table_entry(reader->facts.linked_file->addr, reader->facts.addr_base, index,
				reader->unit->sizes.address);
}

uint64_t die_address(const struct unit_reader *reader, const struct raw_die *die, enum slot slot)
{
	if (!die_has(die, slot))
		return 0;
	switch (die->forms[slot]) {
	case DW_FORM_addr:
		return die->values[slot];
	case DW_FORM_addrx:
	case DW_FORM_addrx1 ... DW_FORM_addrx4:
	case DW_FORM_GNU_addr_index:
		return indexed_address(reader, die->values[slot]);
	default:
		return 0;
	}
}
