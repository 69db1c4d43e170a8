/*
 * Conventions of libsonde.
 *
 * A call that can fail returns a struct sonde_error, or NULL on success; its outputs come last.
 * An options struct starts with its size, so that it can grow: zero means the default, and a
 * non-zero field that the library does not know is refused. A struct that the library hands out
 * may gain fields at its end, so use it through the pointer that you were given. A handle belongs
 * to one thread at a time. The library never prints and never exits.
 */
#ifndef SONDE_API_H
#define SONDE_API_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define SONDE_API extern "C" __attribute__((visibility("default")))
#else
#define SONDE_API __attribute__((visibility("default")))
#endif

struct sonde_error;

/* The library's version, such as "0.1.0". */
SONDE_API const char *sonde_version(void);

/* Where the library sends text that it has formatted. Returning an error stops the caller. */
struct sonde_writer {
	struct sonde_error *(*write)(void *context, const char *bytes, size_t length);
	void *context;
};

/* Hears of things that are not failures. Either function may be NULL. */
struct sonde_observer {
	void (*warn)(void *context, const char *message);
	/* total is 0 when it is unknown. A NULL task means that the last one has ended. */
	void (*progress)(void *context, const char *task, uint64_t done, uint64_t total);
	void *context;
};

/* A place in the source. file is NULL and line is 0 when they are unknown. */
struct sonde_source_place {
	const char *function;
	const char *file;
	uint32_t line;
};

/* Writes text with control characters and invalid UTF-8 escaped, so a terminal only shows it. */
SONDE_API struct sonde_error *sonde_write_printable(const struct sonde_writer *writer,
						    const char *text);

/* Writes text as a JSON string, with its quotes. A byte that is not UTF-8 becomes U+FFFD. */
SONDE_API struct sonde_error *sonde_write_json_string(const struct sonde_writer *writer,
						      const char *text);

#endif
