/* Binaries, symbols and the index, on this program's own file and on damaged copies of it. */
#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "dwarf/binary_parts.h"
#include "dwarf/index/format.h"
#include "dwarf/sort.h"
#include "support/index_oracle.h"
#include "support/unit.h"

#define SELF "/proc/self/exe"

static const struct search_paths without_cache = { .cache_dir = "/dev/null/none" };

static void paths_are_resolved(void **)
{
	static const struct {
		const char *own, *folder, *name, *path;
	} cases[] = {
		{ "/src/app", "lib", "a.c", "/src/app/lib/a.c" },
		{ "/src/app", "../include/.", "./a.h", "/src/include/a.h" },
		{ "/src/app", "/usr//include", "a.h", "/usr/include/a.h" },
		{ "/src/app", "lib", "/opt/a.c", "/opt/a.c" },
		{ "/src", "../../..", "a.c", "/a.c" },
		{ "./malloc", "../include", "a.h", "include/a.h" },
		{ "./malloc", "./sysdeps", "a.h", "sysdeps/a.h" },
		{ ".", "../../lib", "a.c", "../../lib/a.c" },
		{ "debian/build", "fs", "a.c", "fs/a.c" },
		{ "debian/build", "./generated", "a.h", "debian/build/generated/a.h" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *folders[] = { cases[i].own, cases[i].folder };
		struct line_header header = { .directories = { folders, 2, 2 } };
		AUTO_TEXT struct text path = {};

		line_header_directory(&header, 1, &path);
		path_walk(&path, cases[i].name);
		assert_string_equal(text_string(&path), cases[i].path);
	}
}

static void template_arguments_are_cut(void **)
{
	static const char *const cases[][2] = {
		{ "max<int>", "max" },
		{ "get<std::pair<int, long> >", "get" },
		{ "operator< <int>", "operator<" },
		{ "operator<<<char>", "operator<<" },
		{ "operator>", "operator>" },
		{ "operator->", "operator->" },
		{ "operator<=>", "operator<=>" },
		{ "call<fn(u8) -> u8>", "call" },
		{ "<lambda()>", "<lambda()>" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *plain = strndup(cases[i][0], plain_name_length(cases[i][0]));

		assert_string_equal(plain, cases[i][1]);
	}
}

static struct sonde_error *list_symbols(void *, struct symbol_vec *symbols)
{
	static const struct symbol listed[] = {
		{ "label", nullptr, 0x118, 0, SYMBOL_OTHER, false, false },
		{ "__outer", nullptr, 0x100, 0x40, SYMBOL_FUNCTION, true, false },
		{ "local_alias", nullptr, 0x100, 0x40, SYMBOL_FUNCTION, false, false },
		{ "outer", nullptr, 0x100, 0x40, SYMBOL_FUNCTION, true, false },
		{ "outer", "V2", 0x100, 0x40, SYMBOL_FUNCTION, true, true },
		{ "inner", nullptr, 0x110, 4, SYMBOL_FUNCTION, false, false },
		{ "outer.cold", nullptr, 0x200, 8, SYMBOL_FUNCTION, false, false },
		{ "outermost", nullptr, 0x300, 0, SYMBOL_FUNCTION, true, false },
		{ "end", nullptr, 0x400, 0, SYMBOL_OTHER, true, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(listed); i++)
		TRY(VEC_PUSH(symbols, listed[i]));
	return nullptr;
}

static void symbols_are_found_by_address_and_name(void **)
{
	static const struct {
		uint64_t address;
		const char *name;
	} cases[] = {
		{ 0xff, "" },	    { 0x100, "outer" },	    { 0x113, "inner" }, { 0x114, "outer" },
		{ 0x118, "outer" }, { 0x13f, "outer" },	    { 0x140, "" },	{ 0x208, "" },
		{ 0x400, "end" },   { 0x3ff, "outermost" }, { 0x401, "" },
	};
	struct symbol_source source = { .name = "listed", .list = list_symbols };
	AUTO_POINTER(binary_close) struct binary *binary = nullptr;
	AUTO_VEC struct symbol_vec named = {};
	struct symbol symbol;

	assert_success(binary_from_symbols(&source, &without_cache, &binary));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_success(binary_symbol_at(binary, cases[i].address, &symbol));
		assert_string_equal(symbol.name ?: "", cases[i].name);
	}
	assert_success(binary_symbols_named(binary, "outer", &named));
	assert_int_equal(named.count, 2);
	assert_string_equal(named.items[0].version, "V2");
	assert_string_equal(named.items[1].name, "outer.cold");
}

static const char *word_of(uint64_t value, const void *words)
{
	return ((const char *const *)words)[value];
}

static int compare_words(uint64_t a, uint64_t b, const void *words)
{
	return strcmp(word_of(a, words), word_of(b, words)) ?: COMPARE(a, b);
}

static void strings_are_sorted_as_by_strcmp(void **)
{
	enum { COUNT = 5000 };
	static const char *words[COUNT];
	AUTO(arena_free) struct arena arena = {};
	AUTO_VEC struct keyed_vec order = {};
	unsigned int seed = 1;

	for (size_t i = 0; i < COUNT; i++) {
		int padding = rand_r(&seed) % 4 ? rand_r(&seed) % 20 : 300;

		words[i] = arena_printf(&arena, "%0*x%c", padding, rand_r(&seed) % 999,
					'z' + (int)(i % 9));
		assert_success(VEC_PUSH(&order, (struct keyed){ .value = i }));
	}
	assert_success(sort_by_string(&order, word_of, compare_words, words));
	for (size_t i = 1; i < COUNT; i++)
		assert_true(compare_words(order.items[i - 1].value, order.items[i].value, words) <
			    0);
}

static void own_code_is_found_in_the_file(void **)
{
	AUTO_POINTER(binary_close) struct binary *binary = nullptr;
	AUTO_VEC struct symbol_vec symbols = {};
	AUTO_TEXT struct text file = {};
	struct oracle_counts counts;
	uint64_t offset, address;

	assert_success(binary_open(SELF, &without_cache, &binary));
	assert_success(file_read(AT_FDCWD, SELF, SIZE_MAX / 8, &file));
	assert_success(binary_symbols_named(binary, "paths_are_resolved", &symbols));
	struct symbol symbol = symbols.items[0];
	assert_memory_equal(binary_bytes(binary, symbol.address, 32), paths_are_resolved, 32);
	assert_true(binary_offset_of(binary, symbol.address, &offset));
	assert_memory_equal(file.bytes + offset, paths_are_resolved, 32);
	assert_true(binary_address_of(binary, offset, &address));
	assert_int_equal(address, symbol.address);
	assert_null(binary_bytes(binary, symbol.address, file.length));
	assert_false(binary_is_debug_file(binary));
	assert_success(compare_index_with_libdw(binary, SELF, &counts));
	assert_true(counts.out_of_line > 100 && counts.inlined > 100);
}

static struct sonde_error *read_everything(const char *path)
{
	AUTO_POINTER(binary_close) struct binary *binary = nullptr;
	size_t symbols, functions;

	TRY(binary_open(path, &without_cache, &binary));
	TRY(binary_warm(binary, &symbols, &functions));
	for (uint32_t i = 0; i < functions; i++) {
		AUTO_VEC struct copy_vec copies = {};

		assert_non_null(index_function(binary, i).qualified_name);
		TRY(index_copies(binary, i, &copies));
	}
	return nullptr;
}

/* The sanitizers are the judges; the counts show that the damage reaches the scanner. */
static void damaged_debuginfo_is_refused_or_read(void **)
{
	static const char *const sections[] = { ".debug_info", ".debug_abbrev", ".debug_line",
						".debug_rnglists", ".symtab" };
	AUTO_POINTER(binary_close) struct binary *self = nullptr;
	AUTO_CLOSE int copy = memfd_create("damaged", 0);
	AUTO_TEXT struct text file = {};
	size_t refused = 0, read = 0;
	unsigned int seed = 1;
	char path[32];

	assert_success(binary_open(SELF, &without_cache, &self));
	assert_success(file_read(AT_FDCWD, SELF, SIZE_MAX / 8, &file));
	assert_success(file_write_all(copy, file.bytes, file.length, "the copy"));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", copy);
	for (size_t round = 0; round < 200; round++) {
		const GElf_Shdr *section =
			&elf_section_named(self->file, sections[round % ARRAY_SIZE(sections)])
				 ->header;
		uint8_t noise[4];
		off_t offset =
			(off_t)(section->sh_offset +
				(uint64_t)rand_r(&seed) % (section->sh_size - sizeof(noise)));

		for (size_t i = 0; i < sizeof(noise); i++)
			noise[i] = (uint8_t)rand_r(&seed);
		assert_int_equal(pwrite(copy, noise, sizeof(noise), offset), sizeof(noise));
		AUTO_POINTER(sonde_error_free) struct sonde_error *error = read_everything(path);
		*(error ? &refused : &read) += 1;
		assert_int_equal(pwrite(copy, file.bytes + offset, sizeof(noise), offset),
				 sizeof(noise));
	}
	assert_true(refused > 10 && read > 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(paths_are_resolved),
		cmocka_unit_test(template_arguments_are_cut),
		cmocka_unit_test(symbols_are_found_by_address_and_name),
		cmocka_unit_test(strings_are_sorted_as_by_strcmp),
		cmocka_unit_test(own_code_is_found_in_the_file),
		cmocka_unit_test(damaged_debuginfo_is_refused_or_read),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
