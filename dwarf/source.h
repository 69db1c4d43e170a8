/* Source files: which one a name means, and its text. */
#ifndef DWARF_SOURCE_H
#define DWARF_SOURCE_H

#include "base/text.h"
#include "dwarf/binary.h"

/* Whether path is the file that pattern names: by whole trailing components, or as a glob. */
bool path_matches(const char *pattern, const char *path);

/* Appends the paths of the binary's source files that match. */
struct sonde_error *source_files_find(struct binary *binary, const char *pattern,
				      struct string_vec *paths);

/* Gives error a hint: the files whose names are near to name. */
struct sonde_error *source_files_hint(struct binary *binary, const char *name,
				      struct sonde_error *error);

struct source {
	const char *path; /* where it was found */
	struct string_vec
		lines; /* the first is at 0; without their ends, and with NULs as spaces */
	struct text bytes;
	struct text path_text;
};

/*
 * Reads the file that the debuginfo calls path: from the source folders, from where it was built,
 * or through debuginfod. SONDE_ERROR_NOT_FOUND says how to supply it. Start with a zeroed source.
 */
struct sonde_error *source_read(struct binary *binary, const char *path, struct source *source);

/* The same without a binary, and so without debuginfod. */
struct sonde_error *source_read_from(const struct search_paths *search, const char *path,
				     struct source *source);

void source_free(struct source *source);

#endif
