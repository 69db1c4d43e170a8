/* The spec parser: what each form means, and where the caret goes for each slip. */
#include "probe/spec.h"

#include <inttypes.h>

#include "base/text.h"
#include "tests/unit/support/unit.h"

static const struct spec_dialect kernel = { .has_modules = true };

static void describe_point(const struct spec *spec, struct text *text)
{
	static const char *const kinds[] = { "entry", "offset",	 "line",  "pattern",
					     "every", "address", "marker" };
	static const char *const timings[] = { "", " return", " call" };
	const struct spec_point *point = &spec->point;
	const char *const labels[] = { "group", "event", "module", "name", "file", "pattern" };
	const char *const parts[] = { spec->group, spec->event, point->module,
				      point->name, point->file, point->pattern };

	text_printf(text, "%s%s", kinds[point->kind], timings[point->timing]);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i])
			text_printf(text, " %s{%s}", labels[i], parts[i]);
	if (point->line || point->offset)
		text_printf(text, " %" PRIu64, point->line + point->offset);
	text_printf(text, "%s, %zu", spec_point_is_glob(point) ? " glob" : "",
		    spec->argument_count);
}

static void points(void **)
{
	static const char *const cases[][2] = {
		{ "vfs_read", "entry name{vfs_read}, 0" },
		{ "  vfs_read\tcount  buf\r\n", "entry name{vfs_read}, 2" },
		{ "g-1:e=f@a/b-c.c%return",
		  "entry return group{g-1} event{e} name{f} file{a/b-c.c}, 0" },
		{ "f%call@a.c x", "entry call name{f} file{a.c}, 1" },
		{ "f+0x10", "offset name{f} 16, 0" },
		{ "f@a.c:3", "line name{f} file{a.c} 3, 0" },
		{ "mine=fs/read_write.c:565 count",
		  "line event{mine} name{fs/read_write.c} 565, 1" },
		{ "@a.c:7", "line file{a.c} 7, 0" },
		{ "foo\\+bar.c:4", "line name{foo+bar.c} 4, 0" },
		{ "schedule;rq=cpu_rq* cpu", "pattern name{schedule} pattern{rq=cpu_rq*}, 1" },
		{ "f;g(a, b)* x", "pattern name{f} pattern{g(a, b)*}, 1" },
		{ "f;g(* x", "pattern name{f} pattern{g(*}, 1" },
		{ "f:* $vars", "every name{f}, 1" },
		{ "ext4:*_read", "entry module{ext4} name{*_read} glob, 0" },
		{ "xfs:f:2", "line module{xfs} name{f} 2, 0" },
		{ "[a-c]x", "entry name{[a-c]x} glob, 0" },
		{ "0x1234%return", "address return name{0x1234} 4660, 0" },
		{ "%sdt_libc:setjmp", "marker module{libc} name{setjmp}, 0" },
		{ "sdt_libc:setjmp", "marker module{libc} name{setjmp}, 0" },
		{ "sdt_init:3", "line name{sdt_init} 3, 0" },
		{ "e=%gc__start", "marker event{e} name{gc__start}, 0" },
		{ "memcpy@@GLIBC_2.14", "entry name{memcpy} file{GLIBC_2.14}, 0" },
		{ "memcpy\\@GLIBC_2.2.5", "entry name{memcpy} file{GLIBC_2.2.5}, 0" },
		{ "net::Conn::send:2", "line name{net::Conn::send} 2, 0" },
		{ "net\\:\\:send", "entry name{net::send}, 0" },
		{ "A::f(char const *, int) const n",
		  "entry name{A::f(char const *, int) const}, 1" },
		{ "twice<unsigned int> p->v", "entry name{twice<unsigned int>}, 1" },
		{ "A::operator<%return p->v", "entry return name{A::operator<}, 1" },
		{ "A::operator== a", "entry name{A::operator==}, 1" },
		{ "A::operator%%call", "entry call name{A::operator%}, 0" },
		{ "A::operator*", "entry name{A::operator*}, 0" },
		{ "A::operator[]", "entry name{A::operator[]}, 0" },
		{ "A::operator bool", "entry name{A::operator bool}, 0" },
		{ "operator new[] n", "entry name{operator new[]}, 1" },
		{ "net/http.(*Server).Serve", "entry name{net/http.(*Server).Serve}, 0" },
		{ "<a::B as c::D>::fmt self", "entry name{<a::B as c::D>::fmt}, 1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(arena_free) struct arena arena = {};
		AUTO_TEXT struct text text = {};
		struct spec spec;

		assert_success(spec_parse(cases[i][0], kernel, &arena, &spec));
		describe_point(&spec, &text);
		assert_string_equal(text_string(&text), cases[i][1]);
	}
}

static void describe_expr(const struct spec_expr *expr, struct text *text)
{
	static const char *const kinds[] = { "var",   "dot",	 "arrow",  "index",
					     "deref", "address", "cast",   "retval",
					     "arg",   "raw",	 "params", "vars" };

	if (expr->operand) {
		describe_expr(expr->operand, text);
		text_add_char(text, ' ');
	}
	text_add(text, kinds[expr->kind]);
	if (expr->name)
		text_printf(text, "{%s}", expr->name);
	if (expr->number)
		text_printf(text, "%" PRId64, expr->number);
}

static void arguments(void **)
{
	static const char *const cases[][2] = {
		{ "a->b.c[2][-1]", "a->b.c[2][-1]: var{a} arrow{b} dot{c} index2 index-1" },
		{ "n=*p->q:s32", "n: var{p} arrow{q} deref :s32" },
		{ "(*p).x", "(*p).x: var{p} deref dot{x}" },
		{ "&ns::v", "&ns::v: var{ns::v} address" },
		{ "x=((struct sock *) sk)->a", "x: var{sk} cast{struct sock}1 arrow{a}" },
		{ "x=(u8)v", "x: var{v} cast{u8}" },
		{ "x=(v)->a", "x: var{v} arrow{a}" },
		{ "x=*(std::pair<int, int> **)$arg2", "x: arg2 cast{std::pair<int, int>}2 deref" },
		{ "$retval->f:x", "$retval->f: retval arrow{f} :x" },
		{ "f:ustring@user", "f: var{f} :ustring user" },
		{ "p:u16[4]", "p: var{p} :u16[4]" },
		{ "x=+8(-u4($stack3)):b4@2/32", "x: raw{+8(-u4($stack3))} :b4@2/32" },
		{ "@jiffies+8", "@jiffies+8: raw{@jiffies+8}" },
		{ "t=\\\"hi\":string", "t: raw{\\\"hi\"} :string" },
		{ "exit(*pos):u64", "exit(*pos): var{pos} deref :u64 exit" },
		{ "$arg*", "$arg*: params" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(arena_free) struct arena arena = {};
		AUTO_TEXT struct text text = {};
		struct spec spec;

		assert_success(spec_parse(arena_printf(&arena, "f%%call %s", cases[i][0]), kernel,
					  &arena, &spec));
		assert_int_equal(spec.argument_count, 1);
		const struct spec_argument *argument = spec.arguments;
		text_printf(&text, "%s: ", argument->name ? argument->name : argument->text);
		describe_expr(argument->expr, &text);
		if (argument->type)
			text_printf(&text, " :%s", argument->type);
		if (argument->type_count)
			text_printf(&text, "[%u]", argument->type_count);
		text_add(&text, argument->in_user_memory ? " user"
				: argument->at_exit	 ? " exit"
							 : "");
		assert_string_equal(text_string(&text), cases[i][1]);
	}
}

static void slips(void **)
{
	/* The spec, what the caret is under, and a part of the message. */
	static const char *const cases[][3] = {
		{ "vfs_read+8:3", "3", "a line cannot be used with an offset" },
		{ "f:3%return", "%return", "cannot be used with a line" },
		{ "f%retrun", "retrun", "'return' or 'call'" },
		{ "f@a.c@b.c", "@", "only one @FILE" },
		{ "f:-2", "-", "a line number" },
		{ "f:99999999999", "99999999999", "too large" },
		{ "1e=f", "1e", "bad for event name" },
		{ "a.b:e=f", "a.b", "bad for group name" },
		{ "@a.c", "a.c", "needs :LINE" },
		{ "f $retval", "$retval", "only when the function returns" },
		{ "f exit(*p)", "exit(*p)", "only when the function returns" },
		{ "f%return $retvla", "$retvla", "cannot be used here" },
		{ "f a:strnig", "strnig", "no type 'strnig'" },
		{ "f a:b8@4/8", "b8@4/8", "must lie in a container" },
		{ "f a[i]", "i", "a constant index" },
		{ "f a->", "", "a member" },
		{ "f x=a x=b", "x=b", "two arguments are called 'x'" },
		{ "f all=$vars", "all", "several variables" },
		{ "f $arg0", "$arg0", "count from 1" },
		{ "f a,b", ",", "a space" },
		{ "f t=\\\"a#b\"", "#", "expected '\"'" },
		{ "f \x1b[2J", "\x1b", "control character" },
		{ "f\u00a0count", "\u00a0", "no-break space" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(arena_free) struct arena arena = {};
		struct spec spec;

		assert_error_under(spec_parse(cases[i][0], kernel, &arena, &spec),
				   SONDE_ERROR_SYNTAX, cases[i][1], cases[i][2]);
	}
}

static void deep_nesting_is_refused(void **)
{
	AUTO(arena_free) struct arena arena = {};
	AUTO_TEXT struct text text = {};
	struct spec spec;

	text_add(&text, "f ");
	text_add_repeated(&text, '(', 8000);
	assert_error_under(spec_parse(text_string(&text), kernel, &arena, &spec),
			   SONDE_ERROR_SYNTAX, "", "nested more than");
}

static void line_ranges(void **)
{
	AUTO(arena_free) struct arena arena = {};
	struct line_range range;

	assert_success(line_range_parse("func@a.c:10+20", kernel, &arena, &range));
	assert_string_equal(range.point.file, "a.c");
	assert_int_equal(range.point.line, 10);
	assert_int_equal(range.last, 29);
	assert_success(line_range_parse("a-b.c:100-120", kernel, &arena, &range));
	assert_string_equal(range.point.name, "a-b.c");
	assert_int_equal(range.last, 120);
	assert_error_under(line_range_parse("f:9-3", kernel, &arena, &range), SONDE_ERROR_SYNTAX,
			   "9-3", "ends before");
}

static void name_filters(void **)
{
	AUTO(arena_free) struct arena arena = {};
	const struct name_filter *filter;

	assert_success(name_filter_parse("!foo* & *bar | ([!a-y]?)", &arena, &filter));
	assert_true(name_filter_matches(filter, "fizzbar"));
	assert_true(name_filter_matches(filter, "z1"));
	assert_false(name_filter_matches(filter, "foobar"));
	assert_false(name_filter_matches(filter, "a1"));
	assert_error_under(name_filter_parse("a & ", &arena, &filter), SONDE_ERROR_SYNTAX, "",
			   "a name or a glob");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(points),      cmocka_unit_test(arguments),
		cmocka_unit_test(slips),       cmocka_unit_test(deep_nesting_is_refused),
		cmocka_unit_test(line_ranges), cmocka_unit_test(name_filters),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
