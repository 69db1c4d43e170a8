/* Errors: a cause, the next step, and the part of the user's text that is at fault. */
#ifndef SONDE_ERROR_H
#define SONDE_ERROR_H

#include <sonde/api.h>

enum sonde_error_code {
	SONDE_ERROR_NO_MEMORY = 1,
	SONDE_ERROR_SYSTEM,	 /* a system call failed: see sonde_error_errno() */
	SONDE_ERROR_USAGE,	 /* options that are wrong or contradict each other */
	SONDE_ERROR_SYNTAX,	 /* a spec, range or filter that does not parse */
	SONDE_ERROR_NOT_FOUND,	 /* no such file, function, line or event */
	SONDE_ERROR_NO_VARIABLE, /* no such variable, member or type */
	SONDE_ERROR_NO_DEBUGINFO,
	SONDE_ERROR_TYPE,	 /* an expression does not fit the type that it is applied to */
	SONDE_ERROR_UNAVAILABLE, /* a value can be read at none of the sites */
	SONDE_ERROR_UNPROBEABLE, /* no site can be probed, or not without harm */
	SONDE_ERROR_EXISTS,
	SONDE_ERROR_BUSY,
	SONDE_ERROR_PERMISSION,
	SONDE_ERROR_UNSUPPORTED, /* this kernel, architecture or format cannot do it */
	SONDE_ERROR_MISMATCH,	 /* a file belongs to another build */
	SONDE_ERROR_CORRUPT,
	SONDE_ERROR_LIMIT,
	SONDE_ERROR_REJECTED, /* the kernel refused a definition */
	SONDE_ERROR_STOPPED,  /* for a callback to end a walk early */
};

SONDE_API enum sonde_error_code sonde_error_get_code(const struct sonde_error *error);

/* The cause. It may quote a target's own names: show it through sonde_write_printable(). */
SONDE_API const char *sonde_error_message(const struct sonde_error *error);

/* The next step, or NULL. It may have several lines. */
SONDE_API const char *sonde_error_hint(const struct sonde_error *error);

/* The errno behind the error, or 0. */
SONDE_API int sonde_error_errno(const struct sonde_error *error);

/* The spec or filter at fault, with the byte range to point at; NULL when there is none. */
SONDE_API const char *sonde_error_text(const struct sonde_error *error, size_t *start,
				       size_t *length);

/* Makes an error, for a callback to return. Never NULL. */
SONDE_API struct sonde_error *sonde_error_new(enum sonde_error_code code, const char *format, ...)
	__attribute__((format(printf, 2, 3), returns_nonnull));

/* The same, for a failed system call: the text of number is appended. */
SONDE_API struct sonde_error *sonde_error_from_errno(int number, const char *format, ...)
	__attribute__((format(printf, 2, 3), returns_nonnull));

/* Sets the next step and returns error. */
SONDE_API struct sonde_error *sonde_error_with_hint(struct sonde_error *error, const char *format,
						    ...)
	__attribute__((format(printf, 2, 3), returns_nonnull));

/*
 * If some of names, which end with NULL, are near to wanted, or begin it or are begun by it, makes
 * the next step "did you mean ...?". Returns error.
 */
SONDE_API struct sonde_error *sonde_error_with_suggestions(struct sonde_error *error,
							   const char *wanted,
							   const char *const *names)
	__attribute__((returns_nonnull));

/* The error for a failed allocation, which itself allocates nothing. */
SONDE_API struct sonde_error *sonde_error_no_memory(void) __attribute__((returns_nonnull));

/* Accepts NULL. */
SONDE_API void sonde_error_free(struct sonde_error *error);

/* Returns from the calling function if call fails. */
#define SONDE_TRY(call) \
	do { \
		struct sonde_error *sonde_failure = (call); \
		if (sonde_failure) \
			return sonde_failure; \
	} while (0)

#endif
