/* The bits that one hit really holds. Each call returns why it has no result, or NULL. */
#ifndef VALUE_READING_H
#define VALUE_READING_H

#include <endian.h>

#include "value/recipe_parts.h"

#define REASON_NULL_POINTER "NULL pointer"
#define REASON_RECORD_FULL "an earlier string filled the record"
#define REASON_DAMAGED "the record does not fit its recipe"

struct evaluation {
	const struct value_recipe *recipe;
	const struct raw_record *record;
	struct arena *scratch;
};

struct captured_text {
	const char *bytes;
	size_t length;
	bool truncated;
};

/* The bytes of a field, or NULL if it lacks size of them. */
static inline const uint8_t *record_field(const struct raw_record *record, size_t field,
					  size_t size)
{
	struct field_layout layout = record->fields[field];

	if (size > layout.size || (size_t)layout.offset + size > record->size)
		return nullptr;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): a record with a size has bytes. */
	return record->bytes + layout.offset;
}

/* size is at most 8. Every target that sonde plans for is little-endian. */
static inline uint64_t little_endian(const uint8_t *bytes, size_t size)
{
	uint64_t word = 0;
	uint32_t half;

	/* Each in a variable of its own size: reading a word that was half written stalls. */
	if (size == sizeof(half)) {
		memcpy(&half, bytes, sizeof(half));
		return le32toh(half);
	}
	if (size == sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		return le64toh(word);
	}
	while (size--)
		word = word << 8 | bytes[size];
	return word;
}

struct locator {
	uint32_t offset;
	uint32_t length;
};

static inline struct locator locator_at(const uint8_t *bytes)
{
	uint32_t word = (uint32_t)little_endian(bytes, sizeof(word));

	return (struct locator){ word & 0xffff, word >> 16 };
}

/* Of a string with its terminator; 0 if the kernel could not read it. */
static inline uint32_t stored_length(const struct raw_record *record, struct locator own,
				     struct locator next)
{
	return own.offset && next.offset > own.offset && next.offset <= record->size
		       ? next.offset - own.offset
		       : 0;
}

const char *evaluate_word(const struct evaluation *evaluation, const struct expr *expr,
			  uint64_t *word);

/* 1 to 64 bits of the object. */
const char *evaluate_bits(const struct evaluation *evaluation, uint64_t bit_offset,
			  unsigned int bit_size, uint64_t *bits);

/* The text in a reading: up to its NUL or, if length is given, that many bytes. */
const char *evaluate_text(const struct evaluation *evaluation, uint32_t number,
			  const uint64_t *length, struct captured_text *text);

#endif
