/* What is mapped where, in one process or in the kernel. */
#ifndef RECORD_MAPS_H
#define RECORD_MAPS_H

#include "base/util.h"
#include "base/vec.h"

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	struct image *image;
};

/* A zeroed one is empty. */
struct maps {
	struct VEC_OF(struct mapping) sorted;
	/* How often something was mapped over: what was learnt of an address holds until then. */
	uint64_t replacements;
};

/* Unmapping leaves no record, so a new mapping simply replaces what it overlaps. */
struct sonde_error *maps_add(struct maps *maps, struct mapping added);

/* NULL if nothing is mapped there. Valid until the maps change. */
const struct mapping *maps_find(const struct maps *maps, uint64_t address);

#endif
