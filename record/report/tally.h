/* Counts by key. A report may meet millions of keys, so this packs them tighter than uthash can. */
#ifndef RECORD_REPORT_TALLY_H
#define RECORD_REPORT_TALLY_H

#include "base/arena.h"
#include "base/text.h"
#include "record/report/histogram.h"

struct tally_row {
	uint64_t count;
	struct histogram *histogram; /* NULL until it has a value */
	uint32_t key_length;
	uint8_t key[];
};
struct tally_row_vec VEC_OF(struct tally_row *);

enum { WAITING_KEYS = 8 };

struct waiting_key {
	struct text key;
	uint32_t hash;
};

/* A zeroed one is empty. */
struct tally {
	struct tally_row_vec rows; /* in the order in which they were first seen */
	struct tally_slot *slots;
	size_t slot_count;
	struct waiting_key waiting[WAITING_KEYS]; /* a ring */
	size_t waiting_end;
	size_t waiting_count;
	bool has_histograms;
	struct arena arena;
};

/* Adds one to the row of key, which is made if need be. */
struct sonde_error *tally_count(struct tally *tally, const struct text *key,
				struct tally_row **row);
/*
 * The same a few keys later, when its slot has come into the CPU's cache; or at tally_settle(),
 * which must come before the rows are read. It trades key for another buffer.
 */
struct sonde_error *tally_count_soon(struct tally *tally, struct text *key);
struct sonde_error *tally_settle(struct tally *tally);
/* Adds a value to a row's histogram. */
struct sonde_error *tally_measure(struct tally *tally, struct tally_row *row, long double value);

/* At most limit rows, the greatest count first; equal ones as they were first seen. */
struct sonde_error *tally_top(const struct tally *tally, uint64_t limit, struct tally_row_vec *top);

void tally_free(struct tally *tally);

#endif
