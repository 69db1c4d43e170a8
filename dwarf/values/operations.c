#include "dwarf/values/operations.h"

bool encoding_of(struct binary *binary, Dwarf_CU *unit, struct encoding *encoding)
{
	uint8_t type;

	*encoding = (struct encoding){ .binary = binary };
	if (!dwarf_cu_die(unit, &encoding->unit, &encoding->version, nullptr,
			  &encoding->address_size, &encoding->offset_size, nullptr, nullptr) ||
	    dwarf_cu_info(unit, nullptr, &type, nullptr, nullptr, nullptr, nullptr, nullptr))
		return false;
	encoding->is_split = type == DW_UT_split_compile;
	return true;
}

bool encoding_address(struct encoding *encoding, uint64_t index, uint64_t *address)
{
	unsigned int name = encoding->version < 5 ? DW_AT_GNU_addr_base : DW_AT_addr_base;
	Dwarf_Attribute attribute;
	struct cursor table;
	Elf_Data section;
	Dwarf_Word base;
	Dwarf_Die owner;

	/* A split unit has it through its skeleton, whose file holds the table. */
	if (dwarf_formudata(dwarf_attr_integrate(&encoding->unit, name, &attribute), &base) ||
	    !dwarf_cu_die(attribute.cu, &owner, nullptr, nullptr, nullptr, nullptr, nullptr,
			  nullptr) ||
	    !debuginfo_section(encoding->binary, &owner, ".debug_addr", &section))
		return false;
	table = cursor_over(section.d_buf, section.d_size);
	cursor_seek(&table, base);
	(void)cursor_array(&table, index, encoding->address_size);
	*address = cursor_unsigned(&table, encoding->address_size);
	return !table.overrun;
}

static uint8_t standard_atom(uint8_t atom)
{
	static const uint8_t standard[UINT8_MAX + 1] = {
		[DW_OP_GNU_push_tls_address] = DW_OP_form_tls_address,
		[DW_OP_GNU_implicit_pointer] = DW_OP_implicit_pointer,
		[DW_OP_GNU_entry_value] = DW_OP_entry_value,
		[DW_OP_GNU_const_type] = DW_OP_const_type,
		[DW_OP_GNU_regval_type] = DW_OP_regval_type,
		[DW_OP_GNU_deref_type] = DW_OP_deref_type,
		[DW_OP_GNU_convert] = DW_OP_convert,
		[DW_OP_GNU_reinterpret] = DW_OP_reinterpret,
		[DW_OP_GNU_addr_index] = DW_OP_addrx,
		[DW_OP_GNU_const_index] = DW_OP_constx,
	};

	return standard[atom] ?: atom;
}

/* A digit is that many bytes; u and s are LEB128, a an address, o an offset and b a block. */
static const char *operand_forms(uint8_t atom)
{
	static const char *const forms[UINT8_MAX + 1] = {
		[DW_OP_addr] = "a",
		[DW_OP_deref] = "",
		[DW_OP_const1u... DW_OP_const1s] = "1",
		[DW_OP_const2u... DW_OP_const2s] = "2",
		[DW_OP_const4u... DW_OP_const4s] = "4",
		[DW_OP_const8u... DW_OP_const8s] = "8",
		[DW_OP_constu] = "u",
		[DW_OP_consts] = "s",
		[DW_OP_dup... DW_OP_over] = "",
		[DW_OP_pick] = "1",
		[DW_OP_swap... DW_OP_plus] = "",
		[DW_OP_plus_uconst] = "u",
		[DW_OP_shl... DW_OP_xor] = "",
		[DW_OP_bra] = "2",
		[DW_OP_eq... DW_OP_ne] = "",
		[DW_OP_skip] = "2",
		[DW_OP_lit0... DW_OP_reg31] = "",
		[DW_OP_breg0... DW_OP_breg31] = "s",
		[DW_OP_regx] = "u",
		[DW_OP_fbreg] = "s",
		[DW_OP_bregx] = "us",
		[DW_OP_piece] = "u",
		[DW_OP_deref_size] = "1",
		[DW_OP_nop] = "",
		[DW_OP_form_tls_address] = "",
		[DW_OP_call_frame_cfa] = "",
		[DW_OP_bit_piece] = "uu",
		[DW_OP_implicit_value] = "b",
		[DW_OP_stack_value] = "",
		[DW_OP_implicit_pointer] = "os",
		[DW_OP_addrx... DW_OP_constx] = "u",
		[DW_OP_entry_value] = "b",
		[DW_OP_const_type] = "u1",
		[DW_OP_regval_type] = "uu",
		[DW_OP_deref_type] = "1u",
		[DW_OP_convert... DW_OP_reinterpret] = "u",
		[DW_OP_GNU_uninit] = "",
		[DW_OP_GNU_parameter_ref] = "4",
	};

	return forms[atom];
}

static uint64_t read_operand(const struct encoding *encoding, struct cursor *bytes, char form)
{
	switch (form) {
	case 'u':
	case 'b':
		return cursor_uleb128(bytes);
	case 's':
		return (uint64_t)cursor_sleb128(bytes);
	case 'a':
		return cursor_unsigned(bytes, encoding->address_size);
	case 'o':
		return cursor_unsigned(bytes, encoding->version < 3 ? encoding->address_size
								    : encoding->offset_size);
	default:
		return cursor_unsigned(bytes, (size_t)(form - '0'));
	}
}

static bool decode_one(struct encoding *encoding, struct cursor *bytes, Dwarf_Op *operation)
{
	uint8_t atom = operation->atom = standard_atom(cursor_u8(bytes));
	const char *forms = operand_forms(atom);

	if (!forms || !forms[0])
		return forms;
	operation->number = read_operand(encoding, bytes, forms[0]);
	if (forms[1])
		operation->number2 = read_operand(encoding, bytes, forms[1]);
	if (forms[0] == 'b')
		operation->number2 = (uintptr_t)cursor_bytes(bytes, operation->number);
	if (atom == DW_OP_const1s || atom == DW_OP_const2s || atom == DW_OP_const4s ||
	    atom == DW_OP_bra || atom == DW_OP_skip)
		operation->number = (uint64_t)sign_extend(operation->number,
							  (unsigned int)(forms[0] - '0') * 8);
	if (atom == DW_OP_const_type) {
		struct cursor value = cursor_slice(bytes, operation->number2);

		/* A wider one has a type that the evaluator refuses. */
		operation->number2 = cursor_unsigned(&value, operation->number2);
	}
	if (atom == DW_OP_addrx || atom == DW_OP_constx) {
		operation->atom = atom == DW_OP_addrx ? DW_OP_addr : DW_OP_constu;
		if (!encoding_address(encoding, operation->number, &operation->number))
			return false;
	}
	return !bytes->overrun;
}

struct sonde_error *operations_decode(struct encoding *encoding, struct cursor bytes,
				      struct operation_vec *operations)
{
	while (cursor_left(&bytes)) {
		Dwarf_Op operation = { .offset = cursor_offset(&bytes) };

		if (!decode_one(encoding, &bytes, &operation)) {
			operation.atom = OP_UNKNOWN;
			return VEC_PUSH(operations, operation);
		}
		TRY(VEC_PUSH(operations, operation));
	}
	return nullptr;
}
