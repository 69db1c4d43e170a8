/*
 * Reading a unit's DIEs from raw bytes. Only the index does this: libdw is not thread-safe, and
 * looks through a DIE's attributes again for each one that is asked for.
 *
 * Each abbreviation is compiled into steps that skip what the index has no use for, given the tag,
 * and put the rest into slots. Values are interpreted only when they are asked for.
 */
#ifndef DWARF_INDEX_UNIT_H
#define DWARF_INDEX_UNIT_H

#include "dwarf/binary_parts.h"
#include "dwarf/index/form.h"

/* The debug sections of one file. */
struct dwarf_file {
	const char *path;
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

/* Appends the units of a section. */
struct sonde_error *units_in(const struct dwarf_file *file, struct cursor section, uint64_t source,
			     struct unit_vec *units);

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
	uint32_t skip; /* bytes before the value */
	uint16_t form;
	uint8_t encoding;
	uint8_t slot;
	uint64_t implicit_value;
};

struct abbreviation {
	uint32_t first_step;
	uint32_t step_count;
	uint32_t final_skip;
	uint32_t present; /* a bit for each slot */
	uint16_t tag;
	uint8_t role;
	bool has_children;
};

struct unit_reader {
	const struct unit *unit;
	struct unit_facts facts;
	struct VEC_OF(struct abbreviation) abbreviations; /* by their codes */
	struct VEC_OF(struct step) steps;
	/* It has references that libdw cannot follow without seeing the other units. */
	bool refers_to_others;
};

struct raw_die {
	const struct abbreviation *abbreviation;
	uint64_t values[SLOT_COUNT];
	uint16_t forms[SLOT_COUNT];
};

/* reader is zeroed, or has been used before. Gives the root DIE, and a cursor just after it. */
struct sonde_error *unit_reader_open(struct unit_reader *reader, const struct unit *unit,
				     struct raw_die *root, struct cursor *rest);
void unit_reader_free(struct unit_reader *reader);

struct sonde_error *compile_abbreviations(struct unit_reader *reader);

struct sonde_error *unit_damaged(const struct unit *unit, const char *problem);

/* NULL for a code that is not defined, as 0 never is. */
static inline const struct abbreviation *abbreviation_of(const struct unit_reader *reader,
							 uint64_t code)
{
	const struct abbreviation *all = reader->abbreviations.items;

	return code < reader->abbreviations.count && all[code].role != ROLE_UNDEFINED ? &all[code] :
											NULL;
}

/* Reads what follows a DIE's code. */
static inline __attribute__((always_inline)) void
read_attributes(const struct unit_reader *reader, const struct abbreviation *abbreviation,
		struct cursor *cursor, struct raw_die *die)
{
	die->abbreviation = abbreviation;
	for (uint32_t i = 0; i < abbreviation->step_count; i++) {
		const struct step *step = &reader->steps.items[abbreviation->first_step + i];
		enum encoding encoding = step->encoding;

		(void)cursor_bytes(cursor, step->skip);
		die->forms[step->slot] = step->form;
		if (encoding == ENCODING_INDIRECT) {
			die->forms[step->slot] = (uint16_t)read_uleb(cursor);
			encoding = encoding_of_form(die->forms[step->slot], reader->unit->sizes);
		}
		die->values[step->slot] = encoding == ENCODING_IMPLICIT ?
						  step->implicit_value :
						  read_encoded(cursor, encoding);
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
const char *die_string(const struct unit_reader *reader, const struct raw_die *die, enum slot slot);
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
