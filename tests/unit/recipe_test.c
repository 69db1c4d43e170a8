/* Recipes against records made by hand, their stored form, and how values are shown. */
#include <math.h>

#include "base/json.h"
#include "tests/unit/support/unit.h"
#include "value/format.h"
#include "value/shortcut.h"

#define AUTO_ARENA AUTO(arena_free)

/* p->id and p->name, where p is the first field. */
static const char stored[] =
	"{'spec':'f','in_kernel':true,'fields':['p','id','name','w','end'],"
	"'shapes':[{'kind':'struct','members':["
	" {'kind':'enum','name':'id','bits':32,'signed':true,'names':['ONE'],'numbers':[1]},"
	" {'kind':'string','name':'name','reading':2,'pointer':['field',0]}]}],"
	"'values':[{'shape':1,'last_string':4,'chunks':[{'of':['add','field',1,1],'bits':32}],"
	" 'readings':[{'size':8},"
	"  {'field':1,'size':4,'unit':4,'pointer':['field',0],"
	"   'witnesses':[{'field':3,'next':4,'size':8}]},"
	"  {'field':2,'next':3,'pointer':['field',0]}]}],"
	"'sites':[{'event':'probe:f','names':['v'],'values':[1]}]}";

struct __attribute__((packed)) record {
	uint64_t p;
	int32_t id;
	uint16_t name[2], witness[2], end[2]; /* offset and length */
	char strings[12];
};

static const struct field_layout fields[] = { { 0, 8 }, { 8, 4 }, { 12, 4 }, { 16, 4 }, { 20, 4 } };

/* Reads the stored recipe with one part of its text replaced. */
static struct sonde_error *load(const char *part, const char *replacement, struct arena *arena,
				struct event_recipe **recipe)
{
	AUTO_JSON struct json_object *json = nullptr;
	const char *at = strstr(stored, part);

	assert_non_null(at);
	char *text = arena_printf(arena, "%.*s%s%s", (int)(at - stored), stored, replacement,
				  at + strlen(part));

	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';
	TRY(json_from_text(text, strlen(text), &json));
	return recipe_from_json(json, arena, recipe);
}

static const char *show(const struct event_recipe *recipe, const void *bytes, size_t size,
			struct arena *arena)
{
	const struct raw_record record = { bytes, size, fields, 0 };
	AUTO_TEXT struct text text = {};
	struct sonde_value value = {};

	assert_success(recipe_evaluate(recipe->sites->arguments->value, &record, arena, &value));
	value_format_text(&value, &text);
	return text_keep(&text, arena);
}

static const struct record sound = { 0xffff888000001000, 0,	    { 24, 3 },
				     { 27, 4 },		 { 31, 2 }, "hi\0000x0\0c" };

static void only_what_the_kernel_read_is_shown(void **)
{
	const struct {
		struct record record;
		const char *shown;
	} cases[] = {
		{ sound, "{id=ONE, name=\"hi\"}" },
		/* Linux 6.12 keeps the last hit's id, and the room that was left in each locator.
		 */
		{ { 0xffff888000001000, 5, { 24, 2 }, { 24, 2 }, { 24, 2 }, "c" },
		  "<unreadable memory>" },
		{ { 0, 5, { 24, 0 }, { 24, 2 }, { 24, 2 }, "c" },
		  "{id=<NULL pointer>, name=NULL}" },
		{ { (uint64_t)-2, 5, { 24, 0 }, { 24, 2 }, { 24, 2 }, "c" },
		  "{id=<error pointer>, name=0xfffffffffffffffe (ENOENT)}" },
		{ { 0xffff888000001000, 5, { 24, 4 }, { 28, 0 }, { 28, 0 }, "abc" },
		  "{id=<an earlier string filled the record>, name=\"abc\"...}" },
	};
	AUTO_ARENA struct arena arena = {};
	struct event_recipe *recipe;

	assert_success(load("", "", &arena, &recipe));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(show(recipe, &cases[i].record, sizeof(sound), &arena),
				    cases[i].shown);
}

