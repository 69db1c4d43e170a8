/* The running kernel's symbols. Reading them takes tens of milliseconds: do it only on demand. */
#ifndef TRACEFS_KALLSYMS_H
#define TRACEFS_KALLSYMS_H

#include "base/text.h"
#include "base/vec.h"

struct kernel_symbol {
	uint64_t address;
	const char *name;
	const char *module; /* NULL in the kernel itself; "bpf" and the like for generated code */
	char type;	    /* as nm shows it */
};

/* The kernel's own come first, in the order of their addresses; a module's are in no order. */
struct kallsyms {
	struct VEC_OF(struct kernel_symbol) symbols;
	/* kptr_restrict, or a lack of privilege, has made every address zero. */
	bool hides_addresses;
	struct text text; /* holds the names */
};

/* These fill a zeroed kallsyms, which is to be freed whatever the outcome. */
struct sonde_error *kallsyms_read(struct kallsyms *kallsyms);
/* Only the symbols that have a module, which are a small part. */
struct sonde_error *kallsyms_read_modules(struct kallsyms *kallsyms);
/* Cuts up kallsyms->text, leaving out any line that is not a symbol. */
struct sonde_error *kallsyms_parse(struct kallsyms *kallsyms);
void kallsyms_free(struct kallsyms *kallsyms);

/* Reads only as far as name, so it is quick for _text. *address is 0 if it is absent or hidden. */
struct sonde_error *kallsyms_address_of(const char *name, uint64_t *address);

static inline bool kernel_symbol_is_code(const struct kernel_symbol *symbol)
{
	return strchr("tTwW", symbol->type) != nullptr;
}

#endif
