/*
 * Which images a point is in. The common lookup must not pay for modules, so a function that the
 * core offers to all is probed nowhere else. Any other name, and a glob, is also sought in the
 * loaded modules that have a symbol for it. Only when all that fails is every module's debuginfo
 * opened.
 */
#include <elf.h>

#include "probe/kernel/kernel.h"
#include "probe/resolve.h"

struct search {
	struct kernel_target *kernel;
	const struct spec_point *point;
	struct arena *arena;
	struct found_vec *found;
	struct image_vec images;   /* those that have the point */
	struct sonde_error *error; /* the most telling so far */
	bool has_passed_modules;   /* as the core has a global function of the name */
};

static void search_free(struct search *search)
{
	vec_free(&search->images);
	sonde_error_free(search->error);
}

/* An error of an image that has the function or file, or of one that cannot tell, says more. */
static int error_weight(const struct sonde_error *error)
{
	if (!error)
		return 0;
	if (error_is(error, SONDE_ERROR_NOT_FOUND))
		return 1;
	return error_is(error, SONDE_ERROR_NO_DEBUGINFO) ? 2 : 3;
}

static struct sonde_error *search_image(struct search *search, struct image *image)
{
	AUTO_VEC struct point_vec points = {};
	const struct spec_point *point = search->point;
	AUTO_POINTER(sonde_error_free)
	struct sonde_error *error = resolve_points(image->binary, point, &points);

	if (error_is(error, SONDE_ERROR_NO_DEBUGINFO)) {
		sonde_error_free(error);
		error = error_at(image_lacks_debuginfo(search->kernel, image), point->text,
				 point->span);
	}
	if (error_is(error, SONDE_ERROR_NO_MEMORY))
		return TAKE(error);
	if (!error || error_weight(error) == 3)
		TRY(VEC_PUSH(&search->images, image));
	if (error_weight(error) > error_weight(search->error)) {
		sonde_error_free(search->error);
		search->error = TAKE(error);
	}
	VEC_FOR_EACH(each, &points)
		TRY(VEC_PUSH(search->found, (struct found_point){ image, *each }));
	return nullptr;
}

static struct sonde_error *search_modules(struct search *search, const struct string_vec *names,
					  bool only_with_debuginfo)
{
	VEC_FOR_EACH(name, names) {
		struct image *image = nullptr;

		/* It may have been unloaded since it was listed. */
		TRY(error_tolerate(image_of_module(search->kernel, *name, &image)));
		if (image && (!only_with_debuginfo || binary_has_debuginfo(image->binary)))
			TRY(search_image(search, image));
	}
	return nullptr;
}

/* What the core has inlined from a header, modules may have inlined too. */
static struct sonde_error *note_module_copies(struct search *search)
{
	struct kernel_target *kernel = search->kernel;

	VEC_FOR_EACH(each, search->found) {
		const char *file = each->point.place.file;

		if (each->point.is_inlined && file && ends_with(file, ".h")) {
			TRY(list_loaded_modules(kernel));
			if (kernel->loaded_modules.count)
				kernel->unchecked |= UNCHECKED_MODULE_COPIES;
			break;
		}
	}
	return nullptr;
}

static struct sonde_error *search_everywhere(struct search *search)
{
	struct kernel_target *kernel = search->kernel;
	const struct spec_point *point = search->point;
	AUTO_VEC struct string_vec modules = {};
	struct symbol symbol = {};
	struct image *core;
	size_t count;

	TRY(image_of_core(kernel, &core));
	TRY(search_image(search, core));
	TRY(note_module_copies(search));
	if (search->images.count && point->name)
		TRY(symbol_called(core->binary, point->name, &symbol, &count));
	search->has_passed_modules = symbol.is_global;
	if (point->name && !symbol.is_global && !(search->images.count && point->file))
		TRY(modules_defining(kernel, point->name, &modules));
	TRY(search_modules(search, &modules, false));
	if (search->images.count || modules.count || core->from_kallsyms)
		return nullptr;
	/* Source files, and functions that are only inlined, have no symbol to go by. */
	TRY(list_loaded_modules(kernel));
	return search_modules(search, &kernel->loaded_modules, true);
}

/* *image is the one that MOD: or -m names, or NULL if neither is given. */
static struct sonde_error *find_named_image(struct kernel_target *kernel,
					    const struct spec_point *point, struct image **image)
{
	*image = nullptr;
	if (!point || !point->module)
		return kernel->only_module ? image_of_module(kernel, kernel->only_module, image)
					   : nullptr;
	if (string_equals(point->module, "vmlinux")) {
		TRY(image_of_core(kernel, image));
		if (*image)
			return nullptr;
	}
	return error_at(image_of_module(kernel, point->module, image), point->text,
			point->module_span);
}

/* *function is what runs for the system call "openat" or "sys_openat", or NULL if it is none. */
static struct sonde_error *find_system_call(struct search *search, const char *name,
					    const char **function)
{
	struct binary *core = search->kernel->core->binary;
	const char *prefix = binary_arch(core)->machine == EM_X86_64 ? "__x64" : "__arm64";
	struct symbol symbol;
	size_t count;

	TRY_ALLOC(*function = arena_printf(search->arena, "%s_sys_%s", prefix, name));
	TRY(symbol_called(core, *function, &symbol, &count));
	/* The wrapper has only the registers; what it inlines has the parameters. */
	if (count && binary_has_debuginfo(core))
		TRY_ALLOC(*function = arena_printf(search->arena, "__do_sys_%s", name));
	if (!count)
		*function = nullptr;
	return nullptr;
}

