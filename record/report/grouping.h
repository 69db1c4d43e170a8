/* Hits counted by the values of some fields. */
#ifndef RECORD_REPORT_GROUPING_H
#define RECORD_REPORT_GROUPING_H

#include "base/cursor.h"
#include "record/report/tally.h"
#include "value/hit_field.h"

enum { MAX_GROUPING_FIELDS = 8 };

struct grouping_field {
	struct hit_field field;
	bool is_stack;
};

/* A zeroed one is empty. */
struct grouping {
	struct grouping_field fields[MAX_GROUPING_FIELDS];
	size_t field_count;
	uint64_t hits;
	struct tally tally;
	struct text key;
};

/* The name must outlive the grouping. */
struct sonde_error *grouping_add_field(struct grouping *grouping, const char *name);

/* *row is NULL for a hit that has none of the fields. Without row, see tally_count_soon(). */
struct sonde_error *grouping_count(struct grouping *grouping, const struct sonde_hit *hit,
				   struct tally_row **row);

/*
 * The next field's value from a cursor over a row's key. A struct or an array comes as its text,
 * and a stack as the names of its frames, innermost first, each ended by a NUL.
 */
struct sonde_value grouping_next_value(struct cursor *key);

static inline struct cursor row_key(const struct tally_row *row)
{
	return cursor_over(row->key, row->key_length);
}

void grouping_free(struct grouping *grouping);

#endif
