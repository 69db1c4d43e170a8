#include "probe/naming.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/lexer.h"
#include "dwarf/demangle.h"

enum { HASH_SUFFIX_LENGTH = 9 };

/* A run of other characters between two words becomes one underscore. */
static void add_identifier(struct text *name, const char *stem)
{
	bool after_gap = false;

	if (is_digit(stem[0]))
		text_add_char(name, '_');
	for (; *stem; stem++) {
		if (!is_identifier_char(*stem)) {
			after_gap = true;
			continue;
		}
		if (after_gap && (name->length || is_digit(*stem)))
			text_add_char(name, '_');
		after_gap = false;
		text_add_char(name, *stem);
	}
	if (!name->length)
		text_add_char(name, '_');
}

const char *event_name_make(struct arena *arena, const char *stem, const char *suffix)
{
	AUTO_TEXT struct text name = {};
	size_t room = MAX_EVENT_NAME - strlen(suffix);

	add_identifier(&name, stem);
	if (name.length > room) {
		name.length = room - HASH_SUFFIX_LENGTH;
		text_printf(&name, "_%08" PRIx32, (uint32_t)hash_bytes(stem, strlen(stem)));
	}
	text_add(&name, suffix);
	return text_keep(&name, arena);
}

bool point_names_function(const struct spec_point *point, const struct site *site)
{
	const char *file = site->point.place.file;

	if (!point->name || point->kind == POINT_ADDRESS)
		return false;
	if (point->kind != POINT_LINE && point->kind != POINT_PATTERN)
		return true;
	return !file || fnmatch(path_basename(point->name), path_basename(file), 0) != 0;
}

static const char *default_stem(const struct spec_point *point, const struct site *site,
				struct arena *arena)
{
	const char *stem = site->point.place.function;

	if (site->marker)
		return site->marker;
	if (point_names_function(point, site) && (!stem || !spec_point_is_glob(point)))
		stem = point->name;
	if (!stem)
		return arena_printf(arena, "abs_%" PRIx64, point->offset);
	return arena_strndup(arena, stem, symbol_stem_length(stem));
}

static const char *default_group(const struct sonde_target *target, const struct site *site,
				 struct arena *arena)
{
	if (target->kind == PROBE_KERNEL)
		return "probe";
	const char *group = site->provider ? arena_printf(arena, "sdt_%s", site->provider)
					   : arena_printf(arena, "probe_%s", target->program_name);
	return group ? event_name_make(arena, group, "") : nullptr;
}

struct sonde_error *event_name_of_site(const struct sonde_target *target, const struct spec *spec,
				       const struct site *site, bool perf_compatible,
				       struct arena *arena, struct event_name *name)
{
	const struct spec_point *point = &spec->point;
	const char *stem = spec->event ? spec->event : default_stem(point, site, arena);
	char suffix[sizeof("_L4294967295")] = "";

	TRY_ALLOC(stem);
	/* perf marks a return even in a name that the user chose. */
	if (point->timing == TIMING_RETURN && (!spec->event || perf_compatible))
		memcpy(suffix, "__return", sizeof("__return"));
	if (!spec->event && point->kind == POINT_LINE && point->line &&
	    point_names_function(point, site))
		(void)snprintf(suffix, sizeof(suffix), "_L%" PRIu32, point->line);
	name->name = event_name_make(arena, stem, suffix);
	name->group =
		spec->group ? arena_strdup(arena, spec->group) : default_group(target, site, arena);
	TRY_ALLOC(name->name && name->group);
	return nullptr;
}

struct sonde_error *label_of_site(const struct spec *spec, const struct site *site,
				  struct arena *arena, const char **label)
{
	const struct sonde_source_place *place = &site->point.place;
	size_t length = place->function ? symbol_stem_length(place->function) : 0, plain = 0;
	char line[sizeof(":4294967295")] = "";

	*label = nullptr;
	while (plain < length && is_identifier_char(place->function[plain]))
		plain++;
	if (spec->event || site->marker || plain == length)
		return nullptr;
	if (spec->point.kind != POINT_ENTRY && place->line)
		(void)snprintf(line, sizeof(line), ":%" PRIu32, place->line);
	*label = arena_printf(arena, "%.*s%s", (int)length, place->function,
			      spec->point.timing == TIMING_RETURN ? "%return" : line);
	TRY_ALLOC(*label);
	return nullptr;
}
