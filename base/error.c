#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct sonde_error {
	enum sonde_error_code code;
	int number;
	char *message;
	char *hint;
	char *text;
	struct span span;
};

/* Shared by all threads, so nothing below may write to it. */
static const struct sonde_error no_memory = {
	.code = SONDE_ERROR_NO_MEMORY,
	.number = ENOMEM,
	.message = "out of memory",
};

__attribute__((format(printf, 1, 0))) static char *format_list(const char *format, va_list list)
{
	char *text;

	return vasprintf(&text, format, list) < 0 ? nullptr : text;
}

#define FORMAT_ARGUMENTS(text, format) \
	do { \
		va_list list; \
		va_start(list, format); \
		(text) = format_list(format, list); \
		va_end(list); \
	} while (0)

struct sonde_error *sonde_error_no_memory(void)
{
	return (struct sonde_error *)&no_memory;
}

struct sonde_error *sonde_error_new(enum sonde_error_code code, const char *format, ...)
{
	AUTO_FREE char *message = nullptr;

	FORMAT_ARGUMENTS(message, format);
	TRY_ALLOC(message);
	struct sonde_error *error = malloc(sizeof(*error));
	TRY_ALLOC(error);
	*error = (struct sonde_error){ .code = code, .message = TAKE(message) };
	return error;
}

static enum sonde_error_code code_of_errno(int number)
{
	switch (number) {
	case ENOMEM:
		return SONDE_ERROR_NO_MEMORY;
	case EACCES:
	case EPERM:
		return SONDE_ERROR_PERMISSION;
	case ENOENT:
		return SONDE_ERROR_NOT_FOUND;
	default:
		return SONDE_ERROR_SYSTEM;
	}
}

struct sonde_error *sonde_error_from_errno(int number, const char *format, ...)
{
	AUTO_FREE char *context = nullptr;
	char reason[128];

	FORMAT_ARGUMENTS(context, format);
	TRY_ALLOC(context);
	struct sonde_error *error = sonde_error_new(code_of_errno(number), "%s: %s", context,
						    strerror_r(number, reason, sizeof(reason)));
	if (error != &no_memory)
		error->number = number;
	return error;
}

struct sonde_error *sonde_error_with_hint(struct sonde_error *error, const char *format, ...)
{
	char *hint;

	if (error == &no_memory)
		return error;
	FORMAT_ARGUMENTS(hint, format);
	free(error->hint);
	error->hint = hint;
	return error;
}

struct sonde_error *error_add_hint(struct sonde_error *error, const char *line)
{
	return sonde_error_with_hint(error, "%s%s%s", error->hint ?: "", error->hint ? "\n" : "",
				     line);
}

struct sonde_error *error_at(struct sonde_error *error, const char *text, struct span span)
{
	if (error && error != &no_memory && !error->text && text) {
		error->text = strdup(text);
		error->span = span;
	}
	return error;
}

struct sonde_error *error_within(struct sonde_error *error, const char *format, ...)
{
	AUTO_FREE char *context = nullptr;
	char *message;

	if (!error || error == &no_memory)
		return error;
	FORMAT_ARGUMENTS(context, format);
	if (context && asprintf(&message, "%s: %s", context, error->message) >= 0) {
		free(error->message);
		error->message = message;
	}
	return error;
}

bool error_is(const struct sonde_error *error, enum sonde_error_code code)
{
	return error && error->code == code;
}

struct sonde_error *error_tolerate(struct sonde_error *error)
{
	if (error_is(error, SONDE_ERROR_NO_MEMORY))
		return error;
	sonde_error_free(error);
	return nullptr;
}

void observer_warn(const struct sonde_observer *observer, const char *format, ...)
{
	AUTO_FREE char *message = nullptr;

	if (!observer || !observer->warn)
		return;
	FORMAT_ARGUMENTS(message, format);
	observer->warn(observer->context, message ? message : no_memory.message);
}

enum sonde_error_code sonde_error_get_code(const struct sonde_error *error)
{
	return error->code;
}

const char *sonde_error_message(const struct sonde_error *error)
{
	return error->message;
}

const char *sonde_error_hint(const struct sonde_error *error)
{
	return error->hint;
}

int sonde_error_errno(const struct sonde_error *error)
{
	return error->number;
}

const char *sonde_error_text(const struct sonde_error *error, size_t *start, size_t *length)
{
	*start = error->span.start;
	*length = error->span.length;
	return error->text;
}

void sonde_error_free(struct sonde_error *error)
{
	if (!error || error == &no_memory)
		return;
	free(error->message);
	free(error->hint);
	free(error->text);
	free(error);
}
