/*
 * The tables by which a kernel refuses probes, as addresses of one image. They are read from the
 * image's file, where the kernel itself gets them; without a file, from the running kernel's lists.
 */
#ifndef PROBE_KERNEL_TABLES_H
#define PROBE_KERNEL_TABLES_H

#include "probe/kernel/kernel.h"

enum table {
	TABLE_BLACKLIST, /* functions */
	TABLE_FTRACE,	 /* an address in each function that ftrace can trace */
	TABLE_JUMP_LABELS,
	TABLE_STATIC_CALLS,
	TABLE_EXCEPTIONS,   /* instructions that may fault */
	TABLE_JUMP_TARGETS, /* where jump labels may lead */
	TABLE_FIXUPS,	    /* where faults lead */
	IMAGE_TABLE_COUNT
};

enum area {
	AREA_TEXT,
	AREA_INIT,
	AREA_NOINSTR,
	AREA_KPROBES,
	AREA_ENTRY,
	AREA_INTERRUPT_ENTRY,
	AREA_HYPERVISOR,
	AREA_COUNT
};

/* Whether the table has an address in range. */
struct sonde_error *image_table_has(struct image *image, enum table table,
				    struct address_range range, enum answer *answer);

/* Of the core: the stretch between two of the linker's labels, or an empty range. */
struct sonde_error *area_of_core(struct image *core, enum area area, struct address_range *range);

/* Accepts NULL. */
void image_tables_free(struct image_tables *tables);

#endif
