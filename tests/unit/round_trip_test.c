/* Properties of random values, the same on every run: what is written is read back unchanged. */
#include <sonde/recording.h>
#include <stdio.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/json.h"
#include "probe/plan.h"
#include "record/perfdata/writer.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/support/records.h"
#include "tests/unit/support/unit.h"

enum { SEED = 20240229, CASES = 2000, PLANS = 60, RECORDINGS = 20, MOST_HITS = 300 };

static uint64_t random_state = SEED;

static uint64_t below(uint64_t limit)
{
	return next_random(&random_state) % limit;
}

/* Small numbers are as likely as large ones. */
static uint64_t any_number(void)
{
	return next_random(&random_state) >> below(64);
}

#define PICK(...) \
	((const char *[]){ __VA_ARGS__ })[below(ARRAY_SIZE(((const char *[]){ __VA_ARGS__ })))]

static struct probe_place any_place(void)
{
	struct probe_place place = { .is_return = below(2), .offset = any_number() };

	if (below(2)) {
		place.kind = PROBE_USER;
		place.path = PICK("/a", "./b:c", "/d(1)/e+f", "/\xc3\xa9=g");
		place.semaphore = below(2) ? any_number() : 0;
		return place;
	}
	place.symbol = PICK(nullptr, "_text", "f.isra.0");
	place.module = place.symbol ? PICK(nullptr, "ext4") : nullptr;
	place.max_active = place.is_return ? (uint32_t)any_number() : 0;
	return place;
}

static void assert_same_string(const char *a, const char *b)
{
	if (!string_equals(a, b))
		fail_msg("'%s' is not '%s'", a ?: "NULL", b ?: "NULL");
}

static void assert_same_definition(const struct definition *a, const struct definition *b)
{
	assert_int_equal(a->place.is_return, b->place.is_return);
	assert_int_equal(a->place.max_active, b->place.max_active);
	assert_int_equal(a->place.offset, b->place.offset);
	assert_int_equal(a->place.semaphore, b->place.semaphore);
	assert_same_string(a->place.module, b->place.module);
	assert_same_string(a->place.symbol, b->place.symbol);
	assert_same_string(a->place.path, b->place.path);
	assert_int_equal(a->fetch_count, b->fetch_count);
	for (size_t i = 0; i < a->fetch_count; i++) {
		assert_same_string(a->fetches[i].name, b->fetches[i].name);
		assert_same_string(a->fetches[i].fetch, b->fetches[i].fetch);
		assert_same_string(a->fetches[i].type, b->fetches[i].type);
	}
}

static void definitions(void **)
{
	for (size_t i = 0; i < CASES; i++) {
		AUTO(arena_free) struct arena arena = {};
		AUTO_TEXT struct text line = {};
		struct fetch fetches[4];
		struct definition written = { any_place(), fetches,
					      below(ARRAY_SIZE(fetches) + 1) };
		struct parsed_definition read;

		for (size_t j = 0; j < written.fetch_count; j++)
			fetches[j] = (struct fetch){ PICK("a", "b__0", "_9"),
						     PICK("%di", "+8(-4(%sp))", "\\7", "@x+4"),
						     PICK(nullptr, "u8[4]", "string", "b4@2/32") };
		definition_format(&written, "g-1", "e", &line);
		assert_success(
			definition_parse(text_string(&line), written.place.kind, &arena, &read));
		assert_string_equal(read.group, "g-1");
		assert_string_equal(read.event, "e");
		assert_same_definition(&read.definition, &written);
	}
}

/* Gives whether it is valid UTF-8 for certain. */
static bool any_text(struct text *text)
{
	bool is_valid = below(2);

	for (size_t parts = below(24); parts--;) {
		if (below(2))
			text_add(text, PICK("plain text", "\"", "\\", "\x1b[", "\xc2\x9b",
					    "\xc3\xa9", "\xe2\x80\xa8", "\xf0\x9f\x98\x80"));
		else if (is_valid || below(2))
			text_add_char(text, (char)below(is_valid ? 0x80 : 0x100));
		else
			text_add(text,
				 PICK("\xc0\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x80"));
	}
	return is_valid;
}

static void escaped_text(void **)
{
	for (size_t i = 0; i < CASES; i++) {
		AUTO_TEXT struct text raw = {}, shown = {}, json = {};
		bool is_valid = any_text(&raw);

		text_add_printable(&shown, text_string(&raw), raw.length);
		text_add_quoted(&shown, text_string(&raw), raw.length);
		require_printable(&shown);
		text_add_json_string(&json, text_string(&raw), raw.length);
		require_json(json.bytes, json.length);
		if (!is_valid)
			continue;
		AUTO_JSON struct json_object *read = json_tokener_parse(text_string(&json));
		assert_int_equal(json_object_get_string_len(read), raw.length);
		assert_memory_equal(json_object_get_string(read), text_string(&raw), raw.length);
	}
}

