#include "record/report/sections.h"

#include <math.h>

static void add_column(struct table *table, const char *name, enum column_kind kind)
{
	table->columns[table->column_count++] = (struct column){ .name = name, .kind = kind };
}

void table_begin(const struct sections *sections, struct table *table)
{
	while (table->column_count < MAX_COLUMNS && table->columns[table->column_count].name)
		table->column_count++;
	if (sections->renderer->begin)
		sections->renderer->begin(sections->output, table);
}

struct sonde_error *table_row(const struct sections *sections, const struct table *table,
			      const struct sonde_value *cells)
{
	sections->renderer->row(sections->output, table, cells);
	return output_drain(sections->output);
}

struct sonde_error *table_end(const struct sections *sections, const struct table *table)
{
	if (sections->renderer->end)
		sections->renderer->end(sections->output, table);
	return output_drain(sections->output);
}

static struct sonde_value real_cell(double real)
{
	return (struct sonde_value){ .kind = SONDE_VALUE_FLOAT,
				     .as.real = real,
				     .size = sizeof(real) };
}

struct sonde_value bar_cell(uint64_t count, uint64_t greatest)
{
	return real_cell(greatest ? (double)count / (double)greatest : 0);
}

static struct sonde_value number_cell(long double number)
{
	struct sonde_value cell = integer_cell(0);

	if (number != floorl(number) || number < -0x1p63L || number >= 0x1p64L)
		return real_cell((double)number);
	if (number < 0)
		return integer_cell((int64_t)number);
	cell.kind = SONDE_VALUE_UNSIGNED;
	cell.as.bits = (uint64_t)number;
	return cell;
}

static struct sonde_value rate_cell(const struct totals *totals, uint64_t hits)
{
	double rate = totals_rate(totals, hits);

	return rate < 0 ? name_cell(nullptr) : real_cell(round(rate * 1000) / 1000);
}

static uint64_t rows_past_top(const struct sections *sections, size_t count)
{
	return count - MIN(count, sections->top);
}

struct sonde_error *write_probes(const struct sections *sections)
{
	AUTO_VEC struct probe_total_vec probes = {};
	struct table table = {
		.type = "probe",
		.title = "Probes",
		.columns = { { "hits", COLUMN_COUNT },
			     { "rate", COLUMN_RATE },
			     { "event", COLUMN_NAME } },
		.rows_left_out = rows_past_top(sections, sections->totals->probes.count),
	};

	TRY(totals_probes(sections->totals, &probes));
	table_begin(sections, &table);
	for (size_t i = 0; i < probes.count && i < sections->top; i++) {
		const struct probe_total *probe = probes.items[i];
		const struct sonde_value cells[] = { integer_cell((int64_t)probe->hits),
						     rate_cell(sections->totals, probe->hits),
						     name_cell(probe->event) };

		TRY(table_row(sections, &table, cells));
	}
	return table_end(sections, &table);
}

static int compare_site_hits(const void *left, const void *right)
{
	const struct site_total *a = *(const struct site_total *const *)left;
	const struct site_total *b = *(const struct site_total *const *)right;

	return a->hits != b->hits ? COMPARE(b->hits, a->hits) : COMPARE(a, b);
}

struct sonde_error *write_sites(const struct sections *sections)
{
	const struct totals *totals = sections->totals;
	AUTO_VEC struct site_total_vec sites = {};
	struct table table = {
		.type = "site",
		.title = "Sites",
		.columns = { { "hits", COLUMN_COUNT },
			     { "rate", COLUMN_RATE },
			     { "event", COLUMN_NAME },
			     { "function", COLUMN_NAME },
			     { "file", COLUMN_PATH },
			     { "line", COLUMN_LINE } },
	};

	VEC_FOR_EACH(site, &totals->sites)
		if (site->place.function || site->place.file)
			TRY(VEC_PUSH(&sites, site));
	if (!sites.count)
		return nullptr;
	VEC_SORT(&sites, compare_site_hits);
	table.rows_left_out = rows_past_top(sections, sites.count);
	table_begin(sections, &table);
	for (size_t i = 0; i < sites.count && i < sections->top; i++) {
		const struct site_total *site = sites.items[i];
		const struct sonde_value cells[] = {
			integer_cell((int64_t)site->hits),
			rate_cell(totals, site->hits),
			name_cell(totals->probes.items[site->probe].event),
			name_cell(site->place.function),
			name_cell(site->place.file),
			site->place.line ? integer_cell(site->place.line) : name_cell(nullptr),
		};

		TRY(table_row(sections, &table, cells));
	}
	return table_end(sections, &table);
}

static enum column_kind measure_kind(const struct hit_field *measure)
{
	return hit_field_is_duration(measure) ? COLUMN_DURATION : COLUMN_NUMBER;
}

static void set_statistic_columns(struct column *columns, const struct hit_field *measure)
{
	for (size_t i = 0; i < STATISTIC_COUNT; i++)
		columns[i] = (struct column){ statistic_names[i], measure_kind(measure) };
}

/* Returns the cell after them. histogram may be NULL. */
static struct sonde_value *set_statistic_cells(struct sonde_value *cells,
					       const struct histogram *histogram)
{
	for (size_t i = 0; i < STATISTIC_COUNT; i++) {
		bool is_exact = true;

		cells[i] = histogram && histogram->count
				   ? number_cell(histogram_statistic(histogram, (enum statistic)i,
								     &is_exact))
				   : name_cell(nullptr);
		cells[i].truncated = !is_exact;
	}
	return cells + STATISTIC_COUNT;
}

