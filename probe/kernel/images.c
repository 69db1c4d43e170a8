/* Opens the core and the modules, each from the best source that is sure to be the right build. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/suggest.h"
#include "dwarf/search/package.h"
#include "probe/kernel/kernel.h"
#include "probe/kernel/tables.h"
#include "tracefs/running.h"

static void image_close(struct image *image)
{
	image_tables_free(image->tables);
	if (image->btf)
		btf_types_close(image->btf);
	binary_close_if_set(&image->binary);
}

void images_close(struct kernel_target *kernel)
{
	/* Modules refer to the core. */
	VEC_FOR_EACH(image, &kernel->images)
		if ((*image)->module)
			image_close(*image);
	if (kernel->core)
		image_close(kernel->core);
	vec_free(&kernel->images);
}

/* Where tracefs's README cannot be read, the image holds the same text. */
static struct sonde_error *read_own_features(struct kernel_target *kernel, struct binary *vmlinux)
{
	struct symbol readme;

	TRY(binary_object_called(vmlinux, "readme_msg", &readme));
	const char *text = (const char *)binary_bytes(vmlinux, readme.address, readme.size);
	if (readme.name && text && memchr(text, '\0', readme.size))
		kernel->base.features = features_parse(text);
	return nullptr;
}

/* Takes over the binary of image. */
static struct sonde_error *keep_image(struct kernel_target *kernel, struct image *image,
				      struct image **kept)
{
	struct image *copy = arena_copy(&kernel->base.arena, image, sizeof(*image));

	TRY_ALLOC(copy);
	if (!image->module && kernel->base.features.assumed)
		TRY(read_own_features(kernel, image->binary));
	TRY(VEC_PUSH(&kernel->images, copy));
	if (!image->module)
		kernel->base.kernel_build_id = binary_build_id(image->binary);
	image->binary = nullptr;
	*kept = copy;
	return nullptr;
}

struct image *image_of_binary(const struct kernel_target *kernel, const struct binary *binary)
{
	VEC_FOR_EACH(image, &kernel->images)
		if ((*image)->binary == binary)
			return *image;
	return nullptr;
}

static struct sonde_error *open_given_file(struct kernel_target *kernel, const char *path,
					   enum binary_kind kind, struct binary **binary)
{
	struct sonde_error *error = binary_open(path, &kernel->base.search, binary);

	if (error && starts_with(path_basename(path), "vmlinuz") && access(path, R_OK) == 0)
		return sonde_error_with_hint(error,
					     "that is the compressed image for booting: give the "
					     "vmlinux from the kernel's debug package");
	TRY(error);
	if (binary_kind(*binary) != kind)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_USAGE, "%s is not a kernel %s", path,
					kind == BINARY_KERNEL ? "image" : "module"),
			"give a vmlinux with -k, a module with -m, and a program or library with -x");
	kernel->base.arch = binary_arch(*binary);
	if (!kernel->base.arch)
		return sonde_error_new(SONDE_ERROR_UNSUPPORTED,
				       "%s is for an architecture other than x86-64 and arm64",
				       path);
	return nullptr;
}

/* From now on, the kernel is the one that this file belongs to. */
static struct sonde_error *go_offline(struct kernel_target *kernel, struct binary *binary)
{
	struct arena *arena = &kernel->base.arena;
	const char *release;

	TRY(release_of(binary, arena, &release));
	kernel->files.release = release ? release : "unknown";
	if (!kernel->base.options.symfs)
		TRY_ALLOC(kernel->files.root = installation_root(arena, binary_path(binary)));
	kernel->is_running = false;
	kernel->base.features = features_baseline();
	return nullptr;
}

static struct sonde_error *open_given_vmlinux(struct kernel_target *kernel, const char *path)
{
	AUTO(image_close) struct image core = {};
	const char *running;

	TRY(open_given_file(kernel, path, BINARY_KERNEL, &core.binary));
	TRY(running_build_id(nullptr, &kernel->base.arena, &running));
	core.is_loaded = running && string_equals(binary_build_id(core.binary), running);
	if (!core.is_loaded)
		TRY(go_offline(kernel, core.binary));
	kernel->core_sought = true;
	return keep_image(kernel, &core, &kernel->core);
}

static struct sonde_error *open_given_module(struct kernel_target *kernel, const char *path)
{
	AUTO(image_close) struct image image = {};
	struct arena *arena = &kernel->base.arena;
	const char *release, *running;
	struct image *kept;

