/* Says what an address was, by the maps that hold at the time of the last record. */
#ifndef RECORD_STACKS_SYMBOLIZER_H
#define RECORD_STACKS_SYMBOLIZER_H

#include "record/stacks/images.h"
#include "record/tasks.h"

struct symbolizer;

struct sonde_error *symbolizer_open(const struct machine *machine,
				    const struct search_paths *search,
				    struct symbolizer **symbolizer);
void symbolizer_close(struct symbolizer *symbolizer);

/* Takes an MMAP, MMAP2 or KSYMBOL record. */
struct sonde_error *symbolizer_follow(struct symbolizer *symbolizer, struct tasks *tasks,
				      const struct side_record *record);

/* Changes whenever what a kernel address stands for may have. */
uint64_t symbolizer_kernel_version(const struct symbolizer *symbolizer);

struct address_query {
	const struct thread *thread; /* NULL for the kernel alone */
	uint64_t address;
	bool in_kernel; /* where to look first */
	/* It follows a call, which may be the last instruction of its function or line. */
	bool is_return_address;
	/* Lines and inlined functions too, which take debuginfo. */
	bool wants_source;
};

/* The frames at one address, innermost first, and linked. */
struct frame_span {
	struct sonde_frame *frames;
	size_t count; /* at least 1 */
};

/* The frames are in arena. Their strings live as long as the symbolizer. */
struct sonde_error *symbolize(struct symbolizer *symbolizer, const struct address_query *query,
			      struct arena *arena, struct frame_span *span);

/* The binary behind a user's address, or NULL, and the address that it has there. */
struct sonde_error *symbolizer_binary_at(struct symbolizer *symbolizer, const struct thread *thread,
					 uint64_t address, struct binary **binary,
					 uint64_t *link_address);

#endif
