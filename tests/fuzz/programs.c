/* Whole questions about a program or a kernel, whose file or whose cache is not what it should be.
 */
#include <elf.h>
#include <sonde/functions.h>
#include <sonde/lines.h>
#include <sonde/variables.h>
#include <stdio.h>

#include "base/file.h"
#include "dwarf/binary_parts.h"
#include "dwarf/catalog.h"
#include "probe/plan.h"
#include "tests/fuzz/fuzz.h"

enum { FUNCTIONS_ASKED_ABOUT = 2 };

struct names {
	struct string_vec all;
	struct arena arena;
	struct text *answers;
};

static struct sonde_error *note_function(void *context, const struct sonde_function *function)
{
	struct names *names = context;

	touch(function->reason);
	text_printf(names->answers, "%s %s:%u\n", function->name, function->file ?: "",
		    function->line);
	return VEC_PUSH(&names->all, arena_strdup(&names->arena, function->name));
}

static struct sonde_error *note_lines(void *answers, const struct sonde_listing *listing)
{
	for (const struct sonde_line *line = listing->lines; line; line = line->next)
		text_printf(answers, "%u %d\n", line->number, line->probeable);
	return nullptr;
}

static struct sonde_error *note_variables(void *answers, const struct sonde_variable_site *site)
{
	for (const struct sonde_variable *each = site->variables; each; each = each->next)
		text_printf(answers, "%s %s %s\n", each->type, each->name, each->reason ?: "");
	return nullptr;
}

static void note_plan(struct sonde_target *target, const char *spec, struct text *answers)
{
	AUTO_POINTER(sonde_plan_free) struct sonde_plan *plan = nullptr;
	const struct sonde_probe *probe;

	must(sonde_plan_new(nullptr, &plan));
	if (!succeeds(sonde_plan_add(plan, target, spec)))
		return;
	check_plan(plan);
	must(sonde_plan_probes(plan, &probe));
	for (; probe; probe = probe->next)
		for (const struct sonde_site *site = probe->sites; site; site = site->next)
			text_printf(answers, "%s\n", site->definition);
}

static void ask_about(struct sonde_target *target, const char *name, struct text *answers)
{
	static const char *const endings[] = { " $vars", ":2 $vars", "%call $params $retval",
					       "+1" };
	const struct sonde_variables_options options = {
		.size = sizeof(options), .globals = true, .ranges = true, .member_depth = 2
	};

	succeeds(sonde_target_lines(target, name, note_lines, answers));
	succeeds(sonde_list_variables(target, name, &options, note_variables, answers));
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		AUTO_TEXT struct text spec = {};

		text_printf(&spec, "%s%s", name, endings[i]);
		note_plan(target, text_string(&spec), answers);
	}
}

/* Lists the functions, and then the lines, variables and plans of those that choice picks. */
static void explore(const struct sonde_target_options *options, size_t choice, struct text *answers)
{
	struct names names = { .answers = answers };
	struct sonde_target *target;

	if (!succeeds(sonde_target_open(options, &target)))
		return;
	succeeds(sonde_target_functions(target, nullptr, note_function, &names));
	for (size_t i = 0; i < MIN(names.all.count, FUNCTIONS_ASKED_ABOUT); i++)
		ask_about(target, names.all.items[(choice + i) % names.all.count], answers);
	sonde_target_close(target);
	vec_free(&names.all);
	arena_free(&names.arena);
}

static void explore_program(const char *path, const char *cache_dir, size_t choice,
			    struct text *answers)
{
	const struct sonde_target_options options = { .size = sizeof(options),
						      .program = path,
						      .cache_dir = cache_dir };

	explore(&options, choice, answers);
}

static size_t sum_of(struct input input)
{
	size_t sum = 0;

	for (size_t i = 0; i < input.size; i++)
		sum += (uint8_t)input.bytes[i];
	return sum;
}

