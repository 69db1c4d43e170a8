/* Building the index: scanning all units, then writing what was found. */
#ifndef DWARF_INDEX_BUILD_H
#define DWARF_INDEX_BUILD_H

#include "dwarf/index/scan.h"
#include "dwarf/parallel.h"

struct index_scan {
	struct binary *binary;
	/* For an excerpt; else NULL. It has the functions fewer than edits_covered from it too. */
	const char *word;
	uint32_t edits_covered;
	/* For an excerpt by address: the offsets of its units, in order. Else NULL. */
	const struct address_vec *only_units;
	struct dwarf_file main_file;
	struct dwarf_file alternate_file;
	struct unit_vec units;			      /* by their die_refs */
	struct VEC_OF(struct unit_findings) findings; /* for each of units */
	struct die_vec skeletons;
	size_t missing_split_units;
	/* Of the first of those: its file, and the folder where it was compiled, or NULL. */
	const char *missing_dwo_name;
	const char *missing_dwo_directory;
	/* The places in units of those that are being scanned now. */
	struct number_vec batch;
	struct scanner scanners[MAX_THREADS];
	struct arena arena;
};

/* Puts the units of scan's binary in the batch. scan is zeroed from main_file on. */
struct sonde_error *index_scan_begin(struct index_scan *scan);
struct sonde_error *index_scan_run(struct index_scan *scan);
void index_scan_free(struct index_scan *scan);

/* Completes a job that has a piece for each unit of the batch, and readies the scanners for it. */
struct sonde_error *index_scan_prepare_job(struct index_scan *scan, struct parallel_job *job);

/* Keeps only a window of a large section in memory: far enough back for the slowest thread. */
void release_pages_behind(const struct unit *unit);

/* Makes the first scanner's inventory that of all. */
struct sonde_error *index_scan_merge(struct index_scan *scan);

/* Gives the same bytes however the units were shared among the threads. */
struct sonde_error *index_write(struct index_scan *scan, struct payload *payload);

#endif
