/* The tables of a report, made from its totals. */
#ifndef RECORD_REPORT_SECTIONS_H
#define RECORD_REPORT_SECTIONS_H

#include "record/report/table.h"
#include "record/report/totals.h"

struct sections {
	const struct totals *totals;
	const struct renderer *renderer;
	struct output *output;
	uint64_t top; /* the most rows of a table */
};

struct sonde_error *write_probes(const struct sections *sections);
struct sonde_error *write_sites(const struct sections *sections);
struct sonde_error *write_groups(const struct sections *sections, const struct grouping *grouping);
struct sonde_error *write_statistics(const struct sections *sections, size_t measure);

/* A table of bars for each of the most_probes most hit probes that have the measure. */
struct sonde_error *write_bars(const struct sections *sections, size_t measure, size_t most_probes);

/* The source around the sites that were hit, with the hits of each line. */
struct sonde_error *write_source(const struct sections *sections);

/* Counts the table's columns, which end at the first without a name. */
void table_begin(const struct sections *sections, struct table *table);
struct sonde_error *table_row(const struct sections *sections, const struct table *table,
			      const struct sonde_value *cells);
struct sonde_error *table_end(const struct sections *sections, const struct table *table);

struct sonde_value bar_cell(uint64_t count, uint64_t greatest);

#endif
