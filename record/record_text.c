#include "record/record_text.h"

#include <inttypes.h>
#include <sys/mman.h>

/* clang-format off */
static const char *const type_names[] = {
	[PERF_RECORD_MMAP] = "MMAP", "LOST", "COMM", "EXIT", "THROTTLE", "UNTHROTTLE", "FORK",
	"READ", "SAMPLE", "MMAP2", "AUX", "ITRACE_START", "LOST_SAMPLES", "SWITCH",
	"SWITCH_CPU_WIDE", "NAMESPACES", "KSYMBOL", "BPF_EVENT", "CGROUP", "TEXT_POKE",
	"AUX_OUTPUT_HW_ID",
	[FIRST_TOOL_RECORD] = "ATTR", "EVENT_TYPE", "TRACING_DATA", "BUILD_ID", "FINISHED_ROUND",
	"ID_INDEX", "AUXTRACE_INFO", "AUXTRACE", "AUXTRACE_ERROR", "THREAD_MAP", "CPU_MAP",
	"STAT_CONFIG", "STAT", "STAT_ROUND", "EVENT_UPDATE", "TIME_CONV", "FEATURE", "COMPRESSED",
	"FINISHED_INIT", "COMPRESSED2",
};
/* clang-format on */

void text_add_record_type(struct text *text, uint32_t type)
{
	if (type < ARRAY_SIZE(type_names) && type_names[type])
		text_printf(text, "PERF_RECORD_%s", type_names[type]);
	else
		text_printf(text, "PERF_RECORD_UNKNOWN_%" PRIu32, type);
}

static void add_mmap(struct text *text, struct perf_event_header header,
		     const struct mmap_record *mmap)
{
	text_printf(text, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, mmap->pid, mmap->tid,
		    mmap->start, mmap->length, mmap->file_offset);
	if (header.type == PERF_RECORD_MMAP) {
		text_printf(text, "]: %c %s", header.misc & PERF_RECORD_MISC_MMAP_DATA ? 'r' : 'x',
			    mmap->path);
		return;
	}
	if (header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		text_printf(text, " <%s>", mmap->build_id.hex);
	else
		text_printf(text, " %02x:%02x %" PRIu64 " %" PRIu64, mmap->major, mmap->minor,
			    mmap->inode, mmap->generation);
	text_printf(text, "]: %c%c%c%c %s", mmap->protection & PROT_READ ? 'r' : '-',
		    mmap->protection & PROT_WRITE ? 'w' : '-',
		    mmap->protection & PROT_EXEC ? 'x' : '-', mmap->flags & MAP_SHARED ? 's' : 'p',
		    mmap->path);
}

static void add_switch(struct text *text, const struct side_record *record)
{
	bool is_out = record->header.misc & PERF_RECORD_MISC_SWITCH_OUT;
	bool preempted = record->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;

	text_printf(text, " %-11s", !is_out ? "IN" : preempted ? "OUT preempt" : "OUT");
	if (record->header.type == PERF_RECORD_SWITCH_CPU_WIDE)
		text_printf(text, "  %s pid/tid: %5d/%-5d", is_out ? "next" : "prev",
			    record->task.pid, record->task.tid);
}

void text_add_side_record(struct text *text, const struct side_record *record)
{
	const struct task_record *task = &record->task;

	text_add_record_type(text, record->header.type);
	switch (record->header.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		add_mmap(text, record->header, &record->mmap);
		break;
	case PERF_RECORD_COMM:
		text_printf(text, "%s: %s:%d/%d",
			    record->header.misc & PERF_RECORD_MISC_COMM_EXEC ? " exec" : "",
			    task->comm, task->pid, task->tid);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		text_printf(text, "(%d:%d):(%d:%d)", task->pid, task->tid, task->parent_pid,
			    task->parent_tid);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		text_printf(text, " lost %" PRIu64, record->lost);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		add_switch(text, record);
		break;
	case PERF_RECORD_KSYMBOL:
		text_printf(text, " addr %" PRIx64 " len %u type %u flags 0x%x name %s",
			    record->ksymbol.address, record->ksymbol.length, record->ksymbol.kind,
			    record->ksymbol.flags, record->ksymbol.name);
		break;
	case PERF_RECORD_BPF_EVENT:
		text_printf(text, " type %u, flags %u, id %u", record->bpf.kind, record->bpf.flags,
			    record->bpf.program);
		break;
	default:
		break;
	}
}
