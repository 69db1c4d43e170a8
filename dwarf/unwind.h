/* Finding callers by call frame information. */
#ifndef DWARF_UNWIND_H
#define DWARF_UNWIND_H

#include "dwarf/binary.h"

/* Where the return address is, for code that is outside a frame that the frame pointer leads to. */
struct return_slot {
	enum {
		RETURN_SLOT_NONE, /* the frame pointer leads to it, or nothing is known */
		RETURN_SLOT_STACK,
		RETURN_SLOT_LINK_REGISTER,
	} kind;
	uint64_t offset; /* from the stack pointer */
};

struct return_slot return_slot_at(struct binary *binary, uint64_t address);

enum { UNWIND_REGISTERS = 32 };

/* A thread's registers and the top of its stack, as they were copied. */
struct thread_snapshot {
	uint64_t registers[UNWIND_REGISTERS]; /* by DWARF number */
	uint32_t known_registers;
	uint64_t pc;
	const uint8_t *stack; /* from the stack pointer up */
	size_t stack_size;
	/* Gives NULL for code that has no binary, and else the address that it has there. */
	struct sonde_error *(*binary_at)(void *context, uint64_t address, struct binary **binary,
					 uint64_t *link_address);
	void *context;
};

struct unwound_frame {
	uint64_t address;
	bool is_return_address;
};
struct unwound_vec VEC_OF(struct unwound_frame);

/* For one address space. first is any of its binaries; all must outlive the unwinder. */
struct unwinder;
struct sonde_error *unwinder_open(struct binary *first, struct unwinder **unwinder);
void unwinder_close(struct unwinder *unwinder);

/* Fills frames with the pc and its callers, as far as they can be found, but with at most most. */
struct sonde_error *unwind(struct unwinder *unwinder, const struct thread_snapshot *snapshot,
			   size_t most, struct unwound_vec *frames);

#endif
