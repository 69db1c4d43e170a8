/*
 * Fuzz targets. Each feeds any bytes to a parser and to what uses its result, and aborts if a
 * promise is broken. libfuzzer.c runs one of them; tests/unit/corpus_test.c replays them all.
 */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <sonde/plan.h>

#include "base/text.h"
#include "value/recipe.h"

/* A zero byte follows the last one, and nothing follows that. */
struct input {
	const char *bytes;
	size_t size;
};

struct fuzz_target {
	const char *name;
	void (*run)(struct input input);
	/* Its inputs hold offsets into themselves, which inserting or erasing bytes would spoil. */
	bool has_offsets;
};

/* Ends with one that has no name. */
extern const struct fuzz_target fuzz_targets[];

void fuzz_run(const struct fuzz_target *target, const void *bytes, size_t size);

void fuzz_spec(struct input input);
void fuzz_filter(struct input input);
void fuzz_scanner(struct input input);
void fuzz_program(struct input input);
void fuzz_location(struct input input);
void fuzz_sdt(struct input input);
void fuzz_listing(struct input input);
void fuzz_cache(struct input input);
void fuzz_plan(struct input input);
void fuzz_format(struct input input);
void fuzz_perfdata(struct input input);
void fuzz_kernel(struct input input);
void fuzz_state(struct input input);

/* tests/fixtures/values/types.c, as mk/fuzz.mk builds it. Targets run in the project's folder. */
#define SUBJECT "build/seeds/program/types"

/* No folder can be made there, so nothing is cached. */
#define NO_CACHE "/dev/null/cache"

[[noreturn]] void broken(const char *promise, const char *detail);
#define REQUIRE(condition) ((condition) ? (void)0 : broken(#condition, __func__))

void must(struct sonde_error *error);

/* Whether there is no error. One that there is must be fit to show, and is freed. */
bool succeeds(struct sonde_error *error);

/* Reads every byte, for the sanitizers to judge. string may be NULL. */
void touch(const char *string);

/* A file with these bytes, until the next call. */
const char *file_holding(struct input input);

/* A folder that lasts until the process exits. */
const char *scratch_folder(void);

/* A writer that appends to text. */
struct sonde_writer writer_into(struct text *text);

/* Valid UTF-8 without control characters. */
void require_printable(const struct text *text);
void require_json(const char *bytes, size_t length);

/* xorshift: the same numbers everywhere. state is not 0. */
uint64_t next_random(uint64_t *state);

/* Saving and loading changes nothing, no definition is two lines, and recipes take any record. */
void check_plan(struct sonde_plan *plan);

#endif
