#include "dwarf/stack_frames.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "dwarf/debuginfo.h"

/* The version and three encodings, as every linker writes them. */
static const uint8_t table_format[] = {
	1,
	DW_EH_PE_pcrel | DW_EH_PE_sdata4,
	DW_EH_PE_udata4,
	DW_EH_PE_datarel | DW_EH_PE_sdata4,
};

/* Both count from the start of .eh_frame_hdr. */
struct __attribute__((packed)) table_row {
	int32_t code;
	int32_t description;
};

struct __attribute__((packed)) description_head {
	uint32_t length;
	uint32_t common_part;
	int32_t code; /* from this field */
	uint32_t code_size;
};

bool frame_rule_at(struct binary *binary, uint64_t address, struct frame_rule *rule)
{
	AUTO_FREE Dwarf_Frame *frame = binary_frame_at(binary, address);
	Dwarf_Op *operations;
	size_t count;

	if (!frame || dwarf_frame_cfa(frame, &operations, &count) || count != 1 ||
	    operations->atom != DW_OP_bregx)
		return false;
	*rule = (struct frame_rule){ operations->number, operations->number2 };
	return true;
}

static const struct table_row *row_before(struct binary *binary, struct section section,
					  uint64_t address)
{
	const uint8_t *bytes = binary_bytes(binary, section.address, section.size);
	struct cursor cursor = cursor_over(bytes, bytes ? section.size : 0);
	const void *format = cursor_bytes(&cursor, sizeof(table_format));
	size_t low = 0;

	(void)cursor_u32(&cursor);
	size_t high = cursor_u32(&cursor);
	const struct table_row *rows = cursor_array(&cursor, high, sizeof(*rows));
	if (cursor.overrun || memcmp(format, table_format, sizeof(table_format)) != 0)
		return nullptr;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (section.address + (uint64_t)rows[middle].code <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &rows[low - 1] : nullptr;
}

bool unwound_range_at(struct binary *binary, uint64_t address, struct address_range *range)
{
	struct section section;

	if (!binary_section_named(binary, ".eh_frame_hdr", &section))
		return false;
	const struct table_row *row = row_before(binary, section, address);
	if (!row)
		return false;

	uint64_t head_address = section.address + (uint64_t)row->description;
	const struct description_head *head =
		(const void *)binary_bytes(binary, head_address, sizeof(*head));
	if (!head)
		return false;
	range->start =
		head_address + offsetof(struct description_head, code) + (uint64_t)head->code;
	range->end = range->start + head->code_size;
	/* With any other encoding of the description, the two starts disagree. */
	return range->start == section.address + (uint64_t)row->code &&
	       range_contains(*range, address);
}
