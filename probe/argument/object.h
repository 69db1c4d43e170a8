/* What an argument means at one site: a type, where its bits are, and how to show them. */
#ifndef PROBE_ARGUMENT_OBJECT_H
#define PROBE_ARGUMENT_OBJECT_H

#include "probe/arguments.h"

struct site_context {
	struct sonde_target *target;
	const struct site *site;
	struct argument_options options;
	const char *spec_text;
	struct arena *scratch;
	/* Opened on demand, as raw fetches need no debuginfo. */
	struct scope *scope;
	bool scope_is_open;
};

/* *scope is NULL where no names are known. */
struct sonde_error *context_scope(struct site_context *context, struct scope **scope);

static inline bool context_in_kernel(const struct site_context *context)
{
	return context->target->kind == PROBE_KERNEL;
}

/*
 * Before planning ends, an EXPR_FIELD stands for something that only tracefs can name. Its text is
 * that name and its value one of these.
 */
enum raw_leaf {
	RAW_WORD,   /* %flags, $arg1 */
	RAW_STRING, /* the address of $comm or \"text", which can be read only as a string */
	RAW_PID,    /* fields that every record has */
	RAW_PROBE_ADDRESS,
};

const struct expr *raw_leaf(struct arena *arena, enum raw_leaf kind, const char *text);

enum value_style {
	STYLE_NATURAL,
	STYLE_HEX,
	STYLE_UNSIGNED,
	STYLE_SIGNED,
	STYLE_ERRNO,
	STYLE_SYMBOL,
	STYLE_BIG_ENDIAN,
	STYLE_IP_ADDRESS,
	STYLE_TEXT,
};

/* What is known of the memory behind a pointer, which decides how a failed read is noticed. */
enum memory_kind {
	MEMORY_TYPED,	      /* a struct or a number, the kernel's or a program's */
	MEMORY_KERNEL_STRUCT, /* one that no program hands to the kernel */
	MEMORY_DATA,	      /* bytes, or what a cast says: it may be one long text */
	MEMORY_UNWATCHED,     /* the read itself shows whether it failed */
};

struct followed_pointer {
	const struct followed_pointer *before;
	const struct expr *address;
	enum memory_kind memory;
};

struct object {
	const struct type *type;
	struct location location;
	/* Of a bitfield: its width, and how far into a container of its type it starts. */
	uint32_t bit_size;
	uint32_t bit_lead;
	enum value_style style;
	/* A word without a type of its own: a register or a raw fetch. */
	bool is_raw;
	/* Its type is the user's word, and not the compiler's. */
	bool is_guessed;
	/* A negative number here is likely to be an errno. */
	bool is_status;
	bool in_user_memory; /* @user */
	bool is_ustring;
	/* The way to it left the bounds of a variable on the stack or of a global. */
	bool has_strayed;
	/* The expression did not apply at this site; the location gives the reason. */
	bool has_failed;
	/* A pointer on the way that is always valid, or NULL. */
	const struct expr *sound_pointer;
	const struct followed_pointer *followed; /* the last first */
};

static inline uint64_t object_bits(const struct object *object)
{
	return object->bit_size ? object->bit_size : object->type->size * 8;
}

static inline enum type_kind object_kind(const struct object *object)
{
	return type_underlying(object->type)->kind;
}

/* walk.c. Errors point into the spec. What exists but cannot be read is no error. */
struct sonde_error *object_of_expr(struct site_context *context, const struct spec_expr *expr,
				   struct object *object);
struct sonde_error *object_of_variable(struct site_context *context,
				       const struct variable *variable, struct object *object);

/* These change the object in place. */
struct sonde_error *object_member(struct site_context *context, const char *name,
				  struct object *object);
/* To the object of that type at index, counted from where a pointer or integer points. */
struct sonde_error *object_follow(struct site_context *context, const struct type *type,
				  int64_t index, struct object *object);
struct sonde_error *object_convert(struct site_context *context, const struct type *type,
				   struct object *object);
struct sonde_error *context_find_type(struct site_context *context, const char *name,
				      const struct type **type);

struct sonde_error *no_debuginfo_for(const char *name);

/* "'TYPE' problem" */
struct sonde_error *type_error(const struct type *type, const char *problem);

/* raw.c: for SPEC_RAW, SPEC_RETVAL and SPEC_ARGUMENT_NUMBER. */
struct sonde_error *object_of_raw(struct site_context *context, const struct spec_expr *expr,
				  struct object *object);
struct sonde_error *object_of_word(struct site_context *context, const struct expr *word,
				   struct object *object);
/* The name of the task, as a string. */
struct sonde_error *object_of_comm(struct site_context *context, struct object *object);
/* The stack pointer before the call; NULL if it cannot be had. */
struct sonde_error *context_frame(struct site_context *context, const struct expr **frame);

/* retype.c: applies an argument's :TYPE and @user. */
struct sonde_error *object_retype(struct site_context *context,
				  const struct spec_argument *argument, struct object *object);

#endif