	TRY(open_given_file(kernel, path, BINARY_MODULE, &image.binary));
	TRY(module_own_name(image.binary, arena, &image.module));
	TRY(release_of(image.binary, arena, &release));
	if (!image.module || !release)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_USAGE, "%s does not hold a module's code",
					path),
			"give the module itself; its debug file is then found by its build ID");
	if (!string_equals(release, kernel->files.release)) {
		if (kernel->core)
			return sonde_error_new(SONDE_ERROR_MISMATCH,
					       "%s is for Linux %s, but %s is Linux %s", path,
					       release, binary_path(kernel->core->binary),
					       kernel->files.release);
		TRY(go_offline(kernel, image.binary));
	}
	TRY(kernel_files_prefer_debuginfo(&kernel->files, image.module, &image.binary));
	TRY(running_build_id(image.module, arena, &running));
	image.is_loaded = kernel->is_running && running &&
			  string_equals(binary_build_id(image.binary), running);
	kernel->only_module = image.module;
	kernel->base.module_release = release;
	return keep_image(kernel, &image, &kept);
}

struct sonde_error *images_open_given(struct kernel_target *kernel)
{
	const struct sonde_target_options *options = &kernel->base.options;
	struct arena *arena = &kernel->base.arena;
	struct utsname host = {};

	(void)uname(&host);
	kernel->is_running = true;
	kernel->base.arch = arch_named(host.machine);
	kernel->files = (struct kernel_files){
		.release = arena_strdup(arena, host.release),
		.root = options->symfs ? options->symfs : "",
		.search = &kernel->base.search,
		.arena = arena,
	};
	TRY_ALLOC(kernel->files.release);
	if (options->vmlinux)
		TRY(open_given_vmlinux(kernel, options->vmlinux));
	if (options->module && (strchr(options->module, '/') || strstr(options->module, ".ko")))
		TRY(open_given_module(kernel, options->module));
	else if (options->module)
		TRY_ALLOC(kernel->only_module = module_name_from(arena, options->module,
								 strlen(options->module)));
	if (!kernel->base.arch)
		return sonde_error_new(SONDE_ERROR_UNSUPPORTED,
				       "sonde probes x86-64 and arm64 kernels, and this one is %s",
				       host.machine);
	return nullptr;
}

static struct sonde_error *seek_core(struct kernel_target *kernel)
{
	AUTO(image_close) struct image core = { .is_loaded = kernel->is_running };
	const char *build_id = nullptr;

	if (kernel->is_running)
		TRY(running_build_id(nullptr, &kernel->base.arena, &build_id));
	/* A running kernel without a build ID cannot be told from another build of its release. */
	if (build_id || !kernel->is_running)
		TRY(kernel_files_open_vmlinux(&kernel->files, build_id, &kernel->vmlinux_report,
					      &core.binary));
	if (!core.binary && kernel->is_running)
		TRY(image_from_kallsyms(kernel, build_id, &core));
	return core.binary ? keep_image(kernel, &core, &kernel->core) : nullptr;
}

struct sonde_error *image_of_core(struct kernel_target *kernel, struct image **core)
{
	if (!kernel->core_sought)
		TRY(seek_core(kernel));
	kernel->core_sought = true;
	*core = kernel->core;
	return nullptr;
}

static struct sonde_error *no_such_module(struct kernel_target *kernel, const char *name)
{
	struct suggestions near = { .wanted = name };

	if (string_equals(name, "kprobe") || string_equals(name, "kretprobe"))
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_NOT_FOUND, "there is no module '%s'", name),
			"bpftrace's kprobe:FUNC is FUNC here, and kretprobe:FUNC is FUNC%%return");
	TRY(kernel_files_list_modules(&kernel->files));
	VEC_FOR_EACH(file, &kernel->files.modules)
		suggestions_offer(&near, file->name);
	struct sonde_error *error = sonde_error_new(
		SONDE_ERROR_NOT_FOUND, "module '%s' is not %sinstalled for Linux %s", name,
		kernel->is_running ? "loaded, and not " : "", kernel->files.release);
	error = sonde_error_with_hint(
		error,
		"give its file with -m FILE.ko; if it is built into the kernel, leave its name out");
	return error_add_hint(suggestions_hint(&near, error),
			      "a tracepoint, GROUP:NAME, goes after -e");
}

