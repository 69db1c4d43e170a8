/* What the library adds to <sonde/error.h> for its own use. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <sonde/error.h>

#include "base/cleanup.h"

#define TRY(call) SONDE_TRY(call)

/* Returns from the calling function if an allocation gave NULL. */
#define TRY_ALLOC(pointer) \
	do { \
		if (!(pointer)) \
			return sonde_error_no_memory(); \
	} while (0)

/* A byte range of a spec or filter. */
struct span {
	uint32_t start;
	uint32_t length;
};

/* Points error at a part of text, unless it points somewhere already. NULL passes through. */
struct sonde_error *error_at(struct sonde_error *error, const char *text, struct span span);

/* Puts "CONTEXT: " before the message. NULL passes through. */
struct sonde_error *error_within(struct sonde_error *error, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Appends a line to the next step. Returns error. */
struct sonde_error *error_add_hint(struct sonde_error *error, const char *line);

bool error_is(const struct sonde_error *error, enum sonde_error_code code);

/* For a step that may fail without harm: drops the error, unless memory ran out. */
struct sonde_error *error_tolerate(struct sonde_error *error);

void observer_warn(const struct sonde_observer *observer, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

DEFINE_AUTO_POINTER(struct sonde_error, sonde_error_free)

#endif
