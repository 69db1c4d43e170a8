/* What users type, and what the kernel lists. */
#include <elf.h>

#include "dwarf/sdt.h"
#include "probe/plan.h"
#include "probe/spec.h"
#include "tests/fuzz/fuzz.h"
#include "tracefs/control.h"
#include "tracefs/features.h"
#include "tracefs/functions.h"
#include "tracefs/kallsyms.h"
#include "tracefs/listing.h"
#include "value/filter.h"

static void plan_for_subject(const char *spec, bool perf_compatible)
{
	static struct sonde_target *target;
	const struct sonde_target_options where = { .size = sizeof(where),
						    .program = SUBJECT,
						    .cache_dir = NO_CACHE };
	const struct sonde_plan_options options = { .size = sizeof(options),
						    .perf_compatible = perf_compatible };
	AUTO_POINTER(sonde_plan_free) struct sonde_plan *plan = nullptr;

	if (!target)
		must(sonde_target_open(&where, &target));
	must(sonde_plan_new(&options, &plan));
	if (succeeds(sonde_plan_add(plan, target, spec)))
		check_plan(plan);
}

/* As a spec, a range of lines and a filter on names. */
void fuzz_spec(struct input input)
{
	AUTO(arena_free) struct arena arena = {};
	const struct name_filter *filter;
	struct line_range range;
	struct spec spec;

	for (int has_modules = 0; has_modules < 2; has_modules++) {
		struct spec_dialect dialect = { .has_modules = has_modules,
						.line_may_be_empty = input.size % 2 };

		if (succeeds(spec_parse(input.bytes, dialect, &arena, &spec)) && !has_modules)
			plan_for_subject(input.bytes, input.size % 4 == 0);
		succeeds(line_range_parse(input.bytes, dialect, &arena, &range));
	}
	if (succeeds(name_filter_parse(input.bytes, &arena, &filter)))
		name_filter_matches(filter, "vfs_read");
}

static const struct sonde_value ids[] = {
	{ .kind = SONDE_VALUE_SIGNED, .as.integer = INT64_MIN },
	{ .kind = SONDE_VALUE_BOOL, .as.bits = 1 },
};
static const struct sonde_value members[] = {
	{ "ids", SONDE_VALUE_ARRAY, .as.members = ids, .length = ARRAY_SIZE(ids) },
};
static const struct sonde_value args[] = {
	{ "count", SONDE_VALUE_UNSIGNED, .as.bits = UINT64_MAX },
	{ "$retval", SONDE_VALUE_SIGNED, SONDE_DISPLAY_ERRNO, .as.integer = -2 },
	{ "file", SONDE_VALUE_POINTER, SONDE_DISPLAY_ERRNO, .as.integer = -12 },
	{ "f->name", SONDE_VALUE_STRING, .text = "app.log", .length = 7, .truncated = true },
	{ "none", SONDE_VALUE_STRING, .text = nullptr },
	{ "gone", SONDE_VALUE_UNAVAILABLE, .text = "gone", .length = 4 },
	{ "level", SONDE_VALUE_ENUM, .as.integer = -1, .text = "LOW", .length = 3 },
	{ "ratio", SONDE_VALUE_FLOAT, .as.real = 0.1F, .size = sizeof(float) },
	{ "req", SONDE_VALUE_STRUCT, .as.members = members, .length = ARRAY_SIZE(members) },
};

void fuzz_filter(struct input input)
{
	static const struct sonde_hit hit = { .kind = SONDE_HIT_CALL,
					      .event = "probe:f",
					      .comm = "cat",
					      .args = args,
					      .arg_count = ARRAY_SIZE(args) };
	AUTO(arena_free) struct arena arena = {};
	struct filter *filter;

	if (!succeeds(filter_parse(input.bytes, &arena, &filter)))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(args); i++)
		filter_declare(filter, args[i].name, nullptr);
	filter_uses(filter, "count");
	if (succeeds(filter_check(filter, "")))
		filter_matches(filter, &hit);
}

void fuzz_sdt(struct input input)
{
	static const uint16_t machines[] = { EM_X86_64, EM_AARCH64 };

	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		AUTO(arena_free) struct arena arena = {};
		AUTO_VEC struct variable_vec arguments = {};

		succeeds(marker_arguments(input.bytes, arch_of_machine(machines[i]), nullptr,
					  &arena, &arguments));
		VEC_FOR_EACH(argument, &arguments)
			touch(location_why_unavailable(argument->location));
	}
}

static void list_events(struct input input, enum probe_kind kind)
{
	AUTO_FREE char *events = strdup(input.bytes), *counts = strdup(input.bytes);
	AUTO_LISTING struct listing listing = {};

	must(listing_parse(&listing, kind, events));
	listing_parse_counts(&listing, kind, counts);
	LISTING_FOR_EACH(event, &listing) {
		for (const struct listed_site *site = event->sites; site; site = site->next) {
			AUTO_TEXT struct text line = {};

			definition_format(&site->definition, event->group, event->name, &line);
			REQUIRE(!strchr(text_string(&line), '\n'));
		}
	}
}

/* As each of the files that the kernel writes. */
void fuzz_listing(struct input input)
{
	AUTO(kallsyms_free) struct kallsyms kallsyms = {};
	AUTO(function_list_free) struct function_list list = {};
	AUTO_TEXT struct text reason = {};

	list_events(input, PROBE_KERNEL);
	list_events(input, PROBE_USER);
	text_add_bytes(&kallsyms.text, input.bytes, input.size);
	must(kallsyms_parse(&kallsyms));
	VEC_FOR_EACH(symbol, &kallsyms.symbols) {
		touch(symbol->name);
		touch(symbol->module);
	}
	text_add_bytes(&list.text, input.bytes, input.size);
	must(function_list_parse(&list));
	VEC_FOR_EACH(function, &list.functions) {
		touch(function->name);
		touch(function->module);
	}
	features_parse(input.bytes);
	error_log_reason("", input.bytes, "p:a/b", &reason);
}