/* Says where else a function that was not found may be. */
static struct sonde_error *improve_hint(struct search *search)
{
	struct kernel_target *kernel = search->kernel;
	const char *name = search->point->name, *module, *function;

	if (!name || !error_is(search->error, SONDE_ERROR_NOT_FOUND))
		return nullptr;
	TRY(kernel_files_find_exporter(&kernel->files, name, &module));
	const char *call = starts_with(name, "sys_") ? name + strlen("sys_") : name;
	TRY(find_system_call(search, call, &function));
	if (function) {
		search->error = sonde_error_with_hint(search->error,
						      "for the system call, probe %s", function);
	} else if (module) {
		search->error = sonde_error_with_hint(
			search->error, "it is in module %s%s: probe %s:%s", module,
			kernel->is_running ? ", which is not loaded" : "", module, name);
	} else if (!binary_has_debuginfo(kernel->core->binary)) {
		search->error = error_add_hint(
			search->error,
			"if it is only inlined, it takes debuginfo: 'sonde doctor' names the package");
	}
	return nullptr;
}

/* An address in the running kernel is one that kallsyms or a stack trace shows. */
static struct sonde_error *take_out_kaslr(struct kernel_target *kernel, uint64_t *address)
{
	struct image *core;
	struct symbol start;
	uint64_t running;
	size_t count;

	TRY(kallsyms_address_of("_stext", &running));
	if (!running)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_PERMISSION,
					"the running kernel hides its addresses"),
			"name the place as FUNCTION+OFFSET");
	TRY(image_of_core(kernel, &core));
	TRY(symbol_called(core->binary, "_stext", &start, &count));
	*address += start.address - running;
	return nullptr;
}

/* A module's static function may have the name of one that the core offers to all. */
static struct sonde_error *warn_of_namesakes(struct search *search)
{
	struct kernel_target *kernel = search->kernel;
	const struct spec_point *point = search->point;
	AUTO_VEC struct string_vec modules = {};

	if (!search->has_passed_modules || point->file)
		return nullptr;
	TRY(modules_defining(kernel, point->name, &modules));
	VEC_FOR_EACH(module, &modules)
		observer_warn(&kernel->base.options.observer,
			      "module %s has a function %s of its own, which is not probed: "
			      "%s:%s names that one, and vmlinux:%s the kernel's",
			      *module, point->name, *module, point->name, point->name);
	return nullptr;
}

struct sonde_error *kernel_find_points(struct kernel_target *kernel, const struct spec_point *point,
				       struct arena *arena, struct found_vec *found)
{
	struct spec_point linked = *point;
	AUTO(search_free)
	struct search search = {
		.kernel = kernel, .point = &linked, .arena = arena, .found = found
	};
	struct image *image;

	/* Even a module's probes need the core: for its build ID, and for its features. */
	TRY(image_of_core(kernel, &image));
	TRY(find_named_image(kernel, point, &image));
	if (point->kind == POINT_ADDRESS && kernel->is_running && !image)
		TRY(take_out_kaslr(kernel, &linked.offset));
	TRY(image ? search_image(&search, image) : search_everywhere(&search));
	if (found->count)
		return warn_of_namesakes(&search);
	if (!image)
		TRY(improve_hint(&search));
	return TAKE(search.error);
}

static struct sonde_error *add_modules(struct kernel_target *kernel, const struct string_vec *names,
				       struct binary_vec *binaries)
{
	VEC_FOR_EACH(name, names) {
		struct image *image = nullptr;

		TRY(error_tolerate(image_of_module(kernel, *name, &image)));
		if (image)
			TRY(VEC_PUSH(binaries, image->binary));
	}
	return nullptr;
}

struct sonde_error *kernel_find_binaries(struct sonde_target *target,
					 const struct spec_point *point,
					 struct binary_vec *binaries)
{
	struct kernel_target *kernel = kernel_of(target);
	AUTO(arena_free) struct arena scratch = {};
	AUTO_VEC struct found_vec found = {};
	AUTO_VEC struct string_vec modules = {};
	AUTO(search_free)
	struct search search = {
		.kernel = kernel, .point = point, .arena = &scratch, .found = &found
	};
	struct image *image;

	TRY(find_named_image(kernel, point, &image));
	if (image)
		return VEC_PUSH(binaries, image->binary);
	TRY(image_of_core(kernel, &image));
	/* A listing's name may be a filter expression, which any module may answer. */
	const char *pattern =
		!point || (point->name && strpbrk(point->name, "!&|")) ? "*" : point->name;
	if (pattern && is_glob(pattern)) {
		TRY(VEC_PUSH(binaries, image->binary));
		TRY(modules_defining(kernel, pattern, &modules));
		return add_modules(kernel, &modules, binaries);
	}
	TRY(list_loaded_modules(kernel));
	if (kernel->loaded_modules.count)
		TRY(search_everywhere(&search));
	VEC_FOR_EACH(each, &search.images)
		TRY(VEC_PUSH(binaries, (*each)->binary));
	return search.images.count ? nullptr : VEC_PUSH(binaries, image->binary);
}
