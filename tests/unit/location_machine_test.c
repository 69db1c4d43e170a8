/* DWARF expressions from their bytes, those that no compiler would write included. */
#include <elf.h>

#include "dwarf/values/machine.h"
#include "tests/unit/support/describe.h"
#include "tests/unit/support/unit.h"

#define BYTES(...) (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ })
#define MALFORMED "<" REASON_BAD_LOCATION ">"
#define TOO_COMPLEX "<" REASON_TOO_COMPLEX ">"
#define UNKNOWN "<its location uses a DWARF operation that sonde does not know>"

static const struct {
	const uint8_t *bytes;
	size_t size;
	const char *location;
} cases[] = {
	{ BYTES(DW_OP_reg5), "r5" },
	{ BYTES(DW_OP_regx, 17), "<" REASON_VECTOR_REGISTER ">" },
	{ BYTES(DW_OP_breg3, 0x78, DW_OP_deref, DW_OP_plus_uconst, 4), "*([(r3+-8)]8+4)" },
	{ BYTES(DW_OP_call_frame_cfa), "*(r7+8)" },
	{ BYTES(DW_OP_const1s, 0xfd, DW_OP_lit2, DW_OP_div, DW_OP_stack_value), "-1" },
	{ BYTES(DW_OP_const2u, 0x40, 0x9c, DW_OP_stack_value), "40000" },
	{ BYTES(DW_OP_lit1, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_minus, DW_OP_mul,
		DW_OP_stack_value),
	  "-3" },
	{ BYTES(DW_OP_lit7, DW_OP_lit1, DW_OP_pick, 1, DW_OP_swap, DW_OP_minus, DW_OP_stack_value),
	  "6" },
	{ BYTES(DW_OP_breg1, 0, DW_OP_lit4, DW_OP_ge, DW_OP_stack_value), "((r1<4)^1)" },
	{ BYTES(DW_OP_breg1, 0, DW_OP_bra, 4, 0, DW_OP_lit8, DW_OP_skip, 1, 0, DW_OP_lit9,
		DW_OP_stack_value),
	  "(r1?9:8)" },
	{ BYTES(DW_OP_GNU_entry_value, 1, DW_OP_reg4, DW_OP_stack_value), "r4" },
	{ BYTES(DW_OP_const1u, 8, DW_OP_GNU_push_tls_address), "<" REASON_THREAD_LOCAL ">" },
	{ BYTES(DW_OP_reg0, DW_OP_GNU_uninit), "<" REASON_NOT_SET ">" },
	{ BYTES(DW_OP_plus), MALFORMED },
	{ BYTES(DW_OP_lit0, DW_OP_pick, 200), MALFORMED },
	{ BYTES(DW_OP_skip, 1, 0, DW_OP_const1u, 1, DW_OP_nop), MALFORMED },
	{ BYTES(DW_OP_skip, 0xfd, 0xff), TOO_COMPLEX },
	{ BYTES(DW_OP_lit0, DW_OP_dup, DW_OP_skip, 0xfc, 0xff), TOO_COMPLEX },
	{ BYTES(DW_OP_lit1, DW_OP_lit0, DW_OP_mod), "<its location divides by zero>" },
	{ BYTES(DW_OP_const4u, 1, 2), UNKNOWN },
	{ BYTES(DW_OP_entry_value, 9, DW_OP_reg4), UNKNOWN },
	{ BYTES(DW_OP_lit0, DW_OP_push_object_address), UNKNOWN },
};

static void run_bytes(const uint8_t *bytes, size_t size, struct text *text)
{
	AUTO(arena_free) struct arena arena = {};
	AUTO_VEC struct operation_vec operations = {};
	struct memo memo = { .arch = arch_of_machine(EM_X86_64) };
	struct frame frame = {
		.memo = &memo, .arena = &arena, .has_code = true, .is_at_entry = true
	};
	struct encoding encoding = { .version = 5, .address_size = 8, .offset_size = 4 };
	struct location location;
	struct piece piece;

	assert_success(operations_decode(&encoding, cursor_over(bytes, size), &operations));
	piece = machine_run(
		&(struct program){ &frame, &encoding, operations.items, operations.count });
	piece.bit_size = WHOLE_OBJECT;
	assert_success(location_of_piece(&arena, piece, &location));
	describe_location(location, text);
}

static void expressions_give_their_locations(void **)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_TEXT struct text text = {};

		run_bytes(cases[i].bytes, cases[i].size, &text);
		assert_string_equal(text_string(&text), cases[i].location);
	}
}

static void a_loop_on_a_register_ends(void **)
{
	AUTO_TEXT struct text text = {};

	run_bytes(BYTES(DW_OP_breg1, 0, DW_OP_bra, 0xfb, 0xff, DW_OP_lit1, DW_OP_stack_value),
		  &text);
	assert_non_null(strstr(text_string(&text), REASON_TOO_COMPLEX));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(expressions_give_their_locations),
		cmocka_unit_test(a_loop_on_a_register_ends),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
