#include "dwarf/index/form.h"

#include <dwarf.h>

enum encoding encoding_of_form(uint64_t form, struct form_sizes sizes)
{
	switch (form) {
	case DW_FORM_flag_present:
		return ENCODING_NONE;
	case DW_FORM_data1:
	case DW_FORM_ref1:
	case DW_FORM_flag:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return ENCODING_1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return ENCODING_2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return ENCODING_3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return ENCODING_4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sig8:
	case DW_FORM_ref_sup8:
		return ENCODING_8;
	case DW_FORM_data16:
		return ENCODING_16;
	case DW_FORM_addr:
		return sizes.address == 4 || sizes.address == 8 ? sizes.address : ENCODING_UNKNOWN;
	case DW_FORM_ref_addr:
		return sizes.version == 2 ? encoding_of_form(DW_FORM_addr, sizes) : sizes.offset;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return sizes.offset;
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		return ENCODING_ULEB;
	case DW_FORM_sdata:
		return ENCODING_SLEB;
	case DW_FORM_string:
		return ENCODING_STRING;
	case DW_FORM_block1:
		return ENCODING_BLOCK1;
	case DW_FORM_block2:
		return ENCODING_BLOCK2;
	case DW_FORM_block4:
		return ENCODING_BLOCK4;
	case DW_FORM_block:
	case DW_FORM_exprloc:
		return ENCODING_BLOCK;
	case DW_FORM_implicit_const:
		return ENCODING_IMPLICIT;
	case DW_FORM_indirect:
		return ENCODING_INDIRECT;
	default:
		return ENCODING_UNKNOWN;
	}
}
