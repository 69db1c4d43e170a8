/* Expressions, locations, type names and calling conventions, without any debuginfo. */
#include <elf.h>

#include "tests/unit/support/describe.h"
#include "tests/unit/support/unit.h"
#include "value/abi.h"

#define AUTO_ARENA AUTO(arena_free)

static void assert_expr(const struct expr *expr, const char *expected)
{
	AUTO_TEXT struct text text = {};

	describe_expr(expr, &text);
	assert_string_equal(text_string(&text), expected);
}

static void assert_location(struct location location, const char *expected)
{
	AUTO_TEXT struct text text = {};

	describe_location(location, &text);
	assert_string_equal(text_string(&text), expected);
}

static void constant_terms_move_outward(void **)
{
	AUTO_ARENA struct arena arena = {};
	const struct expr *a = expr_offset(&arena, expr_leaf(&arena, EXPR_REGISTER, 1), 8);
	const struct expr *b = expr_offset(&arena, expr_leaf(&arena, EXPR_REGISTER, 2), 3);

	assert_expr(expr_binary(&arena, EXPR_ADD, a, b), "((r1+r2)+11)");
	assert_expr(expr_binary(&arena, EXPR_SUBTRACT, b, a), "((r2-r1)+-5)");
	assert_expr(expr_binary(&arena, EXPR_SUBTRACT, expr_constant(&arena, 1), b), "((0-r2)+-2)");
	assert_expr(expr_binary(&arena, EXPR_SUBTRACT, expr_offset(&arena, a, 4), a), "4");
	assert_expr(expr_offset(&arena, a, -8), "r1");
}

static void edge_cases_of_arithmetic_do_not_trap(void **)
{
	uint64_t result;

	assert_true(expr_apply(EXPR_DIVIDE, (uint64_t)INT64_MIN, UINT64_MAX, &result));
	assert_int_equal(result, (uint64_t)INT64_MIN);
	assert_false(expr_apply(EXPR_MODULO_UNSIGNED, 1, 0, &result));
	assert_true(expr_apply(EXPR_SHIFT_LEFT, 1, 64, &result));
	assert_int_equal(result, 0);
	assert_true(expr_apply(EXPR_SHIFT_RIGHT_SIGNED, (uint64_t)-8, 200, &result));
	assert_int_equal(result, UINT64_MAX);
}

static void a_tree_cannot_grow_without_bound(void **)
{
	AUTO_ARENA struct arena arena = {};
	const struct expr *expr = expr_leaf(&arena, EXPR_REGISTER, 0);

	for (int i = 0; i < 100; i++)
		expr = expr_binary(&arena, EXPR_MULTIPLY, expr, expr);
	assert_expr(expr, "<" REASON_TOO_COMPLEX ">");
}

static void slices_cross_pieces(void **)
{
	AUTO_ARENA struct arena arena = {};
	const struct piece pieces[] = {
		{ PIECE_VALUE, 32, .expr = expr_leaf(&arena, EXPR_REGISTER, 1) },
		{ PIECE_MEMORY, 64, .expr = expr_leaf(&arena, EXPR_REGISTER, 2) },
		{ PIECE_BYTES, 16, .bytes = (const uint8_t *)"\x34\x12" },
	};
	struct location whole = { .pieces = pieces, .count = ARRAY_SIZE(pieces) }, part;

	assert_success(location_slice(&arena, whole, 16, 32, &part));
	assert_location(part, "r1>>16:16 *r2:16");
	assert_success(location_slice(&arena, whole, 51, 5, &part));
	assert_location(part, "*(r2+2)>>3:5");
	assert_success(location_slice(&arena, whole, 100, 8, &part));
	assert_expr(location_read(&arena, part, 8), "35");
	assert_success(location_slice(&arena, whole, 104, 16, &part));
	assert_location(part, "bytes>>8:8 <optimized out>:8");
	assert_null(location_why_unavailable(part));
	assert_success(location_slice(&arena, whole, 32, 24, &part));
	assert_expr(location_read(&arena, part, 24), "(([r2]2|([(r2+2)]1<<16))&16777215)");
}

static void assert_spelling(const struct type *type, const char *expected)
{
	AUTO_TEXT struct text text = {};

	type_spell(type, &text);
	assert_string_equal(text_string(&text), expected);
}

static void types_are_spelt_as_in_c(void **)
{
	AUTO_ARENA struct arena arena = {};
	const struct type *integer = type_builtin("int");
	const struct type *text =
		type_pointer_to(&arena, type_qualified(&arena, type_builtin("char"), "const"));
	const struct type function = { TYPE_FUNCTION, .target = text, .is_variadic = true,
				       .body = { .members = &(struct type_member){ .type = text },
						 .member_count = 1 } };

	assert_spelling(type_pointer_to(&arena, type_qualified(&arena, text, "const")),
			"const char *const *");
	assert_spelling(type_pointer_to(&arena, type_array_of(&arena, integer, 4)), "int (*)[4]");
	assert_spelling(type_array_of(&arena, type_array_of(&arena, text, 3), 2),
			"const char *[2][3]");
	assert_spelling(type_array_of(&arena, type_pointer_to(&arena, &function), 2),
			"const char *(*[2])(const char *, ...)");
	assert_spelling(
		type_pointer_to(&arena, type_qualified(&arena, type_builtin("char"), "__user")),
		"char __user *");
}

