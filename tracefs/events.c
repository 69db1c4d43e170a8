#include "tracefs/events.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"

enum { MAX_FORMAT_SIZE = 1 << 20 };

struct event_path {
	char text[3 * NAME_MAX + sizeof("instances//events///format")];
};

static struct event_path path_of(const char *folder, struct event_name event, const char *file)
{
	struct event_path path;

	snprintf(path.text, sizeof(path.text), "%s/events/%s/%s/%s", folder, event.group,
		 event.name, file);
	return path;
}

bool event_exists(int tracefs, struct event_name event)
{
	return !faccessat(tracefs, path_of(".", event, "").text, F_OK, AT_EACCESS);
}

static struct sonde_error *read_event_file(int tracefs, struct event_name event, const char *file,
					   struct text *text)
{
	return error_within(
		file_read(tracefs, path_of(".", event, file).text, MAX_FORMAT_SIZE, text), "%s:%s",
		event.group, event.name);
}

struct sonde_error *event_read_id(int tracefs, struct event_name event, uint64_t *id)
{
	AUTO_TEXT struct text text = {};

	TRY(read_event_file(tracefs, event, "id", &text));
	*id = strtoull(text_string(&text), nullptr, 10);
	return nullptr;
}

struct sonde_error *event_read_format(int tracefs, struct event_name event, struct text *format)
{
	return read_event_file(tracefs, event, "format", format);
}

/* Appends prefix + NAME for the matching subfolders, sorted. A folder that has gone has none. */
static struct sonde_error *list_folders(int tracefs, const char *path, const char *pattern,
					const char *prefix, struct arena *arena,
					struct string_vec *names)
{
	struct sonde_error *error = nullptr;
	struct dirent **entries;
	int count = scandirat(tracefs, path, &entries, nullptr, alphasort);

	if (count < 0)
		return errno == ENOENT
			       ? nullptr
			       : sonde_error_from_errno(errno, "cannot list %s in tracefs", path);
	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];

		if (error || entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, "..") || fnmatch(pattern, entry->d_name, 0))
			continue;
		const char *name = arena_printf(arena, "%s%s", prefix, entry->d_name);
		error = name ? VEC_PUSH(names, name) : sonde_error_no_memory();
	}
	free(entries);
	return error;
}

struct sonde_error *events_matching(int tracefs, struct event_name pattern, struct arena *arena,
				    struct event_name_vec *events)
{
	AUTO_VEC struct string_vec groups = {};

	TRY(list_folders(tracefs, "events", pattern.group, "", arena, &groups));
	VEC_FOR_EACH(group, &groups) {
		AUTO_VEC struct string_vec names = {};
		const char *path = arena_printf(arena, "events/%s", *group);

		TRY_ALLOC(path);
		TRY(list_folders(tracefs, path, pattern.name, "", arena, &names));
		VEC_FOR_EACH(name, &names)
			TRY(VEC_PUSH(events, (struct event_name){ *group, *name }));
	}
	return nullptr;
}

/* An enable file reads "0", "1" or, for a mixture, "X"; with a star if a trigger holds the event.
 */
static bool is_enabled(int tracefs, const char *path)
{
	AUTO_CLOSE int fd = openat(tracefs, path, O_RDONLY | O_CLOEXEC);
	char state[2];

	return fd >= 0 && read(fd, state, sizeof(state)) == sizeof(state) &&
	       (state[0] != '0' || state[1] == '*');
}

struct sonde_error *instances_in_use(int tracefs, struct arena *arena, struct string_vec *folders)
{
	AUTO_VEC struct string_vec all = {};

	TRY(VEC_PUSH(&all, "."));
	TRY(list_folders(tracefs, "instances", "*", "instances/", arena, &all));
	VEC_FOR_EACH(folder, &all)
		if (is_enabled(tracefs,
			       path_of(*folder, (struct event_name){ ".", "." }, "enable").text))
			TRY(VEC_PUSH(folders, *folder));
	return nullptr;
}

bool instance_uses(int tracefs, const char *folder, struct event_name event)
{
	return is_enabled(tracefs, path_of(folder, event, "enable").text);
}
