/* Pairing, on orders of events that a real run gives only by chance. */
#include "record/calls.h"

#include <inttypes.h>

#include "tests/unit/support/unit.h"

/* Only whether a half has a recipe for an argument matters here. */
static const char any_recipe;
#define SUPPLIED ((const struct value_recipe *)(const void *)&any_recipe)
static const struct argument_recipe at_entry[] = { { "in", SUPPLIED }, { "out", nullptr } };
static const struct argument_recipe at_return[] = { { "in", nullptr }, { "out", SUPPLIED } };

enum step_kind { ENTER, LEAVE, LOSS, EXIT };

/* A step's time and value are its place in the run, from 1. */
struct step {
	enum step_kind kind;
	int32_t tid;
	uint32_t pair;
	uint64_t frame;
};

/* Writes "ENTRY-RETURN@DEPTH", with ? for a half that is missing. */
static struct sonde_error *note(void *context, const struct hit *hit)
{
	const struct sonde_value *args = hit->public.args;

	for (size_t i = 0; i < 2; i++) {
		if (args[i].kind == SONDE_VALUE_UNAVAILABLE)
			text_add(context, "?");
		else
			text_add_signed(context, args[i].as.integer);
		text_add(context, i ? "@" : "-");
	}
	text_printf(context, "%" PRIu32 " ", hit->public.depth);
	if (hit->public.kind == SONDE_HIT_CALL)
		assert_int_equal(hit->public.duration_ns, args[1].as.integer - args[0].as.integer);
	return nullptr;
}

static struct sonde_error *play(struct calls *calls, const struct step *step, int64_t time,
				struct site_recipe *site)
{
	const struct sonde_value args[] = { { "in", SONDE_VALUE_SIGNED, .as.integer = time },
					    { "out", SONDE_VALUE_SIGNED, .as.integer = time } };
	const struct hit hit = {
		{ .time_ns = (uint64_t)time,
		  .tid = step->tid,
		  .cpu = (int32_t)time,
		  .args = args,
		  .arg_count = 2 },
		.site = site,
		.has_frame = true,
		.frame = step->frame,
	};

	if (step->kind == LOSS || step->kind == EXIT)
		return step->kind == LOSS ? calls_end_all(calls)
					  : calls_end_thread(calls, step->tid);
	*site = (struct site_recipe){
		.role = step->kind == ENTER ? ROLE_CALL_ENTRY : ROLE_CALL_RETURN,
		.pair_number = step->pair,
		.arguments = step->kind == ENTER ? at_entry : at_return,
		.argument_count = 2,
	};
	return calls_take(calls, &hit);
}

static void check_run(const char *expected, const struct step *steps, size_t count)
{
	AUTO_TEXT struct text seen = {};
	AUTO(calls_free) struct calls calls = { .deliver = note, .context = &seen };
	AUTO_FREE struct site_recipe *sites = calloc(count, sizeof(*sites));

	assert_non_null(sites);
	for (size_t i = 0; i < count; i++)
		assert_success(play(&calls, &steps[i], (int64_t)i + 1, &sites[i]));
	assert_success(calls_end_all(&calls));
	assert_string_equal(text_string(&seen), expected);
}

#define CHECK_RUN(expected, ...) \
	check_run(expected, (const struct step[]){ __VA_ARGS__ }, \
		  ARRAY_SIZE(((const struct step[]){ __VA_ARGS__ })))

static void recursion_and_threads(void **)
{
	CHECK_RUN("3-4@1 2-5@0 1-6@0 ", { ENTER, 1, 1, 900 }, { ENTER, 2, 1, 900 },
		  { ENTER, 1, 1, 800 }, { LEAVE, 1, 1, 800 }, { LEAVE, 2, 1, 900 },
		  { LEAVE, 1, 1, 900 });
}

static void a_longjmp_leaves_inner_calls_unfinished(void **)
{
	CHECK_RUN("3-?@2 2-?@1 1-4@0 ", { ENTER, 1, 1, 900 }, { ENTER, 1, 1, 800 },
		  { ENTER, 1, 1, 700 }, { LEAVE, 1, 1, 900 });
}

static void a_reused_frame_ends_the_call_that_threw(void **)
{
	CHECK_RUN("1-?@0 2-3@0 ", { ENTER, 1, 1, 900 }, { ENTER, 1, 1, 900 }, { LEAVE, 1, 1, 900 });
}

static void an_interrupt_on_a_higher_stack_ends_nothing(void **)
{
	const uint64_t task = 0xffffc90000100000, interrupt = 0xffffc90000900000;

	CHECK_RUN("2-3@1 1-4@0 ", { ENTER, 1, 1, task }, { ENTER, 1, 1, interrupt },
		  { LEAVE, 1, 1, interrupt }, { LEAVE, 1, 1, task });
}

static void a_kernel_tail_call_shares_its_frame(void **)
{
	CHECK_RUN("2-3@1 1-4@0 ", { ENTER, 1, 1, 900 }, { ENTER, 1, 2, 900 }, { LEAVE, 1, 2, 900 },
		  { LEAVE, 1, 1, 900 });
}

static void nothing_pairs_across_a_loss_or_an_exit(void **)
{
	CHECK_RUN("1-?@0 ?-3@0 ", { ENTER, 1, 1, 900 }, { LOSS, 0, 0, 0 }, { LEAVE, 1, 1, 900 });
	CHECK_RUN("1-?@0 ?-3@0 ", { ENTER, 1, 1, 900 }, { EXIT, 1, 0, 0 }, { LEAVE, 1, 1, 900 });
}

static void idle_tasks_of_two_cpus_stay_apart(void **)
{
	CHECK_RUN("?-2@0 1-?@0 ", { ENTER, 0, 1, 900 }, { LEAVE, 0, 1, 900 });
}

static struct sonde_error *count_unfinished(void *count, const struct hit *hit)
{
	*(size_t *)count += hit->public.kind == SONDE_HIT_UNFINISHED_CALL;
	return nullptr;
}

static void memory_is_bounded(void **)
{
	enum { CALLS = 300000 };
	size_t unfinished = 0;
	AUTO(calls_free)
	struct calls calls = { .deliver = count_unfinished, .context = &unfinished };
	struct site_recipe site;

	for (uint64_t i = 0; i < CALLS; i++) {
		assert_success(play(&calls, &(struct step){ ENTER, 1, 1, CALLS - i }, 1, &site));
		assert_true(calls.held_bytes < 49 << 20);
	}
	assert_true(unfinished > 0);
	assert_success(calls_end_all(&calls));
	assert_int_equal(unfinished, CALLS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recursion_and_threads),
		cmocka_unit_test(a_longjmp_leaves_inner_calls_unfinished),
		cmocka_unit_test(a_reused_frame_ends_the_call_that_threw),
		cmocka_unit_test(an_interrupt_on_a_higher_stack_ends_nothing),
		cmocka_unit_test(a_kernel_tail_call_shares_its_frame),
		cmocka_unit_test(nothing_pairs_across_a_loss_or_an_exit),
		cmocka_unit_test(idle_tasks_of_two_cpus_stay_apart),
		cmocka_unit_test(memory_is_bounded),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
