/*
 * The cache of what sonde derives from binaries: indexes, symbol tables and inflated sections.
 * Wherever a folder is asked for, NULL means $SONDE_CACHE_DIR, else $XDG_CACHE_HOME/sonde, else
 * ~/.cache/sonde.
 */
#ifndef SONDE_CACHE_H
#define SONDE_CACHE_H

#include <sonde/target.h>

struct sonde_cache_entry {
	const char *file;     /* the entry's own path */
	const char *kind;     /* "index", "symbols", "sections", ... */
	const char *build_id; /* in hex, or NULL */
	const char *binary;   /* the file that it was derived from; NULL if the entry is damaged */
	uint64_t size;
	int64_t last_used; /* seconds since 1970, as exact as the file system's access times */
};

struct sonde_cache_totals {
	uint64_t entries;
	uint64_t size;
};

/* Calls visit for each entry, the most recently used first. Reads each in full, to find damage. */
SONDE_API struct sonde_error *
sonde_cache_list(const char *folder,
		 struct sonde_error *(*visit)(void *context, const struct sonde_cache_entry *entry),
		 void *context);

/* Reads a size such as "0", "4096", "512K", "100M" or "2G". */
SONDE_API struct sonde_error *sonde_cache_parse_size(const char *text, uint64_t *size);

struct sonde_cache_prune_options {
	size_t size;
	const char *folder;
	/* Keep at most this many bytes. 0 means $SONDE_CACHE_SIZE, or the default limit. */
	uint64_t max_size;
	/* Keep nothing. */
	bool all;
};

/*
 * Removes damaged entries and those of binaries that are gone, and then the least recently used
 * ones until the rest fit. Files that sonde did not write are left alone.
 */
SONDE_API struct sonde_error *sonde_cache_prune(const struct sonde_cache_prune_options *options,
						struct sonde_cache_totals *removed);

struct sonde_cache_warmed {
	const char *binary;
	const char *build_id; /* or NULL */
	uint64_t symbols;
	uint64_t functions; /* in the index */
};

/* Stores all that a query of target could need, and calls visit for each of its binaries. */
SONDE_API struct sonde_error *sonde_cache_warm(
	struct sonde_target *target,
	struct sonde_error *(*visit)(void *context, const struct sonde_cache_warmed *warmed),
	void *context);

#endif
