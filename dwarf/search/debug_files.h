/* Finding the files that hold a binary's DWARF. */
#ifndef DWARF_SEARCH_DEBUG_FILES_H
#define DWARF_SEARCH_DEBUG_FILES_H

#include "dwarf/elf/file.h"

/* A zeroed one has not been looked for yet. */
struct debug_files {
	bool was_sought;
	bool ran_out_of_memory;
	struct elf_file *separate;
	/* The binary's own file or the separate one; NULL if there is no DWARF that can be used. */
	struct elf_file *dwarf;
	/* What dwz has moved out of that. */
	struct elf_file *alternate;
	bool lacks_alternate;
	/* A line for each place that was tried in vain. */
	struct text tried;
	/* What to install, once someone has asked. */
	struct text advice;
};

/* Searches only the first time. Finding nothing is not a failure. */
struct sonde_error *debug_files_find(struct debug_files *files, struct elf_file *binary);

/* The error for a binary without DWARF: where it was sought, and how to get it. */
struct sonde_error *debug_files_explain(struct debug_files *files, const char *path,
					enum binary_kind kind);

void debug_files_close(struct debug_files *files);

/* name says in an error what was sought. */
struct sonde_error *debug_file_of_build(const char *build_id, const char *name,
					const struct search_paths *search, struct elf_file **file);

#endif