struct sonde_error *image_of_module(struct kernel_target *kernel, const char *name,
				    struct image **result)
{
	AUTO(image_close) struct image image = {};
	const char *build_id = nullptr;

	TRY_ALLOC(image.module = module_name_from(&kernel->base.arena, name, strlen(name)));
	VEC_FOR_EACH(known, &kernel->images) {
		if (string_equals((*known)->module, image.module)) {
			*result = *known;
			return nullptr;
		}
	}
	image.is_loaded = kernel->is_running && module_is_loaded(image.module);
	if (image.is_loaded)
		TRY(running_build_id(image.module, &kernel->base.arena, &build_id));
	if (build_id || !image.is_loaded)
		TRY(kernel_files_open_module(&kernel->files, image.module, build_id,
					     &image.binary));
	if (!image.binary && image.is_loaded)
		TRY(image_from_kallsyms(kernel, build_id, &image));
	if (!image.binary)
		return no_such_module(kernel, image.module);
	return keep_image(kernel, &image, result);
}

/* libbpf reads a module's BTF only from a path, and the module's file may be compressed. */
static struct sonde_error *open_btf_section(struct kernel_target *kernel, struct image *image,
					    struct btf_types *base)
{
	size_t size, base_size;
	const uint8_t *bytes = binary_section_bytes(image->binary, ".BTF", &size);

	/* With a base of its own, its type numbers do not continue the kernel's. */
	if (!bytes || binary_section_bytes(image->binary, ".BTF.base", &base_size))
		return nullptr;
	AUTO_CLOSE int copy = memfd_create("btf", MFD_CLOEXEC);
	if (copy < 0)
		return sonde_error_from_errno(errno, "cannot copy the BTF of %s",
					      binary_path(image->binary));
	TRY(file_write_all(copy, bytes, size, "a copy of BTF"));
	const char *path = arena_printf(&kernel->base.arena, "/proc/self/fd/%d", copy);
	TRY_ALLOC(path);
	return btf_types_open(path, base, kernel->base.arch, &image->btf);
}

static struct sonde_error *open_btf(struct kernel_target *kernel, struct image *image)
{
	struct btf_types *base = nullptr;
	struct image *core;

	if (image->module) {
		TRY(image_of_core(kernel, &core));
		if (core)
			TRY(image_btf(kernel, core, &base));
		if (!base)
			return nullptr;
	}
	if (!image->is_loaded)
		return open_btf_section(kernel, image, base);
	const char *path = arena_printf(&kernel->base.arena, "/sys/kernel/btf/%s",
					image->module ? image->module : "vmlinux");
	TRY_ALLOC(path);
	return access(path, F_OK) ? nullptr
				  : btf_types_open(path, base, kernel->base.arch, &image->btf);
}

/* Probes that name no variable work even where libbpf is too old for the kernel's BTF. */
static struct sonde_error *warn_of(struct kernel_target *kernel, struct sonde_error *error)
{
	if (error && !error_is(error, SONDE_ERROR_NO_MEMORY))
		observer_warn(&kernel->base.options.observer, "%s", sonde_error_message(error));
	return error_tolerate(error);
}

struct sonde_error *image_btf(struct kernel_target *kernel, struct image *image,
			      struct btf_types **types)
{
	if (!image->btf_tried)
		TRY(warn_of(kernel, open_btf(kernel, image)));
	image->btf_tried = true;
	*types = image->btf;
	return nullptr;
}

struct sonde_error *image_lacks_debuginfo(struct kernel_target *kernel, const struct image *image)
{
	AUTO_TEXT struct text hint = {};
	const char *release = kernel->files.release;
	const char *folder = arena_printf(&kernel->base.arena, "/lib/modules/%s", release);

	TRY_ALLOC(folder);
	advise_debug_package(folder, BINARY_KERNEL, &hint);
	text_printf(&hint, "\nor give the file with %s", image->module ? "-m" : "-k");
	text_printf(&hint, "\nlooked in /usr/lib/debug, /boot and %s", folder);
	if (!image->module)
		text_add(&hint, text_string(&kernel->vmlinux_report));
	TRY(text_check(&hint));
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_NO_DEBUGINFO,
				"source lines need debuginfo, and %s %s has none here",
				image->module ? "module" : "Linux",
				image->module ? image->module : release),
		"%s", text_string(&hint));
}
