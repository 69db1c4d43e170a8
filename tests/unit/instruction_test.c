#include "dwarf/instruction.h"

#include <elf.h>

#include "probe/program/jump_condition.h"
#include "tests/unit/support/unit.h"

#define R(number) (UINT64_C(1) << (number))

enum { ORIGIN = 0x1000 };

struct x86_case {
	const char *bytes;
	uint8_t length;
	enum instruction_kind kind;
	uint64_t target;
	const char *no_uprobe; /* a word of the reason */
	const char *no_kprobe;
};

static const struct x86_case x86_cases[] = {
	{ "\x48\x89\xe5", 3, .kind = INSTRUCTION_PLAIN },
	{ "\xf3\x0f\x1e\xfa", 4, .kind = INSTRUCTION_NOP },
	{ "\xf3\xc3", 2, .kind = INSTRUCTION_RETURN },
	{ "\xe8\x10\0\0\0", 5, INSTRUCTION_CALL, .target = ORIGIN + 0x15 },
	{ "\xeb\xfe", 2, INSTRUCTION_JUMP, .target = ORIGIN },
	{ "\x0f\x85\xf0\xff\xff\xff", 6, INSTRUCTION_CONDITIONAL_JUMP, .target = ORIGIN - 10 },
	{ "\xff\xe0", 2, .kind = INSTRUCTION_JUMP },
	{ "\xff\x60\x10", 3, INSTRUCTION_JUMP, .no_kprobe = "through memory" },
	{ "\x3e\xff\xe0", 3, INSTRUCTION_JUMP, .no_uprobe = "NOTRACK" },
	{ "\xf0\x01\x37", 3, INSTRUCTION_PLAIN, .no_uprobe = "LOCK" },
	{ "\x66\x66\x48\xe8\0\0\0\0", 8, INSTRUCTION_CALL, ORIGIN + 8,
	  .no_uprobe = "operand-size" },
	{ "\xc5\xf9\x74\xc0", 4, INSTRUCTION_PLAIN, .no_uprobe = "AVX" },
	{ "\xc5\xf8\x58\xc0", 4, .kind = INSTRUCTION_PLAIN },
	{ "\xf3\xaa", 2, INSTRUCTION_PLAIN, .no_uprobe = "repeat" },
	{ "\x49\x90", 2, INSTRUCTION_PLAIN, .no_uprobe = "exchange" },
	{ "\x0f\x05", 2, INSTRUCTION_PLAIN, .no_uprobe = "system call" },
	{ "\x0f\x0b", 2, INSTRUCTION_TRAP, .no_uprobe = "trap", .no_kprobe = "trap" },
	{ "\x48\xcf", 2, INSTRUCTION_RETURN, .no_uprobe = "far", .no_kprobe = "far" },
	{ "\x8e\xd0", 2, INSTRUCTION_PLAIN, .no_uprobe = "segment", .no_kprobe = "segment" },
};

struct arm64_case {
	uint32_t word;
	enum instruction_kind kind;
	uint64_t target, reads, writes;
	bool is_refused;
};

static const struct arm64_case arm64_cases[] = {
	{ 0xd65f03c0, INSTRUCTION_RETURN, .reads = R(30) },			  /* ret */
	{ 0xd65f0bff, INSTRUCTION_RETURN, .reads = R(30), .is_refused = true },	  /* retaa */
	{ 0x97ffffff, INSTRUCTION_CALL, ORIGIN - 4, .writes = R(30) },		  /* bl */
	{ 0xd61f0200, INSTRUCTION_JUMP, .reads = R(16) },			  /* br x16 */
	{ 0x54000041, INSTRUCTION_CONDITIONAL_JUMP, .target = ORIGIN + 8 },	  /* b.ne */
	{ 0x37f80063, INSTRUCTION_CONDITIONAL_JUMP, ORIGIN + 12, .reads = R(3) }, /* tbnz w3 */
	{ 0xd503245f, .kind = INSTRUCTION_NOP },				  /* bti c */
	{ 0xa9bf7bfd, .reads = R(29) | R(30) | R(31), .writes = R(31) },	  /* stp, ! */
	{ 0xf9400420, .reads = R(1), .writes = R(0) },				  /* ldr */
	{ 0x8b020020, .reads = R(1) | R(2), .writes = R(0) },			  /* add */
	{ 0x7100041f, .reads = R(0) },						  /* cmp */
	{ 0xd4000001, .reads = 0x1ff, .writes = R(0), .is_refused = true },	  /* svc */
	{ 0xd4207d00, INSTRUCTION_TRAP, .is_refused = true },			  /* brk */
};

