/*
 * Most arguments are a number or an array of characters that is one field, and most hits show at a
 * glance that the kernel read it. A shortcut is such a recipe bound to the event's layout. It gives
 * what recipe_evaluate() would, several times faster, or else nothing.
 */
#ifndef VALUE_SHORTCUT_H
#define VALUE_SHORTCUT_H

#include "value/reading.h"

enum { MAX_HOPS = 4 };

/* A pointer on the way. It is sound if it leads into one page, which its witness has read. */
struct hop {
	/* In the record: the pointer, and the locators of the witness and of the next string. */
	uint32_t pointer_at, witness_at, next_at;
	/* From the pointer: the first and last bytes that were read, and the witness. */
	int64_t first, last, witness;
};

struct shortcut {
	uint64_t least_record_size; /* UINT64_MAX where there is no shortcut */
	struct hop hops[MAX_HOPS];
	size_t hop_count;
	const struct shape *shape;
	uint32_t at;			 /* the characters, or a word that ends with the number */
	uint8_t bits_above, bits_around; /* the number, in that word */
	bool is_signed;
	uint64_t addend; /* only to a whole word, such as the address of a frame */
	/* Only as.bits differs from the model, from hit to hit. */
	bool is_bare;
	struct sonde_value model;
};

void shortcut_prepare(const struct argument_recipe *argument, const struct field_layout *fields,
		      struct shortcut *shortcut);

static inline bool hop_is_sound(const struct hop *hop, const struct raw_record *record)
{
	uint64_t pointer = little_endian(record->bytes + hop->pointer_at, sizeof(pointer));
	uint64_t first = pointer + (uint64_t)hop->first;

	return pointer &&
	       ((first ^ (pointer + (uint64_t)hop->last)) |
		(first ^ (pointer + (uint64_t)hop->witness))) < SMALLEST_PAGE &&
	       stored_length(record, locator_at(record->bytes + hop->witness_at),
			     locator_at(record->bytes + hop->next_at));
}

/* False, with value untouched, says nothing about the hit. */
static inline bool shortcut_take(const struct shortcut *shortcut, const struct raw_record *record,
				 struct sonde_value *value)
{
	if (record->size < shortcut->least_record_size)
		return false;
	for (size_t i = 0; i < shortcut->hop_count; i++)
		if (!hop_is_sound(&shortcut->hops[i], record))
			return false;

	const uint8_t *bytes = record->bytes + shortcut->at;
	uint64_t word = (little_endian(bytes, sizeof(word)) + shortcut->addend)
			<< shortcut->bits_above;
	uint64_t bits = shortcut->is_signed ? (uint64_t)((int64_t)word >> shortcut->bits_around)
					    : word >> shortcut->bits_around;

	*value = shortcut->model;
	if (shortcut->is_bare)
		value->as.bits = bits;
	else if (shortcut->shape->kind == SHAPE_CHARACTERS)
		shape_set_characters(shortcut->shape, (const char *)bytes, value);
	else
		shape_set_number(shortcut->shape, bits, value);
	return true;
}

#endif
