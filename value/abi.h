/* The calling conventions of x86-64 and arm64: where parameters arrive and results leave. */
#ifndef VALUE_ABI_H
#define VALUE_ABI_H

#include "base/arch.h"
#include "value/location.h"

struct signature {
	const struct arch *arch;
	enum language language;
	const struct type *result; /* of a Go function with several, a struct of them */
	struct variable *parameters;
	size_t parameter_count;
};

/*
 * Sets the location of each parameter at the function's first instruction. One whose type has no
 * known convention is unavailable, and so are those after it, and all of Go's.
 */
struct sonde_error *abi_locate_parameters(const struct signature *signature, struct arena *arena);

/* Where the result is at a return. */
struct sonde_error *abi_locate_result(const struct signature *signature, struct arena *arena,
				      struct location *location);

/* Go's debuginfo gives a struct's pieces without the padding between them. This puts it back. */
struct sonde_error *abi_mend_go_pieces(const struct type *type, struct arena *arena,
				       struct location *location);

/* Whether a call leaves the register as it was. Go's calls preserve none. */
bool abi_preserves_register(const struct arch *arch, uint64_t number);

/* The stack pointer from before the call, at a function's first instruction or at its last. */
const struct expr *abi_frame_at_entry(const struct arch *arch, struct arena *arena);

#endif
