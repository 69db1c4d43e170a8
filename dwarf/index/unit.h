/*
 * Reading a unit's DIEs from raw bytes. Only the index does this: libdw is not thread-safe, and
 * looks through a DIE's attributes again for each one that is asked for.
 *
 * Each abbreviation is compiled into steps that skip what the index has no use for, given the tag,
 * and put the rest into slots. Values are interpreted only when they are asked for.
 */
#ifndef DWARF_INDEX_UNIT_H
#define DWARF_INDEX_UNIT_H

#include <dwarf.h>

#include "dwarf/binary_parts.h"
#include "dwarf/index/form.h"

/* The debug sections of one file. */
struct dwarf_file {
	const char *path;
	const struct elf_file *origin; /* NULL for a .dwo file, which libdw has opened */
	struct cursor abbrev;
	struct cursor addr;
	struct cursor ranges;
	struct cursor rnglists;
	struct cursor str_offsets;
	struct line_sections lines;
	const struct dwarf_file *alternate; /* or NULL */
};

struct dwarf_file dwarf_file_of(Elf *elf, const char *path);

/* What the root DIE says about the whole unit. A split unit starts from its skeleton's. */
struct unit_facts {
	const struct dwarf_file *linked_file; /* the one with the addresses and line tables */
	const char *compile_directory;
	bool has_lines;
	uint64_t lines;
	uint64_t base_address;
	uint64_t addr_base;
	uint64_t ranges_base;
	uint64_t rnglists_base;
	uint64_t str_offsets_base;
	/* The language puts names within namespaces and classes. */
	bool has_scopes;
};

struct unit {
	die_ref start; /* of its header */
	die_ref root;
	struct cursor bytes; /* from its header on, and now at its root */
	const struct dwarf_file *file;
	uint64_t abbreviations;
	struct form_sizes sizes;
	const struct unit_facts *skeleton; /* or NULL */
};
struct unit_vec VEC_OF(struct unit);

/* Steps over the unit at the cursor, and appends it unless it is empty. */
struct sonde_error *next_unit(const struct dwarf_file *file, struct cursor *section,
			      uint64_t source, struct unit_vec *units);

/* What a tag means to the index. */
enum role {
	ROLE_OTHER,
	ROLE_UNIT,
	ROLE_IMPORT,
	ROLE_NAMESPACE,
	ROLE_RECORD, /* a type that can have member functions */
	ROLE_TYPE,
	ROLE_VARIABLE,
	ROLE_FUNCTION,
	ROLE_INLINED,
	ROLE_BLOCK,
	ROLE_UNDEFINED, /* no abbreviation has this code */
};

enum slot {
	SLOT_IGNORED,
	SLOT_SIBLING,
	SLOT_NAME,
	SLOT_LINKAGE_NAME,
	SLOT_ORIGIN, /* an abstract origin, a specification, or what is imported */
	SLOT_FILE,
	SLOT_LINE,
	SLOT_DECLARATION,
	SLOT_BYTE_SIZE,
	SLOT_VALUE, /* a location or a constant */
	SLOT_LOW_PC,
	SLOT_HIGH_PC,
	SLOT_ENTRY_PC,
	SLOT_RANGES,
	SLOT_LANGUAGE,
	SLOT_COMPILE_DIRECTORY,
	SLOT_LINES,
	SLOT_ADDR_BASE,
	SLOT_RANGES_BASE,
	SLOT_RNGLISTS_BASE,
	SLOT_STR_OFFSETS_BASE,
	SLOT_DWO_NAME,
	SLOT_COUNT,
};
#define SLOT_BIT(slot) (UINT32_C(1) << (slot))

struct step {
	uint32_t skip;	   /* bytes before the value */
	uint32_t position; /* of the value among the attributes, if their size is fixed */
	uint64_t mask;	   /* of the value's bits, likewise */
	uint16_t form;
	uint8_t encoding;
	uint8_t slot;
	uint64_t implicit_value;
};

static constexpr uint32_t VARIABLE_SIZE = UINT32_MAX;

struct abbreviation {
	uint32_t first_step;
	uint32_t step_count;
	uint32_t final_skip;
	uint32_t size;	  /* of the attributes; VARIABLE_SIZE unless it is fixed */
	uint32_t present; /* a bit for each slot */
	uint16_t tag;
	uint8_t role;
	bool has_children;
	bool can_leave_unit;
};

/* How to step over a DIE that has nothing for the index, by its first byte. */
struct shortcut {
	uint8_t size;	 /* 0 if there is no such way */
	uint8_t sibling; /* where its DW_FORM_ref4 to the next sibling is; 0 without children */
};

/* Which of a unit's DIEs a reader can read. It is ready for the root in a third of the time. */
enum reach { ALL_DIES, ONLY_ROOT };

struct unit_reader {
	const struct unit *unit;
	struct unit_facts facts;
	struct VEC_OF(struct abbreviation) abbreviations; /* by their codes */
	struct VEC_OF(struct step) steps;
	struct shortcut shortcuts[UINT8_MAX + 1];
	/* It has references that libdw cannot follow without seeing the other units. */
	bool refers_to_others;
	/* Where the abbreviations were read, for what, and what that took for this unit. */
	const uint8_t *table;
	enum reach reach;
	struct form_sizes sizes;
	size_t effort;
};

struct raw_die {
	const struct abbreviation *abbreviation;
	uint64_t values[SLOT_COUNT];
	uint16_t forms[SLOT_COUNT];
};

/* Compiles the unit's abbreviations. reader is zeroed, or has been used before. */
struct sonde_error *unit_reader_prepare(struct unit_reader *reader, const struct unit *unit,
					enum reach reach);
