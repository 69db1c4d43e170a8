/* Definitions, listings, profiles and the error log, as the kernels word them. */
#include <stdio.h>

#include "tests/unit/support/unit.h"
#include "tracefs/control.h"
#include "tracefs/listing.h"
#include "tracefs/lock.h"
#include "tracefs/record_size.h"

static void listed_lines_are_read(void **)
{
	static const struct {
		enum probe_kind kind;
		const char *listed, *written;
	} cases[] = {
		{ PROBE_KERNEL, "p:probe/f _text+4096 a=%di:u32 b=+0(%si):string", nullptr },
		{ PROBE_KERNEL, "r512:g-1/f ext4:ext4_read+8 r=$retval", nullptr },
		{ PROBE_KERNEL, "p:kprobes/f vfs_read", "p:kprobes/f vfs_read+0" },
		{ PROBE_KERNEL, "p:g/e 0x00000000a1b2c3d4", "p:g/e 0xa1b2c3d4" },
		{ PROBE_KERNEL, "p:g/e 0x(____ptrval____)", "p:g/e 0x0" },
		{ PROBE_USER, "r:g/e /bin/a:0x0000000000001130", "r:g/e /bin/a:0x1130" },
		{ PROBE_USER, "p:g/e /a:b+c(d)/e:0x10(0x2a) x=+8(%sp):b4@2/32", nullptr },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(arena_free) struct arena arena = {};
		AUTO_TEXT struct text line = {};
		struct parsed_definition parsed;

		assert_success(definition_parse(cases[i].listed, cases[i].kind, &arena, &parsed));
		assert_success(definition_check(&parsed.definition, parsed.group, parsed.event));
		definition_format(&parsed.definition, parsed.group, parsed.event, &line);
		assert_string_equal(text_string(&line),
				    cases[i].written ? cases[i].written : cases[i].listed);
	}
}

static void the_longest_record_is_foreseen(void **)
{
	static const struct {
		const char *line;
		size_t fields;
	} cases[] = {
		{ "p:g/e f", 0 },
		{ "p:g/e f a=%di b=%si:s16 c=+0(%dx):x32[3] d=%cx:symbol", 8 + 2 + 12 + 8 },
		{ "p:g/e f a=$comm b=$comm:string", 2 * (4 + 16) },
		{ "p:g/e f a=+0(%di):string b=+0(%si):ustring[2]", 3 * (4 + 4097) },
		{ "p:g/e f a=+0(%di):symstr", 4 + 616 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(arena_free) struct arena arena = {};
		struct parsed_definition parsed;

		assert_success(definition_parse(cases[i].line, PROBE_KERNEL, &arena, &parsed));
		assert_int_equal(record_size_at_most(&parsed.definition),
				 RECORD_HEADER_BYTES + cases[i].fields);
	}
}

static void other_lines_are_refused(void **)
{
	static const char *const lines[] = {
		"",	    "p:g/e",	      "p:e /a:0x1",	"f:g/e /a:0x1", "rx:g/e /a:0x1",
		"p:g/e /a", "p:g/e /a:0x1(2", "p:g/e /a:0x1 x", "p:/e /a:0x1"
	};
	AUTO(arena_free) struct arena arena = {};
	struct parsed_definition parsed;

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		assert_error(definition_parse(lines[i], PROBE_USER, &arena, &parsed),
			     SONDE_ERROR_CORRUPT, "not a probe's definition");
}

static void no_part_can_be_two(void **)
{
	static const char *const texts[] = { "a\n-:b", "a b", "a\tb", "a#", "a\xa0z", "a\r", "" };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct fetch fetch = { "x", "%di", "u8" };
		struct definition definition = { { .module = "m", .symbol = "s" }, &fetch, 1 };
		const char *group = "g", *event = "e";
		const char **parts[] = { &group,      &event,	    &definition.place.module,
					 &fetch.name, &fetch.fetch, &definition.place.symbol,
					 &fetch.type };
		char path[32];

		for (size_t part = 0; part < ARRAY_SIZE(parts); part++) {
			const char *sound = *parts[part];

			assert_success(definition_check(&definition, group, event));
			*parts[part] = texts[i];
			assert_error(definition_check(&definition, group, event),
				     SONDE_ERROR_REJECTED, "tracefs cannot take");
			*parts[part] = sound;
		}
		snprintf(path, sizeof(path), "/%s", texts[i]);
		assert_int_equal(definition_can_hold_path(path), !*texts[i]);
	}
	assert_false(definition_can_hold_path("no_slash"));
}

