/* gcc keeps a list's views apart from it: one pair for each entry that has a range. */
#include "dwarf/values/operations.h"

enum step { STEP_END, STEP_BASE, STEP_RANGE };

/* A .dwo has one table of lists, and its offsets count from the end of that table's header. */
static uint64_t split_base(const struct encoding *encoding)
{
	if (!encoding->is_split || encoding->version < 5)
		return 0;
	return encoding->offset_size == 8 ? 20 : 12;
}

static bool list_offset(struct encoding *encoding, Dwarf_Attribute *attribute,
			struct cursor section, uint64_t *offset)
{
	Dwarf_Word base = split_base(encoding);
	Dwarf_Attribute base_attribute;

	if (dwarf_formudata(attribute, offset))
		return false;
	if (dwarf_whatform(attribute) != DW_FORM_loclistx)
		return true;
	if (!encoding->is_split &&
	    dwarf_formudata(dwarf_attr(&encoding->unit, DW_AT_loclists_base, &base_attribute),
			    &base))
		return false;
	cursor_seek(&section, base);
	(void)cursor_array(&section, *offset, encoding->offset_size);
	*offset = base + cursor_unsigned(&section, encoding->offset_size);
	return !section.overrun;
}

/* Finding a section by its name takes longer than reading most lists. */
static bool find_lists(struct memo *memo, struct encoding *encoding, struct cursor *bytes)
{
	Dwarf *dwarf = dwarf_cu_getdwarf(encoding->unit.cu);
	bool is_old = encoding->version < 5;
	Elf_Data section;

	if (memo->lists.dwarf != dwarf || memo->lists.is_old != is_old) {
		if (!debuginfo_section(memo->binary, &encoding->unit,
				       is_old ? ".debug_loc" : ".debug_loclists", &section))
			return false;
		memo->lists = (typeof(memo->lists)){ dwarf, is_old,
						     cursor_over(section.d_buf, section.d_size) };
	}
	*bytes = memo->lists.bytes;
	return true;
}

bool location_list_open(struct memo *memo, Dwarf_Die *die, Dwarf_Attribute *attribute,
			struct location_list *list)
{
	struct encoding *encoding = &list->encoding;
	Dwarf_Attribute views;
	Dwarf_Block block;
	uint64_t offset;

	*list = (struct location_list){ .views = cursor_over(nullptr, 0) };
	if (!encoding_of(memo->binary, attribute->cu, encoding))
		return false;
	if (!dwarf_formblock(attribute, &block)) {
		list->is_single = true;
		list->entries = cursor_over(block.data, block.length);
		return true;
	}
	if (!find_lists(memo, encoding, &list->entries))
		return false;
	if (attribute->code == DW_AT_location &&
	    !dwarf_formudata(dwarf_attr(die, DW_AT_GNU_locviews, &views), &offset)) {
		list->views = list->entries;
		cursor_seek(&list->views, split_base(encoding) + offset);
	}
	if (!list_offset(encoding, attribute, list->entries, &offset))
		return false;
	cursor_seek(&list->entries, offset);
	if (dwarf_lowpc(&encoding->unit, &list->base))
		list->base = 0;
	return true;
}

bool location_list_of(struct memo *memo, Dwarf_Die die, struct location_list *list)
{
	Dwarf_Attribute attribute;

	return dwarf_attr(&die, DW_AT_location, &attribute) &&
	       location_list_open(memo, &die, &attribute, list) && !list->is_single;
}

static uint64_t read_address(struct location_list *list)
{
	return cursor_unsigned(&list->entries, list->encoding.address_size);
}

static uint64_t read_indexed_address(struct location_list *list)
{
	uint64_t address = 0;

	list->is_done |=
		!encoding_address(&list->encoding, cursor_uleb128(&list->entries), &address);
	return address;
}

static enum step step_version_4(struct location_list *list, struct address_range *range)
{
	uint64_t start = read_address(list), end = read_address(list);

	if (start == low_bits(UINT64_MAX, list->encoding.address_size * 8U)) {
		list->base = end;
		return STEP_BASE;
	}
	*range = (struct address_range){ list->base + start, list->base + end };
	return start || end ? STEP_RANGE : STEP_END;
}

/* The split form of DWARF 4 has the first four kinds, with lengths of a fixed size. */
static enum step step_version_5(struct location_list *list, struct address_range *range)
{
	struct cursor *bytes = &list->entries;
	uint8_t kind = cursor_u8(bytes);

	switch (kind) {
	case DW_LLE_base_addressx:
	case DW_LLE_base_address:
		list->base = kind == DW_LLE_base_address ? read_address(list)
							 : read_indexed_address(list);
		return STEP_BASE;
	case DW_LLE_startx_endx:
		range->start = read_indexed_address(list);
		range->end = read_indexed_address(list);
		return STEP_RANGE;
	case DW_LLE_startx_length:
		range->start = read_indexed_address(list);
		range->end = range->start + (list->encoding.version < 5 ? cursor_u32(bytes)
									: cursor_uleb128(bytes));
		return STEP_RANGE;
	case DW_LLE_offset_pair:
		range->start = list->base + cursor_uleb128(bytes);
		range->end = list->base + cursor_uleb128(bytes);
		return STEP_RANGE;
	case DW_LLE_start_end:
	case DW_LLE_start_length:
		range->start = read_address(list);
		range->end = kind == DW_LLE_start_end ? read_address(list)
						      : range->start + cursor_uleb128(bytes);
		return STEP_RANGE;
	default:
		return STEP_END;
	}
}

bool location_list_next(struct location_list *list, struct location_entry *entry)
{
	bool is_old = list->encoding.version < 5;
	enum step step = STEP_BASE;

	if (list->is_single && !list->is_done) {
		*entry = (struct location_entry){ { 0, UINT64_MAX }, .expression = list->entries };
		list->is_done = true;
		return true;
	}
	while (step == STEP_BASE && !list->is_done)
		step = is_old && !list->encoding.is_split ? step_version_4(list, &entry->range)
							  : step_version_5(list, &entry->range);
	if ((list->is_done |= step != STEP_RANGE))
		return false;
	entry->first_view = cursor_uleb128(&list->views);
	entry->end_view = cursor_uleb128(&list->views);
	entry->expression = cursor_slice(&list->entries, is_old ? cursor_u16(&list->entries)
								: cursor_uleb128(&list->entries));
	return !list->entries.overrun;
}
