#include "tests/unit/support/unit.h"

#include <string.h>

void assert_success(struct sonde_error *error)
{
	if (error)
		fail_msg("unexpected error: %s", sonde_error_message(error));
}

void assert_error(struct sonde_error *error, enum sonde_error_code code, const char *message)
{
	if (!error) {
		fail_msg("no error, where '%s' was expected", message);
		return;
	}
	if (!strstr(sonde_error_message(error), message))
		fail_msg("'%s' does not say '%s'", sonde_error_message(error), message);
	assert_int_equal(sonde_error_get_code(error), code);
	sonde_error_free(error);
}

void assert_error_under(struct sonde_error *error, enum sonde_error_code code, const char *marked,
			const char *message)
{
	size_t start = 0, length = 0;
	const char *text = error ? sonde_error_text(error, &start, &length) : nullptr;

	if (error && (!text || length != strlen(marked) || memcmp(text + start, marked, length)))
		fail_msg("'%s' marks '%.*s', not '%s'", sonde_error_message(error), (int)length,
			 text ? text + start : "", marked);
	assert_error(error, code, message);
}

/* libtraceevent loses a token at many a syntax error. A handle that is not freed still shows. */
/* NOLINTNEXTLINE(misc-use-internal-linkage): the sanitizer looks it up by name. */
const char *__lsan_default_suppressions(void);
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
	return "leak:tep_parse_format\n";
}
