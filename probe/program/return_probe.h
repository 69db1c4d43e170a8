/*
 * The kernel's return probe replaces the return address with that of a trampoline. It sees the
 * result after tail calls, but an exception that unwinds through it aborts the program, so does a
 * Go stack that moves, and it misses returns past 64 calls deep. These say when none of that can
 * happen.
 */
#ifndef PROBE_PROGRAM_RETURN_PROBE_H
#define PROBE_PROGRAM_RETURN_PROBE_H

#include "probe/program/code.h"
#include "probe/program/files.h"

/* Whether all that the function can run is known, and is shown to leave the stack alone. */
struct sonde_error *return_probe_is_exact(const struct program_file *file,
					  const struct function_code *code, bool *is_exact);

/* Whether the file is a plain C program, in which nothing unwinds or switches stacks. */
struct sonde_error *return_probe_is_harmless(const struct program_file *file, bool *is_harmless);

#endif
