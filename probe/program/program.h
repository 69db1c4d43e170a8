/* A program or library as a target, for the files that implement one. */
#ifndef PROBE_PROGRAM_PROGRAM_H
#define PROBE_PROGRAM_PROGRAM_H

#include "probe/program/code.h"
#include "probe/program/files.h"
#include "probe/program/pieces.h"

struct program {
	struct sonde_target target;
	struct program_files files;
	struct program_file *file; /* the one that was asked for */
	/* The function last looked at: neighbouring sites tend to share it. */
	struct function_code code;
	struct piece_references pieces;
};

/* The sites of one spec in one file, as they are being found. */
struct site_search {
	struct program *program;
	struct program_file *file;
	const struct spec_point *spec;
	struct arena *arena;
	struct site_vec *sites;
};

/* find_sites of the target's operations. */
struct sonde_error *program_find_sites(struct program *program, const struct spec_point *spec,
				       struct arena *arena, struct site_vec *sites);

/* A site that has no place yet. */
struct site site_of_point(const struct site_search *search, const struct code_point *point,
			  enum site_role role);

/* Gives the site its place, or the reason for skipping it, and appends it. */
struct sonde_error *site_add(struct site_search *search, struct site site);

/* Appends the returns of the out-of-line function at entry, or a skipped site that says why not. */
struct sonde_error *sites_add_returns(struct site_search *search, const struct code_point *entry,
				      enum site_role role);

/* Appends the sites of the SDT markers that match the spec. */
struct sonde_error *sites_add_markers(struct site_search *search);

/* The library that defines a function which the program takes from one; else NULL. */
struct sonde_error *program_find_definer(struct program *program, const struct spec_point *spec,
					 struct program_file **library);

/* If the file holds only another's debuginfo, puts that other in its place. */
struct sonde_error *program_leave_debug_file(struct program *program);

#endif
