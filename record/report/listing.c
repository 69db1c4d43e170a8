/* The source of each function that was hit, with the hits of each line. */
#include "dwarf/source.h"
#include "record/report/sections.h"

/* How far a function's head and closing brace are sought, and the longest stretch without sites. */
enum { MOST_LINES_BEFORE = 12, MOST_LINES_BETWEEN = 200 };

/* The sites of one function in one file, in the order of their lines. */
struct listing {
	const struct site_total *const *sites;
	size_t count;
	struct source source;
};

static const char *text_of_line(const struct listing *listing, uint32_t line)
{
	const struct string_vec *lines = &listing->source.lines;

	return line && line <= lines->count ? lines->items[line - 1] : nullptr;
}

static bool closes_function(const char *line)
{
	return line && line[0] == '}';
}

/* Only the lines that were probed are known, so the layout of the source tells where the rest are.
 */
static uint32_t first_line(const struct listing *listing)
{
	uint32_t first = listing->sites[0]->place.line;

	for (uint32_t line = first; line && first - line < MOST_LINES_BEFORE; line--) {
		const char *text = text_of_line(listing, line);

		if (!text || (line < first && closes_function(text)))
			break;
		if (text[0] && !strchr(" \t{#", text[0]))
			return line;
	}
	return first;
}

static uint32_t last_line(const struct listing *listing)
{
	uint32_t last = listing->sites[listing->count - 1]->place.line;

	for (uint32_t line = last; line - last < MOST_LINES_BETWEEN; line++) {
		const char *text = text_of_line(listing, line);

		if (closes_function(text))
			return line;
		if (!text ||
		    (line > last && text[0] && !strchr(" \t{#", text[0]) && !strchr(text, ':')))
			break;
	}
	return last;
}

static const char *expand_tabs(const char *line, struct text *expanded)
{
	enum { TAB_WIDTH = 4 };

	for (expanded->length = 0; line && *line; line++) {
		if (*line == '\t')
			text_add_repeated(expanded, ' ', TAB_WIDTH - expanded->length % TAB_WIDTH);
		else
			text_add_char(expanded, *line);
	}
	return line ? text_string(expanded) : nullptr;
}

/* Steps *next over the sites of a line. */
static uint64_t hits_of_line(const struct listing *listing, uint32_t line, size_t *next)
{
	uint64_t hits = 0;

	for (; *next < listing->count && listing->sites[*next]->place.line == line; (*next)++)
		hits += listing->sites[*next]->hits;
	return hits;
}

static struct sonde_error *write_lines(const struct sections *sections, const struct table *table,
				       const struct listing *listing)
{
	const struct sonde_source_place *place = &listing->sites[0]->place;
	AUTO_TEXT struct text expanded = {};
	uint32_t last = last_line(listing);
	size_t next = 0;

	for (uint32_t line = first_line(listing);; line++) {
		const char *text = text_of_line(listing, line);

		if (next < listing->count &&
		    (!text || listing->sites[next]->place.line - line > MOST_LINES_BETWEEN)) {
			line = listing->sites[next]->place.line;
			text = text_of_line(listing, line);
		}
		size_t first_site = next;
		uint64_t hits = hits_of_line(listing, line, &next);
		const struct sonde_value cells[] = {
			name_cell(place->function),
			name_cell(place->file),
			next > first_site ? integer_cell((int64_t)hits) : name_cell(nullptr),
			integer_cell(line),
			name_cell(expand_tabs(text, &expanded)),
		};
		TRY(text_check(&expanded));
		TRY(table_row(sections, table, cells));
		if (line == last)
			return nullptr;
	}
}

static void listing_free(struct listing *listing)
{
	source_free(&listing->source);
}

static struct sonde_error *write_function(const struct sections *sections, struct listing *listing)
{
	const struct search_paths search = { .source_dirs =
						     sections->output->options->source_dirs };
	const struct sonde_source_place *place = &listing->sites[0]->place;
	AUTO_TEXT struct text title = {};

	text_printf(&title, "%s in %s", place->function ? place->function : "?", place->file);
	TRY(text_check(&title));

	struct table table = {
		.type = "line",
		.title = text_string(&title),
		.columns = { { "function", COLUMN_IN_TITLE },
			     { "file", COLUMN_IN_TITLE },
			     { "hits", COLUMN_COUNT },
			     { "line", COLUMN_LINE },
			     { "text", COLUMN_NAME } },
	};
	TRY(error_tolerate(source_read_from(&search, place->file, &listing->source)));
	table_begin(sections, &table);
	TRY(write_lines(sections, &table, listing));
	return table_end(sections, &table);
}

struct sonde_error *write_source(const struct sections *sections)
{
	AUTO_VEC struct site_total_vec sites = {};
	uint64_t written = 0;

	TRY(totals_sites_by_function(sections->totals, &sites));
	for (size_t first = 0, end = 0; first < sites.count && written < sections->top;
	     first = end) {
		const struct sonde_source_place *place = &sites.items[first]->place;
		uint64_t hits = 0;

		while (end < sites.count &&
		       string_equals(sites.items[end]->place.file, place->file) &&
		       string_equals(sites.items[end]->place.function, place->function))
			hits += sites.items[end++]->hits;
		if (!hits)
			continue;

		AUTO(listing_free)
		struct listing listing = { .sites = sites.items + first, .count = end - first };
		TRY(write_function(sections, &listing));
		written++;
	}
	return nullptr;
}
