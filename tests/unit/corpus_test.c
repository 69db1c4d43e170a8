/* Replays the seeds of each fuzz target, and what it has found. A broken promise aborts. */
#include <glob.h>
#include <stdio.h>

#include "base/file.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/support/unit.h"

enum { MOST_TARGETS = 16 };

/* Each line of a .lines file is an input. */
static void replay_file(const struct fuzz_target *target, const char *path)
{
	AUTO_TEXT struct text bytes = {};

	print_message("%s\n", path);
	assert_success(file_read(AT_FDCWD, path, SIZE_MAX, &bytes));
	if (!ends_with(path, ".lines")) {
		fuzz_run(target, bytes.bytes, bytes.length);
		return;
	}
	for (char *rest = (char *)text_string(&bytes), *line; (line = next_line(&rest));)
		fuzz_run(target, line, strlen(line));
}

static void replay(void **state)
{
	const struct fuzz_target *target = *state;
	glob_t files;
	char pattern[128];

	snprintf(pattern, sizeof(pattern), "{tests/fuzz/corpus,build/seeds}/%s/*", target->name);
	assert_int_equal(glob(pattern, GLOB_BRACE, nullptr, &files), 0);
	for (size_t i = 0; i < files.gl_pathc; i++)
		replay_file(target, files.gl_pathv[i]);
	globfree(&files);
}

int main(void)
{
	struct CMUnitTest tests[MOST_TARGETS];
	size_t count = 0;

	for (const struct fuzz_target *target = fuzz_targets; target->name; target++)
		tests[count++] = (struct CMUnitTest){ .name = target->name,
						      .test_func = replay,
						      .initial_state = (void *)target };
	return _cmocka_run_group_tests("corpus", tests, count, nullptr, nullptr);
}