static void assert_reason(const char *reason, const char *word)
{
	if (word)
		assert_non_null(strstr(reason ? reason : "", word));
	else
		assert_null(reason);
}

static void x86_instructions(void **)
{
	const struct arch *arch = arch_of_machine(EM_X86_64);
	struct instruction found;

	for (const struct x86_case *test = x86_cases; test < x86_cases + ARRAY_SIZE(x86_cases);
	     test++) {
		const uint8_t *bytes = (const uint8_t *)test->bytes;

		assert_false(instruction_decode(arch, bytes, test->length - 1U, ORIGIN, &found));
		assert_true(instruction_decode(arch, bytes, test->length, ORIGIN, &found));
		assert_int_equal(found.length, test->length);
		assert_int_equal(found.kind, test->kind);
		assert_int_equal(found.target, test->target);
		assert_reason(found.no_uprobe, test->no_uprobe);
		assert_reason(found.no_kprobe, test->no_kprobe);
	}
}

static struct instruction arm64_instruction(uint32_t word)
{
	struct instruction found;

	assert_true(instruction_decode(arch_of_machine(EM_AARCH64), (const uint8_t *)&word,
				       sizeof(word), ORIGIN, &found));
	return found;
}

static void arm64_instructions(void **)
{
	for (size_t i = 0; i < ARRAY_SIZE(arm64_cases); i++) {
		const struct arm64_case *test = &arm64_cases[i];
		struct instruction found = arm64_instruction(test->word);

		assert_int_equal(found.kind, test->kind);
		assert_int_equal(found.target, test->target);
		assert_int_equal(found.reads, test->reads);
		assert_int_equal(found.writes, test->writes);
		assert_int_equal(found.no_uprobe != nullptr, test->is_refused);
	}
}

/* With every register holding the same value. */
static uint64_t evaluate(const struct expr *expr, uint64_t registers)
{
	uint64_t result = expr->kind == EXPR_REGISTER ? registers : expr->value;

	if (expr->operands[1])
		assert_true(expr_apply(expr->kind, evaluate(expr->operands[0], registers),
				       evaluate(expr->operands[1], registers), &result));
	return result;
}

static bool arm64_jumps(uint32_t word, uint64_t registers)
{
	AUTO(arena_free) struct arena arena = {};
	struct instruction jump = arm64_instruction(word);

	return evaluate(jump_goes(&arena, arch_of_machine(EM_AARCH64), &jump, true), registers);
}

static void arm64_conditions(void **)
{
	static const uint32_t values[] = { 0, 1, 2, 0x7fffffff, 0x80000000, 0xffffffff };

	for (size_t i = 0; i < ARRAY_SIZE(values) * ARRAY_SIZE(values); i++) {
		uint32_t a = values[i / ARRAY_SIZE(values)], b = values[i % ARRAY_SIZE(values)];
		int32_t left = (int32_t)a, right = (int32_t)b, difference;
		bool overflows = ckd_sub(&difference, left, right);
		/* What CMP leaves in NZCV, and what each pair of condition codes means after it. */
		uint64_t flags = R(31) * (difference < 0) | R(30) * (a == b) | R(29) * (a >= b) |
				 R(28) * overflows;
		const bool meanings[] = { a == b, a >= b, difference<0, overflows, a> b,
					  left >= right, left > right };

		for (uint32_t code = 0; code < 2 * ARRAY_SIZE(meanings); code++)
			assert_int_equal(arm64_jumps(0x54000040 | code, flags),
					 meanings[code / 2] != code % 2);
	}
	assert_true(arm64_jumps(0x34000040, R(32)));  /* cbz w0 */
	assert_false(arm64_jumps(0xb4000040, R(32))); /* cbz x0 */
	assert_true(arm64_jumps(0x37f80063, R(31)));  /* tbnz w3, #31 */
	assert_false(arm64_jumps(0x37f80063, R(30)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(x86_instructions),
		cmocka_unit_test(arm64_instructions),
		cmocka_unit_test(arm64_conditions),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
