#include "dwarf/sdt.h"

#include <elf.h>

#include "tests/unit/support/describe.h"
#include "tests/unit/support/unit.h"

struct operand_case {
	const char *operands;
	const char *expected; /* each argument's type and location */
};

static const struct operand_case x86_cases[] = {
	{ "", "" },
	{ "-4@%eax 8@%r13 2@%r8w 1@%sil -1@%bl", "s4 r0; u8 r13; u2 r8; u1 r4; s1 r3; " },
	{ "%rdi", "s8 r5; " },
	{ "-4@$-7 8@$0x10", "s4 -7; u8 16; " },
	{ "-4@-20(%rbp) 8@(%rsp)", "s4 *(r6+-20); u8 *r7; " },
	{ "8f@8(%rsp) 4f@%xmm0", "f8 *(r7+8); f4 <in a vector register>; " },
	{ "4@%fs:count@tpoff", "u4 <in thread-local storage>; " },
	{ "3@%eax", "u8 <the marker's operand '3@%eax' is not understood>; " },
	{ "4@8(%rax", "u4 <the marker's operand '4@8(%rax' is not understood>; " },
	{ "4@%r1", "u4 <the marker's operand '4@%r1' is not understood>; " },
};

static const struct operand_case arm64_cases[] = {
	{ "-4@x4 8@sp 4@w30 8@xzr -4@-5", "s4 r4; u8 r31; u4 r30; u8 0; s4 -5; " },
	{ "8@[sp, 96] 1@[x1] 2@[x29, #-8]", "u8 *(r31+96); u1 *r1; u2 *(r29+-8); " },
	{ "8f@v0", "f8 <in a vector register>; " },
	{ "8@x31", "u8 <the marker's operand '8@x31' is not understood>; " },
};

static void check_cases(uint16_t machine, const struct operand_case *cases, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		AUTO(arena_free) struct arena arena = {};
		AUTO_VEC struct variable_vec arguments = {};
		AUTO_TEXT struct text found = {};

		assert_success(marker_arguments(cases[i].operands, arch_of_machine(machine),
						nullptr, &arena, &arguments));
		VEC_FOR_EACH(argument, &arguments) {
			const struct type *type = argument->type;
			const char *sign = type->is_signed ? "s" : "u";

			text_printf(&found, "%s%d ", type->kind == TYPE_FLOAT ? "f" : sign,
				    (int)type->size);
			describe_location(argument->location, &found);
			text_add(&found, "; ");
		}
		assert_string_equal(text_string(&found), cases[i].expected);
	}
}

static void x86_operands(void **)
{
	check_cases(EM_X86_64, x86_cases, ARRAY_SIZE(x86_cases));
}

static void arm64_operands(void **)
{
	check_cases(EM_AARCH64, arm64_cases, ARRAY_SIZE(arm64_cases));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(x86_operands),
		cmocka_unit_test(arm64_operands),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
