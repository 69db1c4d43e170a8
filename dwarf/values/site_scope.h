/* The scope that DWARF gives a point. For the files that implement it. */
#ifndef DWARF_VALUES_SITE_SCOPE_H
#define DWARF_VALUES_SITE_SCOPE_H

#include "dwarf/scope.h"
#include "dwarf/values/frame.h"
#include "dwarf/values/globals.h"
#include "dwarf/values/locals.h"

struct site_scope {
	struct scope scope;
	struct code_point point;
	enum probe_moment moment;
	/* After a return, that of the entry. */
	struct frame frame;
	struct viewpoint viewpoint;
	/* These two are made when first needed. */
	const struct local_vec *locals;
	const struct line_scope_vec *lines;
};

static inline struct site_scope *site_scope_of(struct scope *scope)
{
	return CONTAINER_OF(scope, struct site_scope, scope);
}

struct sonde_error *scope_need_locals(struct site_scope *scope);

/* *local is NULL if the name means no parameter or local here. */
struct sonde_error *scope_find_local(struct site_scope *scope, const char *name,
				     const struct local **local, struct variable *variable);

/* Corrects a parameter's location where the function has not put it there yet. */
struct sonde_error *parameter_settle(struct site_scope *scope, const struct local *local,
				     const struct type *type, struct location *location);
struct sonde_error *result_describe(struct scope *scope, struct variable *variable);

struct sonde_error *scope_readable_lines(struct scope *scope, const char *name, struct text *lines);
struct sonde_error *scope_readable_ranges(struct scope *scope, const char *name,
					  struct range_vec *ranges);

#endif
