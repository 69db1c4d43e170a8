/* From BTF's types to struct type. They live until btf_types_close(). */
#ifndef DWARF_VALUES_BTF_TYPES_H
#define DWARF_VALUES_BTF_TYPES_H

#include <bpf/btf.h>

#include "dwarf/scope.h"

struct btf_types {
	struct btf *btf;
	struct btf_types *kernel; /* of a module, whose ids go on from its kernel's */
	uint32_t first_id;
	uint32_t end_id;
	const struct arch *arch;
	struct loaded_type **loaded; /* by id, from first_id */
	/* Ids chained by the hash of their names; made at the first search. */
	uint32_t *buckets;
	uint32_t *next_in_bucket;
	struct arena arena;
};

struct sonde_error *btf_type_load(struct btf_types *types, uint32_t id, const struct type **type);

/* NULL for none. */
const char *btf_string(const struct btf_types *types, uint32_t offset);

struct btf_match {
	uint32_t id; /* 0 if there is none */
	bool is_ambiguous;
};

/* By a mask of 1 << BTF_KIND_*. A module's kernel is not searched. */
struct sonde_error *btf_find(struct btf_types *types, uint32_t kinds, const char *name,
			     struct btf_match *match);

/* kind is TYPE_VOID for a name without a keyword. */
struct sonde_error *btf_type_named(struct btf_types *types, enum type_kind kind, const char *name,
				   const struct type **type);

#endif
