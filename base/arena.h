/* Memory that is freed all at once. A zeroed arena is empty. Every call gives NULL on failure. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stddef.h>

struct arena {
	struct arena_block *newest;
	size_t used; /* bytes of the newest block */
};

/* Zeroed, aligned for any type, and not NULL for a count of 0. */
void *arena_alloc(struct arena *arena, size_t count, size_t size);
#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

void *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_strdup(struct arena *arena, const char *text);
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_printf(struct arena *arena, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Replaces *string, unless it is NULL, with a copy. */
struct sonde_error *arena_keep(struct arena *arena, const char **string);

/* Forgets everything, but keeps the newest block: for an arena that is used once per hit. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

#endif
