/* Threads, maps and loss over time, and the fields of samples, from records made by hand. */
#include "record/core.h"

#include <inttypes.h>

#include "tests/unit/support/records.h"
#include "tests/unit/support/unit.h"

#define AT(time, pid, tid) ((struct origin){ time, pid, tid, 0 })
#define RANGE(start, end) ((struct address_range){ start, end })
static constexpr uint64_t KERNEL_TEXT = 0xffff000000100000;

/* Writes "COMM:BINARY+OFFSET " for each hit. */
static struct sonde_error *note(void *context, const struct sonde_hit *hit)
{
	const struct sonde_frame *frame = hit->stack;

	text_printf(context, "%s:%s+%" PRIx64 " ", hit->comm, frame->binary ? frame->binary : "?",
		    frame->in_kernel ? frame->address - KERNEL_TEXT : frame->file_address);
	return nullptr;
}

/* Frees records. */
static struct sonde_summary run(struct event_description event, struct text *records,
				const char *expected)
{
	AUTO_TEXT struct text seen = {};
	const struct sonde_consumer consumer = { .hit = note, .context = &seen };
	AUTO_POINTER(core_close) struct core *core = nullptr;
	AUTO_POINTER(stage_close) struct stage *stage = nullptr;
	struct sonde_summary summary = {};

	assert_success(stage_open(&(struct stage_options){}, &consumer, &stage));
	assert_success(core_open(&(struct core_options){}, stage, &core));
	assert_success(core_add_event(core, &event));
	assert_success(core_feed(core, records->bytes, records->length));
	assert_success(core_finish(core, &summary));
	assert_success(stage_finish(stage, &summary));
	assert_string_equal(text_string(&seen), expected);
	text_free(records);
	return summary;
}

static void hit(struct text *records, struct origin origin, uint64_t ip)
{
	add_sample(records, origin, PERF_RECORD_MISC_USER, ip, 0);
}

static void exec_changes_the_name_and_the_maps_from_then_on(void **)
{
	struct text records = {};

	/* The hits come first, as they do from another CPU's ring. */
	hit(&records, AT(3, 5, 5), 0x1010);
	hit(&records, AT(5, 5, 5), 0x1010);
	hit(&records, AT(7, 5, 5), 0x1010);
	add_comm(&records, AT(1, 5, 5), "sh", false);
	add_mmap(&records, AT(2, 5, 5), RANGE(0x1000, 0x2000), "/sh");
	add_comm(&records, AT(4, 5, 5), "cat", true);
	add_mmap(&records, AT(6, 5, 5), RANGE(0x1000, 0x2000), "/cat");
	run(test_event(), &records, "sh:/sh+10 cat:?+1010 cat:/cat+10 ");
}

static void a_mapping_replaces_what_it_overlaps(void **)
{
	struct text records = {};

	add_comm(&records, AT(1, 5, 5), "a", false);
	add_mmap(&records, AT(2, 5, 5), RANGE(0x1000, 0x4000), "/old");
	add_mmap(&records, AT(3, 5, 5), RANGE(0x2000, 0x3000), "/new");
	for (uint64_t ip = 0xfff; ip < 0x5000; ip += 0x1000)
		hit(&records, AT(4, 5, 5), ip);
	add_mmap(&records, AT(5, 5, 5), RANGE(0x1000, 0x3800), "/all");
	hit(&records, AT(6, 5, 5), 0x2000);
	hit(&records, AT(6, 5, 5), 0x3800);
	run(test_event(), &records,
	    "a:?+fff a:/old+fff a:/new+fff a:/old+2fff a:?+4fff a:/all+1000 a:/old+2800 ");
}

static void threads_share_maps_and_children_copy_them(void **)
{
	struct text records = {};

	add_comm(&records, AT(1, 5, 5), "a", false);
	add_mmap(&records, AT(2, 5, 5), RANGE(0x1000, 0x2000), "/before");
	add_fork(&records, AT(3, 5, 6), 5, 5);
	add_fork(&records, AT(4, 7, 7), 5, 6);
	add_comm(&records, AT(5, 5, 6), "worker", false);
	add_mmap(&records, AT(6, 5, 6), RANGE(0x1000, 0x2000), "/after");
	hit(&records, AT(7, 5, 5), 0x1000);
	hit(&records, AT(8, 5, 6), 0x1000);
	hit(&records, AT(9, 7, 7), 0x1000);
	run(test_event(), &records, "a:/after+0 worker:/after+0 a:/before+0 ");
}

static void a_reused_pid_keeps_nothing(void **)
{
	struct text records = {};

	add_comm(&records, AT(1, 5, 5), "old", false);
	add_mmap(&records, AT(2, 5, 5), RANGE(0x1000, 0x2000), "/old");
	add_exit(&records, AT(3, 5, 5));
	hit(&records, AT(4, 5, 5), 0x1000);
	add_fork(&records, AT(5, 5, 5), 9, 9);
	hit(&records, AT(6, 5, 5), 0x1000);
	run(test_event(), &records, "old:/old+0 :5:?+1000 ");
}

