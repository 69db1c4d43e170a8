/* How long a kprobe's record can get. perf drops one that passes its limit, and tells nobody. */
#ifndef TRACEFS_RECORD_SIZE_H
#define TRACEFS_RECORD_SIZE_H

#include "tracefs/definition.h"
#include "tracefs/features.h"

enum {
	RECORD_HEADER_BYTES = 40,
	LONGEST_STRING = 4097,
};

static inline size_t record_size_limit(const struct probe_features *features)
{
	return features->large_records ? 8192 : 2048;
}

/* Whatever the memory that it reads holds. */
size_t record_size_at_most(const struct definition *definition);

#endif
