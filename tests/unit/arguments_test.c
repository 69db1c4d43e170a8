/* Layouts for kernels that the guests are not, and at the kernel's limits, on a made-up target. */
#include <elf.h>

#include "base/json.h"
#include "probe/arguments.h"
#include "tests/unit/support/unit.h"

enum { MOST_SITES = 200, RDI = 5 };

/* At the site with address N, vK is of the (K + N)th of these kinds, and K < 12. */
struct test_scope {
	struct scope scope;
	uint64_t site;
};

static struct variable variable_at(struct test_scope *scope, uint64_t number)
{
	struct arena *arena = scope->scope.arena;
	const struct type *text = type_pointer_to(arena, type_builtin("char"));
	const struct type *types[] = { type_builtin("int"), text, type_builtin("u16"),
				       type_array_of(arena, type_builtin("long"),
						     20 + scope->site % 40),
				       type_array_of(arena, text, 4) };
	struct variable variable = { .name = arena_printf(arena, "v%d", (int)number),
				     .type = types[(number + scope->site) % ARRAY_SIZE(types)] };
	const struct expr *pointer = expr_leaf(arena, EXPR_REGISTER, number);

	assert_success(
		location_in_memory(arena, expr_offset(arena, pointer, 1000), &variable.location));
	return variable;
}

static struct sonde_error *list_variables(struct scope *scope, enum scope_selection,
					  struct variable_vec *variables)
{
	for (uint64_t i = 0; i < 12; i++)
		TRY(VEC_PUSH(variables,
			     variable_at(CONTAINER_OF(scope, struct test_scope, scope), i)));
	return nullptr;
}

static struct sonde_error *find_variable(struct scope *scope, const char *name,
					 struct variable *variable)
{
	struct arena *arena = scope->arena;

	*variable = (struct variable){ .name = name, .type = type_builtin("int") };
	if (string_equals(name, "size"))
		variable->type = type_builtin("unsigned");
	if (string_equals(name, "path"))
		variable->type = type_pointer_to(arena, type_builtin("char"));
	if (string_equals(name, "per_cpu"))
		return location_in_memory(
			arena, expr_offset(arena, expr_leaf(arena, EXPR_PER_CPU_OFFSET, 0), 64),
			&variable->location);
	return location_of_value(
		arena,
		expr_leaf(arena, string_equals(name, "first") ? EXPR_ENTRY_REGISTER : EXPR_REGISTER,
			  RDI),
		&variable->location);
}

static struct sonde_error *open_scope(struct sonde_target *, const struct site *site,
				      struct arena *arena, struct scope **result)
{
	static const struct scope_ops ops = { .find_variable = find_variable,
					      .list_variables = list_variables };
	struct test_scope *scope = ARENA_NEW(arena, struct test_scope);

	*scope = (struct test_scope){ { &ops, arena }, site->point.address };
	*result = &scope->scope;
	return nullptr;
}

struct layout {
	struct argument_options options;
	struct arena arena;
	struct definition definitions[MOST_SITES];
	struct site_recipe sites[MOST_SITES];
	struct event_recipe recipe;
};

static void layout_free(struct layout *layout)
{
	arena_free(&layout->arena);
}

static struct sonde_error *lay_out(const char *text, struct probe_features features, size_t count,
				   struct layout *layout)
{
	static const struct target_ops ops = { .open_scope = open_scope };
	struct sonde_target target = { .ops = &ops,
				       .arch = arch_of_machine(EM_X86_64),
				       .features = features };
	AUTO(arena_free) struct arena scratch = {};
	struct site *sites = ARENA_ARRAY(&scratch, struct site, count);
	size_t indexes[MOST_SITES];
	struct bound_arguments *bound;
	struct spec spec;

	TRY(spec_parse(text, (struct spec_dialect){}, &scratch, &spec));
	for (size_t i = 0; i < count; i++) {
		bool returns = spec.point.timing == TIMING_RETURN;

		sites[i] =
			(struct site){ .point = { .address = i, .entry_address = i },
				       .role = returns ? ROLE_RETURN : ROLE_POINT,
				       .moment = returns ? MOMENT_AFTER_RETURN : MOMENT_AT_ADDRESS,
				       .place = { .is_return = returns, .symbol = "f" } };
		layout->definitions[i].place = sites[i].place;
		layout->sites[i].event = "probe:f";
		indexes[i] = i;
	}
	layout->recipe =
		(struct event_recipe){ .spec = text, .sites = layout->sites, .site_count = count };
	TRY(arguments_bind(&target, &spec, sites, count, layout->options, &scratch, &bound));
	return arguments_lay_out(bound, indexes, count, &layout->arena, layout->definitions,
				 &layout->recipe);
}

static const struct probe_features linux_5_4 = { .argument_numbers = true,
						 .arrays = true,
						 .user_memory = true,
						 .append = true,
						 .constants = true,
						 .possible_cpus = 2 };

static struct probe_features linux_6_1(void)
{
	struct probe_features features = linux_5_4;

	features.symstr = features.large_records = true;
	return features;
}

static struct probe_features linux_6_12(uint32_t cpus)
{
	struct probe_features features = linux_6_1();