static void a_short_record_is_not_read_past_its_end(void **)
{
	AUTO_ARENA struct arena arena = {};
	struct event_recipe *recipe;

	assert_success(load("", "", &arena, &recipe));
	for (size_t size = 1; size < offsetof(struct record, strings); size++) {
		AUTO_FREE void *bytes = malloc(size);

		memcpy(bytes, &sound, size);
		assert_int_equal(show(recipe, bytes, size, &arena)[0], '<');
	}
}

static void a_shortcut_is_taken_only_where_the_read_is_sure(void **)
{
	const struct {
		uint64_t pointer;
		uint16_t end;
		size_t size;
		bool is_taken;
	} cases[] = {
		{ sound.p, 31, sizeof(sound), true },
		{ 0, 31, sizeof(sound), false },
		{ sound.p, 27, sizeof(sound), false },	   /* the witness got nothing */
		{ sound.p - 2, 31, sizeof(sound), false }, /* across two pages */
		{ sound.p, 31, offsetof(struct record, end), false },
	};
	AUTO_ARENA struct arena arena = {};
	struct event_recipe *recipe;
	struct shortcut shortcut;

	assert_success(
		load("]}],'values':[{'shape':1,'last_string':4,'chunks':[{'of':['add','field',1,1]",
		     "]},{'kind':'integer','bits':12,'signed':true}],"
		     "'values':[{'shape':2,'last_string':4,'chunks':[{'of':['field',1]",
		     &arena, &recipe));
	shortcut_prepare(recipe->sites->arguments, fields, &shortcut);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct record bytes = sound;
		const struct raw_record record = { (void *)&bytes, cases[i].size, fields, 0 };
		struct sonde_value value = {};

		bytes.p = cases[i].pointer;
		bytes.id = 0x1234ffb;
		bytes.end[0] = cases[i].end;
		assert_int_equal(shortcut_take(&shortcut, &record, &value), cases[i].is_taken);
		assert_int_equal(value.as.integer, cases[i].is_taken ? -5 : 0);
	}
}

static void the_stored_form_keeps_everything_and_repeats_nothing(void **)
{
	AUTO_JSON struct json_object *json = nullptr;
	AUTO_ARENA struct arena arena = {};
	struct event_recipe *recipe, *copy;

	assert_success(load("'sites':[", "'sites':[{'event':'e','names':['a','b'],'values':[1,1]},",
			    &arena, &recipe));
	assert_success(recipe_to_json(recipe, &json));
	assert_int_equal(json_object_array_length(json_object_object_get(json, "values")), 1);
	assert_success(recipe_from_json(json, &arena, &copy));
	assert_int_equal(copy->site_count, 2);
	assert_string_equal(show(copy, &sound, sizeof(sound), &arena), "{id=ONE, name=\"hi\"}");
}

static void a_damaged_recipe_is_refused(void **)
{
	static const char *const changes[][2] = {
		{ "'field':1,", "'field':5," },
		{ "'last_string':4", "'last_string':5" },
		{ "'shape':1", "'shape':2" },
		{ "'shape':1", "'shape':0" },
		{ "'values':[1]", "'values':[2]" },
		{ "'values':[1]", "'values':[]" },
		{ "'unit':4,'pointer':['field',0]", "'pointer':['field',1]" },
		{ "['add','field',1,1]", "['add','field',1]" },
		{ "['add','field',1,1]", "['load','field',1]" },
		{ "['add','field',1,1]", "['extend',65,'field',1]" },
		{ "'bits':32,'signed'", "'bits':0,'signed'" },
		{ "'bits':32,'signed'", "'bits':65,'signed'" },
		{ "'kind':'enum'", "'kind':'unavailable'" },
		{ "'kind':'enum'", "'kind':'array'" },
		{ "'kind':'enum','name':'id','bits':32", "'kind':'float','bits':33" },
		{ "'kind':'enum'",
		  "'kind':'array','length':8000,'members':[{'kind':'array','length':8000,"
		  "'members':[{'kind':'bool','bits':8}]}]" },
		{ "'spec':'f'", "'spec':'f','site_field':'none'" },
		{ "'sites':", "'others':" },
	};
	AUTO_ARENA struct arena arena = {};
	struct event_recipe *recipe;

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++)
		assert_error(load(changes[i][0], changes[i][1], &arena, &recipe),
			     SONDE_ERROR_CORRUPT, "a stored recipe is damaged");
}

