#include "record/stacks/images.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "record/stacks/vdso.h"
#include "tracefs/running.h"

static void look_up_build_id(const struct machine *machine, struct image *image)
{
	struct recorded_build key = { .path = image->name };
	const struct recorded_build *found =
		machine->build_count ? bsearch(&key, machine->builds, machine->build_count,
					       sizeof(key), compare_strings)
				     : nullptr;

	if (found)
		image->build_id = build_id_from_hex(found->build_id);
}

/* "snd-pcm.ko.xz" is "[snd_pcm]". */
static void add_module_name(struct text *text, const char *file)
{
	text_add_char(text, '[');
	for (; *file && *file != '.'; file++)
		text_add_bytes(text, *file == '-' ? "_" : file, 1);
	text_add_char(text, ']');
}

struct sonde_error *images_get(struct images *images, struct image wanted, struct image **image)
{
	AUTO_TEXT struct text key = {};

	if (!wanted.build_id.hex[0])
		look_up_build_id(images->machine, &wanted);
	text_printf(&key, "%d %s %" PRIu64 ".%" PRIu64 " ", wanted.kind, wanted.build_id.hex,
		    wanted.inode, wanted.generation);

	if (wanted.kind == IMAGE_KERNEL)
		images->kernel_build = wanted.build_id;
	size_t name_offset = key.length;
	if (wanted.kind == IMAGE_MODULE && wanted.name[0] == '/')
		add_module_name(&key, path_basename(wanted.name));
	else
		text_add(&key, wanted.name);
	TRY(text_check(&key));
	HASH_FIND(hh, images->table, key.bytes, (unsigned int)key.length, *image);
	if (*image) {
		(*image)->pid = wanted.pid;
		return nullptr;
	}

	const char *kept = text_keep(&key, &images->arena);
	struct image *added = arena_copy(&images->arena, &wanted, sizeof(wanted));

	TRY_ALLOC(kept && added);
	added->name = kept + name_offset;
	HASH_ADD_KEYPTR(hh, images->table, kept, (unsigned int)key.length, added);
	TRY_ALLOC(HASH_WAS_ADDED(added));
	*image = added;
	return nullptr;
}

/* Old versions of perf pad a short build ID with zeros. */
static bool has_build_id(const struct binary *binary, const char *recorded)
{
	const char *id = binary_build_id(binary);

	return id && *id && starts_with(recorded, id) &&
	       !recorded[strlen(id) + strspn(recorded + strlen(id), "0")];
}

/* A linker removes its old output, and the new one often gets the same inode number. */
static bool is_of_generation(const char *path, uint64_t recorded)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	long generation = 0;

	return !recorded || fd < 0 || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
	       (uint32_t)generation == (uint32_t)recorded;
}

/* Without a build ID, only the very file that was mapped will do. A copy can keep an old mtime. */
static bool is_untouched(const struct machine *machine, const struct image *image, const char *path,
			 const struct stat *status)
{
	return image->inode == status->st_ino && is_of_generation(path, image->generation) &&
	       (!machine->recorded_at || nanoseconds_of(status->st_ctim) <= machine->recorded_at);
}

static struct sonde_error *try_file(struct images *images, struct image *image, struct text *path)
{
	AUTO_POINTER(binary_close) struct binary *binary = nullptr;
	const char *id = image->build_id.hex;
	struct stat status;

	TRY(text_check(path));
	const char *name = text_string(path);
	path->length = 0;
	if (image->binary || stat(name, &status) || !S_ISREG(status.st_mode))
		return nullptr;
	if (!*id && !is_untouched(images->machine, image, name, &status))
		return nullptr;
	TRY(error_tolerate(binary_open(name, &images->search, &binary)));
	if (binary && (!*id || has_build_id(binary, id)))
		image->binary = TAKE(binary);
	return nullptr;
}

/* perf record keeps a copy of each file that had samples. */
static struct sonde_error *try_perfs_copy(struct images *images, struct image *image,
					  const char *name)
{
	const char *home = secure_getenv("HOME"), *id = image->build_id.hex;
	AUTO_TEXT struct text path = {};

	if (!*id || !home)
		return nullptr;
	text_printf(&path, "%s/.debug/.build-id/%.2s/%s/%s", home, id, id + 2, name);
	return try_file(images, image, &path);
}

