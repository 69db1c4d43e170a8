#include "tracefs/definition.h"

#include <errno.h>
#include <inttypes.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Leaves most of a line to the fetches. */
enum { MAX_PATH_IN_LINE = 512 };

void place_format(const struct probe_place *place, struct text *line)
{
	if (place->kind == PROBE_USER) {
		text_printf(line, "%s:0x%" PRIx64, place->path, place->offset);
		if (place->semaphore)
			text_printf(line, "(0x%" PRIx64 ")", place->semaphore);
	} else if (place->symbol) {
		if (place->module)
			text_printf(line, "%s:", place->module);
		text_printf(line, "%s+%" PRIu64, place->symbol, place->offset);
	} else {
		text_printf(line, "0x%" PRIx64, place->offset);
	}
}

void definition_format(const struct definition *definition, const char *group, const char *event,
		       struct text *line)
{
	const struct probe_place *place = &definition->place;

	text_add_char(line, place->is_return ? 'r' : 'p');
	if (place->kind == PROBE_KERNEL && place->is_return && place->max_active)
		text_add_unsigned(line, place->max_active);
	text_printf(line, ":%s/%s ", group, event);
	place_format(place, line);
	definition_format_fetches(definition, line);
}

void definition_format_fetches(const struct definition *definition, struct text *line)
{
	for (size_t i = 0; i < definition->fetch_count; i++) {
		const struct fetch *fetch = &definition->fetches[i];

		text_printf(line, " %s=%s", fetch->name, fetch->fetch);
		if (fetch->type)
			text_printf(line, ":%s", fetch->type);
	}
}

/* The kernel cuts a line at '#' and splits it at white space, which for it includes 0xa0. */
static bool is_word(const char *text)
{
	for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
		if (*byte <= ' ' || *byte == '#' || *byte == 0x7f || *byte == 0xa0)
			return false;
	return *text != '\0';
}

bool definition_can_hold_path(const char *path)
{
	return is_word(path) && strchr(path, '/') && strlen(path) <= MAX_PATH_IN_LINE;
}

static struct sonde_error *check_word(const char *what, const char *text)
{
	if (!text || is_word(text))
		return nullptr;
	return sonde_error_new(SONDE_ERROR_REJECTED,
			       "tracefs cannot take the %s '%s': it must be one word, without '#'",
			       what, text);
}

static struct sonde_error *check_name(const char *what, const char *name, const char *characters,
				      size_t limit)
{
	size_t length = strspn(name, characters);

	if (length && length <= limit && !name[length])
		return nullptr;
	return sonde_error_new(
		SONDE_ERROR_REJECTED,
		"tracefs cannot take the %s '%s': it must be 1 to %zu letters, digits and '_'",
		what, name, limit);
}

struct sonde_error *definition_check(const struct definition *definition, const char *group,
				     const char *event)
{
	TRY(check_name("group", group, NAME_CHARACTERS "-", MAX_EVENT_NAME));
	TRY(check_name("event name", event, NAME_CHARACTERS, MAX_EVENT_NAME));
	TRY(check_word("module", definition->place.module));
	TRY(check_word("symbol", definition->place.symbol));
	/* Some kernels would drop the rest without a word. */
	if (definition->fetch_count > MAX_FIELDS)
		return sonde_error_new(SONDE_ERROR_LIMIT, "a probe can have at most %d fields",
				       MAX_FIELDS);
	for (size_t i = 0; i < definition->fetch_count; i++) {
		const struct fetch *fetch = &definition->fetches[i];

		TRY(check_name("field name", fetch->name, NAME_CHARACTERS, MAX_FIELD_NAME));
		TRY(check_word("fetch", fetch->fetch));
		TRY(check_word("type", fetch->type));
	}
	return nullptr;
}

/* Ends text at the last separator and returns what followed, or NULL. */
static char *cut_at_last(char *text, char separator)
{
	char *found = strrchr(text, separator);

	if (found)
		*found++ = '\0';
	return found;
}

static bool parse_unsigned(const char *text, uint64_t *number)
{
	char *end;

	if (!text || *text < '0' || *text > '9')
		return false;
	errno = 0;
	*number = strtoull(text, &end, starts_with(text, "0x") ? 16 : 10);
	return !errno && !*end;
}

/* p:GROUP/EVENT or r[N]:GROUP/EVENT */
static bool parse_head(char *word, struct parsed_definition *parsed)
{
	struct probe_place *place = &parsed->definition.place;
	uint64_t max_active = 0;

	parsed->event = cut_at_last(word, '/');
	parsed->group = cut_at_last(word, ':');
	if (!parsed->event || !parsed->group || (*word != 'p' && *word != 'r'))
		return false;
	if (word[1] && (!parse_unsigned(word + 1, &max_active) || max_active > UINT32_MAX))
		return false;
	place->is_return = *word == 'r';
	place->max_active = (uint32_t)max_active;
	return *parsed->event && *parsed->group;
}

static bool parse_user_place(char *word, struct probe_place *place)
{
	char *offset = cut_at_last(word, ':');
	char *semaphore = offset ? cut_at_last(offset, '(') : nullptr;

	place->path = word;
	if (semaphore &&
	    (!cut_at_last(semaphore, ')') || !parse_unsigned(semaphore, &place->semaphore)))
		return false;
	return parse_unsigned(offset, &place->offset);
}

static bool parse_kernel_place(char *word, struct probe_place *place)
{
	/* Early in a boot the kernel prints "0x(____ptrval____)": the address then stays 0. */
	if (starts_with(word, "0x")) {
		(void)parse_unsigned(word, &place->offset);
		return true;
	}
	const char *offset = cut_at_last(word, '+');
	const char *symbol = cut_at_last(word, ':');

	place->module = symbol ? word : nullptr;
	place->symbol = symbol ? symbol : word;
	return !offset || parse_unsigned(offset, &place->offset);
}

static bool parse_fetch(char *word, struct fetch *fetch)
{
	fetch->name = strsep(&word, "=");
	fetch->fetch = strsep(&word, ":");
	fetch->type = word;
	return fetch->fetch != nullptr;
}

static bool parse_words(char *rest, struct fetch *fetches, struct parsed_definition *parsed)
{
	struct definition *definition = &parsed->definition;

	if (!parse_head(strsep(&rest, " "), parsed) || !rest)
		return false;
	char *place = strsep(&rest, " ");
	if (definition->place.kind == PROBE_USER ? !parse_user_place(place, &definition->place)
						 : !parse_kernel_place(place, &definition->place))
		return false;
	definition->fetches = fetches;
	while (rest)
		if (!parse_fetch(strsep(&rest, " "), &fetches[definition->fetch_count++]))
			return false;
	return true;
}

struct sonde_error *definition_parse(const char *line, enum probe_kind kind, struct arena *arena,
				     struct parsed_definition *parsed)
{
	size_t spaces = 0;

	for (const char *space = line; (space = strchr(space, ' ')); space++)
		spaces++;
	char *copy = arena_strdup(arena, line);
	struct fetch *fetches = ARENA_ARRAY(arena, struct fetch, spaces);

	TRY_ALLOC(copy && fetches);
	*parsed = (struct parsed_definition){ .definition.place.kind = kind };
	if (!parse_words(copy, fetches, parsed))
		return sonde_error_new(SONDE_ERROR_CORRUPT, "not a probe's definition: %s", line);
	return nullptr;
}