static void values_as_text_and_json(void **)
{
	static const struct sonde_value parts[] = {
		{ "a\n", SONDE_VALUE_BOOL, .as.bits = 1 },
		{ "b", SONDE_VALUE_UNAVAILABLE, .text = "optimized out" },
	};
	static const struct {
		struct sonde_value value;
		const char *text, *json;
	} cases[] = {
		{ { nullptr, SONDE_VALUE_SIGNED, SONDE_DISPLAY_ERRNO, .as.integer = -512,
		    .size = 4 },
		  "-512 (ERESTARTSYS)",
		  "-512" },
		{ { nullptr, SONDE_VALUE_SIGNED, SONDE_DISPLAY_ERRNO, .as.integer = -5000,
		    .size = 4 },
		  "-5000",
		  "-5000" },
		{ { nullptr, SONDE_VALUE_SIGNED, SONDE_DISPLAY_HEX, .as.integer = -1, .size = 2 },
		  "0xffff",
		  "-1" },
		{ { nullptr, SONDE_VALUE_SIGNED, SONDE_DISPLAY_CHAR, .as.integer = 27, .size = 1 },
		  "27",
		  "27" },
		{ { nullptr, SONDE_VALUE_POINTER, .size = 8 }, "NULL", "\"0x0\"" },
		{ { nullptr, SONDE_VALUE_FLOAT, .as.real = 0.1F, .size = 4 }, "0.1", "0.1" },
		{ { nullptr, SONDE_VALUE_FLOAT, .as.real = 0.1 + 0.2, .size = 8 },
		  "0.30000000000000004",
		  "0.30000000000000004" },
		{ { nullptr, SONDE_VALUE_FLOAT, .as.real = -0.0, .size = 8 }, "-0.0", "-0.0" },
		{ { nullptr, SONDE_VALUE_FLOAT, .as.real = NAN, .size = 8 }, "nan", "\"nan\"" },
		{ { nullptr, SONDE_VALUE_STRING, .text = nullptr }, "NULL", "null" },
		{ { nullptr, SONDE_VALUE_STRING, .text = "ab", .length = 1, .truncated = true },
		  "\"a\"...",
		  "{\"truncated\":\"a\"}" },
		{ { nullptr, SONDE_VALUE_STRUCT, .as.members = parts, .length = 2 },
		  "{a\\n=true, b=<optimized out>}",
		  "{\"a\\n\":true,\"b\":{\"unavailable\":\"optimized out\"}}" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_TEXT struct text text = {};
		AUTO_TEXT struct text json = {};

		value_format_text(&cases[i].value, &text);
		value_format_json(&cases[i].value, &json);
		assert_string_equal(text_string(&text), cases[i].text);
		assert_string_equal(text_string(&json), cases[i].json);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_what_the_kernel_read_is_shown),
		cmocka_unit_test(a_short_record_is_not_read_past_its_end),
		cmocka_unit_test(a_shortcut_is_taken_only_where_the_read_is_sure),
		cmocka_unit_test(the_stored_form_keeps_everything_and_repeats_nothing),
		cmocka_unit_test(a_damaged_recipe_is_refused),
		cmocka_unit_test(values_as_text_and_json),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
