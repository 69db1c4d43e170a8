#include "tests/fuzz/fuzz.h"

#include <ftw.h>
#include <locale.h>
#include <stdio.h>
#include <sys/mman.h>
#include <wchar.h>

#include "base/file.h"
#include "base/json.h"

const struct fuzz_target fuzz_targets[] = {
	{ "spec", fuzz_spec, false },	      { "filter", fuzz_filter, false },
	{ "scanner", fuzz_scanner, true },    { "program", fuzz_program, true },
	{ "location", fuzz_location, false }, { "sdt", fuzz_sdt, false },
	{ "listing", fuzz_listing, false },   { "cache", fuzz_cache, false },
	{ "plan", fuzz_plan, false },	      { "format", fuzz_format, false },
	{ "perfdata", fuzz_perfdata, true },  { "kernel", fuzz_kernel, true },
	{ "state", fuzz_state, false },	      {},
};

void fuzz_run(const struct fuzz_target *target, const void *bytes, size_t size)
{
	AUTO_FREE char *copy = calloc(size + 1, 1);

	REQUIRE(copy);
	if (size)
		memcpy(copy, bytes, size);
	unsetenv("DEBUGINFOD_URLS");
	target->run((struct input){ copy, size });
}

void broken(const char *promise, const char *detail)
{
	fprintf(stderr, "broken: %s (%s)\n", promise, detail);
	abort();
}

void must(struct sonde_error *error)
{
	if (error)
		broken("this step cannot fail", sonde_error_message(error));
}

bool succeeds(struct sonde_error *error)
{
	size_t start = 0, length = 0;

	if (!error)
		return true;
	if (error_is(error, SONDE_ERROR_NO_MEMORY))
		broken("a small input needs little memory", sonde_error_message(error));
	REQUIRE(*sonde_error_message(error));
	touch(sonde_error_hint(error));
	const char *text = sonde_error_text(error, &start, &length);
	REQUIRE(!text || start + length <= strlen(text));
	sonde_error_free(error);
	return false;
}

void touch(const char *string)
{
	volatile size_t length = string ? strlen(string) : 0;

	(void)length;
}

const char *file_holding(struct input input)
{
	static char path[32];
	static int file = -1;

	close_if_open(&file);
	file = memfd_create("input", MFD_CLOEXEC);
	must(file_write_all(file, input.bytes, input.size, "the input"));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	return path;
}

static char scratch[] = "/tmp/sonde-fuzz-XXXXXX";

static int remove_file(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static void remove_scratch(void)
{
	nftw(scratch, remove_file, 1, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_folder(void)
{
	if (ends_with(scratch, "XXXXXX"))
		REQUIRE(mkdtemp(scratch) && !atexit(remove_scratch));
	return scratch;
}

static struct sonde_error *append(void *context, const char *bytes, size_t length)
{
	text_add_bytes(context, bytes, length);
	return text_check(context);
}

struct sonde_writer writer_into(struct text *text)
{
	return (struct sonde_writer){ append, text };
}

/* By the C library's decoder, which shares nothing with base/escape.c. */
static void require_utf8(const char *bytes, size_t length, bool allows_high_controls)
{
	static locale_t utf8;
	mbstate_t state = {};

	if (!utf8)
		REQUIRE((utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)));
	locale_t before = uselocale(utf8);
	for (size_t at = 0, size; at < length; at += size) {
		wchar_t character = 0;

		size = mbrtowc(&character, bytes + at, length - at, &state);
		REQUIRE(size >= 1 && size <= 4 && character >= ' ' && character <= 0x10ffff);
		REQUIRE(allows_high_controls || character < 0x7f || character > 0x9f);
	}
	uselocale(before);
}

void require_printable(const struct text *text)
{
	require_utf8(text->bytes, text->length, false);
}

void require_json(const char *bytes, size_t length)
{
	enum { DEEPER_THAN_ANY_VALUE = 256 };
	struct json_tokener *tokener = json_tokener_new_ex(DEEPER_THAN_ANY_VALUE);
	AUTO_FREE char *terminated = strndup(bytes, length);

	require_utf8(bytes, length, true);
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	json_object_put(json_tokener_parse_ex(tokener, terminated, (int)length + 1));
	if (json_tokener_get_error(tokener) != json_tokener_success)
		broken("the output is JSON", terminated);
	json_tokener_free(tokener);
}

uint64_t next_random(uint64_t *state)
{
	*state ^= *state << 13;
	*state ^= *state >> 7;
	return *state ^= *state << 17;
}
