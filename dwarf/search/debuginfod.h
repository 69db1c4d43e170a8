/* Files from the servers in $DEBUGINFOD_URLS. Without that, nothing uses the network. */
#ifndef DWARF_SEARCH_DEBUGINFOD_H
#define DWARF_SEARCH_DEBUGINFOD_H

#include "base/arena.h"
#include "base/error.h"

struct download {
	const char *build_id;
	const char *source; /* NULL for the debug file */
	/* The results. Both stay NULL if no server is set. */
	const char *path; /* in the client library's cache */
	const char *failure;
};

/* Fails only if memory runs out. */
struct sonde_error *debuginfod_download(struct download *download,
					const struct sonde_observer *observer, struct arena *arena);

#endif
