/*
 * The code of one out-of-line function: which functions were inlined where, its rows of the line
 * table, and its control flow. A body lives as long as its unit. For dwarf/ only.
 */
#ifndef DWARF_BODY_H
#define DWARF_BODY_H

#include "dwarf/code_unit.h"
#include "dwarf/flow.h"

enum { MAX_SCOPE_DEPTH = 512 };

struct source_position {
	const char *file; /* or NULL */
	uint32_t line;
	uint32_t column;
};

/* One copy of a function: the body's own, or an inlined one. */
struct instance {
	Dwarf_Die die;
	die_ref ref;
	struct instance *caller; /* NULL for the body's own */
	struct instance *last;	 /* those inlined into it follow it, up to and including this */
	const struct address_range *ranges; /* gcc gives empty ones too */
	size_t range_count;
	uint64_t entry_address;
	uint32_t entry_view;
	bool has_entry;
	/* Its lines lie amid those of another function. */
	bool is_closure;
	struct source_position definition;
	struct source_position call;
	const char *name;	  /* see instance_name() */
	struct mark_graph *marks; /* see succession.h */
};

/* What the rows that are flagged as statements mean. */
enum row_style {
	/* gcc when it optimizes: each stands where one copy of one statement begins. */
	ROWS_MARK_STATEMENTS,
	/* Unoptimized code, and Go's: a statement may have several, but is never copied. */
	ROWS_IN_ORDER,
	/* LLVM when it optimizes: there is one wherever the line changes. */
	ROWS_SHUFFLED,
};

struct body_row {
	uint64_t address;
	uint64_t end; /* of its instructions; address if it has none */
	struct source_position position;
	uint32_t view;
	bool is_statement;
	bool ends_prologue;
	struct instance *innermost; /* by address alone: see body_row_owner() */
	struct instance *owner;
};

struct body {
	die_ref ref;
	struct binary *binary;
	struct code_unit *unit;
	struct instance *instances; /* its own first, then in the order of their DIEs */
	size_t instance_count;
	struct symbol symbol; /* that covers its entry; the name may be NULL */
	uint64_t first_instruction;
	/* The rest wait for body_need_rows() and body_need_flow(). */
	struct body_row *rows;
	size_t row_count;
	enum row_style style;
	bool is_go;
	struct instance **by_definition;
	struct flow *flow;
	UT_hash_handle hh;
};

/* These open a unit, and so may close other bodies. *body is NULL where there is no code. */
struct sonde_error *body_open(struct binary *binary, die_ref subprogram, struct body **body);
struct sonde_error *body_at(struct binary *binary, uint64_t address, struct body **body);

struct sonde_error *body_need_rows(struct body *body);
struct sonde_error *body_need_flow(struct body *body);

/* NULL if the DIE is none of the body's, or has no code. */
struct instance *body_instance(const struct body *body, die_ref ref);
struct instance *body_innermost_at(const struct body *body, uint64_t address);

/* The row that describes the instruction at address, or NULL. */
struct body_row *body_row_at(const struct body *body, uint64_t address);

/* The first row at or after address; it may be the end of the rows. */
struct body_row *body_rows_from(const struct body *body, uint64_t address);

uint64_t body_prologue_end(const struct body *body);

/* The address of the next statement after the one that begins at start. */
uint64_t body_statement_end(const struct body *body, const struct body_row *start);

/* The copy of a function whose source the row points into. */
struct instance *body_row_owner(const struct body *body, struct body_row *row);

/* The row's position; or that of the call, if it was inlined there. False outside instance. */
bool body_row_position_in(const struct body *body, struct body_row *row,
			  const struct instance *instance, struct source_position *position);

/* What the rows of one copy mean: g++ loses the marks of a template when it instantiates it. */
struct sonde_error *instance_row_style(const struct body *body, struct instance *instance,
				       enum row_style *style);

bool instance_covers(const struct instance *instance, uint64_t address);

static inline bool instance_holds(const struct instance *outer, const struct instance *inner)
{
	return inner >= outer && inner <= outer->last;
}

static inline bool same_file(const char *a, const char *b)
{
	return a == b || string_equals(a, b);
}

static inline bool same_line(struct source_position a, struct source_position b)
{
	return a.line == b.line && same_file(a.file, b.file);
}

static inline bool same_position(struct source_position a, struct source_position b)
{
	return a.column == b.column && same_line(a, b);
}

/* Two calls of one function, from different places, are no copies of each other. */
static inline bool have_one_source(const struct instance *a, const struct instance *b)
{
	for (; a != b; a = a->caller, b = b->caller)
		if (!a || !b || !same_position(a->call, b->call))
			return false;
	return true;
}

/* C++'s operator(), Rust's {closure#0} and Go's main.work.func1. */
bool names_a_closure(const char *name);

/* What the programmer calls the function. It lives as long as the binary. */
struct sonde_error *instance_name(const struct body *body, struct instance *instance,
				  const char **name);

/* What the index has for it; found->name is NULL if nothing. */
struct sonde_error *instance_function(const struct body *body, struct instance *instance,
				      struct indexed_function *found);

/* A point at address in instance, with the position's line. */
struct sonde_error *instance_point(const struct body *body, struct instance *instance,
				   uint64_t address, struct source_position position,
				   struct code_point *point);

/* Where the code of a DW_TAG_subprogram is entered. */
bool subprogram_entry(Dwarf_Die *die, uint64_t *address);

/* Where callers come in, given that entry and the symbol that covers it. */
uint64_t first_instruction_of(const struct symbol *symbol, uint64_t entry);

static inline int compare_copies(const void *a, const void *b)
{
	return COMPARE(((const struct indexed_copy *)a)->die,
		       ((const struct indexed_copy *)b)->die);
}

#endif
