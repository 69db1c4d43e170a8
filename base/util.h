/* Small things that C lacks. */
#ifndef BASE_UTIL_H
#define BASE_UTIL_H

#include <stdckdint.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h> /* MIN, MAX, roundup */
#include <time.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define CONTAINER_OF(pointer, type, member) \
	((type *)(void *)((char *)(pointer) - offsetof(type, member)))

/* -1, 0 or 1, for qsort: a subtraction could overflow. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* The kernel's room for the name of a thread, with its terminator. */
enum { COMM_SIZE = 16 };

static inline uint64_t nanoseconds_of(struct timespec time)
{
	return (uint64_t)time.tv_sec * 1'000'000'000 + (uint64_t)time.tv_nsec;
}

/* Addresses from start up to, and not including, end. */
struct address_range {
	uint64_t start;
	uint64_t end;
};

static inline bool range_contains(struct address_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

/* NULL equals only NULL. */
static inline bool string_equals(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

static inline bool starts_with(const char *text, const char *prefix)
{
	/* Most of a binary's names differ at once, which is not worth a call. */
	return !*prefix || (*text == *prefix && strncmp(text, prefix, strlen(prefix)) == 0);
}

static inline bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

static inline const char *path_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static inline bool is_glob(const char *pattern)
{
	return strpbrk(pattern, "*?[") != nullptr;
}

/* Editors on Windows put one before UTF-8. */
static inline size_t byte_order_mark_length(const char *bytes, size_t length)
{
	return length >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

/* bits is 1 to 64. */
static inline int64_t sign_extend(uint64_t value, unsigned int bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static inline uint64_t low_bits(uint64_t value, unsigned int bits)
{
	return bits >= 64 ? value : value & ((UINT64_C(1) << bits) - 1);
}

#endif
