#include "session/journal.h"

#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "tracefs/control.h"

#define JOURNAL_NAME "journal"
#define JOURNAL_PATH STORE_PATH "/" JOURNAL_NAME

enum action {
	ACTION_ADDED,
	ACTION_REPLACED_PROBE, /* its stored form follows */
	ACTION_REPLACED_EVENT, /* its lines follow */
};

/* Of a fixed size, so that taking an add back needs no memory. */
struct step {
	uint32_t action;
	uint32_t kind;
	uint64_t payload_size;
	char group[MAX_EVENT_NAME + 1];
	char name[MAX_EVENT_NAME + 1];
};

struct sonde_error *journal_begin(int store, int *journal)
{
	*journal = openat(store, JOURNAL_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return *journal < 0 ? sonde_error_from_errno(errno, "cannot create " JOURNAL_PATH)
			    : nullptr;
}

struct sonde_error *journal_commit(int store)
{
	if (unlinkat(store, JOURNAL_NAME, 0))
		return sonde_error_from_errno(errno, "cannot remove " JOURNAL_PATH);
	return nullptr;
}

static struct sonde_error *append(int journal, enum action action, enum probe_kind kind,
				  struct event_name name, const struct text *payload)
{
	struct step step = { .action = action, .kind = kind, .payload_size = payload->length };

	TRY(text_check(payload));
	snprintf(step.group, sizeof(step.group), "%s", name.group);
	snprintf(step.name, sizeof(step.name), "%s", name.name);
	TRY(file_write_all(journal, &step, sizeof(step), JOURNAL_PATH));
	return file_write_all(journal, payload->bytes, payload->length, JOURNAL_PATH);
}

struct sonde_error *journal_note_added(int journal, const struct installation *installation)
{
	const struct planned_probe *probe = installation->probe;

	for (size_t i = 0; i < probe->event_count; i++)
		TRY(append(journal, ACTION_ADDED, planned_event_kind(&probe->events[i]),
			   installation->events[i].name, &(struct text){}));
	return nullptr;
}

struct sonde_error *journal_note_replaced(int journal, const struct stored_probe *stored)
{
	AUTO_TEXT struct text text = {};

	TRY(stored_probe_format(stored, &text));
	return append(journal, ACTION_REPLACED_PROBE, planned_event_kind(&stored->probe.events[0]),
		      stored->installation.events[0].name, &text);
}

struct sonde_error *journal_note_replaced_event(int journal, const struct listed_event *event)
{
	AUTO_TEXT struct text lines = {};

	for (const struct listed_site *site = event->sites; site; site = site->next)
		text_printf(&lines, "%s\n", site->line);
	return append(journal, ACTION_REPLACED_EVENT, event->kind,
		      (struct event_name){ event->group, event->name }, &lines);
}

struct sonde_error *restore_probe(int store, int tracefs, struct stored_probe *stored,
				  struct arena *arena)
{
	struct installation *installation = &stored->installation;
	AUTO_LISTING struct listing listing = {};

	/* Its offsets would now be into other code. */
	if (stored_probe_state(stored) != FILE_SAME)
		return nullptr;
	for (size_t i = 0; i < stored->probe.event_count; i++)
		installation->events[i].exists =
			event_exists(tracefs, installation->events[i].name);
	TRY(installation_define(tracefs, installation, arena));
	TRY(listing_read(tracefs, &listing));
	return store_save(store, tracefs, &listing, installation, stored->stamp);
}

static struct sonde_error *restore_event(int tracefs, const struct step *step, char *lines,
					 struct arena *arena)
{
	struct parsed_definition parsed;

	if (event_exists(tracefs, (struct event_name){ step->group, step->name }))
		return nullptr;
	for (const char *line; (line = next_line(&lines));) {
		TRY(definition_parse(line, step->kind, arena, &parsed));
		/* That path, and a hashed address, no longer say what they stood for. */
		const struct probe_place *place = &parsed.definition.place;
		if (place->path ? !starts_with(place->path, "/proc/self/") : !!place->symbol)
			TRY(control_define(tracefs, &parsed.definition, step->group, step->name));
	}
	return nullptr;
}

static struct sonde_error *undo_replacement(int store, int tracefs, int journal,
					    const struct step *step, off_t payload_offset)
{
	AUTO(arena_free) struct arena arena = {};
	char *payload = arena_alloc(&arena, step->payload_size + 1, 1);
	struct stored_probe stored = {};

	TRY_ALLOC(payload);
	if (pread(journal, payload, step->payload_size, payload_offset) < 0)
		return sonde_error_from_errno(errno, "cannot read " JOURNAL_PATH);
	if (step->action == ACTION_REPLACED_EVENT)
		return restore_event(tracefs, step, payload, &arena);
	TRY(stored_probe_parse(payload, step->payload_size, &arena, &stored));
	return restore_probe(store, tracefs, &stored, &arena);
}

/* A step that was not written in full was never taken. */
static bool read_step(int journal, off_t *offset, struct step *step)
{
	if (pread(journal, step, sizeof(*step), *offset) != sizeof(*step))
		return false;
	*offset += (off_t)sizeof(*step);
	if (step->payload_size > (uint64_t)(lseek(journal, 0, SEEK_END) - *offset))
		return false;
	*offset += (off_t)step->payload_size;
	step->group[MAX_EVENT_NAME] = step->name[MAX_EVENT_NAME] = '\0';
	/* The names become those of files. */
	return step->kind <= PROBE_USER && !strchr(step->group, '/') && !strchr(step->name, '/');
}

/* Whatever else goes wrong would go wrong again, and a journal that stays blocks every command. */
static struct sonde_error *only_shortage(struct sonde_error *error)
{
	return error_is_shortage(error) ? error : error_tolerate(error);
}

struct sonde_error *journal_undo(int store, int tracefs)
{
	AUTO_CLOSE int journal = store < 0 ? -1 : openat(store, JOURNAL_NAME, O_RDONLY | O_CLOEXEC);
	struct step step;

	if (journal < 0)
		return store < 0 || errno == ENOENT
			       ? nullptr
			       : sonde_error_from_errno(errno, "cannot open " JOURNAL_PATH);
	/* An event that somebody has opened in the meantime is theirs to keep. */
	for (off_t offset = 0; read_step(journal, &offset, &step);) {
		if (step.action != ACTION_ADDED)
			continue;
		TRY(only_shortage(control_delete(tracefs, step.kind, step.group, step.name)));
		store_forget(store, (struct event_name){ step.group, step.name });
	}
	for (off_t offset = 0; read_step(journal, &offset, &step);)
		if (step.action != ACTION_ADDED)
			TRY(only_shortage(undo_replacement(store, tracefs, journal, &step,
							   offset - (off_t)step.payload_size)));
	return journal_commit(store);
}
