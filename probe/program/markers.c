/* The sites of %PROVIDER:NAME. */
#include <fnmatch.h>

#include "base/suggest.h"
#include "dwarf/sdt.h"
#include "probe/program/program.h"

static bool marker_matches(const struct spec_point *spec, const struct marker *marker)
{
	return !fnmatch(spec->name, marker->name, 0) &&
	       (!spec->module || !fnmatch(spec->module, marker->provider, 0));
}

static struct sonde_error *add_marker(struct site_search *search, const struct marker *marker)
{
	struct binary *binary = search->file->binary;
	struct code_point point;

	TRY(point_at(binary, marker->address, &point));
	struct site site = site_of_point(search, &point, ROLE_POINT);
	site.provider = marker->provider;
	site.marker = marker->name;
	TRY_ALLOC(site.detail = arena_copy(search->arena, marker, sizeof(*marker)));
	if (marker->semaphore && !search->program->target.features.semaphore)
		site.skipped = "the marker has a semaphore, which this kernel cannot set";
	else if (marker->semaphore &&
		 !binary_offset_of(binary, marker->semaphore, &site.place.semaphore))
		site.skipped = "the marker's semaphore is not in the file";
	if (site.place.semaphore && linkage_maps_page_twice(binary, site.place.semaphore))
		site.point.caveat =
			"the linker maps the semaphore's page twice, so it is set only in processes "
			"that already run and in a command that is this file; code that tests it may "
			"skip the marker in others";
	return site_add(search, site);
}

static struct sonde_error *add_matching(struct site_search *search, struct marker_vec *markers)
{
	size_t first = markers->count;

	TRY(markers_read(search->file->binary, markers));
	for (size_t i = first; i < markers->count; i++)
		if (marker_matches(search->spec, &markers->items[i]))
			TRY(add_marker(search, &markers->items[i]));
	return nullptr;
}

static struct sonde_error *no_such_marker(const struct site_search *search,
					  const struct marker_vec *markers)
{
	const struct spec_point *spec = search->spec;
	struct suggestions suggestions = { .wanted = spec->name };
	const char *name = search->program->file->name;

	if (spec->module)
		TRY_ALLOC(suggestions.wanted =
				  arena_printf(search->arena, "%s:%s", spec->module, spec->name));
	VEC_FOR_EACH(marker, markers) {
		const char *offered = marker->name;

		if (spec->module)
			TRY_ALLOC(offered = arena_printf(search->arena, "%s:%s", marker->provider,
							 marker->name));
		suggestions_offer(&suggestions, offered);
	}

	struct sonde_error *error = sonde_error_new(
		SONDE_ERROR_NOT_FOUND, "%s has no SDT marker '%s'", name, suggestions.wanted);
	return suggestions_hint(
		&suggestions,
		sonde_error_with_hint(error, "'sonde funcs -x %s' lists its markers", name));
}

struct sonde_error *sites_add_markers(struct site_search *search)
{
	struct program *program = search->program;
	AUTO_VEC struct marker_vec markers = {};
	size_t before = search->sites->count;

	TRY(add_matching(search, &markers));
	if (search->sites->count > before)
		return nullptr;
	TRY(files_load_running(&program->files, program->file));
	/* A library's markers are the program's too, but not the other way round. */
	VEC_FOR_EACH(library, &program->files.loaded) {
		search->file = *library;
		if (program->files.loaded.items[0] == program->file && *library != program->file)
			TRY(add_matching(search, &markers));
	}
	return search->sites->count > before ? nullptr : no_such_marker(search, &markers);
}
