/* From lines of the source to the places where they begin to run. */
#ifndef DWARF_STATEMENT_H
#define DWARF_STATEMENT_H

#include "dwarf/function.h"

struct line_selection {
	uint32_t first;
	uint32_t last;
	/* For listings: one point of a line is enough. */
	bool one_each;
};

/* From lines that count from a function's name to those of its file. */
static inline struct line_selection lines_in_file(const struct function *function,
						  struct line_selection selection)
{
	selection.first = (uint32_t)MIN((uint64_t)selection.first + function->line, UINT32_MAX);
	selection.last = (uint32_t)MIN((uint64_t)selection.last + function->line, UINT32_MAX);
	return selection;
}

/*
 * Both append a point for each copy of each selected line that has code. The lines with a
 * function's name and its opening brace stand for its entry.
 */

/* Lines are counted in the function's file, and must be the function's own. */
struct sonde_error *function_line_points(struct binary *binary, const struct function *function,
					 struct line_selection selection, struct point_vec *points);

/* path is as source_files_find() gives it. */
struct sonde_error *file_line_points(struct binary *binary, const char *path,
				     struct line_selection selection, struct point_vec *points);

#endif
