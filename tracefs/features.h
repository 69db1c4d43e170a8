/* What a kernel's probe events can do, by its own word in tracefs's README. */
#ifndef TRACEFS_FEATURES_H
#define TRACEFS_FEATURES_H

#include "base/error.h"

struct probe_features {
	bool return_at_offset;
	bool semaphore;
	bool argument_numbers; /* $argN */
	bool arrays;
	bool user_memory; /* +uOFF() and ustring */
	bool append;
	bool constants;
	bool symstr;
	/* A perf record may have 8192 bytes, and not only 2048. */
	bool large_records;
	bool char_type;
	bool arguments_at_return;
	/* Not the running kernel's word, but the baseline. */
	bool assumed;
	/* CPUs that can ever be online: a per-CPU variable takes a fetch for each. */
	uint32_t possible_cpus;
};

struct probe_features features_parse(const char *readme);

/* What is assumed offline or without privilege. */
struct probe_features features_baseline(void);

/* The running kernel's, or the baseline if they cannot be read. */
struct sonde_error *features_detect(struct probe_features *features);

#endif