static void counts_go_to_the_right_group(void **)
{
	char kprobes[] = "p:a/f x+1\np:b/f y\nnonsense\np:a/f x+2\nr4:a/gone z\nr4:a/g z\n";
	char uprobes[] = "p:c/f /bin/a:0x10\n";
	char kprobe_counts[] = "  f   1  0\n  f  20  2\n  new 9 9\n  f 300 30\n  g 4000 0\n";
	char uprobe_counts[] = "  /bin/a f   7\n";
	AUTO_LISTING struct listing listing = {};

	assert_success(listing_parse(&listing, PROBE_KERNEL, kprobes));
	assert_success(listing_parse(&listing, PROBE_USER, uprobes));
	listing_parse_counts(&listing, PROBE_KERNEL, kprobe_counts);
	listing_parse_counts(&listing, PROBE_USER, uprobe_counts);
	assert_int_equal(HASH_COUNT(listing.events), 5);
	assert_string_equal(listing_find(&listing, "a", "f")->sites->next->line, "p:a/f x+2");
	assert_int_equal(listing_find(&listing, "a", "f")->hits, 301);
	assert_int_equal(listing_find(&listing, "a", "f")->missed, 30);
	assert_int_equal(listing_find(&listing, "b", "f")->hits, 20);
	assert_int_equal(listing_find(&listing, "a", "gone")->hits, 0);
	assert_int_equal(listing_find(&listing, "a", "g")->hits, 4000);
	assert_int_equal(listing_find(&listing, "c", "f")->hits, 7);
}

#define LINE "p:g/e f a=%di b=%zz"
#define ENTRY(time, text, line) \
	"[" time "] trace_kprobe: error: " text "\n  Command: " line "\n" \
	"                           ^\n"

static void only_a_new_entry_for_the_line_counts(void **)
{
	static const char old[] = ENTRY("1.0", "Old reason", LINE);
	static const char *const cases[][2] = {
		{ ENTRY("1.0", "Old reason", LINE), "" },
		{ ENTRY("2.0", "Not ours", "p:g/other f"), "" },
		{ ENTRY("1.0", "Old reason", LINE) ENTRY("2.0", "Invalid register name", LINE)
			  ENTRY("3.0", "Not ours", "p:g/other f"),
		  "Invalid register name, at 'b=%zz'" },
		{ "[2.0] trace_kprobe: error: Cut\n  Command: " LINE, "Cut" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_TEXT struct text reason = {};

		error_log_reason(old, cases[i][0], LINE, &reason);
		assert_string_equal(text_string(&reason), cases[i][1]);
	}
}

static void temporary_groups_are_told_by_their_form(void **)
{
	static const char *const others[] = { "sonde",
					      "sonde_12",
					      "sonde__0123abcd",
					      "sonde_12_0123abc",
					      "sonde_12_0123abcdx",
					      "probe_12_0123abcd" };
	pid_t pid;

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_false(group_is_temporary(others[i], &pid));
	assert_true(group_is_temporary("sonde_812_0123abcd", &pid));
	assert_int_equal(pid, 812);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(listed_lines_are_read),
		cmocka_unit_test(the_longest_record_is_foreseen),
		cmocka_unit_test(other_lines_are_refused),
		cmocka_unit_test(no_part_can_be_two),
		cmocka_unit_test(counts_go_to_the_right_group),
		cmocka_unit_test(only_a_new_entry_for_the_line_counts),
		cmocka_unit_test(temporary_groups_are_told_by_their_form),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
