#include "tracefs/control.h"

#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "tracefs/mount.h"
#include "tracefs/running.h"

enum {
	MAX_ERROR_LOG = 1 << 20,
	/* Older kernels log only the start of a command. */
	COMPARED_COMMAND_LENGTH = 200,
};

const char *control_file_name(enum probe_kind kind)
{
	return kind == PROBE_KERNEL ? "kprobe_events" : "uprobe_events";
}

static struct sonde_error *open_control(int tracefs, enum probe_kind kind, int *fd)
{
	/* Never O_TRUNC, which deletes everybody's probes. */
	*fd = openat(tracefs, control_file_name(kind), O_WRONLY | O_APPEND | O_CLOEXEC);
	if (*fd >= 0)
		return nullptr;
	if (errno != ENOENT)
		return tracefs_open_error(errno, control_file_name(kind));
	if (kind == PROBE_KERNEL)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_UNSUPPORTED, "this kernel has no kprobes"),
			"use a kernel built with CONFIG_KPROBE_EVENTS; probes in programs (-x) do "
			"not need it");
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_UNSUPPORTED, "this kernel has no uprobes"),
		"use a kernel built with CONFIG_UPROBE_EVENTS");
}

/* Returns errno, or 0. The kernel takes the end of a write as the end of the line. */
static int write_line(int fd, const char *line)
{
	return write(fd, line, strlen(line)) < 0 ? errno : 0;
}

static void add_word_under_caret(const char *command, const char *caret_line, struct text *reason)
{
	size_t start = strspn(caret_line, " ");

	if (caret_line[start] != '^' || start >= strcspn(command, "\n"))
		return;
	while (start && command[start - 1] != ' ')
		start--;
	text_printf(reason, ", at '%.*s'", (int)strcspn(command + start, " \n"), command + start);
}

/* An entry is "[TIME] WHO: error: TEXT", "  Command: LINE" and a line with a caret. */
void error_log_reason(const char *before, const char *after, const char *line, struct text *reason)
{
	static const char command_mark[] = "\n  Command: ", error_mark[] = ": error: ";

	for (const char *mark = after; (mark = strstr(mark, command_mark)); mark++) {
		const char *command = mark + strlen(command_mark);
		const char *previous = memrchr(after, '\n', (size_t)(mark - after));
		const char *head = previous ? previous + 1 : after;
		size_t head_length = (size_t)(mark - head);
		const char *text = memmem(head, head_length, error_mark, strlen(error_mark));
		const char *caret_line = strchr(command, '\n');

		if (!text || memmem(before, strlen(before), head, head_length) ||
		    strncmp(command, line, MIN(strlen(line), COMPARED_COMMAND_LENGTH)))
			continue;
		text += strlen(error_mark);
		text_add_bytes(reason, text, (size_t)(mark - text));
		if (caret_line)
			add_word_under_caret(mark + 1, caret_line + 1, reason);
		return;
	}
}

/* The kernel logs one text for every address that it refuses; only errno tells them apart. */
static const char *meaning_of(int number, enum probe_kind kind)
{
	switch (number) {
	case EILSEQ:
		return "no instruction that can be probed starts there";
	case EOPNOTSUPP:
		return "the kernel cannot step over that instruction";
	case EADDRNOTAVAIL:
		return "several symbols have that name";
	case EEXIST:
		return "another event has that name, or this site";
	case ENOENT:
		return kind == PROBE_USER ? "no such file" : "no such symbol";
	default:
		return strerror(number);
	}
}

/*
 * The log is shared and some refusals leave no entry, so an entry counts only if it is new. Writing
 * a refused line again is cheaper than reading the log before every line.
 */
static struct sonde_error *explain_refusal(int tracefs, int fd, enum probe_kind kind,
					   const char *line)
{
	AUTO_TEXT struct text before = {}, after = {}, reason = {};

	TRY(error_tolerate(file_read(tracefs, "error_log", MAX_ERROR_LOG, &before)));
	int number = write_line(fd, line);
	if (!number)
		return nullptr;
	if (number == EPERM)
		TRY(lockdown_check());
	if (number == EPERM || number == EACCES || number == ENOMEM)
		return sonde_error_from_errno(number, "cannot write to %s",
					      control_file_name(kind));
	TRY(error_tolerate(file_read(tracefs, "error_log", MAX_ERROR_LOG, &after)));
	error_log_reason(text_string(&before), text_string(&after), line, &reason);
	if (!reason.length)
		text_add(&reason, meaning_of(number, kind));
	else if (number != EINVAL)
		text_printf(&reason, " (%s)", meaning_of(number, kind));
	TRY(text_check(&reason));
	return sonde_error_with_hint(sonde_error_new(SONDE_ERROR_REJECTED,
						     "the kernel refused the probe: %s",
						     text_string(&reason)),
				     "the definition was: %s", line);
}

struct sonde_error *control_define(int tracefs, const struct definition *definition,
				   const char *group, const char *event)
{
	struct definition written = *definition;
	const struct probe_place *place = &definition->place;
	AUTO_CLOSE int control = -1, file = -1;
	AUTO_TEXT struct text line = {};
	char alias[32];

	TRY(definition_check(definition, group, event));
	TRY(open_control(tracefs, place->kind, &control));
	/* The kernel resolves the path once, during the write. */
	if (place->kind == PROBE_USER && !definition_can_hold_path(place->path)) {
		file = open(place->path, O_PATH | O_CLOEXEC);
		if (file < 0)
			return sonde_error_from_errno(errno, "cannot open %s", place->path);
		snprintf(alias, sizeof(alias), "/proc/self/fd/%d", file);
		written.place.path = alias;
	}
	definition_format(&written, group, event, &line);
	TRY(text_check(&line));
	if (line.length > MAX_DEFINITION_LINE)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_LIMIT,
					"the definition is longer than tracefs's limit of %d bytes",
					MAX_DEFINITION_LINE),
			"ask for fewer arguments");
	if (!write_line(control, text_string(&line)))
		return nullptr;
	return explain_refusal(tracefs, control, place->kind, text_string(&line));
}

struct sonde_error *control_delete(int tracefs, enum probe_kind kind, const char *group,
				   const char *event)
{
	/* Not on the heap: undoing must work when memory has run out. */
	char line[2 * MAX_EVENT_NAME + sizeof("-:/")];
	AUTO_CLOSE int control = -1;

	/* Without its name, the line would delete the whole group. */
	TRY(definition_check(&(struct definition){}, group, event));
	TRY(open_control(tracefs, kind, &control));
	snprintf(line, sizeof(line), "-:%s/%s", group, event);
	int number = write_line(control, line);
	if (number == EBUSY)
		return sonde_error_new(SONDE_ERROR_BUSY, "%s:%s is in use", group, event);
	return number ? sonde_error_from_errno(number, "cannot delete %s:%s", group, event)
		      : nullptr;
}

bool control_delete_group(int tracefs, enum probe_kind kind, const char *group)
{
	char line[MAX_EVENT_NAME + sizeof("-:/")];
	AUTO_CLOSE int control = -1;
	AUTO_POINTER(sonde_error_free)
	struct sonde_error *error = definition_check(&(struct definition){}, group, "any")
					    ?: open_control(tracefs, kind, &control);

	snprintf(line, sizeof(line), "-:%s/", group);
	return !error && !write_line(control, line);
}
