/* The order of the fields is that of <linux/perf_event.h>. */
#include "record/sample.h"

#include "base/cursor.h"

/* Newer than the headers that we build with. */
static constexpr uint64_t SAMPLE_BRANCH_COUNTERS = UINT64_C(1) << 19;

enum { WORD = sizeof(uint64_t), BRANCH_ENTRY_SIZE = 3 * WORD };

static const struct origin unknown_origin = { .pid = -1, .tid = -1, .cpu = -1 };

static inline uint64_t word_if(struct cursor *cursor, uint64_t present)
{
	return present ? cursor_u64(cursor) : 0;
}

static inline void read_task(struct cursor *cursor, int32_t *pid, int32_t *tid)
{
	*pid = (int32_t)cursor_u32(cursor);
	*tid = (int32_t)cursor_u32(cursor);
}

static inline void read_task_and_time(struct cursor *cursor, uint64_t type, struct origin *origin)
{
	const void *task = type & PERF_SAMPLE_TID ? cursor_bytes(cursor, WORD) : nullptr;

	/* The two are stored as one, as they are read: that avoids a stall. */
	if (task)
		memcpy((char *)origin + offsetof(struct origin, pid), task, WORD);
	origin->time = word_if(cursor, type & PERF_SAMPLE_TIME);
}

static inline void read_ids_and_cpu(struct cursor *cursor, uint64_t type, struct origin *origin)
{
	word_if(cursor, type & PERF_SAMPLE_ID);
	word_if(cursor, type & PERF_SAMPLE_STREAM_ID);
	if (type & PERF_SAMPLE_CPU)
		origin->cpu = (int32_t)(uint32_t)cursor_u64(cursor);
}

