/*
 * The distribution of a number, in memory that does not grow with the hits. A bucket is less than
 * 1% wide and keeps its own least and greatest value, so a percentile is always a value that was
 * seen, and is exact when its bucket holds only one.
 */
#ifndef RECORD_REPORT_HISTOGRAM_H
#define RECORD_REPORT_HISTOGRAM_H

#include "base/vec.h"

struct bucket {
	int32_t rank;
	uint64_t count;
	long double least;
	long double greatest;
};

/* A zeroed one is empty. */
struct histogram {
	struct VEC_OF(struct bucket) buckets; /* in the order of their values */
	uint64_t count;
	long double sum;
	bool has_fractions;
};

/* Ignores what is not finite. */
struct sonde_error *histogram_add(struct histogram *histogram, long double value);

enum statistic { STATISTIC_MIN, STATISTIC_MEAN, STATISTIC_P50, STATISTIC_P99, STATISTIC_MAX };
enum { STATISTIC_COUNT = STATISTIC_MAX + 1 };
extern const char *const statistic_names[STATISTIC_COUNT];

/* The histogram is not empty. *is_exact may be NULL. */
long double histogram_statistic(const struct histogram *histogram, enum statistic statistic,
				bool *is_exact);

/* The values from low to high, both included. */
struct bar {
	long double low;
	long double high;
	uint64_t count;
};
struct bar_vec VEC_OF(struct bar);

/* A bar for each value if there are few; else for each power of two, the empty ones between too. */
struct sonde_error *histogram_bars(const struct histogram *histogram, struct bar_vec *bars);

void histogram_free(struct histogram *histogram);

#endif
