/* Where the bits of an object are at one site. */
#ifndef VALUE_LOCATION_H
#define VALUE_LOCATION_H

#include "value/expr.h"
#include "value/type.h"

enum piece_kind {
	PIECE_UNAVAILABLE,	/* reason */
	PIECE_MEMORY,		/* at the address expr */
	PIECE_VALUE,		/* expr itself, at most 64 bits: a register or a computation */
	PIECE_BYTES,		/* a constant */
	PIECE_IMPLICIT_POINTER, /* has no value, but points bit_offset bits into pointee */
};

/* A piece that is all of the object, whatever its size. */
#define WHOLE_OBJECT UINT64_MAX

struct piece {
	enum piece_kind kind;
	uint64_t bit_size;
	uint64_t bit_offset; /* into the memory, value or bytes */
	const struct expr *expr;
	const uint8_t *bytes;
	const struct location *pointee;
	const char *reason;
};

/* Pieces follow each other from the object's first bit; what lies past the last is unavailable. */
struct location {
	const struct piece *pieces;
	size_t count;
};

struct variable {
	const char *name;
	const struct type *type;
	struct location location;
	bool is_parameter;
	bool is_global;
};

/* Locations of one piece. An unavailable expr gives PIECE_UNAVAILABLE; NULL is out of memory. */
struct sonde_error *location_in_memory(struct arena *arena, const struct expr *address,
				       struct location *location);
struct sonde_error *location_of_value(struct arena *arena, const struct expr *value,
				      struct location *location);
struct sonde_error *location_unavailable(struct arena *arena, const char *reason,
					 struct location *location);

/* The location of a part: a member, an element or a bitfield. */
struct sonde_error *location_slice(struct arena *arena, struct location whole, uint64_t bit_offset,
				   uint64_t bit_size, struct location *part);

/* The reason, if no piece can be read; else NULL. */
const char *location_why_unavailable(struct location location);

#endif
