#include "dwarf/search/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>

#include "base/util.h"

/*
 * The library is loaded only when it is needed: with curl it brings thirty others, and linking
 * those would take longer than most commands do.
 */
struct library {
	void *handle;
	typeof(debuginfod_begin) *begin;
	typeof(debuginfod_end) *end;
	typeof(debuginfod_find_debuginfo) *find_debuginfo;
	typeof(debuginfod_find_source) *find_source;
	typeof(debuginfod_set_progressfn) *set_progressfn;
	typeof(debuginfod_set_user_data) *set_user_data;
};

#define FIND_FUNCTION(library, name) \
	((library)->name = dlsym((library)->handle, "debuginfod_" #name))

static void *load_library(void)
{
	/* It cleans up curl's process-wide state when it is unloaded, so it stays. */
	return dlopen(DEBUGINFOD_SONAME, RTLD_LAZY | RTLD_NODELETE);
}

static void library_close(struct library *library)
{
	if (library->handle)
		dlclose(library->handle);
}

static bool library_open(struct library *library)
{
	library->handle = load_library();
	return library->handle && FIND_FUNCTION(library, begin) && FIND_FUNCTION(library, end) &&
	       FIND_FUNCTION(library, find_debuginfo) && FIND_FUNCTION(library, find_source) &&
	       FIND_FUNCTION(library, set_progressfn) && FIND_FUNCTION(library, set_user_data);
}

/* The callback gets only the client, and needs the library again to learn more. */
static const struct sonde_observer *observer_of(debuginfod_client *client)
{
	AUTO(library_close) struct library library = { .handle = load_library() };
	typeof(debuginfod_get_user_data) *get_user_data =
		library.handle ? dlsym(library.handle, "debuginfod_get_user_data") : nullptr;

	return get_user_data ? get_user_data(client) : nullptr;
}

static int report_progress(debuginfod_client *client, long done, long total)
{
	const struct sonde_observer *observer = observer_of(client);

	if (observer && observer->progress)
		observer->progress(observer->context, "downloading from debuginfod",
				   (uint64_t)MAX(done, 0), (uint64_t)MAX(total, 0));
	return 0;
}

/* Returns 0 or an errno. */
static int fetch(const struct library *library, const struct download *download,
		 const struct sonde_observer *observer, char **path)
{
	const unsigned char *build_id = (const unsigned char *)download->build_id;
	debuginfod_client *client = library->begin();

	if (!client)
		return ENOMEM;
	library->set_user_data(client, (void *)observer);
	library->set_progressfn(client, report_progress);
	int result = download->source
			     ? library->find_source(client, build_id, 0, download->source, path)
			     : library->find_debuginfo(client, build_id, 0, path);
	library->end(client);
	if (observer->progress)
		observer->progress(observer->context, nullptr, 0, 0);
	if (result < 0)
		return -result;
	close(result);
	return 0;
}

struct sonde_error *debuginfod_download(struct download *download,
					const struct sonde_observer *observer, struct arena *arena)
{
	const char *servers = secure_getenv(DEBUGINFOD_URLS_ENV_VAR);
	AUTO(library_close) struct library library = {};
	AUTO_FREE char *path = nullptr;
	char reason[128];

	if (!servers || !servers[strspn(servers, " ")])
		return nullptr;
	if (!library_open(&library)) {
		download->failure = DEBUGINFOD_SONAME " is missing: install libdebuginfod1";
		return nullptr;
	}
	int number = fetch(&library, download, observer, &path);
	if (!number) {
		download->path = arena_strdup(arena, path);
		TRY_ALLOC(download->path);
		return nullptr;
	}
	download->failure = arena_printf(
		arena, "%s: %s", servers,
		number == ENOENT ? "no server has it" : strerror_r(number, reason, sizeof(reason)));
	TRY_ALLOC(download->failure);
	return nullptr;
}
