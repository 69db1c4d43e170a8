#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/util.h"

enum { FIRST_BLOCK_SIZE = 4000, LARGEST_GROWN_BLOCK_SIZE = 1 << 20 };

/* Tests give each allocation its own block, so that it can fail and ASan sees where it ends. */
#ifndef ARENA_IS_EXACT
#define ARENA_IS_EXACT false
#endif

struct arena_block {
	struct arena_block *older;
	size_t size;
	alignas(max_align_t) char bytes[];
};

static bool add_block(struct arena *arena, size_t needed)
{
	size_t grown = arena->newest ? arena->newest->size * 2 : FIRST_BLOCK_SIZE;
	size_t size = ARENA_IS_EXACT ? needed : MAX(needed, MIN(grown, LARGEST_GROWN_BLOCK_SIZE));
	struct arena_block *block = malloc(sizeof(*block) + size);

	if (!block)
		return false;
	block->older = arena->newest;
	block->size = size;
	*arena = (struct arena){ .newest = block };
	return true;
}

static void *reserve(struct arena *arena, size_t size)
{
	if (size > SIZE_MAX / 4)
		return nullptr;
	if (ARENA_IS_EXACT)
		return add_block(arena, size) ? arena->newest->bytes : nullptr;
	size = roundup(size, alignof(max_align_t));
	if ((!arena->newest || arena->newest->size - arena->used < size) && !add_block(arena, size))
		return nullptr;
	arena->used += size;
	return arena->newest->bytes + arena->used - size;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
	size_t total;

	if (ckd_mul(&total, count, size))
		return nullptr;
	void *memory = reserve(arena, total);
	return memory ? memset(memory, 0, total) : nullptr;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	void *copy = reserve(arena, size);

	return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_copy(arena, text, strlen(text) + 1);
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
	length = strnlen(text, length);
	char *copy = arena_alloc(arena, length + 1, 1);
	return copy ? memcpy(copy, text, length) : nullptr;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list list;

	va_start(list, format);
	int length = vsnprintf(nullptr, 0, format, list);
	va_end(list);
	char *text = length < 0 ? nullptr : reserve(arena, (size_t)length + 1);
	if (!text)
		return nullptr;
	va_start(list, format);
	(void)vsnprintf(text, (size_t)length + 1, format, list);
	va_end(list);
	return text;
}

struct sonde_error *arena_keep(struct arena *arena, const char **string)
{
	if (*string) {
		*string = arena_strdup(arena, *string);
		TRY_ALLOC(*string);
	}
	return nullptr;
}

static void free_blocks(struct arena_block *block)
{
	while (block) {
		struct arena_block *older = block->older;

		free(block);
		block = older;
	}
}

void arena_reset(struct arena *arena)
{
	if (arena->newest) {
		free_blocks(arena->newest->older);
		arena->newest->older = nullptr;
	}
	arena->used = 0;
}

void arena_free(struct arena *arena)
{
	free_blocks(arena->newest);
	*arena = (struct arena){};
}
