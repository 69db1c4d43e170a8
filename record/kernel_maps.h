/* What the running kernel has where: itself, its modules and its constant strings. */
#ifndef RECORD_KERNEL_MAPS_H
#define RECORD_KERNEL_MAPS_H

#include "record/sample.h"

/* What perf calls the kernel. Its mapping's name goes on with the symbol that it starts at. */
#define KERNEL_IMAGE_NAME "[kernel.kallsyms]"
#define KERNEL_START_SYMBOL "_text"

struct kernel_map {
	struct address_range range;
	const char *name;     /* for its MMAP record */
	const char *module;   /* NULL for the kernel itself */
	const char *build_id; /* or NULL */
};
struct kernel_map_vec VEC_OF(struct kernel_map);

/* In the order of their addresses. There are none if the kernel hides them. */
struct sonde_error *running_kernel_maps(struct arena *arena, struct kernel_map_vec *maps);

struct mmap_record kernel_map_record(const struct kernel_map *map);

/* The constant strings that tracepoints record as pointers; "" if tracefs cannot be read. */
struct sonde_error *running_printk_formats(struct arena *arena, const char **formats);

#endif
