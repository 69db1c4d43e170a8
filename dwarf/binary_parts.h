/* What a binary is made of, for the files that implement binary.h and debuginfo.h. */
#ifndef DWARF_BINARY_PARTS_H
#define DWARF_BINARY_PARTS_H

#include "dwarf/cache/tables.h"
#include "dwarf/debuginfo.h"
#include "dwarf/search/debug_files.h"

struct attachment {
	void *data;
	void (*release)(void *data);
};

struct binary {
	const char *path;
	enum binary_kind kind;
	const struct arch *arch;
	const char *build_id;
	const struct search_paths *search;
	struct elf_file *file; /* NULL for a binary made from symbols */
	struct debug_files debug;
	struct tables symbols;
	/* The latest answer of binary_symbol_at(), which is mostly asked the same several times. */
	struct {
		uint64_t address;
		struct symbol symbol;
	} latest;
	struct tables index;
	struct tables excerpt; /* of the index, for excerpt_word */
	const char *excerpt_word;
	struct index_scan *finished_scan; /* until the index is made from it; else NULL */
	struct dwarf_handles *handles;
	bool has_lacked_memory;
	struct attachment attachments[ATTACHMENT_COUNT];
	struct VEC_OF(struct blob) blobs;
	struct arena arena;
};

/* Looks for them, the first time. Finding none is not a failure. */
struct sonde_error *binary_find_debug_files(struct binary *binary);

/* For what is derived from the binary and from the debug files that have been found. */
struct cache_key binary_cache_key(const struct binary *binary, const char *kind, uint32_t version);

/* It touches neither the index nor the debug sections, so another thread may work on those. */
struct sonde_error *binary_load_symbols(struct binary *binary);

/* Whether an earlier command has left its symbols in the cache. */
bool binary_was_seen_before(struct binary *binary);

/* Gives a binary without a file its symbols. */
struct sonde_error *binary_adopt_symbols(struct binary *binary, const struct symbol_source *source);

/* The sections that a die_ref can point into. Each split unit has two, like the first two. */
enum die_source { SOURCE_INFO, SOURCE_TYPES, SOURCE_ALTERNATE, SOURCE_FIRST_SPLIT };
enum { DIE_OFFSET_BITS = 40 };

static inline die_ref die_ref_of(uint64_t source, uint64_t offset)
{
	return source << DIE_OFFSET_BITS | offset;
}

/* Makes the sections of the files with DWARF ready for reading. */
struct sonde_error *debuginfo_prepare(struct binary *binary);

/* The root of a skeleton's split unit; its cu is NULL if there is no such .dwo file. */
struct sonde_error *debuginfo_split_unit(struct binary *binary, die_ref skeleton, Dwarf_Die *split);

void dwarf_handles_free(struct dwarf_handles *handles);

/* The start of the unit of .debug_info that holds offset. It is not lone if units refer to each
 * other. */
struct sonde_error *index_lone_unit(struct binary *binary, uint64_t offset, bool *is_lone,
				    uint64_t *start);

/* The root DIE of the skeleton of a split unit, by its number among those. */
uint64_t index_skeleton(struct binary *binary, uint64_t number);

#endif