static void an_address_of_the_other_side_is_found_there(void **)
{
	struct text records = {};

	add_mmap(&records, AT(1, -1, 0), RANGE(KERNEL_TEXT, KERNEL_TEXT + 0x100),
		 "/lib/snd-pcm.ko");
	add_mmap(&records, AT(2, 5, 5), RANGE(0x1000, 0x2000), "/user");
	add_sample(&records, AT(3, 5, 5), PERF_RECORD_MISC_USER, KERNEL_TEXT + 8, 0);
	add_sample(&records, AT(4, 5, 5), PERF_RECORD_MISC_KERNEL, 0x1008, 0);
	run(test_event(), &records, ":5:[snd_pcm]+8 :5:/user+8 ");
}

static void generated_code_has_its_name_while_it_is_loaded(void **)
{
	struct text records = {};

	add_ksymbol(&records, 2, RANGE(KERNEL_TEXT, KERNEL_TEXT + 0x100), "bpf_prog", false);
	add_ksymbol(&records, 4, RANGE(KERNEL_TEXT, KERNEL_TEXT + 0x100), "bpf_prog", true);
	for (uint64_t time = 1; time < 6; time += 2)
		add_sample(&records, AT(time, 0, 0), PERF_RECORD_MISC_KERNEL, KERNEL_TEXT + 8, 0);
	run(test_event(), &records, "swapper:?+8 swapper:bpf_prog+8 swapper:?+8 ");
}

static void loss_is_counted_once(void **)
{
	struct event_description event = test_event();
	struct text records = {};

	add_loss(&records, PERF_RECORD_LOST, 1, 10);
	add_loss(&records, PERF_RECORD_LOST_SAMPLES, 2, 3);
	assert_int_equal(run(event, &records, "").lost, 13);

	/* Here the last record repeats what the ring lost, and adds what it lost at the very end.
	 */
	event.attr.read_format = PERF_FORMAT_LOST;
	add_loss(&records, PERF_RECORD_LOST, 1, 10);
	add_loss(&records, PERF_RECORD_LOST_SAMPLES, 0, 12);
	assert_int_equal(run(event, &records, "").lost, 12);
}

static void fields_are_found_past_counters_and_branches(void **)
{
	/* Words of 0 are those that must be stepped over. */
	static const struct {
		uint64_t read_format;
		uint64_t branch_type;
		size_t counter_words;
		size_t branch_words;
	} cases[] = {
		{ 0, 0, 1, 6 },
		{ PERF_FORMAT_ID | PERF_FORMAT_LOST | PERF_FORMAT_TOTAL_TIME_RUNNING, 0, 4, 6 },
		{ PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED,
		  PERF_SAMPLE_BRANCH_HW_INDEX, 5, 7 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct event event = { .description.attr = {
						     .sample_type = PERF_SAMPLE_READ |
								    PERF_SAMPLE_RAW |
								    PERF_SAMPLE_BRANCH_STACK |
								    PERF_SAMPLE_STACK_USER,
						     .read_format = cases[i].read_format,
						     .branch_sample_type = cases[i].branch_type,
					     } };
		AUTO_TEXT struct text record = {};
		struct sample sample;

		begin_record(&record, PERF_RECORD_SAMPLE, 0);
		if (cases[i].read_format & PERF_FORMAT_GROUP)
			text_add_u64(&record, 2);
		text_add_repeated(&record, 0, cases[i].counter_words * sizeof(uint64_t));
		text_add_u32(&record, 4);
		text_add(&record, "raw!");
		text_add_u64(&record, 2);
		text_add_repeated(&record, 0, cases[i].branch_words * sizeof(uint64_t));
		text_add_u64(&record, 8);
		text_add(&record, "stack...");
		text_add_u64(&record, 5);
		end_record(&record, 0);
		assert_true(sample_parse(&event, (const uint8_t *)record.bytes, &sample));
		assert_memory_equal(sample.raw, "raw!", 4);
		assert_int_equal(sample.user_stack_size, 5);
		assert_memory_equal(sample.user_stack, "stack", 5);

		record.length--;
		end_record(&record, 0);
		assert_false(sample_parse(&event, (const uint8_t *)record.bytes, &sample));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(exec_changes_the_name_and_the_maps_from_then_on),
		cmocka_unit_test(a_mapping_replaces_what_it_overlaps),
		cmocka_unit_test(threads_share_maps_and_children_copy_them),
		cmocka_unit_test(a_reused_pid_keeps_nothing),
		cmocka_unit_test(an_address_of_the_other_side_is_found_there),
		cmocka_unit_test(generated_code_has_its_name_while_it_is_loaded),
		cmocka_unit_test(loss_is_counted_once),
		cmocka_unit_test(fields_are_found_past_counters_and_branches),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