static struct sonde_error *seek_user_file(struct images *images, struct image *image)
{
	const char *root = images->search.root ? images->search.root : "";
	const char *id = image->build_id.hex;
	AUTO_TEXT struct text path = {};

	if (image->name[0] != '/' || starts_with(image->name, "//"))
		return nullptr;
	text_printf(&path, "%s%s", root, image->name);
	TRY(try_file(images, image, &path));
	if (images->machine->is_live) {
		text_printf(&path, "/proc/%d/root%s", image->pid, image->name);
		TRY(try_file(images, image, &path));
	}
	TRY(try_perfs_copy(images, image, "elf"));
	if (!image->binary && *id)
		observer_warn(&images->search.observer,
			      "no symbols for %s: no file with its build ID %s was found",
			      image->name, id);
	else if (!image->binary && image->inode)
		observer_warn(&images->search.observer,
			      "no symbols for %s: it has changed or gone, and no build ID was "
			      "recorded; linking with -Wl,--build-id gives it one",
			      image->name);
	return nullptr;
}

/* The kernel's records give the vDSO no build ID, but it is a part of the kernel's build. */
static struct sonde_error *seek_vdso(struct images *images, struct image *image)
{
	AUTO_POINTER(binary_close) struct binary *binary = nullptr;
	const char *id = image->build_id.hex, *running;
	char path[32];

	TRY(running_build_id(nullptr, &images->arena, &running));
	if (!*id && !images->machine->is_live && !string_equals(running, images->kernel_build.hex))
		return nullptr;
	if (images->own_vdso < 0)
		TRY(error_tolerate(vdso_copy_own(&images->own_vdso)));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", images->own_vdso);
	TRY(error_tolerate(binary_open(path, &images->search, &binary)));
	if (binary && (!*id || has_build_id(binary, id)))
		image->binary = TAKE(binary);
	return try_perfs_copy(images, image, "vdso");
}

static struct sonde_error *open_given_vmlinux(struct images *images, struct image *image)
{
	AUTO_POINTER(binary_close) struct binary *binary = nullptr;
	const char *path = images->machine->vmlinux, *id = image->build_id.hex;

	TRY(binary_open(path, &images->search, &binary));
	if (*id && !has_build_id(binary, id))
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_MISMATCH,
					"%s is not the kernel that was recorded", path),
			"give the image with build ID %s", id);
	image->binary = TAKE(binary);
	return nullptr;
}

static struct sonde_error *seek_kernel_file(struct images *images, struct image *image)
{
	struct kernel_files *files = &images->kernel_files;
	const char *release = images->machine->release, *id = image->build_id.hex;

	if (image->kind == IMAGE_KERNEL && images->machine->vmlinux)
		return open_given_vmlinux(images, image);
	if (!*id || !release || strchr(release, '/') || image->name[0] != '[')
		return nullptr;
	files->release = release;
	files->root = images->search.root ? images->search.root : "";
	files->search = &images->search;
	files->arena = &images->arena;
	if (image->kind == IMAGE_KERNEL)
		return kernel_files_open_vmlinux(files, id, nullptr, &image->binary);

	const char *module =
		arena_strndup(&images->arena, image->name + 1, strcspn(image->name + 1, "]"));
	TRY_ALLOC(module);
	return kernel_files_open_module(files, module, id, &image->binary);
}

struct sonde_error *image_binary(struct images *images, struct image *image, struct binary **binary)
{
	if (!image->was_sought) {
		image->was_sought = true;
		if (image->kind != IMAGE_USER)
			TRY(seek_kernel_file(images, image));
		else if (!strcmp(image->name, VDSO_NAME))
			TRY(seek_vdso(images, image));
		else
			TRY(seek_user_file(images, image));
	}
	*binary = image->binary;
	return nullptr;
}

void images_free(struct images *images)
{
	for (struct image *image = images->table; image; image = image->hh.next)
		binary_close(image->binary);
	HASH_CLEAR(hh, images->table);
	close_if_open(&images->own_vdso);
	kernel_files_free(&images->kernel_files);
	arena_free(&images->arena);
}