void fuzz_program(struct input input)
{
	AUTO_TEXT struct text answers = {};

	explore_program(file_holding(input), NO_CACHE, sum_of(input), &answers);
}

/* A kernel image or a module: its tables, its relocations, and its DWARF or its BTF. */
void fuzz_kernel(struct input input)
{
	AUTO_TEXT struct text answers = {};
	struct sonde_target_options options = { .size = sizeof(options),
						.symfs = scratch_folder(),
						.cache_dir = NO_CACHE };
	struct cursor header = cursor_over(input.bytes, input.size);

	cursor_seek(&header, offsetof(Elf64_Ehdr, e_type));
	*(cursor_u16(&header) == ET_REL ? &options.module : &options.vmlinux) = file_holding(input);
	explore(&options, sum_of(input), &answers);
}

/* Each three bytes are an offset and what to put there. */
static void patch(struct text *bytes, struct cursor patches)
{
	while (cursor_left(&patches) >= 3) {
		size_t offset = cursor_u16(&patches) % bytes->length;

		bytes->bytes[offset] = (char)cursor_u8(&patches);
	}
}

/* With is_forged, the checksums agree with the changed payload. */
static void spoil(const struct blob *blob, struct cursor patches, bool is_forged)
{
	AUTO_TEXT struct text bytes = {};
	AUTO_CLOSE int folder = -1;
	char name[MAX_CACHE_NAME];

	must(cache_folder_open(scratch_folder(), &folder));
	text_add_bytes(&bytes, blob->bytes, blob->size);
	if (is_forged)
		patch(&bytes, patches);
	must(cache_store(folder, &blob->recipe.key, &(struct payload){ .parts = { bytes } }));
	if (is_forged)
		return;
	cache_name(&blob->recipe.key, name);
	bytes.length = 0;
	must(file_read(folder, name, SIZE_MAX, &bytes));
	patch(&bytes, patches);
	must(file_replace(folder, name, bytes.bytes, bytes.length, 0600));
}

static struct sonde_error *allow(void *context, uint64_t address, const char **reason)
{
	(void)context, (void)address;
	*reason = nullptr;
	return nullptr;
}

static struct sonde_error *ignore(void *, const struct sonde_function *function)
{
	touch(function->name);
	touch(function->file);
	return nullptr;
}

static struct binary *open_subject(const struct search_paths *search)
{
	struct binary *binary;
	size_t symbols, functions;

	must(binary_open(SUBJECT, search, &binary));
	succeeds(binary_warm(binary, &symbols, &functions));
	succeeds(catalog_walk_cached(binary, &(struct catalog_query){ allow, .visit = ignore }));
	return binary;
}

/* Changes to the subject's entries. Damage must not change an answer; a forgery must do no harm. */
void fuzz_cache(struct input input)
{
	static const struct search_paths uncached = { .cache_dir = NO_CACHE };
	static struct binary *sound;
	const struct search_paths cached = { .cache_dir = scratch_folder() };
	AUTO_TEXT struct text answers = {}, truth = {};
	struct cursor patches = cursor_over(input.bytes, input.size);
	uint8_t choice = cursor_u8(&patches);
	bool is_forged = choice % 4;

	if (!sound)
		sound = open_subject(&uncached);
	const struct blob *blobs[] = { &sound->index.blob, &sound->symbols.blob,
				       sound->blobs.items };
	for (size_t i = 0; i < ARRAY_SIZE(blobs); i++)
		spoil(blobs[i],
		      i == choice / 4 % ARRAY_SIZE(blobs) ? patches : cursor_over(nullptr, 0),
		      is_forged);
	explore_program(SUBJECT, cached.cache_dir, choice / 12, &answers);
	binary_close(open_subject(&cached));
	if (is_forged)
		return;
	explore_program(SUBJECT, NO_CACHE, choice / 12, &truth);
	REQUIRE(string_equals(text_string(&answers), text_string(&truth)));
}
