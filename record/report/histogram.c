#include "record/report/histogram.h"

#include <math.h>

#include "base/util.h"

enum { FRACTION_BITS = 52, BUCKET_BITS = 7, MOST_SINGLE_BARS = 16, LONGEST_GAP = 6 };

const char *const statistic_names[] = { "min", "mean", "p50", "p99", "max" };

/* A double's exponent and first bits, in the order of the values. */
static int32_t rank_of(long double value)
{
	double magnitude = fabs((double)value);
	uint64_t bits;

	memcpy(&bits, &magnitude, sizeof(bits));
	int32_t rank = (int32_t)(bits >> (FRACTION_BITS - BUCKET_BITS));
	return value < 0 ? -rank : rank;
}

static size_t place_of(const struct histogram *histogram, int32_t rank)
{
	size_t low = 0, high = histogram->buckets.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (histogram->buckets.items[middle].rank < rank)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct sonde_error *histogram_add(struct histogram *histogram, long double value)
{
	if (!isfinite((double)value))
		return nullptr;
	int32_t rank = rank_of(value);
	size_t place = place_of(histogram, rank), later = histogram->buckets.count - place;

	if (!later || histogram->buckets.items[place].rank != rank) {
		TRY(VEC_RESERVE(&histogram->buckets, 1));
		struct bucket *gap = &histogram->buckets.items[place];
		memmove(gap + 1, gap, later * sizeof(*gap));
		*gap = (struct bucket){ rank, 0, value, value };
		histogram->buckets.count++;
	}
	struct bucket *bucket = &histogram->buckets.items[place];
	bucket->count++;
	bucket->least = MIN(bucket->least, value);
	bucket->greatest = MAX(bucket->greatest, value);
	histogram->count++;
	histogram->sum += value;
	histogram->has_fractions |= floor((double)value) != (double)value;
	return nullptr;
}

/* position counts from 1. */
static long double value_at(const struct histogram *histogram, uint64_t position, bool *is_exact)
{
	const struct bucket *bucket = histogram->buckets.items;

	for (; position > bucket->count; bucket++)
		position -= bucket->count;
	*is_exact = bucket->least == bucket->greatest || position == 1 || position == bucket->count;
	return position <= (bucket->count + 1) / 2 ? bucket->least : bucket->greatest;
}

long double histogram_statistic(const struct histogram *histogram, enum statistic statistic,
				bool *is_exact)
{
	static const uint64_t percents[STATISTIC_COUNT] = { [STATISTIC_P50] = 50,
							    [STATISTIC_P99] = 99,
							    [STATISTIC_MAX] = 100 };
	uint64_t position = (histogram->count * percents[statistic] + 99) / 100;
	bool exact = true;
	long double value = statistic == STATISTIC_MEAN
				    ? histogram->sum / (long double)histogram->count
				    : value_at(histogram, MAX(position, 1), &exact);

	if (is_exact)
		*is_exact = exact;
	return value;
}

static bool has_few_values(const struct histogram *histogram)
{
	VEC_FOR_EACH(bucket, &histogram->buckets)
		if (bucket->least != bucket->greatest)
			return false;
	return histogram->buckets.count <= MOST_SINGLE_BARS;
}

/* The bar of the magnitudes from 2^exponent, with the sign of value. */
static struct bar power_bar(const struct histogram *histogram, long double value, int exponent)
{
	long double near = ldexpl(1, exponent), far = 2 * near - !histogram->has_fractions;

	if (value == 0)
		return (struct bar){};
	return value > 0 ? (struct bar){ near, far, 0 } : (struct bar){ -far, -near, 0 };
}

/* Empty bars keep the scale even, but a lone outlier should not cost a screen of them. */
static struct sonde_error *fill_gap(const struct histogram *histogram, long double before,
				    long double value, struct bar_vec *bars)
{
	if (!(before > 0 && value > 0) && !(before < 0 && value < 0))
		return nullptr;
	int from = ilogbl(before), to = ilogbl(value), step = value > 0 ? 1 : -1;
	for (int exponent = from + step; abs(to - from) <= LONGEST_GAP && exponent != to;
	     exponent += step)
		TRY(VEC_PUSH(bars, power_bar(histogram, value, exponent)));
	return nullptr;
}

struct sonde_error *histogram_bars(const struct histogram *histogram, struct bar_vec *bars)
{
	bool is_single = has_few_values(histogram);
	long double before = 0;

	VEC_FOR_EACH(bucket, &histogram->buckets) {
		long double value = bucket->least;
		struct bar bar =
			is_single ? (struct bar){ value, value, 0 }
				  : power_bar(histogram, value, value != 0 ? ilogbl(value) : 0);

		if (!bars->count || bars->items[bars->count - 1].low != bar.low) {
			if (!is_single)
				TRY(fill_gap(histogram, before, value, bars));
			TRY(VEC_PUSH(bars, bar));
		}
		bars->items[bars->count - 1].count += bucket->count;
		before = value;
	}
	return nullptr;
}

void histogram_free(struct histogram *histogram)
{
	vec_free(&histogram->buckets);
}
