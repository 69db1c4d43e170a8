#include "tests/unit/support/records.h"

#include "tests/unit/support/unit.h"

struct event_description test_event(void)
{
	static const uint64_t id = TEST_EVENT_ID;

	return (struct event_description){
		.name = "test:probe",
		.attr = { .type = PERF_TYPE_TRACEPOINT,
			  .config = 99,
			  .sample_type = TEST_SAMPLE_TYPE,
			  .sample_id_all = true },
		.ids = &id,
		.id_count = 1,
		.format = "name: probe\nID: 99\nformat:\n"
			  "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
			  "\tfield:unsigned long __probe_ip;\toffset:8;\tsize:8;\tsigned:0;\n"
			  "\tfield:s32 n;\toffset:16;\tsize:4;\tsigned:1;\n\n"
			  "print fmt: \"(%lx) n=%d\", REC->__probe_ip, REC->n\n",
	};
}

size_t begin_record(struct text *records, uint32_t type, uint16_t misc)
{
	size_t start = records->length;

	text_add_bytes(records, &(struct perf_event_header){ type, misc, 0 },
		       sizeof(struct perf_event_header));
	return start;
}

void end_record(struct text *records, size_t start)
{
	uint16_t size = (uint16_t)(records->length - start);

	assert_success(text_check(records));
	memcpy(records->bytes + start + offsetof(struct perf_event_header, size), &size,
	       sizeof(size));
}

static void add_pair(struct text *records, int32_t first, int32_t second)
{
	text_add_u32(records, (uint32_t)first);
	text_add_u32(records, (uint32_t)second);
}

static void add_origin(struct text *records, struct origin origin)
{
	add_pair(records, origin.pid, origin.tid);
	text_add_u64(records, origin.time);
	add_pair(records, origin.cpu, 0);
}

static void end_side_record(struct text *records, size_t start, struct origin origin)
{
	text_align(records, start, sizeof(uint64_t));
	add_origin(records, origin);
	text_add_u64(records, TEST_EVENT_ID);
	end_record(records, start);
}

void add_sample(struct text *records, struct origin origin, uint16_t cpu_mode, uint64_t ip,
		int32_t n)
{
	size_t start = begin_record(records, PERF_RECORD_SAMPLE, cpu_mode);

	text_add_u64(records, TEST_EVENT_ID);
	text_add_u64(records, ip);
	add_origin(records, origin);
	text_add_u64(records, 1);
	text_add_u64(records, ip);
	text_add_u32(records, 20);
	add_pair(records, 99, origin.tid);
	text_add_u64(records, ip);
	text_add_u32(records, (uint32_t)n);
	end_record(records, start);
}

void add_comm(struct text *records, struct origin origin, const char *comm, bool is_exec)
{
	size_t start =
		begin_record(records, PERF_RECORD_COMM, is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0);

	add_pair(records, origin.pid, origin.tid);
	text_add_terminated(records, comm);
	end_side_record(records, start, origin);
}

static void add_task(struct text *records, uint32_t type, struct origin origin, int32_t parent_pid,
		     int32_t parent_tid)
{
	size_t start = begin_record(records, type, 0);

	add_pair(records, origin.pid, parent_pid);
	add_pair(records, origin.tid, parent_tid);
	text_add_u64(records, origin.time);
	end_side_record(records, start, origin);
}

void add_fork(struct text *records, struct origin child, int32_t parent_pid, int32_t parent_tid)
{
	add_task(records, PERF_RECORD_FORK, child, parent_pid, parent_tid);
}

void add_exit(struct text *records, struct origin origin)
{
	add_task(records, PERF_RECORD_EXIT, origin, 1, 1);
}

void add_mmap(struct text *records, struct origin origin, struct address_range range,
	      const char *path)
{
	size_t start =
		begin_record(records, PERF_RECORD_MMAP,
			     origin.pid == -1 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);

	add_pair(records, origin.pid, origin.tid);
	text_add_u64(records, range.start);
	text_add_u64(records, range.end - range.start);
	text_add_u64(records, 0);
	text_add_terminated(records, path);
	end_side_record(records, start, origin);
}

void add_ksymbol(struct text *records, uint64_t time, struct address_range range, const char *name,
		 bool is_removed)
{
	size_t start = begin_record(records, PERF_RECORD_KSYMBOL, 0);
	const uint16_t kind_and_flags[] = { PERF_RECORD_KSYMBOL_TYPE_BPF, is_removed };

	text_add_u64(records, range.start);
	text_add_u32(records, (uint32_t)(range.end - range.start));
	text_add_bytes(records, kind_and_flags, sizeof(kind_and_flags));
	text_add_terminated(records, name);
	end_side_record(records, start, (struct origin){ .time = time });
}

void add_loss(struct text *records, uint32_t type, uint64_t time, uint64_t count)
{
	size_t start = begin_record(records, type, 0);

	if (type == PERF_RECORD_LOST)
		text_add_u64(records, TEST_EVENT_ID);
	text_add_u64(records, count);
	end_side_record(records, start, (struct origin){ .time = time });
}
