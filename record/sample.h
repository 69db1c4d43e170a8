/* The fields of the kernel's records. What they point to is in the record. */
#ifndef RECORD_SAMPLE_H
#define RECORD_SAMPLE_H

#include "record/events.h"

/* Where and when a record was made. pid, tid and cpu are -1 if they were not recorded. */
struct origin {
	uint64_t time;
	int32_t pid;
	int32_t tid;
	int32_t cpu;
};

static inline struct origin origin_of_hit(const struct sonde_hit *hit)
{
	return (struct origin){ hit->time_ns, hit->pid, hit->tid, hit->cpu };
}

struct sample {
	const struct event *event;
	struct origin origin;
	uint16_t cpu_mode; /* PERF_RECORD_MISC_KERNEL and the like */
	uint64_t ip;
	uint64_t address;
	uint64_t period;
	const uint8_t *callchain; /* words */
	size_t callchain_count;
	const uint8_t *raw;
	size_t raw_size;
	/* A word for each bit of attr.sample_regs_user, or NULL. */
	const uint8_t *user_registers;
	/* From the stack pointer up. */
	const uint8_t *user_stack;
	size_t user_stack_size;
	/* The core sets these, for those who want to know more of the sample. */
	const struct thread *thread;
	struct symbolizer *symbolizer;
	struct tracepoint_printer *tracepoints;
};

/* False if the record is shorter than its fields. */
bool sample_parse(const struct event *event, const uint8_t *record, struct sample *sample);

enum { MAX_BUILD_ID_SIZE = 20 };

/* In hex; empty if it is unknown. */
struct build_id {
	char hex[2 * MAX_BUILD_ID_SIZE + 1];
};

struct build_id build_id_from_bytes(const uint8_t *bytes, size_t size);
struct build_id build_id_from_hex(const char *hex); /* which may be NULL */

struct task_record {
	int32_t pid;
	int32_t tid;
	int32_t parent_pid; /* of FORK and EXIT */
	int32_t parent_tid;
	const char *comm; /* of COMM */
};

struct mmap_record {
	int32_t pid;
	int32_t tid;
	uint64_t start;
	uint64_t length;
	uint64_t file_offset;
	const char *path;
	/* Of MMAP2, which has either a build ID or the numbers of a device and an inode. */
	struct build_id build_id;
	uint32_t major;
	uint32_t minor;
	uint64_t inode;
	uint64_t generation;
	uint32_t protection;
	uint32_t flags;
};

struct ksymbol_record {
	uint64_t address;
	uint32_t length;
	uint16_t kind;
	uint16_t flags;
	const char *name;
};

struct bpf_record {
	uint16_t kind; /* PERF_BPF_EVENT_PROG_LOAD or _UNLOAD */
	uint16_t flags;
	uint32_t program;
};

/* A record that is not a sample. */
struct side_record {
	struct perf_event_header header;
	const struct event *event; /* or NULL */
	struct origin origin;
	union {
		struct task_record task; /* SWITCH_CPU_WIDE has the other task here */
		struct mmap_record mmap;
		struct ksymbol_record ksymbol;
		struct bpf_record bpf;
		uint64_t lost;
	};
};

/* False if the record is shorter than its fields. */
bool side_record_parse(const struct event *event, const uint8_t *record, struct side_record *side);

#endif
