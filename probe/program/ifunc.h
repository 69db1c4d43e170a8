/*
 * An IFUNC symbol is a resolver, which the dynamic linker calls to pick the code for this CPU. To
 * count calls without running it, probes go on every function that it can pick.
 */
#ifndef PROBE_PROGRAM_IFUNC_H
#define PROBE_PROGRAM_IFUNC_H

#include "dwarf/binary.h"

struct implementations {
	struct address_vec entries;
	/* It can pick the vDSO's code, which is in no file. */
	bool may_use_vdso;
	/* One of them calls another, so a call may be seen twice. */
	bool call_each_other;
	/* Another IFUNC, of another name, that picks from the same functions; or NULL. */
	const char *shared_with;
};

struct sonde_error *ifunc_implementations(struct binary *binary, struct symbol resolver,
					  struct implementations *found);
void implementations_free(struct implementations *implementations);

#endif
