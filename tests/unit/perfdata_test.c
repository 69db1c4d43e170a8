/* What the writer writes is read back: whole, cut at any byte, or damaged at any. */
#include <sonde/printer.h>
#include <sonde/recording.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "record/perfdata/catalog.h"
#include "record/perfdata/writer.h"
#include "tests/unit/support/records.h"
#include "tests/unit/support/unit.h"

enum { ROUNDS = 3, HITS_PER_ROUND = 4, HITS = ROUNDS * HITS_PER_ROUND };

struct form {
	bool is_pipe;
	int compression_level;
};

static const struct form forms[] = { { false, 0 }, { false, 1 }, { true, 0 }, { true, 1 } };

/* A recording, and how long it was after each round. */
struct written {
	struct text bytes;
	uint64_t round_ends[ROUNDS];
};

static void write_hits(const char *path, struct form form, struct written *written)
{
	const struct event_description event = test_event();
	const struct perfdata_options options = { .path = path,
						  .compression_level = form.compression_level,
						  .events = &event,
						  .event_count = 1 };
	AUTO_POINTER(perfdata_close) struct perfdata_writer *writer = nullptr;
	AUTO_TEXT struct text records = {};

	assert_success(perfdata_create(&options, &writer));
	add_comm(&records, (struct origin){ 0, 5, 5, 0 }, "writer", true);
	for (int32_t n = 0; n < HITS; n++) {
		add_sample(&records, (struct origin){ 100 + (uint64_t)n, 5, 5, 1 },
			   PERF_RECORD_MISC_USER, 0x1000, n);
		if ((n + 1) % HITS_PER_ROUND)
			continue;
		assert_success(perfdata_write(writer, records.bytes, records.length));
		written->round_ends[n / HITS_PER_ROUND] = perfdata_size(writer);
		assert_success(perfdata_end_round(writer));
		records.length = 0;
	}
	assert_int_equal(perfdata_sample_count(writer), HITS);
	assert_success(perfdata_finish(writer, &(struct sonde_summary){ .lost = 3, .missed = 4 }));
}

/* A pipe's form is what standard output gets, even if that is a file. */
static struct written write_recording(struct form form)
{
	char path[] = "/tmp/sonde-perfdata-XXXXXX";
	AUTO_CLOSE int file = mkstemp(path);
	AUTO_CLOSE int saved_stdout = dup(STDOUT_FILENO);
	struct written written = {};

	if (file < 0 || saved_stdout < 0)
		abort();
	fflush(stdout);
	dup2(file, STDOUT_FILENO);
	write_hits(form.is_pipe ? "-" : path, form, &written);
	dup2(saved_stdout, STDOUT_FILENO);
	assert_success(file_read(AT_FDCWD, path, 1 << 20, &written.bytes));
	unlink(path);
	return written;
}

static struct sonde_error *read_bytes(const char *bytes, size_t size,
				      const struct sonde_consumer *consumer,
				      struct sonde_summary *summary)
{
	AUTO_CLOSE int file = memfd_create("recording", MFD_CLOEXEC);
	struct sonde_recording *recording;
	char path[32];

	assert_success(file_write_all(file, bytes, size, "the recording"));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	TRY(sonde_recording_open(
		&(struct sonde_recording_options){ .size = sizeof(struct sonde_recording_options),
						   .path = path },
		&recording));

	struct sonde_error *error = sonde_recording_read(recording, nullptr, consumer, summary);
	sonde_recording_close(recording);
	return error;
}

static struct sonde_error *check_hit(void *context, const struct sonde_hit *hit)
{
	int64_t *next = context;

	assert_string_equal(hit->event, "test:probe");
	assert_string_equal(hit->comm, "writer");
	assert_int_equal(sonde_hit_arg(hit, "n")->as.integer, (*next)++);
	return nullptr;
}

static struct sonde_error *read_checked(const struct written *written, size_t size,
					struct sonde_summary *summary)
{
	int64_t next = 0;

	return read_bytes(written->bytes.bytes, size,
			  &(struct sonde_consumer){ .hit = check_hit, .context = &next }, summary);
}

static void a_whole_recording_has_its_hits_and_counts(void **)
{
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		struct written written = write_recording(forms[i]);
		struct sonde_summary summary = {};

		assert_success(read_checked(&written, written.bytes.length, &summary));
		assert_int_equal(summary.hits, HITS);
		assert_int_equal(summary.lost, 3);
		assert_int_equal(summary.missed, 4);
		assert_false(summary.cut);
		text_free(&written.bytes);
	}
}

static void a_cut_recording_has_every_round_that_was_written(void **)
{
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		struct written written = write_recording(forms[i]);
		size_t rounds = 1;

		for (size_t size = written.round_ends[0]; size < written.bytes.length; size++) {
			struct sonde_summary summary = {};

			rounds += rounds < ROUNDS && size == written.round_ends[rounds];
			assert_success(read_checked(&written, size, &summary));
			assert_in_range(summary.hits, rounds * HITS_PER_ROUND, HITS);
			assert_true(summary.cut);
		}
		text_free(&written.bytes);
	}
}

static struct sonde_error *discard(void *context, const char *bytes, size_t length)
{
	(void)context, (void)bytes, (void)length;
	return nullptr;
}

static bool is_refused(const struct text *bytes)
{
	const struct sonde_printer_options options = { .size = sizeof(options),
						       .layout = SONDE_LAYOUT_BY_EVENT,
						       .writer.write = discard };
	struct sonde_printer *printer;
	struct sonde_summary summary;

	assert_success(sonde_printer_open(&options, &printer));

	AUTO_POINTER(sonde_error_free)
	struct sonde_error *error =
		read_bytes(bytes->bytes, bytes->length, sonde_printer_consumer(printer), &summary);
	sonde_printer_close(printer);
	assert_false(error_is(error, SONDE_ERROR_NO_MEMORY));
	return error;
}

/* The sanitizers are the judges of what happens on the way. */
static void damage_is_survived_and_often_noticed(void **)
{
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		struct written written = write_recording(forms[i]);
		uint8_t *bytes = (uint8_t *)written.bytes.bytes;
		size_t refusals = 0;

		for (size_t at = 0; at < written.bytes.length; at++) {
			uint8_t flip = at % 3 ? 0xff : 0x08;

			bytes[at] ^= flip;
			refusals += is_refused(&written.bytes);
			bytes[at] ^= flip;
		}
		assert_true(refusals > 100);
		text_free(&written.bytes);
	}
}

static void many_events_cannot_share_a_large_format(void **)
{
	AUTO(catalog_free) struct catalog catalog = {};
	const struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .size = sizeof(attr) };
	AUTO_TEXT struct text text = {};

	text_add_repeated(&text, 'x', 1 << 20);
	catalog.tracing_data.formats = &(struct stored_format){ .text = text_string(&text) };
	catalog.tracing_data.format_count = 1;
	for (size_t i = 0; i <= 64; i++) {
		assert_success(catalog_complete_events(&catalog));
		assert_success(catalog_add_event(&catalog, cursor_over(&attr, sizeof(attr)),
						 cursor_over(nullptr, 0)));
	}
	assert_error(catalog_complete_events(&catalog), SONDE_ERROR_LIMIT, "exceed 64 MB");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_whole_recording_has_its_hits_and_counts),
		cmocka_unit_test(a_cut_recording_has_every_round_that_was_written),
		cmocka_unit_test(damage_is_survived_and_often_noticed),
		cmocka_unit_test(many_events_cannot_share_a_large_format),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
