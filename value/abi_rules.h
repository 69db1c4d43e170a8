/* What the calling conventions share. For value/abi*.c only. */
#ifndef VALUE_ABI_RULES_H
#define VALUE_ABI_RULES_H

#include "value/abi.h"

/* No convention spreads a value over more registers than Go's on arm64. */
enum { MAX_SCALARS = 32 };

struct scalar {
	const struct type *type;
	uint64_t bit_offset;
	uint64_t bit_size;
};

/* A type flattened to what decides how it is passed. */
struct shape {
	uint64_t size;
	uint64_t alignment;
	struct scalar scalars[MAX_SCALARS];
	size_t scalar_count;
	bool has_more_scalars;
	bool has_array; /* of more than one element */
	bool is_packed;
	bool is_nontrivial;
	bool is_unknown;
	unsigned int steps;
};

struct sonde_error *shape_of(const struct type *type, struct shape *shape);

/* Hands out registers and stack space to one value after another. */
struct allocator {
	struct arena *arena;
	const uint16_t *registers;
	size_t registers_left;
	size_t vectors_left;
	const struct expr *stack;
	uint64_t stack_used;
	/* Set once it is unknown what the values so far have taken. */
	bool is_lost;
};

struct piece take_register(struct allocator *allocator, uint64_t bit_size);
struct piece take_vector(struct allocator *allocator, uint64_t bit_size);
const struct expr *take_stack(struct allocator *allocator, uint64_t size, uint64_t alignment);
struct sonde_error *lose_track(struct allocator *allocator, struct location *location);

struct sonde_error *go_locate_result(const struct signature *signature, struct arena *arena,
				     struct location *location);

#endif
