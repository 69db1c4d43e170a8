/* Specs as syntax trees. Every part keeps its span, so that a later error can point at it. */
#ifndef PROBE_SPEC_H
#define PROBE_SPEC_H

#include "base/arena.h"
#include "base/error.h"

enum spec_point_kind {
	POINT_ENTRY,	  /* FUNC[@FILE] */
	POINT_OFFSET,	  /* FUNC+offset */
	POINT_LINE,	  /* X:line, X being a function (then line is relative) or a file */
	POINT_PATTERN,	  /* X;pattern */
	POINT_EVERY_LINE, /* FUNC:* */
	POINT_ADDRESS,	  /* 0xoffset */
	POINT_MARKER,	  /* %[provider:]name */
};

enum spec_timing { TIMING_AT, TIMING_RETURN, TIMING_CALL };

struct spec_point {
	const char *text; /* all of the spec, for error_at() */
	enum spec_point_kind kind;
	enum spec_timing timing;
	const char *module; /* MOD: or a marker's provider; else NULL */
	/* A function, glob, marker or file, without escapes. NULL in "@FILE:N". */
	const char *name;
	const char *file; /* after @: a source file or a symbol version; else NULL */
	const char *pattern;
	uint64_t offset;
	uint32_t line;
	/* Inlined copies will be left out, so they need not be found. Some may be all the same. */
	bool drops_inlines;
	/* Nobody else sees the definitions, so a site may go where a hit costs less. */
	bool is_temporary;
	struct span span, module_span, name_span, file_span;
	struct span detail_span; /* the offset, line or pattern */
	struct span timing_span;
};

/* Whether the name is a pattern. The stars of "(*T).M", "f(char *)" and "operator*" are not. */
bool spec_point_is_glob(const struct spec_point *point);

enum spec_expr_kind {
	SPEC_VARIABLE, /* name; it may hold "::" */
	SPEC_DOT,      /* operand.name */
	SPEC_ARROW,    /* operand->name */
	SPEC_INDEX,    /* operand[number] */
	SPEC_DEREFERENCE,
	SPEC_ADDRESS_OF,
	SPEC_CAST,	      /* (name) operand, with number stars after the name */
	SPEC_RETVAL,	      /* $retval */
	SPEC_ARGUMENT_NUMBER, /* $argN; number counts from 1 */
	SPEC_RAW,	      /* name is a tracefs fetch: %ax, +8($stack), @jiffies, \1, $comm */
	SPEC_PARAMS,	      /* $params */
	SPEC_VARS,	      /* $vars */
};

struct spec_expr {
	enum spec_expr_kind kind;
	const char *name;
	int64_t number;
	const struct spec_expr *operand;
	struct span span; /* of this step alone */
};

struct spec_argument {
	const char *name; /* NAME=, or NULL */
	const char *text; /* the expression as typed, without NAME=, :TYPE and @user */
	const struct spec_expr *expr;
	/* After the colon and before any [N]: "s32", "x", "string", "b4@2/32", "ipv4"; or NULL. */
	const char *type;
	uint32_t type_count; /* TYPE[N]; 0 if there is none */
	bool in_user_memory; /* @user */
	bool at_exit;	     /* exit(EXPR) */
	struct span span, name_span, type_span;
};

struct spec {
	const char *text;
	const char *group; /* GROUP:EVENT=; either may be NULL */
	const char *event;
	struct span event_span;
	struct spec_point point;
	const struct spec_argument *arguments;
	size_t argument_count;
};

/* What the text alone cannot tell. */
struct spec_dialect {
	bool has_modules; /* MOD:FUNC */
	/* "FUNC:" is FUNC, as in perf. Scripts rely on that when they find no line. */
	bool line_may_be_empty;
};

struct sonde_error *spec_parse(const char *text, struct spec_dialect dialect, struct arena *arena,
			       struct spec *spec);

/* X[@FILE][:first[-last|+count]]. point.line is the first line; point.kind says if there is one. */
struct line_range {
	struct spec_point point;
	uint32_t last; /* UINT32_MAX when the range is open */
};

struct sonde_error *line_range_parse(const char *text, struct spec_dialect dialect,
				     struct arena *arena, struct line_range *range);

/* perf's filters on names: globs joined by !, &, | and parentheses. */
struct name_filter;
struct sonde_error *name_filter_parse(const char *text, struct arena *arena,
				      const struct name_filter **filter);
bool name_filter_matches(const struct name_filter *filter, const char *name);

#endif