/* Learns the facts. Gives the root DIE, and a cursor just after it. */
struct sonde_error *unit_reader_read_root(struct unit_reader *reader, struct raw_die *root,
					  struct cursor *rest);
void unit_reader_free(struct unit_reader *reader);

/* It needs the facts, and so comes after the root has been read. */
void find_shortcuts(struct unit_reader *reader);

struct sonde_error *unit_damaged(const struct unit *unit, const char *problem)
	__attribute__((returns_nonnull));

/* NULL for a code that is not defined, as 0 never is. */
static inline const struct abbreviation *abbreviation_of(const struct unit_reader *reader,
							 uint64_t code)
{
	const struct abbreviation *all = reader->abbreviations.items;

	return code < reader->abbreviations.count && all[code].role != ROLE_UNDEFINED ? &all[code]
										      : nullptr;
}

/* Steps over DIEs as long as they have shortcuts, as most do. */
static inline __attribute__((always_inline)) void skip_inert_dies(const struct unit_reader *reader,
								  struct cursor *cursor)
{
	enum { PREFETCH_DISTANCE = 2048, CACHE_LINE = 64 };

	/* With this much left, any shortcut's bytes are there. */
	while (cursor_left(cursor) > UINT8_MAX) {
		struct shortcut shortcut = reader->shortcuts[*cursor->next];
		uint32_t sibling;

		/* The processor cannot foresee jumps from sibling to sibling. */
		__builtin_prefetch((const void *)((uintptr_t)cursor->next + PREFETCH_DISTANCE));
		__builtin_prefetch(
			(const void *)((uintptr_t)cursor->next + PREFETCH_DISTANCE + CACHE_LINE));
		if (!shortcut.size)
			return;
		memcpy(&sibling, cursor->next + shortcut.sibling, sizeof(sibling));
		size_t least = cursor_offset(cursor) + shortcut.size;
		size_t next = shortcut.sibling ? sibling : least;
		if (next < least || next > (size_t)(cursor->end - cursor->start))
			return;
		cursor->next = cursor->start + next;
	}
}

/* Without a branch for each form. There must be 8 more bytes after the attributes. */
static inline void read_fixed_attributes(const struct unit_reader *reader, const uint8_t *bytes,
					 struct raw_die *die)
{
	for (uint32_t i = 0; i < die->abbreviation->step_count; i++) {
		const struct step *step = &reader->steps.items[die->abbreviation->first_step + i];
		uint64_t value;

		memcpy(&value, bytes + step->position, sizeof(value));
		die->values[step->slot] = (value & step->mask) | step->implicit_value;
		die->forms[step->slot] = step->form;
	}
}

/* Reads what follows a DIE's code. */
static inline __attribute__((always_inline)) void
read_attributes(const struct unit_reader *reader, const struct abbreviation *abbreviation,
		struct cursor *cursor, struct raw_die *die)
{
	die->abbreviation = abbreviation;
	if ((uint64_t)abbreviation->size + sizeof(uint64_t) <=
	    MIN(cursor_left(cursor), UINT32_MAX)) {
		read_fixed_attributes(reader, cursor->next, die);
		cursor->next += abbreviation->size;
		return;
	}
	for (uint32_t i = 0; i < abbreviation->step_count; i++) {
		const struct step *step = &reader->steps.items[abbreviation->first_step + i];
		enum encoding encoding = step->encoding;

		(void)cursor_bytes(cursor, step->skip);
		die->forms[step->slot] = step->form;
		if (encoding == ENCODING_INDIRECT) {
			die->forms[step->slot] = (uint16_t)read_uleb(cursor);
			encoding = encoding_of_form(die->forms[step->slot], reader->unit->sizes);
		}
		die->values[step->slot] = encoding == ENCODING_IMPLICIT
						  ? step->implicit_value
						  : read_encoded(cursor, encoding);
	}
	(void)cursor_bytes(cursor, abbreviation->final_skip);
}

/* Reads the DIE at the cursor, which must not be the end of a list. */
struct sonde_error *read_die(const struct unit_reader *reader, struct cursor *cursor,
			     struct raw_die *die);

static inline bool die_has(const struct raw_die *die, enum slot slot)
{
	return die->abbreviation->present & SLOT_BIT(slot);
}

/* These give 0 or NULL if the DIE lacks the attribute, or its value leads nowhere. */
static inline uint64_t die_number(const struct raw_die *die, enum slot slot)
{
	return die_has(die, slot) ? die->values[slot] : 0;
}

const char *string_of_form(const struct unit_reader *reader, uint16_t form, uint64_t value);

static inline const char *die_string(const struct unit_reader *reader, const struct raw_die *die,
				     enum slot slot)
{
	if (!die_has(die, slot))
		return nullptr;
	if (die->forms[slot] == DW_FORM_strp)
		return string_at(&reader->unit->file->lines.str, die->values[slot]);
	return string_of_form(reader, die->forms[slot], die->values[slot]);
}

die_ref die_reference(const struct unit_reader *reader, const struct raw_die *die, enum slot slot);
uint64_t die_address(const struct unit_reader *reader, const struct raw_die *die, enum slot slot);

/* An entry of .debug_addr. */
uint64_t indexed_address(const struct unit_reader *reader, uint64_t index);

/* Entry index of an array of offsets or addresses; UINT64_MAX if it is outside the section. */
uint64_t read_table_entry(struct cursor section, uint64_t base, uint64_t index, uint8_t size);

/* Appends the code of a DIE, in the order in which it is listed. */
struct sonde_error *die_ranges(const struct unit_reader *reader, const struct raw_die *die,
			       struct range_vec *ranges);

#endif
