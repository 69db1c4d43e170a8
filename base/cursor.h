/*
 * The one place where reads of untrusted bytes are checked. A read past the end gives zeros and
 * marks the cursor, so a parser reads a whole structure and then tests `overrun` once.
 */
#ifndef BASE_CURSOR_H
#define BASE_CURSOR_H

#include "base/error.h"
#include "base/util.h"

struct cursor {
	const uint8_t *start;
	const uint8_t *next;
	const uint8_t *end;
	bool swapped; /* the data's byte order is not this machine's */
	bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	const uint8_t *start = bytes ? bytes : (const void *)"";

	return (struct cursor){ .start = start, .next = start, .end = start + size };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->next);
}

static inline size_t cursor_offset(const struct cursor *cursor)
{
	return (size_t)(cursor->next - cursor->start);
}

/* Steps over size bytes and returns them, or NULL. */
static inline const void *cursor_bytes(struct cursor *cursor, uint64_t size)
{
	if (__builtin_expect(size > cursor_left(cursor), 0)) {
		cursor->next = cursor->end;
		cursor->overrun = true;
		return nullptr;
	}
	cursor->next += size;
	return cursor->next - size;
}

static inline const void *cursor_array(struct cursor *cursor, uint64_t count, uint64_t item_size)
{
	uint64_t size;

	return cursor_bytes(cursor, ckd_mul(&size, count, item_size) ? UINT64_MAX : size);
}

static inline void cursor_seek(struct cursor *cursor, uint64_t offset)
{
	cursor->next = cursor->start;
	(void)cursor_bytes(cursor, offset);
}

/* Steps over size bytes and returns a cursor over only those. */
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t size)
{
	const void *bytes = cursor_bytes(cursor, size);
	struct cursor slice = cursor_over(bytes, bytes ? size : 0);

	slice.swapped = cursor->swapped;
	slice.overrun = !bytes;
	return slice;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	const uint8_t *byte = cursor_bytes(cursor, 1);

	/* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): cursor_bytes() has checked. */
	return byte ? *byte : 0;
}

#define DEFINE_CURSOR_READ(bits) \
	static inline uint##bits##_t cursor_u##bits(struct cursor *cursor) \
	{ \
		uint##bits##_t value = 0; \
		const void *bytes = cursor_bytes(cursor, sizeof(value)); \
\
		if (bytes) \
			memcpy(&value, bytes, sizeof(value)); \
		return cursor->swapped ? __builtin_bswap##bits(value) : value; \
	}
DEFINE_CURSOR_READ(16)
DEFINE_CURSOR_READ(32)
DEFINE_CURSOR_READ(64)

/* size is 1, 2, 4 or 8; any other is an overrun. */
static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
	switch (size) {
	case 1:
		return cursor_u8(cursor);
	case 2:
		return cursor_u16(cursor);
	case 4:
		return cursor_u32(cursor);
	case 8:
		return cursor_u64(cursor);
	default:
		(void)cursor_bytes(cursor, UINT64_MAX);
		return 0;
	}
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;
	unsigned int shift = 0;
	uint8_t byte;

	do {
		byte = cursor_u8(cursor);
		if (shift < 64) {
			value |= (uint64_t)(byte & 0x7f) << shift;
			shift += 7;
		}
	} while (byte & 0x80);
	return is_signed && shift < 64 ? (uint64_t)sign_extend(value, shift) : value;
}

static inline uint64_t cursor_uleb128(struct cursor *cursor)
{
	return cursor_leb128(cursor, false);
}

static inline int64_t cursor_sleb128(struct cursor *cursor)
{
	return (int64_t)cursor_leb128(cursor, true);
}

/* A terminated string; "" if the data ends first. */
static inline const char *cursor_string(struct cursor *cursor)
{
	size_t length = strnlen((const char *)cursor->next, cursor_left(cursor));
	const char *string = cursor_bytes(cursor, length + 1);

	return string ? string : "";
}

static inline struct sonde_error *cursor_check(const struct cursor *cursor, const char *what)
{
	if (!cursor->overrun)
		return nullptr;
	return sonde_error_new(SONDE_ERROR_CORRUPT, "%s ends too early, after %zu bytes", what,
			       cursor_offset(cursor));
}

#endif
