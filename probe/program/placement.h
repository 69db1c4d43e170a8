/* Which instruction gets the uprobe that stands for an address. */
#ifndef PROBE_PROGRAM_PLACEMENT_H
#define PROBE_PROGRAM_PLACEMENT_H

#include "probe/program/code.h"

struct placement {
	const char *refusal; /* why there is none; else NULL */
	uint64_t address;
	/* What the instructions between the two addresses change. */
	uint64_t stale_registers;
	bool has_stale_memory;
};

/* code is a cache, which may end up with the function that holds point. */
struct sonde_error *placement_find(struct function_code *code, struct binary *binary,
				   const struct code_point *point, struct placement *placement);

/*
 * For a placement at a function's first instruction. The kernel single-steps ENDBR64 but emulates
 * the PUSH after it, at a fraction of the cost. No value differs there, and no loop starts there.
 */
void placement_pass_landing_pad(struct binary *binary, struct placement *placement);

/*
 * Refuses an address that the user chose unless an instruction is known to start there. The error
 * names the nearest that do, as origin_name+N from origin, or as plain numbers without a name.
 */
struct sonde_error *placement_check_boundary(const struct function_code *code, uint64_t address,
					     const char *origin_name, uint64_t origin);

#endif
