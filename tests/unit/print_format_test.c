/* A tracepoint's print fmt gives the text that the kernel's printf would. */
#include "record/tracepoint/program.h"

#include "record/stacks/symbolizer.h"
#include "record/tracepoint/library.h"
#include "tests/unit/support/unit.h"

static const char fields[] =
	"name: x\nID: 1\nformat:\n\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
	"\tfield:int error;\toffset:8;\tsize:4;\tsigned:1;\n"
	"\tfield:unsigned int flags;\toffset:12;\tsize:4;\tsigned:0;\n"
	"\tfield:const char * why;\toffset:16;\tsize:8;\tsigned:0;\n"
	"\tfield:__u8 bytes[16];\toffset:24;\tsize:16;\tsigned:0;\n"
	"\tfield:__data_loc char[] name;\toffset:40;\tsize:4;\tsigned:0;\n";

static const struct {
	uint64_t common;
	int32_t error;
	uint32_t flags;
	uint64_t why;
	uint8_t bytes[16];
	uint32_t name;
	char text[4];
} record = { 0, -5, 0x80000005, 0x1000, { 2, 0, 0, 80, 10, 0, 0, 1 }, 4 << 16 | 44, "a\nc" };

/* NULL if it has no program. */
static const char *print(const char *print_format, struct arena *arena)
{
	const struct machine machine = {};
	struct sample sample = { .raw = (const uint8_t *)&record, .raw_size = sizeof(record) };
	const struct constant_strings strings = { &(struct named_value){ 0x1000, "idle" }, 1, 1 };
	const char *file = arena_printf(arena, "%s\nprint fmt: %s\n", fields, print_format);
	AUTO(parsed_format_free) struct parsed_format parsed = {};
	const struct print_step *program;
	struct trace_format *format;
	AUTO_TEXT struct text text = {};

	assert_success(trace_format_parse(file, arena, &format));
	if (!library_can_parse(file))
		return nullptr;
	assert_success(library_parse(file, &parsed));
	assert_success(print_program_compile(parsed.event, format, 64, arena, &program));
	assert_success(symbolizer_open(&machine, &(struct search_paths){}, &sample.symbolizer));
	if (program)
		assert_success(print_program_run(program, &sample, &strings, arena, &text));
	symbolizer_close(sample.symbolizer);
	return program ? text_keep(&text, arena) : nullptr;
}

static const struct {
	const char *format;
	const char *text;
} cases[] = {
	{ "\"%d %u %ld %hhx 100%%\", REC->error, REC->error, REC->error, REC->error",
	  "-5 4294967291 -5 fb 100%" },
	{ "\"[%04d] [%-4d] [%#06x] [%.3d] [%*d] %X %#o\", REC->error, 7, 10, 7, 3, 1, 255, 8",
	  "[-005] [7   ] [0x000a] [007] [  1] FF 010" },
	{ "\"%d %d %d %d\", REC->error < 0, REC->flags > 0, REC->error >> 1, REC->flags >> 31",
	  "1 1 -3 1" },
	{ "\"%d %d %d %d\", (1 + 2 * 3) << 1, 7 & 3 | 8, -7 / 2, 7 % (REC->error + 5)",
	  "14 11 -3 0" },
	{ "\"%lu %d %d\", (unsigned long)(u8)REC->error, (gfp_t)(1), (short)REC->flags",
	  "251 1 5" },
	{ "\"%s%c %s\", REC->error ? \"yes\" : \"no\", !REC->error ? '!' : '?', REC->why",
	  "yes? idle" },
	{ "\"%s [%.1s] %d\", __get_str(name), __get_str(name), __get_dynamic_array_len(name)",
	  "a\\nc [a] 4" },
	{ "\"%s\", __print_flags(REC->flags, \"|\", { 1, \"A\" }, { 1 << 2, \"C\" }, { B, \"B\" }, { 0, ((void *)0) })",
	  "A|C|0x80000000" },
	{ "\"%s %s\", __print_symbolic(REC->error, { -5, \"EIO\" }), __print_symbolic(3, { 1, \"one\" })",
	  "EIO 0x3" },
	{ "\"%s %s %d %d\", __print_hex(REC->bytes, 2), __print_array(REC->bytes, 2, 4), REC->bytes[3], REC->bytes[99]",
	  "02 00 {0x50000002,0x100000a} 80 0" },
	{ "\"%pI4 %pISpc %pM %pI6c\", REC->bytes, REC->bytes, REC->bytes, REC->bytes",
	  "2.0.0.80 10.0.0.1:80 02:00:00:50:0a:00 200:50:a00:1::" },
	{ "\"%pU %*phN %*pbl %p %p\", REC->bytes, 2, REC->bytes, 32, REC->bytes, REC->why, 0",
	  "02000050-0a00-0001-0000-000000000000 0200 1,28,30 0x1000 (nil)" },
	{ "\"%lu %d %d\", (jiffies - REC->flags) / 250, f(1, \")\") + 1 ? 1 : 2, 3", nullptr },
	{ "\"%lu %d %d %d\", (jiffies - REC->flags) / 250, 1, 2, 3", "<unknown> 1 2 3" },
	{ "\"%d %d\", REC->flags & (2 | 4), 2 * (REC->error + 1)", "4 -8" },
	{ "\"%d\", __builtin_expect(!!((unsigned long)(REC->error) >= (unsigned long)-4095), 0) ? 7 : 8",
	  "7" },
	/* This one crashes the library. */
	{ "\"%s\", __print_symbolic(REC->error, { 1 / 0, \"x\" })", nullptr },
	{ "\"%y\", 1", nullptr },
};

static void formats_give_their_text(void **)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(arena_free) struct arena arena = {};
		const char *text = print(cases[i].format, &arena);

		assert_string_equal(text ? text : "no program",
				    cases[i].text ? cases[i].text : "no program");
	}
}

static void a_damaged_format_stays_on_one_line(void **)
{
	static const char replacements[] = "\0\"'(){}[],:?%*/0sp\\";

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		for (size_t at = 0; at < strlen(cases[i].format); at += 3) {
			AUTO(arena_free) struct arena arena = {};
			char *damaged = arena_strdup(&arena, cases[i].format);

			damaged[at] = replacements[(at + i) % (sizeof(replacements) - 1)];
			const char *text = print(damaged, &arena);
			assert_true(!text || !strchr(text, '\n'));
		}
	}
}

static void nesting_has_a_limit(void **)
{
	AUTO(arena_free) struct arena arena = {};
	AUTO_TEXT struct text format = {};

	text_add(&format, "\"%d\", ");
	text_add_repeated(&format, '(', 100000);
	text_add(&format, "1");
	text_add_repeated(&format, ')', 100000);
	assert_null(print(text_string(&format), &arena));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(formats_give_their_text),
		cmocka_unit_test(a_damaged_format_stays_on_one_line),
		cmocka_unit_test(nesting_has_a_limit),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
