/* How the values of DWARF's forms are laid out in bytes. */
#ifndef DWARF_INDEX_FORM_H
#define DWARF_INDEX_FORM_H

#include <dwarf.h>

#include "base/cursor.h"

/* What the sizes of some forms depend on. */
struct form_sizes {
	uint16_t version;
	uint8_t address;
	uint8_t offset;
};

/* Up to ENCODING_16, the value is the size. */
enum encoding {
	ENCODING_NONE,
	ENCODING_1,
	ENCODING_2,
	ENCODING_3,
	ENCODING_4,
	ENCODING_8 = 8,
	ENCODING_16 = 16,
	ENCODING_ULEB,
	ENCODING_SLEB,
	ENCODING_STRING,
	ENCODING_BLOCK1,
	ENCODING_BLOCK2,
	ENCODING_BLOCK4,
	ENCODING_BLOCK,
	/* read_encoded() cannot read the rest. */
	ENCODING_IMPLICIT,
	ENCODING_INDIRECT,
	ENCODING_UNKNOWN,
};

static inline enum encoding encoding_of_form(uint64_t form, struct form_sizes sizes)
{
	/* Stand-ins for what depends on the unit, and for ENCODING_NONE, as a gap is 0. */
	enum { GAP, ADDRESS = ENCODING_UNKNOWN + 1, OFFSET, EMPTY };
	static const uint8_t standard[] = {
		[DW_FORM_flag_present] = EMPTY,
		[DW_FORM_data1] = ENCODING_1,
		[DW_FORM_ref1] = ENCODING_1,
		[DW_FORM_flag] = ENCODING_1,
		[DW_FORM_strx1] = ENCODING_1,
		[DW_FORM_addrx1] = ENCODING_1,
		[DW_FORM_data2] = ENCODING_2,
		[DW_FORM_ref2] = ENCODING_2,
		[DW_FORM_strx2] = ENCODING_2,
		[DW_FORM_addrx2] = ENCODING_2,
		[DW_FORM_strx3] = ENCODING_3,
		[DW_FORM_addrx3] = ENCODING_3,
		[DW_FORM_data4] = ENCODING_4,
		[DW_FORM_ref4] = ENCODING_4,
		[DW_FORM_strx4] = ENCODING_4,
		[DW_FORM_addrx4] = ENCODING_4,
		[DW_FORM_data8] = ENCODING_8,
		[DW_FORM_ref8] = ENCODING_8,
		[DW_FORM_ref_sig8] = ENCODING_8,
		[DW_FORM_data16] = ENCODING_16,
		[DW_FORM_addr] = ADDRESS,
		[DW_FORM_ref_addr] = OFFSET,
		[DW_FORM_strp] = OFFSET,
		[DW_FORM_line_strp] = OFFSET,
		[DW_FORM_sec_offset] = OFFSET,
		[DW_FORM_udata] = ENCODING_ULEB,
		[DW_FORM_ref_udata] = ENCODING_ULEB,
		[DW_FORM_strx] = ENCODING_ULEB,
		[DW_FORM_addrx] = ENCODING_ULEB,
		[DW_FORM_loclistx] = ENCODING_ULEB,
		[DW_FORM_rnglistx] = ENCODING_ULEB,
		[DW_FORM_sdata] = ENCODING_SLEB,
		[DW_FORM_string] = ENCODING_STRING,
		[DW_FORM_block1] = ENCODING_BLOCK1,
		[DW_FORM_block2] = ENCODING_BLOCK2,
		[DW_FORM_block4] = ENCODING_BLOCK4,
		[DW_FORM_block] = ENCODING_BLOCK,
		[DW_FORM_exprloc] = ENCODING_BLOCK,
		[DW_FORM_implicit_const] = ENCODING_IMPLICIT,
		[DW_FORM_indirect] = ENCODING_INDIRECT,
	};
	unsigned int encoding = form < ARRAY_SIZE(standard) ? standard[form] : GAP;

	if (form == DW_FORM_GNU_addr_index || form == DW_FORM_GNU_str_index)
		return ENCODING_ULEB;
	if (encoding == ADDRESS || (form == DW_FORM_ref_addr && sizes.version == 2))
		return sizes.address == 4 || sizes.address == 8 ? sizes.address : ENCODING_UNKNOWN;
	if (encoding == OFFSET || form == DW_FORM_GNU_ref_alt || form == DW_FORM_GNU_strp_alt)
		return sizes.offset;
	return encoding == GAP ? ENCODING_UNKNOWN : encoding == EMPTY ? ENCODING_NONE : encoding;
}

/* Most are one byte long. */
static inline uint64_t read_uleb(struct cursor *cursor)
{
	if (__builtin_expect(cursor->next < cursor->end && *cursor->next < 0x80, 1))
		return *cursor->next++;
	return cursor_uleb128(cursor);
}

/* Steps over a value. A string gives its offset in the cursor; a block and 16 bytes give 0. */
static inline __attribute__((always_inline)) uint64_t read_encoded(struct cursor *cursor,
								   enum encoding encoding)
{
	uint64_t value = 0;

	switch (encoding) {
	case ENCODING_NONE:
		return 1;
	case ENCODING_1:
		return cursor_u8(cursor);
	case ENCODING_2:
		return cursor_u16(cursor);
	case ENCODING_3:
		value = cursor_u16(cursor);
		return value | (uint64_t)cursor_u8(cursor) << 16;
	case ENCODING_4:
		return cursor_u32(cursor);
	case ENCODING_8:
		return cursor_u64(cursor);
	case ENCODING_ULEB:
		return read_uleb(cursor);
	case ENCODING_SLEB:
		return (uint64_t)cursor_sleb128(cursor);
	case ENCODING_STRING:
		value = cursor_offset(cursor);
		(void)cursor_string(cursor);
		return value;
	case ENCODING_16:
		value = 16;
		break;
	case ENCODING_BLOCK1:
		value = cursor_u8(cursor);
		break;
	case ENCODING_BLOCK2:
		value = cursor_u16(cursor);
		break;
	case ENCODING_BLOCK4:
		value = cursor_u32(cursor);
		break;
	case ENCODING_BLOCK:
		value = read_uleb(cursor);
		break;
	default:
		value = UINT64_MAX;
	}
	(void)cursor_bytes(cursor, value);
	return 0;
}

/* The length that starts a unit or a table, which also tells 32-bit DWARF from 64-bit. */
static inline uint64_t read_initial_length(struct cursor *cursor, uint8_t *offset_size)
{
	uint32_t length = cursor_u32(cursor);

	*offset_size = length == UINT32_MAX ? 8 : 4;
	return length == UINT32_MAX ? cursor_u64(cursor) : length;
}

#endif
