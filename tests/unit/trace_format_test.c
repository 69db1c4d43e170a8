/* Fields of every shape, and the numbers that they are printed with. */
#include "record/trace_format.h"

#include <inttypes.h>
#include <stdio.h>

#include "tests/unit/support/unit.h"
#include "value/format.h"

#define BYTES(literal) literal, sizeof(literal) - 1

static void fields_have_their_values(void **)
{
	/* Each field is at offset 8, where its bytes start. */
	static const struct {
		const char *declaration;
		unsigned int size;
		bool is_signed;
		const char *bytes;
		size_t length;
		const char *json;
	} cases[] = {
		{ "s8 x", 1, true, BYTES("\xfe"), "-2" },
		{ "unsigned short x", 2, false, BYTES("\xfe\xff"), "65534" },
		{ "void * x", 4, false, BYTES("\x10\0\0\x80"), "\"0x80000010\"" },
		{ "bool x", 1, false, BYTES("\1"), "true" },
		{ "char x[4]", 4, false, BYTES("abcdef"), "\"abcd\"" },
		{ "char x[TASK_COMM_LEN]", 4, true, BYTES("ab\0d"), "\"ab\"" },
		{ "__u8 x[2]", 2, false, BYTES("ab"), "[97,98]" },
		{ "s16 x[]", 4, true, BYTES("\1\0\xff\xff"), "[1,-1]" },
		{ "__data_loc char[] x", 4, true, BYTES("\x0c\0\3\0hi\0"), "\"hi\"" },
		{ "__rel_loc char[] x", 4, true, BYTES("\1\0\3\0-hi\0"), "\"hi\"" },
		{ "__data_loc u32[] x", 4, false, BYTES("\x0c\0\x08\0\1\0\0\0\2\0\0\0"), "[1,2]" },
		{ "__data_loc char[] x[]", 8, true, BYTES("\x10\0\2\0\x12\0\0\0a\0"),
		  "[\"a\",{\"unavailable\":\"fault\"}]" },
		{ "__data_loc char[] x", 4, true, BYTES("\x0c\0\x40\0hi\0"),
		  "{\"unavailable\":\"the record is too short\"}" },
		{ "u64 x", 8, false, BYTES("1234"),
		  "{\"unavailable\":\"the record is too short\"}" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(arena_free) struct arena arena = {};
		AUTO_FREE uint8_t *raw = calloc(1, 8 + cases[i].length);
		AUTO_TEXT struct text json = {};
		struct trace_format *format;
		struct sonde_value value;

		memcpy(raw + 8, cases[i].bytes, cases[i].length);
		assert_success(trace_format_parse(
			arena_printf(
				&arena,
				"name: x\nID: 1\nformat:\n\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
				"\tfield:%s;\toffset:8;\tsize:%u;\tsigned:%d;\n\nprint fmt: \"\"\n",
				cases[i].declaration, cases[i].size, cases[i].is_signed),
			&arena, &format));
		assert_success(trace_field_value(trace_format_field(format, "x"), raw,
						 8 + cases[i].length, &arena, &value));
		value_format_json(&value, &json);
		assert_string_equal(text_string(&json), cases[i].json);
	}
}

static void numbers_read_as_printf_writes_them(void **)
{
	for (uint64_t base = 2; base <= 17; base++) {
		for (uint64_t power = 1, last = 0; power > last; last = power, power *= base) {
			for (uint64_t value = power - 2; value != power + 2; value++) {
				AUTO_TEXT struct text text = {};
				char expected[64];

				text_add_unsigned(&text, value);
				text_add_padded(&text, value, 12, ' ');
				text_add_hex(&text, value);
				snprintf(expected, sizeof(expected),
					 "%" PRIu64 "%12" PRIu64 "%" PRIx64, value, value, value);
				assert_string_equal(text_string(&text), expected);
			}
		}
	}
}

static void durations_have_three_digits(void **)
{
	static const uint64_t durations[] = { 0,      999,     1000,	    14249,
					      999999, 1050000, 75000000000, 4000000000000 };
	AUTO_TEXT struct text text = {};

	for (size_t i = 0; i < ARRAY_SIZE(durations); i++) {
		text_add_duration(&text, durations[i]);
		text_add_char(&text, ' ');
	}
	assert_string_equal(text_string(&text),
			    "0ns 999ns 1.00us 14.2us 999us 1.05ms 75.0s 4000s ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_have_their_values),
		cmocka_unit_test(numbers_read_as_printf_writes_them),
		cmocka_unit_test(durations_have_three_digits),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
