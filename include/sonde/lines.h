/* The source of a function or a file, and which lines can be probed. It needs no privilege. */
#ifndef SONDE_LINES_H
#define SONDE_LINES_H

#include <sonde/target.h>

struct sonde_line {
	const struct sonde_line *next;
	uint32_t number; /* in the file */
	/* Without its end. It may be any bytes: see sonde_write_printable(). NULL without source.
	 */
	const char *text;
	bool probeable;
	/* Why a line that has code cannot be probed; else NULL. */
	const char *reason;
};

struct sonde_listing {
	const char *function;	/* NULL in the listing of a file */
	uint32_t function_line; /* the line from which FUNC:N counts */
	const char *file;	/* as the debuginfo calls it */
	/* Where the source was found. If NULL, only the lines with code are listed. */
	const char *source_path;
	const struct sonde_line *lines;
};

/* listing is valid during the call. Returning an error ends the walk with it. */
typedef struct sonde_error *sonde_listing_visitor(void *context,
						  const struct sonde_listing *listing);

/* Checks only the syntax of a range, as perf takes it: without MODULE:. */
SONDE_API struct sonde_error *sonde_range_check(const char *range);

/*
 * Visits each function or file that range names: FUNC[@FILE][:FIRST[-LAST|+COUNT]], whose lines
 * count from the function's name, or FILE[:FIRST[-LAST|+COUNT]].
 */
SONDE_API struct sonde_error *sonde_target_lines(struct sonde_target *target, const char *range,
						 sonde_listing_visitor *visit, void *context);

#endif
