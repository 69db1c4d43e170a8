/* Where the cache is, what is in it, and keeping it within its size. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/options.h"
#include "dwarf/cache/cache.h"

static constexpr uint64_t DEFAULT_SIZE_LIMIT = UINT64_C(2) << 30;

/* No writer takes this long, so a temporary file of this age was left by one that was killed. */
enum { ABANDONED_SECONDS = 600 };

struct stored_file {
	char name[MAX_CACHE_NAME];
	char build_id[129];
	char kind[33];
	bool is_temporary;
	uint64_t size;
	struct timespec last_used;
};
struct stored_vec VEC_OF(struct stored_file);

static const char *environment(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : nullptr;
}

struct sonde_error *cache_folder_path(const char *folder, struct text *path)
{
	const char *chosen = folder ? folder : environment("SONDE_CACHE_DIR");
	const char *caches = environment("XDG_CACHE_HOME"), *home = environment("HOME");

	if (chosen)
		text_add(path, chosen);
	else if (caches)
		text_printf(path, "%s/sonde", caches);
	else if (home)
		text_printf(path, "%s/.cache/sonde", home);
	else
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_NOT_FOUND, "there is no folder for the cache"),
			"set SONDE_CACHE_DIR, XDG_CACHE_HOME or HOME");
	/* A final slash would make the kernel follow a symbolic link. */
	while (path->length > 1 && path->bytes[path->length - 1] == '/')
		path->length--;
	return text_check(path);
}

struct sonde_error *cache_folder_open(const char *folder, int *fd)
{
	AUTO_TEXT struct text path = {};

	TRY(cache_folder_path(folder, &path));
	struct sonde_error *error = folder_open_trusted(text_string(&path), S_IRWXU, fd);
	if (!error)
		return nullptr;
	return sonde_error_with_hint(error, "set SONDE_CACHE_DIR to a folder that only you can "
					    "write to, and that is not a symbolic link");
}

struct sonde_error *sonde_cache_parse_size(const char *text, uint64_t *size)
{
	static const char units[] = "KMGT";
	char *end;

	errno = 0;
	uint64_t number = strtoull(text, &end, 10);
	const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : nullptr;
	uint64_t scale = UINT64_C(1) << (unit ? 10 * (unit - units + 1) : 0);
	if (isdigit((unsigned char)*text) && !errno && !end[unit ? 1 : 0] &&
	    !ckd_mul(size, number, scale))
		return nullptr;
	return sonde_error_with_hint(sonde_error_new(SONDE_ERROR_USAGE, "'%s' is not a size", text),
				     "give a number of bytes, or one with K, M, G or T: 500M");
}

struct sonde_error *cache_size_limit(uint64_t *limit)
{
	const char *text = environment("SONDE_CACHE_SIZE");

	*limit = DEFAULT_SIZE_LIMIT;
	return text ? error_within(sonde_cache_parse_size(text, limit), "SONDE_CACHE_SIZE")
		    : nullptr;
}

/* The folder may be one that holds other things too, so only cache_name()'s exact form counts. */
static bool parse_name(const char *name, struct stored_file *file)
{
	char stamp[17];
	int length = 0;

	if (strlen(name) >= sizeof(file->name) ||
	    sscanf(name, "%128[0-9a-fno]-%16[0-9a-f].%32[a-z]%n", file->build_id, stamp, file->kind,
		   &length) != 3 ||
	    strlen(stamp) != sizeof(stamp) - 1 || !starts_with(name + length, CACHE_SUFFIX))
		return false;
	const char *rest = name + length + strlen(CACHE_SUFFIX);
	memcpy(file->name, name, strlen(name) + 1);
	file->is_temporary = ends_with(rest, ".tmp");
	return file->is_temporary || !*rest;
}

static int compare_times(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? COMPARE(a.tv_sec, b.tv_sec) : COMPARE(a.tv_nsec, b.tv_nsec);
}

static int newest_first(const void *a, const void *b)
{
	const struct stored_file *left = a, *right = b;
	int order = compare_times(right->last_used, left->last_used);

	return order ? order : strcmp(left->name, right->name);
}

static struct sonde_error *find_stored_files(int folder, struct stored_vec *files)
{
	AUTO_CLOSE int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_POINTER(closedir) DIR *listing = fd < 0 ? nullptr : fdopendir(fd);

