/*
 * A growing string. A zeroed one is empty. Appending never reports failure: the text remembers
 * that memory ran out, and text_check(), text_keep() or text_flush() says so once, at the end.
 */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/arena.h"
#include "base/error.h"
#include "base/util.h"

struct text {
	char *bytes; /* not terminated: see text_string() */
	size_t length;
	size_t capacity;
	bool failed;
};

bool text_grow(struct text *text, size_t extra);

/* Room for extra bytes and a terminator at the end, or NULL. The caller adds to length. */
static inline char *text_reserve(struct text *text, size_t extra)
{
	if (text->capacity - text->length <= extra && !text_grow(text, extra))
		return nullptr;
	if (!text->bytes)
		unreachable();
	return text->bytes + text->length;
}

/* Takes in what was written into reserved room. */
static inline void text_end_at(struct text *text, const char *end)
{
	text->length = (size_t)(end - text->bytes);
}

static inline void text_add_bytes(struct text *text, const void *bytes, size_t length)
{
	char *end = text_reserve(text, length);

	if (end && length) {
		memcpy(end, bytes, length);
		text->length += length;
	}
}

static inline void text_add(struct text *text, const char *string)
{
	text_add_bytes(text, string, strlen(string));
}

static inline void text_add_char(struct text *text, char character)
{
	text_add_bytes(text, &character, 1);
}

void text_add_repeated(struct text *text, char character, size_t count);
void text_printf(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Several times faster than printf, for what is written once per hit. Hex has no 0x. */
void text_add_unsigned(struct text *text, uint64_t value);
void text_add_signed(struct text *text, int64_t value);
void text_add_hex(struct text *text, uint64_t value);
/* Two digits a byte, as a build ID is written. */
void text_add_hex_bytes(struct text *text, const void *bytes, size_t size);
void text_add_padded(struct text *text, uint64_t value, size_t width, char padding);

/* 850ns, 14.2us, 1.25ms, 312ms, 75.0s: three digits, and never rounded up. */
void text_add_duration(struct text *text, uint64_t ns);

/* The text so far, terminated; valid until the next change. */
const char *text_string(struct text *text);

struct sonde_error *text_check(const struct text *text);

/* A copy in arena, or NULL if memory ran out at any time. */
const char *text_keep(struct text *text, struct arena *arena);

/* Hands the text to writer and empties it. */
struct sonde_error *text_flush(struct text *text, const struct sonde_writer *writer);

void text_free(struct text *text);
#define AUTO_TEXT AUTO(text_free)

#endif
