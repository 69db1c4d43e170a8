#include "tracefs/listing.h"

#include <stdio.h>

#include "base/file.h"
#include "tracefs/control.h"
#include "tracefs/mount.h"

enum { MAX_LISTING_SIZE = 1 << 30, MAX_READS = 8, MAX_UNKNOWN_ROWS = 64 };

struct listed_event *listing_find(const struct listing *listing, const char *group,
				  const char *name)
{
	char key[2 * MAX_EVENT_NAME + sizeof(":")];
	struct listed_event *event = nullptr;

	if ((size_t)snprintf(key, sizeof(key), "%s:%s", group, name) < sizeof(key))
		HASH_FIND_STR(listing->events, key, event);
	return event;
}

static struct sonde_error *need_event(struct listing *listing,
				      const struct parsed_definition *parsed,
				      struct listed_event **found)
{
	*found = listing_find(listing, parsed->group, parsed->event);
	if (*found)
		return nullptr;
	struct listed_event *event = ARENA_NEW(&listing->arena, struct listed_event);
	TRY_ALLOC(event);
	event->full_name = arena_printf(&listing->arena, "%s:%s", parsed->group, parsed->event);
	event->group = parsed->group;
	event->name = parsed->event;
	event->kind = parsed->definition.place.kind;
	TRY_ALLOC(event->full_name);
	HASH_ADD_KEYPTR(hh, listing->events, event->full_name, strlen(event->full_name), event);
	TRY_ALLOC(HASH_WAS_ADDED(event));
	*found = event;
	return nullptr;
}

static struct sonde_error *add_line(struct listing *listing, enum probe_kind kind, const char *line)
{
	struct parsed_definition parsed;
	struct listed_event *event;

	TRY(definition_parse(line, kind, &listing->arena, &parsed));
	struct listed_site *site = ARENA_NEW(&listing->arena, struct listed_site);
	const char *copy = arena_strdup(&listing->arena, line);
	TRY_ALLOC(site && copy);
	TRY(need_event(listing, &parsed, &event));
	*site = (struct listed_site){ nullptr, event, copy, parsed.definition };
	*(event->sites ? &event->last_site->next : &event->sites) = site;
	event->last_site = site;
	event->digest = event->digest * 31 + hash_bytes(line, strlen(line));
	return VEC_PUSH(&listing->sites, site);
}

struct sonde_error *listing_parse(struct listing *listing, enum probe_kind kind, char *text)
{
	for (const char *line; (line = next_line(&text));)
		TRY(error_tolerate(add_line(listing, kind, line)));
	return nullptr;
}

static struct sonde_error *read_if_present(int tracefs, const char *name, struct text *text)
{
	text->length = 0;
	struct sonde_error *error = file_read(tracefs, name, MAX_LISTING_SIZE, text);
	if (!error_is(error, SONDE_ERROR_NOT_FOUND) && !error_is(error, SONDE_ERROR_PERMISSION))
		return error;
	bool is_absent = error_is(error, SONDE_ERROR_NOT_FOUND);
	int number = sonde_error_errno(error);
	sonde_error_free(error);
	return is_absent ? nullptr : tracefs_open_error(number, name);
}

/*
 * The kernel lists a page at a time and resumes by position, so a deletion between two pages hides
 * some other line. Two equal reads show that none did.
 */
static struct sonde_error *read_steadily(int tracefs, const char *name, struct text *text)
{
	AUTO_TEXT struct text earlier = {};

	for (int reads = 0; reads < MAX_READS; reads++) {
		struct text spare = earlier;

		earlier = *text;
		*text = spare;
		TRY(read_if_present(tracefs, name, text));
		if (!strcmp(text_string(text), text_string(&earlier)))
			break;
	}
	return text_check(text);
}

struct sonde_error *listing_read(int tracefs, struct listing *listing)
{
	listing_free(listing);
	for (enum probe_kind kind = PROBE_KERNEL; kind <= PROBE_USER; kind++) {
		AUTO_TEXT struct text text = {};

		TRY(read_steadily(tracefs, control_file_name(kind), &text));
		TRY(listing_parse(listing, kind, text.bytes));
	}
	return nullptr;
}

struct profile_row {
	const char *name;
	uint64_t hits;
	uint64_t missed;
};

/* "NAME HITS MISSED" for a kprobe, "PATH NAME HITS" for a uprobe. */
static bool parse_row(char *line, enum probe_kind kind, struct profile_row *row)
{
	char *words[3], *rest = nullptr;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!(words[i] = strtok_r(i ? nullptr : line, " ", &rest)))
			return false;
	row->name = words[kind == PROBE_USER];
	row->hits = strtoull(words[kind == PROBE_USER ? 2 : 1], nullptr, 10);
	row->missed = kind == PROBE_USER ? 0 : strtoull(words[2], nullptr, 10);
	return true;
}

/* Gives the row to the first event of its name among the sites from *next on. */
static bool add_row(struct listing *listing, enum probe_kind kind, const struct profile_row *row,
		    size_t *next)
{
	for (size_t i = *next; i < listing->sites.count; i++) {
		struct listed_event *event = listing->sites.items[i]->event;

		if (event->kind == kind && !strcmp(event->name, row->name)) {
			event->hits += row->hits;
			event->missed += row->missed;
			*next = i + 1;
			return true;
		}
	}
	return false;
}

/*
 * A row does not name its group, but the rows are in the order of the listing's lines. Probes that
 * are newer than the listing come last, and each of their rows costs a search in vain.
 */
void listing_parse_counts(struct listing *listing, enum probe_kind kind, char *text)
{
	struct profile_row row;
	size_t next = 0, unknown_rows = 0;

	for (char *line; unknown_rows < MAX_UNKNOWN_ROWS && (line = next_line(&text));)
		if (parse_row(line, kind, &row))
			unknown_rows += !add_row(listing, kind, &row, &next);
}

struct sonde_error *listing_read_counts(int tracefs, struct listing *listing)
{
	AUTO_TEXT struct text text = {};

	for (enum probe_kind kind = PROBE_KERNEL; kind <= PROBE_USER; kind++) {
		TRY(read_if_present(tracefs,
				    kind == PROBE_KERNEL ? "kprobe_profile" : "uprobe_profile",
				    &text));
		listing_parse_counts(listing, kind, text.length ? text.bytes : nullptr);
	}
	return nullptr;
}

void listing_free(struct listing *listing)
{
	HASH_CLEAR(hh, listing->events);
	vec_free(&listing->sites);
	arena_free(&listing->arena);
}