	if (!listing)
		return sonde_error_from_errno(errno, "cannot read the cache folder");
	(void)take_fd(&fd);
	for (const struct dirent *item; (item = readdir(listing));) {
		struct stored_file file;
		struct stat status;

		if (!parse_name(item->d_name, &file) ||
		    fstatat(folder, item->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
		    S_ISDIR(status.st_mode))
			continue;
		file.size = (uint64_t)status.st_size;
		file.last_used = compare_times(status.st_atim, status.st_mtim) > 0 ? status.st_atim
										   : status.st_mtim;
		TRY(VEC_PUSH(files, file));
	}
	VEC_SORT(files, newest_first);
	return nullptr;
}

static struct sonde_error *remove_file(int folder, const struct stored_file *file,
				       struct sonde_cache_totals *removed)
{
	if (unlinkat(folder, file->name, 0))
		return errno == ENOENT
			       ? nullptr
			       : sonde_error_from_errno(errno, "cannot remove %s from the cache",
							file->name);
	removed->entries++;
	removed->size += file->size;
	return nullptr;
}

struct sonde_error *cache_shrink(int folder, uint64_t limit, struct sonde_cache_totals *removed)
{
	AUTO_VEC struct stored_vec files = {};
	time_t now = time(nullptr);
	uint64_t total = 0;

	TRY(find_stored_files(folder, &files));
	VEC_FOR_EACH(file, &files) {
		if (!file->is_temporary)
			total += file->size;
		bool is_surplus = file->is_temporary
					  ? now - file->last_used.tv_sec > ABANDONED_SECONDS
					  : total > limit;
		if (is_surplus || limit == 0)
			TRY(remove_file(folder, file, removed));
	}
	return nullptr;
}

/* Returns the path of the entry's binary, or NULL if the entry is damaged. */
static const char *inspect(int folder, const struct stored_file *file, struct cache_entry *entry)
{
	const struct timespec times[] = { file->last_used, { .tv_nsec = UTIME_OMIT } };
	bool is_sound = cache_entry_open(folder, file->name, entry) &&
			cache_entry_check(entry, 0, entry->size);

	/* Looking at an entry is not using it. */
	(void)utimensat(folder, file->name, times, AT_SYMLINK_NOFOLLOW);
	return is_sound ? entry->path : nullptr;
}

struct sonde_error *
sonde_cache_list(const char *folder,
		 struct sonde_error *(*visit)(void *context, const struct sonde_cache_entry *entry),
		 void *context)
{
	AUTO_VEC struct stored_vec files = {};
	AUTO_CLOSE int fd = -1;

	TRY(cache_folder_open(folder, &fd));
	TRY(find_stored_files(fd, &files));
	VEC_FOR_EACH(file, &files) {
		AUTO(cache_entry_close) struct cache_entry entry = {};
		AUTO_TEXT struct text path = {};

		if (file->is_temporary)
			continue;
		TRY(cache_folder_path(folder, &path));
		text_printf(&path, "/%s", file->name);
		TRY(text_check(&path));
		struct sonde_cache_entry listed = {
			.file = text_string(&path),
			.kind = file->kind,
			.build_id = strcmp(file->build_id, "none") ? file->build_id : nullptr,
			.binary = inspect(fd, file, &entry),
			.size = file->size,
			.last_used = file->last_used.tv_sec,
		};
		TRY(visit(context, &listed));
	}
	return nullptr;
}

static bool is_useless(int folder, const struct stored_file *file)
{
	AUTO(cache_entry_close) struct cache_entry entry = {};
	const char *binary = inspect(folder, file, &entry);

	return !binary || (*binary == '/' && access(binary, F_OK) && errno == ENOENT);
}

struct sonde_error *sonde_cache_prune(const struct sonde_cache_prune_options *options,
				      struct sonde_cache_totals *removed)
{
	AUTO_VEC struct stored_vec files = {};
	struct sonde_cache_prune_options known;
	AUTO_CLOSE int folder = -1;

	*removed = (struct sonde_cache_totals){};
	TRY(OPTIONS_COPY(&known, options));
	TRY(cache_folder_open(known.folder, &folder));
	if (known.all)
		return cache_shrink(folder, 0, removed);
	if (!known.max_size)
		TRY(cache_size_limit(&known.max_size));
	TRY(find_stored_files(folder, &files));
	VEC_FOR_EACH(file, &files)
		if (!file->is_temporary && is_useless(folder, file))
			TRY(remove_file(folder, file, removed));
	return cache_shrink(folder, known.max_size, removed);
}
