/* What has been learnt from a binary's DIEs, kept with the binary so that all sites share it. */
#ifndef DWARF_VALUES_MEMO_H
#define DWARF_VALUES_MEMO_H

#include "base/cursor.h"
#include "dwarf/debuginfo.h"
#include "dwarf/values/attribute.h"

struct memo {
	struct binary *binary;
	const struct arch *arch;
	struct memo *kernel; /* of a module; may be NULL */
	struct arena arena;
	struct memo_entry *entries;
	/* The section of location lists that was last needed, and whose it is. */
	struct {
		Dwarf *dwarf;
		bool is_old;
		struct cursor bytes;
	} lists;
};

enum memo_shelf {
	SHELF_TYPE,
	SHELF_OUTLINE,
	SHELF_CALL_SITES,
	SHELF_BODY_FRAME,
	SHELF_IMPORTS,
	SHELF_ARGUMENTS,
	SHELF_STORES,
};

struct sonde_error *memo_of(struct binary *binary, struct memo **memo);

/* die is NULL for a fact about the whole binary. What is remembered lives in the memo's arena. */
const void *memo_recall(struct memo *memo, enum memo_shelf shelf, const Dwarf_Die *die);
struct sonde_error *memo_remember(struct memo *memo, enum memo_shelf shelf, const Dwarf_Die *die,
				  const void *fact);

/* A read-only copy of a vector and its items in an arena, or NULL. */
#define VEC_KEEP(arena, vec) \
	({ \
		typeof(*(vec)) kept_vec = { VEC_COPY_TO(arena, vec), (vec)->count, 0 }; \
		kept_vec.items ? arena_copy(arena, &kept_vec, sizeof(kept_vec)) : nullptr; \
	})

#endif