static void any_spec(struct text *spec)
{
	text_add(spec, PICK("whole", "whole%call", "whole:*"));
	for (uint64_t count = below(5); count--;)
		text_printf(spec, " v%u=%s", (unsigned int)count,
			    PICK("*r", "r->path", "r->at", "r->key", "r->word:ipv4", "&r->id",
				 "big->numbers", "big->last:errno", "*(struct bits *)r", "origin",
				 "*(struct floats *)big", "label", "$comm"));
}

static void save(const struct sonde_plan *plan, const char *path, struct text *bytes)
{
	assert_success(sonde_plan_save(plan, path));
	assert_success(file_read(AT_FDCWD, path, SIZE_MAX, bytes));
}

/* check_plan() also stores and loads each recipe by itself, and runs it. */
static void plans_and_their_recipes(void **)
{
	const struct sonde_target_options where = { .size = sizeof(where),
						    .program = SUBJECT,
						    .cache_dir = NO_CACHE };
	char path[] = "/tmp/sonde-plan-XXXXXX";
	struct sonde_target *target;

	close(mkstemp(path));
	assert_success(sonde_target_open(&where, &target));
	for (size_t i = 0; i < PLANS; i++) {
		AUTO_POINTER(sonde_plan_free) struct sonde_plan *made = nullptr, *loaded = nullptr;
		AUTO_TEXT struct text spec = {}, first = {}, second = {};

		any_spec(&spec);
		assert_success(sonde_plan_new(nullptr, &made));
		assert_success(sonde_plan_new(nullptr, &loaded));
		assert_success(sonde_plan_add(made, target, text_string(&spec)));
		check_plan(made);
		save(made, path, &first);
		assert_success(sonde_plan_load(loaded, path));
		save(loaded, path, &second);
		assert_string_equal(text_string(&first), text_string(&second));
		assert_same_definition(made->probes.items[0].events[0].definitions,
				       loaded->probes.items[0].events[0].definitions);
	}
	sonde_target_close(target);
	unlink(path);
}

struct hits {
	struct origin origins[MOST_HITS];
	int32_t values[MOST_HITS];
	size_t count, next;
};

static void write_any_hits(const char *path, struct hits *hits)
{
	const struct event_description event = test_event();
	const struct perfdata_options options = { path, (int)below(3), &event, 1, nullptr };
	AUTO_POINTER(perfdata_close) struct perfdata_writer *writer = nullptr;
	uint64_t time = 1;

	assert_success(perfdata_create(&options, &writer));
	hits->count = below(MOST_HITS);
	for (size_t i = 0; i < hits->count; i++) {
		AUTO_TEXT struct text record = {};
		int32_t pid = 1 + (int32_t)below(5);

		time += 1 + (any_number() >> 24);
		hits->origins[i] = (struct origin){ time, pid, pid, (int32_t)below(64) };
		hits->values[i] = (int32_t)any_number();
		add_sample(&record, hits->origins[i], PERF_RECORD_MISC_USER, 0x1000,
			   hits->values[i]);
		assert_success(perfdata_write(writer, record.bytes, record.length));
		if (!below(20))
			assert_success(perfdata_end_round(writer));
	}
	assert_success(perfdata_finish(writer, &(struct sonde_summary){}));
}

static struct sonde_error *compare_hit(void *context, const struct sonde_hit *hit)
{
	struct hits *hits = context;

	assert_true(hits->next < hits->count);
	assert_int_equal(hit->time_ns, hits->origins[hits->next].time);
	assert_int_equal(hit->tid, hits->origins[hits->next].tid);
	assert_int_equal(hit->cpu, hits->origins[hits->next].cpu);
	assert_int_equal(sonde_hit_arg(hit, "n")->as.integer, hits->values[hits->next++]);
	return nullptr;
}

static void recordings(void **)
{
	char path[] = "/tmp/sonde-perfdata-XXXXXX";

	close(mkstemp(path));
	for (size_t i = 0; i < RECORDINGS; i++) {
		const struct sonde_recording_options options = { .size = sizeof(options),
								 .path = path };
		struct hits hits = {};
		struct sonde_recording *recording;
		struct sonde_summary summary;

		unlink(path);
		write_any_hits(path, &hits);
		assert_success(sonde_recording_open(&options, &recording));
		assert_success(sonde_recording_read(
			recording, nullptr,
			&(struct sonde_consumer){ .hit = compare_hit, .context = &hits },
			&summary));
		sonde_recording_close(recording);
		assert_int_equal(hits.next, hits.count);
	}
	unlink(path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(definitions),
		cmocka_unit_test(escaped_text),
		cmocka_unit_test(plans_and_their_recipes),
		cmocka_unit_test(recordings),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
