/* The BPF programs that are loaded, as the records that told of them when they were. */
#ifndef RECORD_LIVE_BPF_PROGRAMS_H
#define RECORD_LIVE_BPF_PROGRAMS_H

#include "base/text.h"

/* Appends a KSYMBOL record for each compiled function; none without the privilege to see them. */
struct sonde_error *describe_bpf_programs(uint64_t tracker_id, struct text *records);

#endif
