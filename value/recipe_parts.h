/*
 * The inside of a value recipe, in three layers:
 *
 *	readings  the fields that the kernel filled, and how to tell that it really did;
 *	chunks    the object's bits, in order, each computed from readings;
 *	a shape   what those bits mean.
 *
 * In a recipe's expressions, EXPR_FIELD counts readings and not the event's fields.
 */
#ifndef VALUE_RECIPE_PARTS_H
#define VALUE_RECIPE_PARTS_H

#include "value/expr.h"
#include "value/recipe.h"
#include "value/type.h"

enum {
	MAX_READINGS = 256,
	MAX_WITNESSES = 4,
	MAX_CHUNKS = 256,
	MAX_SHAPE_DEPTH = 16,
	MAX_READING_SIZE = 512,
	MAX_ENUMERATORS = 65536,
	MAX_SHAPE_COST = 8192, /* see shape_cost() */
	MAX_SHAPE_BITS = 1 << 20,
	/* No architecture has smaller pages, so memory is readable or not in units of this. */
	SMALLEST_PAGE = 4096,
};

/* The kernel packs strings one after the other: the next one's start tells what this one got. */
struct string_field {
	uint32_t field;
	uint32_t next;
};

/* A string field that is fetched only to learn whether size bytes at pointer + offset exist. */
struct witness {
	struct string_field string;
	int32_t offset;
	uint32_t size; /* 0 if there is no witness */
};

struct reading {
	uint32_t field;
	uint32_t size; /* the bytes that are used; 0 for a string */
	uint32_t unit; /* the kernel reads this many bytes at a time, and each read may fail */
	uint32_t next_string; /* of a string */
	/* A constant or an earlier reading. NULL if the fetch cannot fail. */
	const struct expr *pointer;
	int32_t offset;
	struct witness witnesses[MAX_WITNESSES];
};

/* Bits of a word or, if expr is a reading of more than 8 bytes, of that reading. */
struct chunk {
	const struct expr *expr;
	uint32_t bit_offset;
	uint32_t bit_size;
};

enum shape_kind {
	SHAPE_UNAVAILABLE, /* reason */
	SHAPE_INTEGER,	   /* up to 128 bits */
	SHAPE_BIG_ENDIAN,
	SHAPE_BOOL,
	SHAPE_FLOAT, /* IEEE 754's 16, 32, 64 or 128 bits, or x87's 80 */
	SHAPE_POINTER,
	SHAPE_ENUM,
	SHAPE_IP_ADDRESS, /* 32 or 128 bits */
	SHAPE_CHARACTERS, /* text in the object itself */
	SHAPE_STRING,	  /* text in a reading of its own */
	SHAPE_STRUCT,
	SHAPE_ARRAY, /* members[0], length times, bit_size apart */
	SHAPE_LIST,  /* an array whose elements each have a shape */
};

struct shape {
	enum shape_kind kind;
	enum sonde_display display;
	const char *name;
	uint32_t bit_offset; /* in the struct or array around it */
	uint32_t bit_size;
	bool is_signed;
	bool truncated; /* the object goes on */
	const char *reason;
	const struct shape *members;
	size_t member_count;
	uint32_t length;
	const struct enumerator *enumerators;
	size_t enumerator_count;
	/* Of a SHAPE_STRING. Without text_length it ends at a NUL. pointer tells NULL; it is
	 * optional. */
	uint32_t reading;
	const struct expr *pointer;
	const struct expr *text_length;
	const struct expr *first_byte; /* optional: it tells an empty string from an unread one */
};

struct value_recipe {
	const struct shape *shape;
	const struct chunk *chunks;
	size_t chunk_count;
	const struct reading *readings;
	size_t reading_count;
	/* A uprobe's failed read gives zeros; a kprobe's may leave the bytes of an earlier hit. */
	bool in_kernel;
	/* The event's last string field, which gets no bytes once the record is full. */
	uint32_t last_string;
	/* The first reading is the value, in a field of the value's own type. */
	bool is_named;
	/* Set by recipe_prepare(): a number that is the low bits of the first reading, unchecked.
	 */
	bool is_plain;
	/* Instead of all the above: one recipe for each CPU. */
	const struct value_recipe *per_cpu;
	size_t cpu_count;
};

/* About how many values a shape makes for each hit, given the sum for its members. */
static inline uint64_t shape_cost(const struct shape *shape, uint64_t members)
{
	if (shape->kind == SHAPE_CHARACTERS)
		return 1 + shape->bit_size / 64;
	return 1 + members * (shape->kind == SHAPE_ARRAY ? shape->length : 1);
}

static inline bool is_small_number(const struct shape *shape)
{
	return shape->bit_size <= 64 &&
	       (shape->kind == SHAPE_INTEGER || shape->kind == SHAPE_BIG_ENDIAN ||
		shape->kind == SHAPE_BOOL || shape->kind == SHAPE_POINTER ||
		shape->kind == SHAPE_ENUM);
}

/* These set all of value but its name. The first is for a small number. */
void shape_set_number(const struct shape *shape, uint64_t bits, struct sonde_value *value);
void shape_set_characters(const struct shape *shape, const char *bytes, struct sonde_value *value);

/* Call it when a recipe is complete. */
void recipe_prepare(struct value_recipe *recipe);

#endif
