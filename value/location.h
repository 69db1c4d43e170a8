/* Where the bits of an object are at one site. */
#ifndef VALUE_LOCATION_H
#define VALUE_LOCATION_H

#include "base/vec.h"
#include "value/expr.h"
#include "value/type.h"

#define REASON_OPTIMIZED_OUT "optimized out"
#define REASON_VECTOR_REGISTER "in a vector register"
#define REASON_X87_REGISTER "in an x87 register"
#define REASON_THREAD_LOCAL "thread-local, and probes cannot read the thread pointer"
#define REASON_NOT_SET "not set yet"
#define REASON_NOT_STORED "not stored in its place in the frame yet"
#define REASON_NOT_RETURNED "the function has not returned yet"
#define REASON_MODULE_PER_CPU "per-CPU in a module, at an offset chosen on loading"
#define REASON_TAIL_CALL "the function ends in a tail call"
#define REASON_IMPLICIT_POINTER "the pointer is optimized out, but not what it points to"

enum piece_kind {
	PIECE_UNAVAILABLE,	/* reason */
	PIECE_MEMORY,		/* at the address expr */
	PIECE_VALUE,		/* expr itself, at most 64 bits: a register or a computation */
	PIECE_BYTES,		/* a constant; never of size WHOLE_OBJECT */
	PIECE_IMPLICIT_POINTER, /* has no value, but points bit_offset bits into pointee */
};

/* A piece that is all of the object, whatever its size. */
static constexpr uint64_t WHOLE_OBJECT = UINT64_MAX;

struct piece {
	enum piece_kind kind;
	uint64_t bit_size;
	uint64_t bit_offset; /* into the memory, value or bytes */
	const struct expr *expr;
	const uint8_t *bytes;
	const struct location *pointee;
	const char *reason;
};
struct piece_vec VEC_OF(struct piece);

/* Pieces follow each other from the object's first bit; what lies past the last is unavailable. */
struct location {
	const struct piece *pieces;
	size_t count;
	/* Where the object lies in memory, if the pieces do not say so because some are stale. */
	const struct expr *home;
};

struct variable {
	const char *name;
	const struct type *type;
	struct location location;
	uint32_t bit_size; /* 0 unless it is a bitfield, as a member of `this` may be */
	bool is_parameter;
	bool is_global;
	bool is_discarded; /* this copy of its function has it nowhere */
};

/* An unavailable expr gives PIECE_UNAVAILABLE; a NULL one is out of memory. */
struct sonde_error *location_of_piece(struct arena *arena, struct piece piece,
				      struct location *location);
struct sonde_error *location_of_pieces(struct arena *arena, const struct piece_vec *pieces,
				       struct location *location);
struct sonde_error *location_in_memory(struct arena *arena, const struct expr *address,
				       struct location *location);
struct sonde_error *location_of_value(struct arena *arena, const struct expr *value,
				      struct location *location);
struct sonde_error *location_unavailable(struct arena *arena, const char *reason,
					 struct location *location);

/*
 * The location of a part: a member, an element or a bitfield. Its pieces add up to bit_size, and
 * one in memory has a bit_offset below 8. A bit_size of 0 means all the rest.
 */
struct sonde_error *location_slice(struct arena *arena, struct location whole, uint64_t bit_offset,
				   uint64_t bit_size, struct location *part);

/* Unavailable unless the object lies in one place in memory. NULL if memory ran out. */
const struct expr *location_address(struct arena *arena, struct location location);

/* The first 1 to 64 bits as one zero-extended word. NULL if memory ran out. */
const struct expr *location_read(struct arena *arena, struct location location, uint64_t bit_size);

/* The location of what a pointer or reference at this one points to. */
struct sonde_error *location_dereference(struct arena *arena, struct location pointer,
					 struct location *pointee);

/* Applies a substitution to every piece, and to what implicit pointers point to. */
struct sonde_error *location_substitute(struct arena *arena, struct substitution substitution,
					struct location *location);

/* Restates a location at a function's entry for its return: memory may have changed by then. */
struct sonde_error *location_after_return(struct arena *arena, struct location *location);

/* The reason, if no piece can be read; else NULL. */
const char *location_why_unavailable(struct location location);

#endif
