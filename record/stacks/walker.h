/* From a sample to its stack. */
#ifndef RECORD_STACKS_WALKER_H
#define RECORD_STACKS_WALKER_H

#include "dwarf/unwind.h"
#include "record/stacks/symbolizer.h"

enum { UNWINDERS_KEPT = 16 };

/* Set the first three and leave the rest zero. */
struct stack_walker {
	const struct arch *arch; /* of the machine, or NULL */
	uint32_t max_stack;	 /* 0 for as deep as it was recorded */
	bool wants_source;
	struct arena arena;
	struct unwound_vec addresses;
	struct frame_start *starts;
	bool kernel_omits_caller;
	struct kept_unwinder {
		uint64_t process_serial;
		uint64_t replacements;
		struct unwinder *unwinder;
	} unwinders[UNWINDERS_KEPT];
};

/* The frames are in scratch; *stack is NULL if the sample has none. */
struct sonde_error *stack_of_sample(struct stack_walker *walker, const struct sample *sample,
				    struct arena *scratch, const struct sonde_frame **stack);

/* Call it before the symbolizer is closed. */
void stack_walker_free(struct stack_walker *walker);

#endif