static inline void skip_counter_values(struct cursor *cursor, uint64_t format)
{
	uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(cursor) : 1;
	uint64_t words_each = 1U + !!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST);

	word_if(cursor, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	word_if(cursor, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	cursor_array(cursor, count, words_each * WORD);
}

static inline void skip_branches(struct cursor *cursor, uint64_t branch_type)
{
	uint64_t count = cursor_u64(cursor);

	word_if(cursor, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
	cursor_array(cursor, count, BRANCH_ENTRY_SIZE);
	if (branch_type & SAMPLE_BRANCH_COUNTERS)
		cursor_array(cursor, count, WORD);
}

static inline void read_user_stack(struct cursor *cursor, struct sample *sample)
{
	uint64_t room = cursor_u64(cursor);

	sample->user_stack = cursor_bytes(cursor, room);
	uint64_t filled = word_if(cursor, room);
	sample->user_stack_size = MIN(filled, room);
}

/* Nothing uses the fields after the user's stack, so they need not be understood. */
bool sample_parse(const struct event *event, const uint8_t *record, struct sample *sample)
{
	const struct perf_event_attr *attr = &event->description.attr;
	struct perf_event_header header = record_header(record);
	struct cursor cursor = cursor_over(record + sizeof(header), header.size - sizeof(header));
	uint64_t type = attr->sample_type;

	sample->event = event;
	sample->origin = unknown_origin;
	sample->cpu_mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	word_if(&cursor, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = word_if(&cursor, type & PERF_SAMPLE_IP);
	read_task_and_time(&cursor, type, &sample->origin);
	sample->address = word_if(&cursor, type & PERF_SAMPLE_ADDR);
	read_ids_and_cpu(&cursor, type, &sample->origin);
	sample->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(&cursor) : attr->sample_period;
	if (type & PERF_SAMPLE_READ)
		skip_counter_values(&cursor, attr->read_format);
	sample->callchain_count = word_if(&cursor, type & PERF_SAMPLE_CALLCHAIN);
	sample->callchain = cursor_array(&cursor, sample->callchain_count, WORD);
	sample->raw_size = type & PERF_SAMPLE_RAW ? cursor_u32(&cursor) : 0;
	sample->raw = cursor_bytes(&cursor, sample->raw_size);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(&cursor, attr->branch_sample_type);
	sample->user_registers = nullptr;
	if (word_if(&cursor, type & PERF_SAMPLE_REGS_USER) != PERF_SAMPLE_REGS_ABI_NONE)
		sample->user_registers = cursor_array(
			&cursor, (uint64_t)__builtin_popcountll(attr->sample_regs_user), WORD);
	sample->user_stack_size = 0;
	if (type & PERF_SAMPLE_STACK_USER)
		read_user_stack(&cursor, sample);
	return !cursor.overrun;
}

struct build_id build_id_from_bytes(const uint8_t *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";
	struct build_id id = {};

	for (size_t i = 0; bytes && i < MIN(size, MAX_BUILD_ID_SIZE); i++) {
		id.hex[2 * i] = digits[bytes[i] >> 4];
		id.hex[2 * i + 1] = digits[bytes[i] & 15];
	}
	return id;
}

struct build_id build_id_from_hex(const char *hex)
{
	struct build_id id = {};

	if (hex)
		memcpy(id.hex, hex, strnlen(hex, sizeof(id.hex) - 1));
	return id;
}

static void read_file_identity(struct cursor *cursor, uint16_t misc, struct mmap_record *mmap)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = (uint8_t)cursor_u32(cursor);

		mmap->build_id = build_id_from_bytes(cursor_bytes(cursor, MAX_BUILD_ID_SIZE), size);
		return;
	}
	mmap->major = cursor_u32(cursor);
	mmap->minor = cursor_u32(cursor);
	mmap->inode = cursor_u64(cursor);
	mmap->generation = cursor_u64(cursor);
}

static void read_mmap(struct cursor *cursor, struct perf_event_header header,
		      struct mmap_record *mmap)
{
	*mmap = (struct mmap_record){};
	read_task(cursor, &mmap->pid, &mmap->tid);
	mmap->start = cursor_u64(cursor);
	mmap->length = cursor_u64(cursor);
	mmap->file_offset = cursor_u64(cursor);
	if (header.type == PERF_RECORD_MMAP2) {
		read_file_identity(cursor, header.misc, mmap);
		mmap->protection = cursor_u32(cursor);
		mmap->flags = cursor_u32(cursor);
	}
	mmap->path = cursor_string(cursor);
}

static void read_body(struct cursor *cursor, struct side_record *side)
{
	switch (side->header.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		read_mmap(cursor, side->header, &side->mmap);
		break;
	case PERF_RECORD_COMM:
		read_task(cursor, &side->task.pid, &side->task.tid);
		side->task.comm = cursor_string(cursor);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		read_task(cursor, &side->task.pid, &side->task.parent_pid);
		read_task(cursor, &side->task.tid, &side->task.parent_tid);
		break;
	case PERF_RECORD_SWITCH_CPU_WIDE:
		read_task(cursor, &side->task.pid, &side->task.tid);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		word_if(cursor, side->header.type == PERF_RECORD_LOST);
		side->lost = cursor_u64(cursor);
		break;
	case PERF_RECORD_KSYMBOL:
		side->ksymbol.address = cursor_u64(cursor);
		side->ksymbol.length = cursor_u32(cursor);
		side->ksymbol.kind = cursor_u16(cursor);
		side->ksymbol.flags = cursor_u16(cursor);
		side->ksymbol.name = cursor_string(cursor);
		break;
	case PERF_RECORD_BPF_EVENT:
		side->bpf.kind = cursor_u16(cursor);
		side->bpf.flags = cursor_u16(cursor);
		side->bpf.program = cursor_u32(cursor);
		break;
	default:
		break;
	}
}

bool side_record_parse(const struct event *event, const uint8_t *record, struct side_record *side)
{
	struct perf_event_header header = record_header(record);
	struct cursor cursor = cursor_over(record + sizeof(header), header.size - sizeof(header));
	size_t trailer_size = event ? attr_trailer_size(&event->description.attr) : 0;

	*side = (struct side_record){ .header = header, .event = event, .origin = unknown_origin };
	read_body(&cursor, side);
	if (trailer_size && trailer_size <= cursor_left(&cursor)) {
		uint64_t type = event->description.attr.sample_type;

		cursor_bytes(&cursor, cursor_left(&cursor) - trailer_size);
		read_task_and_time(&cursor, type, &side->origin);
		read_ids_and_cpu(&cursor, type, &side->origin);
	}
	return !cursor.overrun;
}
