#include "dwarf/search/package.h"

#include <glob.h>

#include "base/file.h"

enum { LARGEST_FILE_LIST = 64 << 20 };

/* Debian's exceptions to PACKAGE-dbgsym. */
static const char *const plain_dbg_packages[] = { "libc6" };

/* dpkg lists some of what is in /usr/lib and /usr/bin as being in /lib and /bin. */
static bool lists_file(const char *list_path, const char *path)
{
	const char *short_path = starts_with(path, "/usr/") ? path + strlen("/usr") : path;
	AUTO_TEXT struct text list = {};

	sonde_error_free(file_read(AT_FDCWD, list_path, LARGEST_FILE_LIST, &list));
	for (const char *found = text_string(&list); (found = strstr(found, short_path)); found++) {
		const char *line = memrchr(list.bytes, '\n', (size_t)(found - list.bytes));

		line = line ? line + 1 : list.bytes;
		if (found[strlen(short_path)] == '\n' && (line == found || starts_with(line, path)))
			return true;
	}
	return false;
}

static void add_debug_package(struct text *advice, const char *list_path)
{
	const char *name = path_basename(list_path);
	size_t length = MIN(strcspn(name, ":"), strlen(name) - strlen(".list"));

	text_printf(advice, "install the package %.*s", (int)length, name);
	for (size_t i = 0; i < ARRAY_SIZE(plain_dbg_packages); i++) {
		if (length == strlen(plain_dbg_packages[i]) &&
		    starts_with(name, plain_dbg_packages[i])) {
			text_add(advice, "-dbg");
			return;
		}
	}
	text_add(advice, "-dbgsym from the debug archive");
}

static bool advise_from_dpkg(const char *path, struct text *advice)
{
	AUTO(globfree) glob_t lists = {};

	if (glob("/var/lib/dpkg/info/*.list", GLOB_NOSORT, nullptr, &lists))
		return false;
	for (size_t i = 0; i < lists.gl_pathc; i++) {
		if (lists_file(lists.gl_pathv[i], path)) {
			add_debug_package(advice, lists.gl_pathv[i]);
			return true;
		}
	}
	return false;
}

static bool is_system_file(const char *path)
{
	return (starts_with(path, "/usr/") && !starts_with(path, "/usr/local/")) ||
	       starts_with(path, "/lib") || starts_with(path, "/bin/") ||
	       starts_with(path, "/sbin/");
}

/* The release is in the path of an installed module or image. */
static void advise_for_kernel(const char *path, struct text *advice)
{
	static const char *const marks[] = { "/lib/modules/", "vmlinux-" };
	const char *release = "$(uname -r)";

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (strstr(path, marks[i]))
			release = strstr(path, marks[i]) + strlen(marks[i]);
	int length = (int)strcspn(release, "/");
	text_printf(advice,
		    "install the package linux-image-%.*s-dbg (Ubuntu: -dbgsym; Fedora: "
		    "kernel-debuginfo)",
		    length, release);
}

void advise_debug_package(const char *path, enum binary_kind kind, struct text *advice)
{
	AUTO_FREE char *real = realpath(path, nullptr);

	if (kind != BINARY_PROGRAM)
		advise_for_kernel(real ?: path, advice);
	else if (!real || !is_system_file(real))
		text_add(advice, "build it with -g");
	else if (!advise_from_dpkg(real, advice))
		text_add(advice,
			 "install its debug package (Fedora: dnf debuginfo-install PACKAGE)");
	text_add(advice, ", name a folder with --debug-dir, or set DEBUGINFOD_URLS");
}
