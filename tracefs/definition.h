/* The lines of kprobe_events and uprobe_events. */
#ifndef TRACEFS_DEFINITION_H
#define TRACEFS_DEFINITION_H

#include "base/text.h"

enum {
	MAX_EVENT_NAME = 63,
	MAX_FIELD_NAME = 32,
	MAX_FETCH_TEXT = 63, /* FETCH:TYPE */
	MAX_FIELDS = 128,
	MAX_ARRAY_FETCH = 64,
	MAX_DEFINITION_LINE = 4094,
};

enum probe_kind { PROBE_KERNEL, PROBE_USER };

struct probe_place {
	enum probe_kind kind;
	bool is_return;
	/* Kernel: [module:]symbol+offset, or with no symbol the address offset. */
	const char *module;
	const char *symbol;
	uint32_t max_active; /* of a return probe; 0 for the kernel's default */
	/* User: path:offset(semaphore), both as file offsets. */
	const char *path;
	uint64_t offset;
	uint64_t semaphore;
};

/* NAME=FETCH:TYPE */
struct fetch {
	const char *name;
	const char *fetch;
	const char *type; /* NULL for the kernel's default */
};

struct definition {
	struct probe_place place;
	const struct fetch *fetches;
	size_t fetch_count;
};

/* One line, without its newline. A path that tracefs cannot take is shown as it is. */
void definition_format(const struct definition *definition, const char *group, const char *event,
		       struct text *line);

/* The parts of that line. Each fetch has a space before it. */
void place_format(const struct probe_place *place, struct text *line);
void definition_format_fetches(const struct definition *definition, struct text *line);

/* Whether tracefs would read path as one word that names a file. */
bool definition_can_hold_path(const char *path);

/* Refuses any part, other than the path, that tracefs would not read as the one thing it is. */
struct sonde_error *definition_check(const struct definition *definition, const char *group,
				     const char *event);

struct parsed_definition {
	const char *group;
	const char *event;
	struct definition definition;
};

/* Reads a line of the listing of kind. SONDE_ERROR_CORRUPT for what is not a definition. */
struct sonde_error *definition_parse(const char *line, enum probe_kind kind, struct arena *arena,
				     struct parsed_definition *parsed);

#endif
