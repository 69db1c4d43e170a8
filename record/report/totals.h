/* What a report keeps of its hits. */
#ifndef RECORD_REPORT_TOTALS_H
#define RECORD_REPORT_TOTALS_H

#include "record/report/grouping.h"

enum { MAX_GROUPINGS = 10, MAX_MEASURES = 10, TIMELINE_BUCKETS = 128 };

struct site_total {
	struct sonde_source_place place;
	size_t probe;
	uint64_t hits;
};

struct probe_total {
	const char *event;
	uint64_t hits;
	struct histogram histograms[MAX_MEASURES]; /* one for each of totals.measures */
};

/* The buckets double in width whenever a hit lies past the last. */
struct timeline {
	uint64_t start;
	unsigned int width_bits;
	uint64_t hits[TIMELINE_BUCKETS];
};

/* A zeroed one is empty. Set the groupings and measures before the first hit. */
struct totals {
	struct grouping groupings[MAX_GROUPINGS];
	size_t grouping_count;
	struct hit_field measures[MAX_MEASURES];
	size_t measure_count;
	/* The rows of the groupings have a histogram of the first measure. */
	bool measures_rows;
	/* Nobody chose the measures, so those that are pointers, flags or names are left out. */
	bool measures_only_quantities;

	uint64_t hits;
	uint64_t first_time;
	uint64_t last_time;
	struct timeline timeline;
	struct VEC_OF(struct probe_total) probes;
	struct VEC_OF(struct site_total) sites;
	struct VEC_OF(struct site_total) probed_lines; /* all sites of the run, without hits */
	struct arena arena;

	/* Hits are told apart by their pointers; those with equal names behind them share a site.
	 */
	struct total_index *site_of_pointers, *site_of_name, *probe_of_name;
	const struct total_index *latest;
};

struct sonde_error *totals_add(struct totals *totals, const struct sonde_hit *hit);

struct probe_total_vec VEC_OF(const struct probe_total *);
struct site_total_vec VEC_OF(const struct site_total *);

/* The most hit first. */
struct sonde_error *totals_probes(const struct totals *totals, struct probe_total_vec *probes);

/* The sites and the probed lines that have a line, by file, function and line. */
struct sonde_error *totals_sites_by_function(const struct totals *totals,
					     struct site_total_vec *sites);

/* Hits a second; negative if all hits came at one time. */
double totals_rate(const struct totals *totals, uint64_t hits);

void totals_free(struct totals *totals);

#endif
