/* /etc/ld.so.cache: where ldconfig found each library. */
#ifndef PROBE_PROGRAM_LINKER_CACHE_H
#define PROBE_PROGRAM_LINKER_CACHE_H

#include "base/cursor.h"

struct linker_cache {
	struct cursor strings;
	struct cursor entries;
};

/* A damaged cache, or one in an unknown format, has no entries. */
struct linker_cache linker_cache_over(const void *bytes, size_t size);

/* The next library that needs no particular CPU; false at the end. */
bool linker_cache_next(struct linker_cache *cache, const char **soname, const char **path);

#endif
