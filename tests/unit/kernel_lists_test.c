/* The parsers of what the running kernel lists: its features, symbols and functions. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tracefs/features.h"
#include "tracefs/functions.h"
#include "tracefs/kallsyms.h"

#define README_OF_5_4 \
	"  kprobe_events\t\t- Create/append/remove/show the kernel dynamic events\n" \
	"\t   place (kretprobe): [<module>:]<symbol>[+<offset>]|<memaddr>\n" \
	"   place (uprobe): <path>:<offset>[(ref_ctr_offset)]\n" \
	"\t           $stack<index>, $stack, $retval, $comm, $arg<N>,\n" \
	"\t           +|-[u]<offset>(<fetcharg>), \\imm-value, \\\"imm-string\"\n" \
	"\t     type: s8/16/32/64, u8/16/32/64, x8/16/32/64, string, symbol,\n" \
	"\t           <type>\\[<array-size>\\]\n"

static void the_baseline_is_what_5_4_says(void **)
{
	struct probe_features said = features_parse(README_OF_5_4), baseline = features_baseline();

	assert_false(said.assumed);
	assert_true(baseline.assumed);
	assert_memory_equal(&said, &baseline, offsetof(struct probe_features, assumed));
	assert_true(said.append && said.constants && said.user_memory && said.return_at_offset);
	assert_false(said.symstr || said.char_type || said.arguments_at_return);
}

static void newer_features_are_found_one_by_one(void **)
{
	struct probe_features backport = features_parse(README_OF_5_4 "symstr, <type>");
	struct probe_features recent =
		features_parse("x8/16/32/64, char, string, symbol,\nsymstr, %pd/%pD,\n"
			       "kernel return probes support: $retval, $arg<N>, $comm\n");

	assert_true(backport.symstr);
	assert_false(backport.char_type);
	assert_true(recent.char_type && recent.arguments_at_return);
	assert_false(recent.append);
}

static void kallsyms_has_addresses_types_and_modules(void **)
{
	AUTO(kallsyms_free) struct kallsyms kallsyms = {};

	text_add(&kallsyms.text, "ffffffff81000000 T _text\nnonsense\n12 T\n\n"
				 "ffffffffc0001010 t dummy_xmit\t[dummy]\nffffffffc0002000 d cut");
	assert_null(kallsyms_parse(&kallsyms));
	assert_false(kallsyms.hides_addresses);
	assert_int_equal(kallsyms.symbols.count, 3);
	const struct kernel_symbol *symbols = kallsyms.symbols.items;
	assert_int_equal(symbols[0].address, 0xffffffff81000000);
	assert_null(symbols[0].module);
	assert_string_equal(symbols[1].name, "dummy_xmit");
	assert_string_equal(symbols[1].module, "dummy");
	assert_true(kernel_symbol_is_code(&symbols[1]));
	assert_false(kernel_symbol_is_code(&symbols[2]));
}

static void hidden_addresses_are_noticed(void **)
{
	AUTO(kallsyms_free) struct kallsyms kallsyms = {};

	text_add(&kallsyms.text, "0000000000000000 T _text\n0000000000000000 T vfs_read\n");
	assert_null(kallsyms_parse(&kallsyms));
	assert_true(kallsyms.hides_addresses);
	assert_int_equal(kallsyms.symbols.count, 2);
}

static void function_lists_have_two_shapes(void **)
{
	AUTO(function_list_free) struct function_list list = {};

	text_add(&list.text,
		 "vfs_read\ndummy_xmit [dummy]\n0x10-0x20\tdo_int3\n0x0-0x0\tf [kvm]\n");
	assert_null(function_list_parse(&list));
	assert_int_equal(list.functions.count, 4);
	const struct listed_function *functions = list.functions.items;
	assert_string_equal(functions[0].name, "vfs_read");
	assert_null(functions[0].module);
	assert_string_equal(functions[1].module, "dummy");
	assert_string_equal(functions[2].name, "do_int3");
	assert_string_equal(functions[3].name, "f");
	assert_string_equal(functions[3].module, "kvm");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_baseline_is_what_5_4_says),
		cmocka_unit_test(newer_features_are_found_one_by_one),
		cmocka_unit_test(kallsyms_has_addresses_types_and_modules),
		cmocka_unit_test(hidden_addresses_are_noticed),
		cmocka_unit_test(function_lists_have_two_shapes),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