	features.char_type = features.arguments_at_return = true;
	features.possible_cpus = cpus;
	return features;
}

static void assert_fetches(const char *spec, struct probe_features features, const char *expected)
{
	AUTO(layout_free) struct layout layout = {};
	AUTO_TEXT struct text line = {};

	assert_success(lay_out(spec, features, 1, &layout));
	definition_format(layout.definitions, "g", "e", &line);
	assert_string_equal(strstr(text_string(&line), "f+0 ") + strlen("f+0 "), expected);
}

static void only_what_the_kernel_has_is_used(void **)
{
	AUTO(layout_free) struct layout layout = {};

	assert_fetches("f c=%di:char", linux_5_4, "c=%di:u8");
	assert_fetches("f c=%di:char", linux_6_12(2), "c=%di:char");
	assert_fetches("f n=+u4(%di):u32", linux_5_4,
		       "n=+u4(%di):u32 n__0=%di:x64 n__1=+4(%di):string __end=$comm:string");
	assert_fetches(
		"f n=+u4(%di):u32", linux_6_1(),
		"n=+u4(%di):u32 n__0=%di:x64 n__1=+0(%di):symstr n__2=+7(%di):string __end=$comm:string");
	assert_fetches("f%return first", linux_6_12(2), "first=$arg1:s32");
	assert_error_under(lay_out("f%return first", linux_5_4, 1, &layout),
			   SONDE_ERROR_UNAVAILABLE, "first",
			   "this kernel does not keep it until the return");
}

/* The expected fields are those of `perf probe -D`, or of the kernel where perf gives no name. */
static void perfs_names_and_types(void **)
{
	static const char *const cases[][3] = {
		{ "f fd", "fd", "s32" },
		{ "f size", "size", "x32" },
		{ "f size:u", "size_u", "u32" },
		{ "f n=size:s16", "n", "s16" },
		{ "f path", "path", "x64" },
		{ "f path:string", "path_string", "string" },
		{ "f path:ustring", "path_ustring", "ustring" },
		{ "f path[1]", "path", "s8" },
		{ "f %si", "arg1", nullptr },
		{ "f%return $retval", "arg1", nullptr },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(layout_free) struct layout layout = { .options.perf_compatible = true };

		assert_success(lay_out(cases[i][0], linux_6_12(2), 1, &layout));
		assert_string_equal(layout.definitions->fetches->name, cases[i][1]);
		assert_string_equal(layout.sites->arguments->name, cases[i][1]);
		assert_true(string_equals(layout.definitions->fetches->type, cases[i][2]));
	}
}

static void a_per_cpu_value_takes_a_field_for_each_cpu(void **)
{
	AUTO(layout_free) struct layout layout = {};

	assert_fetches(
		"f per_cpu", linux_5_4,
		"per_cpu__0=+64(@__per_cpu_offset+0):x32 per_cpu__1=+64(@__per_cpu_offset+8):x32");
	assert_error_under(lay_out("f per_cpu", linux_6_12(256), 1, &layout), SONDE_ERROR_LIMIT,
			   "per_cpu", "no room");
}

static void a_kprobe_has_one_string_of_any_length(void **)
{
	AUTO(layout_free) struct layout layout = {};
	size_t strings = 0;

	assert_success(lay_out("f %di:string %si:string +0(%dx):u64 +0(%cx):u64", linux_6_12(2), 1,
			       &layout));
	for (size_t i = 0; i < layout.definitions->fetch_count; i++) {
		const struct fetch *fetch = &layout.definitions->fetches[i];

		strings += string_equals(fetch->type, "string") &&
			   !string_equals(fetch->fetch, "$comm");
	}
	assert_int_equal(strings, 1);
}

static void unlike_sites_share_one_event_within_the_limits(void **)
{
	AUTO(layout_free) struct layout layout = {};
	AUTO_JSON struct json_object *json = nullptr;
	struct event_recipe *copy;

	assert_success(lay_out("f $vars", linux_6_12(2), MOST_SITES, &layout));
	for (const struct definition *definition = layout.definitions;
	     definition < layout.definitions + MOST_SITES; definition++) {
		AUTO_TEXT struct text line = {};

		definition_format(definition, "g", "e", &line);
		assert_in_range(line.length, 1, MAX_DEFINITION_LINE - 2 * MAX_EVENT_NAME);
		assert_in_range(definition->fetch_count, 12, MAX_FIELDS);
		assert_int_equal(definition->fetch_count, layout.definitions->fetch_count);
		assert_success(definition_check(definition, "g", "e"));
	}
	/* The scopes are gone by now, so this also shows that the recipes keep nothing of them. */
	assert_success(recipe_to_json(&layout.recipe, &json));
	assert_success(recipe_from_json(json, &layout.arena, &copy));
	assert_int_equal(copy->sites[MOST_SITES - 1].argument_count, 12);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_what_the_kernel_has_is_used),
		cmocka_unit_test(perfs_names_and_types),
		cmocka_unit_test(a_per_cpu_value_takes_a_field_for_each_cpu),
		cmocka_unit_test(a_kprobe_has_one_string_of_any_length),
		cmocka_unit_test(unlike_sites_share_one_event_within_the_limits),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
