/* Filters: what matches, and what is refused before any hit is read. */
#include "value/filter.h"

#include "tests/unit/support/unit.h"

#define TEXT(string) .text = (string), .length = sizeof(string) - 1

static const struct sonde_value ids[] = {
	{ .kind = SONDE_VALUE_SIGNED, .as.integer = 7 },
	{ .kind = SONDE_VALUE_SIGNED, .as.integer = 8 },
};
static const struct sonde_value request[] = {
	{ "ids", SONDE_VALUE_ARRAY, .as.members = ids, .length = ARRAY_SIZE(ids) },
};
static const struct sonde_value args[] = {
	{ "count", SONDE_VALUE_UNSIGNED, .as.bits = 8192 },
	{ "huge", SONDE_VALUE_UNSIGNED, .as.bits = UINT64_MAX },
	{ "$retval", SONDE_VALUE_SIGNED, SONDE_DISPLAY_ERRNO, .as.integer = -2 },
	{ "failed", SONDE_VALUE_POINTER, SONDE_DISPLAY_ERRNO, .as.integer = -12 },
	{ "file", SONDE_VALUE_POINTER, SONDE_DISPLAY_ERRNO, .as.bits = 0xffff888000001000 },
	{ "f->name", SONDE_VALUE_STRING, TEXT("app.log") },
	{ "cut", SONDE_VALUE_STRING, TEXT("abc"), .truncated = true },
	{ "none", SONDE_VALUE_STRING, .text = nullptr },
	{ "gone", SONDE_VALUE_UNAVAILABLE, TEXT("optimized out") },
	{ "level", SONDE_VALUE_ENUM, .as.integer = -1, TEXT("LOW") },
	{ "ratio", SONDE_VALUE_FLOAT, .as.real = 0.1F, .size = sizeof(float) },
	{ "pid", SONDE_VALUE_SIGNED, .as.integer = 5 },
	{ "req", SONDE_VALUE_STRUCT, .as.members = request, .length = ARRAY_SIZE(request) },
};
static const struct sonde_hit hit = {
	.kind = SONDE_HIT_CALL,
	.duration_ns = 12000000,
	.event = "probe:vfs_read",
	.comm = "cat",
	.pid = 812,
	.cpu = 1,
	.args = args,
	.arg_count = ARRAY_SIZE(args),
};

static struct sonde_error *prepare(const char *text, struct arena *arena, struct filter **filter)
{
	TRY(filter_parse(text, arena, filter));
	for (size_t i = 0; i < ARRAY_SIZE(args); i++)
		filter_declare(*filter, args[i].name, nullptr);
	return filter_check(*filter, "");
}

static void check_all(const char *const *texts, size_t count, bool expected)
{
	for (size_t i = 0; i < count; i++) {
		AUTO(arena_free) struct arena arena = {};
		struct filter *filter;

		assert_success(prepare(texts[i], &arena, &filter));
		if (filter_matches(filter, &hit) != expected)
			fail_msg("'%s' should give %d", texts[i], expected);
	}
}

static void these_match(void **)
{
	static const char *const texts[] = {
		"count > 4096 && f->name ~ \"*.log\"",
		"count==8K&&count&0x2000&&count==020000",
		"huge > 18446744073709551614",
		"$retval < 0 && $retval == -ENOENT && $retval == ENOENT && $retval != EPERM",
		"$retval < count",
		"failed < 0 && failed == -ENOMEM && file > 0",
		"duration > 10ms && duration < 0.0121s",
		"comm == cat && comm != 'dog' && comm !~ \"d*\" && event ~ \"*:vfs_*\"",
		"pid == 5 && $pid == 812 && cpu == 1",
		"level == LOW && level < 0",
		"none == NULL && f->name != NULL && none != \"x\" && !none",
		"ratio == 0.1",
		"req.ids[1] == 8",
		"gone > 1 || count",
		"cut != \"abc\"",
		"count < 1 && comm == x || cpu = 1",
	};

	check_all(texts, ARRAY_SIZE(texts), true);
}

static void these_do_not_match(void **)
{
	static const char *const texts[] = {
		"huge < 0",	  "huge == -1",	    "file < 0",
		"gone == 0",	  "gone != 0",	    "!(gone == 0)",
		"none == \"\"",	  "cut == \"abc\"", "cut != \"abcd\"",
		"req.ids[2] > 0", "level == HIGH",  "count < 1 && (comm == x || cpu = 1)",
	};

	check_all(texts, ARRAY_SIZE(texts), false);
}

static void slips_are_refused(void **)
{
	static const struct {
		const char *text, *marked, *message;
		enum sonde_error_code code;
	} cases[] = {
		{ "cuont > 1", "cuont", "no probe has an argument", SONDE_ERROR_NO_VARIABLE },
		{ "cpu == first", "first", "not a value that cpu can have", SONDE_ERROR_TYPE },
		{ " < 0", "<", "the name of an argument", SONDE_ERROR_SYNTAX },
		{ "count >", "", "a number, a name", SONDE_ERROR_SYNTAX },
		{ "duration > 10sec", "10sec", "is not a number", SONDE_ERROR_SYNTAX },
		{ "comm == \"cat", "\"cat", "no closing quote", SONDE_ERROR_SYNTAX },
		{ "count > 1 and cpu", "and", "'&&'", SONDE_ERROR_SYNTAX },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(arena_free) struct arena arena = {};
		struct filter *filter;

		assert_error_under(prepare(cases[i].text, &arena, &filter), cases[i].code,
				   cases[i].marked, cases[i].message);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(these_match),
		cmocka_unit_test(these_do_not_match),
		cmocka_unit_test(slips_are_refused),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