/* A letter is a scalar, and braces make a struct of them, laid out as C does. */
static const struct type *parse_type(struct arena *arena, const char **text)
{
	static const struct type wide = { TYPE_INTEGER, .name = "__int128", .size = 16 };
	static const struct type extended = { TYPE_FLOAT, .name = "long double", .size = 16 };
	static const struct type opaque = { TYPE_OPAQUE, .size = 8 };
	static const char *const builtins[] = { "void", "char", "int", "long", "float", "double" };
	struct type_member *members = ARENA_ARRAY(arena, struct type_member, 8);
	struct type type = { TYPE_STRUCT, .name = "s", .body.members = members };
	char letter = *(*text)++;
	uint64_t alignment = 1;

	if (letter == 'W' || letter == 'E' || letter == '?')
		return letter == 'W' ? &wide : letter == 'E' ? &extended : &opaque;
	if (letter != '{')
		return type_builtin(builtins[strcspn("vcilfd", (char[]){ letter, 0 })]);
	for (; **text != '}'; members++, type.body.member_count++) {
		members->type = parse_type(arena, text);
		members->bit_offset = roundup(type.size, members->type->size) * 8;
		type.size = members->bit_offset / 8 + members->type->size;
		alignment = MAX(alignment, members->type->size);
	}
	(*text)++;
	type.size = roundup(type.size, alignment);
	return arena_copy(arena, &type, sizeof(type));
}

#define VECTOR "<" REASON_VECTOR_REGISTER ">"
#define UNKNOWN "<the calling convention is not known for this signature>"

/* A signature is the result and then the parameters. Only the last parameter is checked. */
static const struct {
	uint16_t machine;
	enum language language;
	const char *signature;
	const char *result;
	const char *last;
} conventions[] = {
	{ EM_X86_64, LANGUAGE_C, "idl", "r0:64", "r5:64" },
	{ EM_X86_64, LANGUAGE_C, "{ll}l{ii}", "r0:64 r1:64", "r4:64" },
	{ EM_X86_64, LANGUAGE_C, "{dl}{dl}", VECTOR ":64 r0:64", VECTOR ":64 r5:64" },
	{ EM_X86_64, LANGUAGE_C, "{fi}{fi}", "r0:64", "r5:64" },
	{ EM_X86_64, LANGUAGE_C, "{lll}l", "*r0", "r4:64" },
	{ EM_X86_64, LANGUAGE_C, "lllllllll", "r0:64", "*(r7+16)" },
	{ EM_X86_64, LANGUAGE_C, "llllll{ll}", "r0:64", "*(r7+8)" },
	{ EM_X86_64, LANGUAGE_C, "llllll{ll}l", "r0:64", "r9:64" },
	{ EM_X86_64, LANGUAGE_C, "E{lll}E", "<" REASON_X87_REGISTER ">", "*(r7+40)" },
	{ EM_X86_64, LANGUAGE_C, "Wl{}W", "r0:64 r1:64", "r4:64 r1:64" },
	{ EM_X86_64, LANGUAGE_C, "l?l", "r0:64", UNKNOWN },
	{ EM_X86_64, LANGUAGE_RUST, "{ii}l", UNKNOWN, UNKNOWN },
	{ EM_X86_64, LANGUAGE_GO, "{ci}l", "r0:8 <optimized out>:24 r3:32", UNKNOWN },
	{ EM_AARCH64, LANGUAGE_C, "{ll}l{lll}", "r0:64 r1:64", "*r1" },
	{ EM_AARCH64, LANGUAGE_C, "{fd}{fff}l", "r0:64 r1:64", "r0:64" },
	{ EM_AARCH64, LANGUAGE_C, "{dd}lW", VECTOR ":64 " VECTOR ":64", "r2:64 r3:64" },
	{ EM_AARCH64, LANGUAGE_C, "llllllll{ll}c", "r0:64", "*(r31+16)" },
	{ EM_AARCH64, LANGUAGE_C, "{lll}l", "<returned in memory whose address no register keeps>",
	  "r0:64" },
	{ EM_AARCH64, LANGUAGE_GO, "{ll}l", "r0:64 r1:64", UNKNOWN },
};

static void values_go_where_the_convention_says(void **)
{
	for (size_t i = 0; i < ARRAY_SIZE(conventions); i++) {
		AUTO_ARENA struct arena arena = {};
		const char *text = conventions[i].signature;
		struct variable parameters[16];
		struct signature signature = { arch_of_machine(conventions[i].machine),
					       conventions[i].language, parse_type(&arena, &text),
					       parameters, 0 };
		struct location result;

		while (*text)
			parameters[signature.parameter_count++].type = parse_type(&arena, &text);
		assert_success(abi_locate_result(&signature, &arena, &result));
		assert_location(result, conventions[i].result);
		assert_success(abi_locate_parameters(&signature, &arena));
		assert_location(parameters[signature.parameter_count - 1].location,
				conventions[i].last);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(constant_terms_move_outward),
		cmocka_unit_test(edge_cases_of_arithmetic_do_not_trap),
		cmocka_unit_test(a_tree_cannot_grow_without_bound),
		cmocka_unit_test(slices_cross_pieces),
		cmocka_unit_test(types_are_spelt_as_in_c),
		cmocka_unit_test(values_go_where_the_convention_says),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
