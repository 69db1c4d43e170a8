/* Names from kallsyms for a recorded kernel's addresses, where that is the kernel that runs. */
#ifndef RECORD_STACKS_KERNEL_SYMBOLS_H
#define RECORD_STACKS_KERNEL_SYMBOLS_H

#include "record/kernel_maps.h"
#include "record/stacks/images.h"
#include "tracefs/kallsyms.h"

/* Set machine and leave the rest zero. */
struct kernel_symbols {
	const struct machine *machine;
	struct arena arena;
	struct kernel_map_vec running;
	struct kallsyms kallsyms;
	bool has_read_maps;
	bool has_read_symbols;
};

/* The running kernel's maps, read once. */
struct sonde_error *kernel_symbols_maps(struct kernel_symbols *symbols,
					const struct kernel_map_vec **maps);

/* Of an address in image, which was loaded at base. symbol->name is NULL if it has none. */
struct sonde_error *kernel_symbols_find(struct kernel_symbols *symbols, const struct image *image,
					uint64_t base, uint64_t address, struct symbol *symbol);

void kernel_symbols_free(struct kernel_symbols *symbols);

#endif