static void describe_groups(const struct totals *totals, const struct grouping *grouping,
			    struct table *table, struct text *title)
{
	add_column(table, "hits", COLUMN_COUNT);
	add_column(table, "percent", COLUMN_PERCENT);
	if (totals->measures_rows) {
		set_statistic_columns(table->columns + table->column_count, totals->measures);
		table->column_count += STATISTIC_COUNT;
	}
	text_add(title, totals->measures_rows ? totals->measures->name : "Hits");
	for (size_t i = 0; i < grouping->field_count; i++) {
		const struct grouping_field *field = &grouping->fields[i];

		add_column(table, field->field.name, field->is_stack ? COLUMN_STACK : COLUMN_VALUE);
		text_printf(title, "%s%s", i ? ", " : " by ", field->field.name);
	}
	table->title = text_string(title);
}

struct sonde_error *write_groups(const struct sections *sections, const struct grouping *grouping)
{
	const struct totals *totals = sections->totals;
	AUTO_VEC struct tally_row_vec rows = {};
	AUTO_TEXT struct text title = {};
	struct table table = { .type = "group",
			       .rows_left_out =
				       rows_past_top(sections, grouping->tally.rows.count) };

	describe_groups(totals, grouping, &table, &title);
	TRY(text_check(&title));
	TRY(tally_top(&grouping->tally, sections->top, &rows));
	table_begin(sections, &table);
	VEC_FOR_EACH(row, &rows) {
		struct sonde_value cells[MAX_COLUMNS], *cell = cells;
		struct cursor key = row_key(*row);

		*cell++ = integer_cell((int64_t)(*row)->count);
		*cell++ = real_cell(round(1e4 * (double)(*row)->count / (double)grouping->hits) /
				    100);
		if (totals->measures_rows)
			cell = set_statistic_cells(cell, (*row)->histogram);
		for (size_t i = 0; i < grouping->field_count; i++)
			*cell++ = grouping_next_value(&key);
		TRY(table_row(sections, &table, cells));
	}
	return table_end(sections, &table);
}

/* The most hit first. */
static struct sonde_error *probes_with_measure(const struct totals *totals, size_t measure,
					       struct probe_total_vec *probes)
{
	size_t kept = 0;

	TRY(totals_probes(totals, probes));
	VEC_FOR_EACH(probe, probes)
		if ((*probe)->histograms[measure].count)
			probes->items[kept++] = *probe;
	probes->count = kept;
	return nullptr;
}

struct sonde_error *write_statistics(const struct sections *sections, size_t measure)
{
	const struct hit_field *field = &sections->totals->measures[measure];
	AUTO_VEC struct probe_total_vec probes = {};
	struct table table = {
		.type = "histogram",
		.title = field->name,
		.columns = { { "field", COLUMN_IN_TITLE },
			     { "count", COLUMN_COUNT },
			     [2 + STATISTIC_COUNT] = { "event", COLUMN_NAME } },
	};

	TRY(probes_with_measure(sections->totals, measure, &probes));
	if (!probes.count)
		return nullptr;
	set_statistic_columns(table.columns + 2, field);
	table.rows_left_out = rows_past_top(sections, probes.count);
	table_begin(sections, &table);
	for (size_t i = 0; i < probes.count && i < sections->top; i++) {
		const struct histogram *histogram = &probes.items[i]->histograms[measure];
		struct sonde_value cells[MAX_COLUMNS] = { name_cell(field->name),
							  integer_cell((int64_t)histogram->count) };

		*set_statistic_cells(cells + 2, histogram) = name_cell(probes.items[i]->event);
		TRY(table_row(sections, &table, cells));
	}
	return table_end(sections, &table);
}

static struct sonde_error *write_probe_bars(const struct sections *sections, size_t measure,
					    const struct probe_total *probe)
{
	const struct hit_field *field = &sections->totals->measures[measure];
	AUTO_VEC struct bar_vec bars = {};
	AUTO_TEXT struct text title = {};
	uint64_t greatest = 0;

	text_printf(&title, "%s of %s", field->name, probe->event);
	TRY(text_check(&title));
	TRY(histogram_bars(&probe->histograms[measure], &bars));
	VEC_FOR_EACH(bar, &bars)
		greatest = MAX(greatest, bar->count);

	struct table table = {
		.type = "bar",
		.title = text_string(&title),
		.columns = { { "event", COLUMN_IN_TITLE },
			     { "field", COLUMN_IN_TITLE },
			     { "from", measure_kind(field) },
			     { "to", measure_kind(field) },
			     { "hits", COLUMN_COUNT },
			     { "bar", COLUMN_BAR } },
	};
	table_begin(sections, &table);
	VEC_FOR_EACH(bar, &bars) {
		const struct sonde_value cells[] = {
			name_cell(probe->event),
			name_cell(field->name),
			number_cell(bar->low),
			number_cell(bar->high),
			integer_cell((int64_t)bar->count),
			bar_cell(bar->count, greatest),
		};

		TRY(table_row(sections, &table, cells));
	}
	return table_end(sections, &table);
}

struct sonde_error *write_bars(const struct sections *sections, size_t measure, size_t most_probes)
{
	AUTO_VEC struct probe_total_vec probes = {};

	TRY(probes_with_measure(sections->totals, measure, &probes));
	for (size_t i = 0; i < probes.count && i < most_probes; i++)
		TRY(write_probe_bars(sections, measure, probes.items[i]));
	return nullptr;
}
