/* What users write, against what compilers and the demangler give. */
#include "dwarf/function_name.h"

#include "dwarf/demangle.h"
#include "dwarf/source.h"
#include "tests/unit/support/unit.h"

struct match {
	const char *written;
	const char *name;
	bool matches;
};

static void check(bool (*matches)(const char *, const char *), const struct match *table,
		  size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (matches(table[i].written, table[i].name) != table[i].matches)
			fail_msg("'%s' against '%s'", table[i].written, table[i].name);
}

static void scoped_names(void **)
{
	static const struct match table[] = {
		{ "b::f", "a::b::f(int)", true },
		{ "b::f", "ab::f(int)", false },
		{ "a::f", "a::b::f(int)", false },
		{ "::f", "a::f()", false },
		{ "::f", "(anonymous namespace)::f()", true },
		{ "std::list::sort", "std::__cxx11::list<int, std::allocator<int> >::sort()",
		  true },
		{ "vector<int>::at", "std::vector<int, std::allocator<int> >::at(unsigned long)",
		  true },
		{ "vector<long>::at", "std::vector<int, std::allocator<int> >::at(unsigned long)",
		  false },
		{ "f(vector<int> &)", "f(std::vector<int, std::allocator<int> >&)", true },
		{ "std::string::at", "std::__cxx11::basic_string<char, T, A>::at(int)", true },
		{ "std::string::at", "std::__cxx11::basic_string<wchar_t, T, A>::at(int)", false },
		{ "f<4>", "f<4ul>()", true },
		{ "f", "f[abi:cxx11](int)", true },
		{ "f(void)", "f()", true },
		{ "f()", "f(int)", false },
		{ "f(unsigned)", "f(unsigned int)", true },
		{ "f(long)", "f(long long)", false },
		{ "f(char *)", "f(char const*)", false },
		{ "f(char *const)", "f(char const*)", false },
		{ "f(void (*)(int))", "f(void (*)(int))", true },
		{ "f() const", "A::f()", false },
		{ "operator<", "A::operator<<(int)", false },
		{ "operator<", "operator< <int>(A<int>, A<int>)", true },
		{ "A::operator->", "A::operator->() const", true },
		{ "operator>", "A::operator>>(int)", false },
		{ "A::operator bool", "A::operator bool() const", true },
		{ "operator new", "operator new[](unsigned long)", false },
		{ "operator()", "main::{lambda(int)#1}::operator()(int) const", true },
		{ "T::m", "<a::T<U> as b::Trait>::m", true },
		{ "b::Trait::m", "c::<impl b::Trait for a::T>::m", true },
		{ "a::T::m", "<a::T>::m", true },
		{ "<T as Other>::m", "<a::T as b::Trait>::m", false },
		{ "f<", "f(", false },
		{ "", "f", false },
	};

	check(function_name_matches, table, ARRAY_SIZE(table));
}

static void go_names(void **)
{
	static const struct match table[] = {
		{ "http.(*Server).Serve", "net/http.(*Server).Serve", true },
		{ "ttp.Get", "net/http.Get", false },
		{ "main.(*List).Push", "main.(*List[go.shape.int]).Push", true },
		{ "main.work", "main.work.func1", false },
		{ "b.T]", "main.f[a/b.T]", false },
	};

	check(go_name_matches, table, ARRAY_SIZE(table));
}

static void paths(void **)
{
	static const struct match table[] = {
		{ "a.c", "/src/a.c", true },
		{ "a.c", "/src/data.c", false },
		{ "./fs/namei.c", "fs/namei.c", true },
		{ "fs/namei.c", "fs/ext4/namei.c", false },
		{ "/home/me/linux/fs/namei.c", "fs/namei.c", true },
		{ "/src/a.c", "/other/src/a.c", false },
		{ "ext4/*", "fs/ext4/namei.c", true },
		{ "xt4/*", "fs/ext4/namei.c", false },
	};

	check(path_matches, table, ARRAY_SIZE(table));
}

static void symbols(void **)
{
	static const struct {
		const char *symbol, *name;
		size_t stem_length;
		bool is_piece;
	} table[] = {
		{ "f.part.0.constprop.0", "f.part.0.constprop.0", 1, true },
		{ "f.isra.0.cold", "f.isra.0.cold", 1, true },
		{ "f.lto_priv.1", "f.lto_priv.1", 1, false },
		{ "main.init.0", "main.init.0", 11, false },
		{ "_ZN1a1fEi.isra.0", "a::f", 9, false },
		{ "_ZN1a1f17h0123456789abcdefE.llvm.12", "a::f", 27, false },
		{ "_ZN1a1fEi.resume", "a::f", 16, true },
		{ "main.resume", "main.resume", 11, false },
		{ "_Zz", "_Zz", 3, false },
	};
	AUTO(arena_free) struct arena arena = {};

	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		assert_string_equal(demangle(&arena, table[i].symbol, DEMANGLE_NAME),
				    table[i].name);
		assert_int_equal(symbol_stem_length(table[i].symbol), table[i].stem_length);
		assert_int_equal(symbol_is_piece(table[i].symbol), table[i].is_piece);
	}
}

/* Each pair of the last type doubles the text. */
static void huge_names_stay_mangled(void **)
{
	AUTO(arena_free) struct arena arena = {};
	AUTO_TEXT struct text symbol = {};

	text_add(&symbol, "_Z1f1PIiiE");
	for (const char *last = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *last; last++)
		text_printf(&symbol, "S_IS%c_S%c_E", *last, *last);
	assert_string_equal(demangle(&arena, text_string(&symbol), DEMANGLE_SIGNATURE),
			    text_string(&symbol));
	symbol.length = strlen("_Z1f1PIiiES_IS0_S0_E");
	assert_string_equal(demangle(&arena, text_string(&symbol), DEMANGLE_SIGNATURE),
			    "f(P<int, int>, P<P<int, int>, P<int, int> >)");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(scoped_names),
		cmocka_unit_test(go_names),
		cmocka_unit_test(paths),
		cmocka_unit_test(symbols),
		cmocka_unit_test(huge_names_stay_mangled),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
