/* Go's stacks start small, are copied when they fill up, and move between threads. */
#ifndef PROBE_PROGRAM_GO_H
#define PROBE_PROGRAM_GO_H

#include "probe/program/code.h"
#include "value/expr.h"

bool is_go_binary(struct binary *binary);

/*
 * The first address that runs once for each call. A function whose stack is too small, or whose
 * goroutine is preempted, starts again from its entry.
 */
uint64_t go_past_stack_check(const struct function_code *code);

/*
 * Turns the stack pointer before a call of the function at entry into a number that stays the same
 * for that call and that no other call in the process has. It becomes NULL for a function that does
 * not run on a goroutine's terms: C, and some assembly. The number falls as the stack grows, and
 * its bits from 25 up are those of no other goroutine.
 */
struct sonde_error *go_make_frame(struct binary *binary, uint64_t entry, struct arena *arena,
				  const struct expr **frame);

#endif
