#include "session/probe_list.h"

#include <fnmatch.h>

#include "probe/spec.h"

struct sonde_error *probe_list_new(struct sonde_probe_list **list)
{
	*list = calloc(1, sizeof(**list));
	TRY_ALLOC(*list);
	return nullptr;
}

struct sonde_error *probe_list_append(struct sonde_probe_list *list,
				      struct sonde_installed_probe **entry,
				      struct sonde_probe **view)
{
	*entry = ARENA_NEW(&list->arena, struct sonde_installed_probe);
	*view = ARENA_NEW(&list->arena, struct sonde_probe);
	TRY_ALLOC(*entry && *view);
	(*entry)->probe = *view;
	if (list->last) {
		list->last->next = *entry;
		list->last_view->next = *view;
	} else {
		list->first = *entry;
	}
	list->last = *entry;
	list->last_view = *view;
	return nullptr;
}

const struct sonde_installed_probe *sonde_probe_list_first(const struct sonde_probe_list *list)
{
	return list->first;
}

void sonde_probe_list_free(struct sonde_probe_list *list)
{
	if (!list)
		return;
	for (size_t i = 0; i < MAX_THREADS; i++)
		arena_free(&list->thread_arenas[i]);
	arena_free(&list->arena);
	free(list);
}

struct sonde_error *event_pattern_parse(const char *text, struct arena *arena,
					struct event_pattern *pattern)
{
	size_t length = strcspn(text, ":/");

	*pattern = (struct event_pattern){ .name = text };
	if (strpbrk(text, "&|(") || text[0] == '!')
		TRY(name_filter_parse(text, arena, &pattern->filter));
	if (!text[length])
		return nullptr;
	pattern->group = arena_strndup(arena, text, length);
	pattern->name = text + length + 1;
	TRY_ALLOC(pattern->group);
	return nullptr;
}

bool event_pattern_matches(struct event_pattern pattern, const struct listed_event *event)
{
	if (pattern.filter)
		return name_filter_matches(pattern.filter,
					   pattern.group ? event->full_name : event->name);
	return (!pattern.group || !fnmatch(pattern.group, event->group, 0)) &&
	       !fnmatch(pattern.name, event->name, 0);
}
