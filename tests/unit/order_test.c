/* Time order: by rounds, without them, and with more waiting than fits in memory. */
#include "record/order.h"

#include <stdio.h>

#include "tests/unit/support/records.h"
#include "tests/unit/support/unit.h"

struct fixture {
	struct event_table events;
	struct order *order;
	struct text records;
	struct address_vec delivered; /* each sample's ip */
};

static struct sonde_error *note(void *context, const uint8_t *record)
{
	struct fixture *fixture = context;
	struct sample sample;

	assert_true(sample_parse(fixture->events.events.items[0], record, &sample));
	return VEC_PUSH(&fixture->delivered, sample.ip);
}

static int set_up(void **state)
{
	struct fixture *fixture = *state = calloc(1, sizeof(*fixture));
	struct event_description description = test_event();
	struct event *event;

	assert_success(event_table_add(&fixture->events, &description, &event));
	assert_success(order_open(&fixture->events, note, fixture, &fixture->order));
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	order_close(fixture->order);
	event_table_free(&fixture->events);
	text_free(&fixture->records);
	vec_free(&fixture->delivered);
	free(fixture);
	return 0;
}

/* rank is the place at which it should come out. */
static void add(struct fixture *fixture, uint64_t time, uint64_t rank)
{
	add_sample(&fixture->records, (struct origin){ .time = time }, 0, rank, 0);
}

static void feed(struct fixture *fixture, const struct file_position *stored)
{
	assert_success(order_add(fixture->order, (const uint8_t *)fixture->records.bytes,
				 fixture->records.length, stored));
	fixture->records.length = 0;
}

static void assert_delivered(const struct fixture *fixture, size_t count)
{
	assert_int_equal(fixture->delivered.count, count);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(fixture->delivered.items[i], i);
}

static void a_round_releases_the_one_before(void **state)
{
	struct fixture *fixture = *state;

	add(fixture, 20, 1);
	add(fixture, 30, 2);
	feed(fixture, nullptr);
	assert_success(order_end_round(fixture->order));
	assert_delivered(fixture, 0);

	add(fixture, 40, 3);
	add(fixture, 10, 0);
	feed(fixture, nullptr);
	assert_success(order_end_round(fixture->order));
	assert_delivered(fixture, 3);

	assert_success(order_end_round(fixture->order));
	assert_delivered(fixture, 4);
}

static void equal_and_missing_times_keep_their_places(void **state)
{
	struct fixture *fixture = *state;

	add(fixture, 0, 0);
	add(fixture, 20, 2);
	add(fixture, 30, 5);
	feed(fixture, nullptr);
	add(fixture, 0, 6);
	add(fixture, 10, 1);
	add(fixture, 20, 3);
	add(fixture, 0, 4);
	add(fixture, 30, 7);
	feed(fixture, nullptr);
	assert_success(order_deliver_all(fixture->order));
	assert_delivered(fixture, 8);
}

/* 24 MB, in which each of three rings has every third time and is read once. */
static size_t add_long_rings(struct fixture *fixture)
{
	enum { RINGS = 3, COUNT = 300000 };

	for (uint64_t ring = 0; ring < RINGS; ring++)
		for (uint64_t rank = ring; rank < COUNT; rank += RINGS)
			add(fixture, rank + 1, rank);
	return COUNT;
}

static void a_pipe_without_rounds_overflows_into_a_file(void **state)
{
	struct fixture *fixture = *state;
	size_t count = add_long_rings(fixture);

	feed(fixture, nullptr);
	assert_success(order_deliver_all(fixture->order));
	assert_delivered(fixture, count);
}

static void feed_from_file(struct fixture *fixture, FILE *file)
{
	if (!file)
		abort();
	assert_int_equal(fwrite(fixture->records.bytes, fixture->records.length, 1, file), 1);
	fflush(file);
	feed(fixture, &(struct file_position){ .fd = fileno(file) });
}

static void a_file_without_rounds_is_read_again(void **state)
{
	struct fixture *fixture = *state;
	size_t count = add_long_rings(fixture);
	FILE *file = tmpfile();

	feed_from_file(fixture, file);
	assert_success(order_deliver_all(fixture->order));
	assert_delivered(fixture, count);
	fclose(file);
}

static void a_file_that_changes_is_an_error(void **state)
{
	struct fixture *fixture = *state;
	FILE *file = tmpfile();

	add_long_rings(fixture);
	feed_from_file(fixture, file);
	assert_int_equal(ftruncate(fileno(file), 0), 0);
	assert_error(order_deliver_all(fixture->order), SONDE_ERROR_CORRUPT, "changed");
	fclose(file);
}

static void any_shuffle_comes_out_sorted(void **state)
{
	enum { COUNT = 20011, STRIDE = 7919 }; /* both prime */
	struct fixture *fixture = *state;

	for (uint64_t i = 0; i < COUNT; i++) {
		add(fixture, i * STRIDE % COUNT + 1, i * STRIDE % COUNT);
		if (i * i % 997 < 2)
			feed(fixture, nullptr);
	}
	feed(fixture, nullptr);
	assert_success(order_deliver_all(fixture->order));
	assert_delivered(fixture, COUNT);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_round_releases_the_one_before),
		TEST(equal_and_missing_times_keep_their_places),
		TEST(a_pipe_without_rounds_overflows_into_a_file),
		TEST(a_file_without_rounds_is_read_again),
		TEST(a_file_that_changes_is_an_error),
		TEST(any_shuffle_comes_out_sorted),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
