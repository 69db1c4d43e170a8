/* Types, the same whether DWARF, BTF or a spec described them. They live as long as their source.
 */
#ifndef VALUE_TYPE_H
#define VALUE_TYPE_H

#include "base/text.h"

enum type_kind {
	TYPE_VOID,
	TYPE_INTEGER,
	TYPE_CHAR, /* char and its signed and unsigned forms */
	TYPE_BOOL,
	TYPE_FLOAT,
	TYPE_ENUM,
	TYPE_POINTER,
	TYPE_REFERENCE,
	TYPE_ARRAY, /* one dimension; its target is the next */
	TYPE_STRUCT,
	TYPE_UNION,
	TYPE_FUNCTION,
	TYPE_TYPEDEF,
	TYPE_QUALIFIED, /* name is "const", "volatile", "__user" and so on */
	TYPE_OPAQUE,	/* known by its name and size only */
};

/* No chain of targets is longer, and no walk into members goes deeper. */
enum { MAX_TYPE_DEPTH = 64 };

enum language { LANGUAGE_C, LANGUAGE_CXX, LANGUAGE_RUST, LANGUAGE_GO };

struct type_member {
	const char *name; /* NULL for an anonymous member or a base class */
	const struct type *type;
	uint64_t bit_offset;
	uint32_t bit_size; /* 0 unless it is a bitfield */
	bool is_base;
	/* Set when it is not at bit_offset: a static member, or a virtual base. */
	const struct location *elsewhere;
};

struct enumerator {
	const char *name;
	int64_t value;
};

/* Members and enumerators are loaded when first asked for: one kernel struct reaches them all. */
struct type_body {
	const struct type_member *members; /* of a function, its parameters */
	size_t member_count;
	const struct enumerator *enumerators;
	size_t enumerator_count;
};

struct type {
	enum type_kind kind;
	enum language language;
	const char *name; /* with its namespaces and without "struct"; NULL if it has none */
	uint64_t size;	  /* through typedefs too; 0 if unknown: see type_complete() */
	bool is_signed;
	bool is_rvalue;	    /* of a reference */
	bool is_variadic;   /* of a function */
	bool is_vector;	    /* of an array: it is passed in a vector register */
	bool is_nontrivial; /* of a C++ class: copying or destroying it runs code */
	uint32_t alignment; /* 0 unless the source asks for one */
	bool has_length;
	uint64_t length;
	/* What it points to, holds, returns, renames or qualifies; TYPE_VOID and never NULL for
	 * void. */
	const struct type *target;
	/* Gives the definition behind a struct, union or enum, which may be type itself. */
	struct sonde_error *(*define)(const struct type *type, const struct type **definition);
	struct type_body body; /* valid in what type_complete() gives */
};

/* Without typedefs and qualifiers. */
const struct type *type_underlying(const struct type *type);

/* Whether the underlying type is a struct or a union. */
bool type_is_aggregate(const struct type *type);

/* The underlying type, with its body and size. Fails for one that is declared but never defined. */
struct sonde_error *type_complete(const struct type *type, const struct type **complete);

/* Searches anonymous members and bases too; bit_offset is from the start of type. Suggests names.
 */
struct sonde_error *type_find_member(const struct type *type, const char *name,
				     struct type_member *member);

/* As C spells it: "const char *", "int (*)[4]". */
void type_spell(const struct type *type, struct text *text);

/* "struct file" gives "file" and TYPE_STRUCT. *kind is TYPE_VOID if there is no keyword. */
const char *type_name_without_keyword(const char *name, enum type_kind *kind);

/* size is 1, 2, 4 or 8. */
const struct type *type_integer(uint64_t size, bool is_signed);

/* C's own types and u8 to s64, by name; NULL for any other. */
const struct type *type_builtin(const char *name);

/* These give NULL if memory ran out or the type given is NULL. */
const struct type *type_pointer_to(struct arena *arena, const struct type *target);
const struct type *type_array_of(struct arena *arena, const struct type *element, uint64_t length);
const struct type *type_qualified(struct arena *arena, const struct type *target,
				  const char *qualifier);

#endif
