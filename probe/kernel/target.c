/* The running kernel with its modules, or another kernel's files, as a target. */
#include "probe/kernel/kernel.h"

static struct sonde_error *kernel_open_scope(struct sonde_target *target, const struct site *site,
					     struct arena *arena, struct scope **scope)
{
	struct kernel_target *kernel = kernel_of(target);
	struct image *image = image_of_binary(kernel, site->binary), *core;
	struct btf_types *types;

	*scope = nullptr;
	TRY(image_of_core(kernel, &core));
	if (binary_has_debuginfo(site->binary)) {
		if (image->module && core && binary_has_debuginfo(core->binary))
			TRY(dwarf_link_to_kernel(site->binary, core->binary));
		return dwarf_scope_open(site->binary, &site->point, site->moment, arena, scope);
	}
	TRY(image_btf(kernel, image, &types));
	if (!types)
		return nullptr;
	return btf_scope_open(types, site->binary, &site->point, site->moment, arena, scope);
}

/* A refused instruction is left out of account: a probe moves along its statement. */
static struct sonde_error *kernel_check_address(struct sonde_target *target, struct binary *binary,
						uint64_t address, const char **reason)
{
	struct kernel_target *kernel = kernel_of(target);
	struct image *image = image_of_binary(kernel, binary);
	struct symbol function;

	TRY(kprobe_check_function(kernel, image, address, reason));
	TRY(binary_symbol_at(binary, address, &function));
	/* A function is judged as a whole: its probe moves on from a refused first instruction. */
	if (*reason || address == function.address)
		return nullptr;
	return kprobe_check_instruction(kernel, image, address, reason);
}

static void kernel_tell_unchecked(struct sonde_target *target)
{
	static const struct {
		enum unchecked what;
		const char *message;
	} notes[] = {
		{ UNCHECKED_RUNNING_KERNEL,
		  "planned for another kernel, from its files; not checked: "
		  "lockdown, and which modules are loaded" },
		{ UNCHECKED_FEATURES,
		  "the kernel's features were not checked, as that takes vmlinux, "
		  "or root and tracefs; those of Linux 5.4 are assumed" },
		{ UNCHECKED_BLACKLIST, "the kprobe blacklist was not checked: it takes vmlinux, or "
				       "root and debugfs" },
		{ UNCHECKED_NOTRACE,
		  "notrace functions were not checked: that takes vmlinux, or root and tracefs" },
		{ UNCHECKED_ALIAS,
		  "ftrace does not list a function, which is taken for a second name of another; if it is notrace instead, the kernel refuses the probe" },
		{ UNCHECKED_INSTRUCTION,
		  "the instruction at an offset was not checked, as that takes "
		  "vmlinux; the kernel checks it when the probe is added" },
		{ UNCHECKED_MODULE,
		  "a module is not loaded: its probes take effect when it loads" },
		{ UNCHECKED_MODULE_COPIES, "copies that were inlined into modules are not probed: "
					   "MODULE:FUNCTION probes those of one" },
	};
	struct kernel_target *kernel = kernel_of(target);
	unsigned int unchecked = kernel->unchecked;

	if (!kernel->is_running)
		unchecked =
			(unchecked & ~(unsigned int)UNCHECKED_MODULE) | UNCHECKED_RUNNING_KERNEL;
	if (target->features.assumed)
		unchecked |= UNCHECKED_FEATURES;
	for (size_t i = 0; i < ARRAY_SIZE(notes); i++)
		if (unchecked & ~kernel->unchecked_told & notes[i].what)
			observer_warn(&target->options.observer, "%s", notes[i].message);
	kernel->unchecked_told |= unchecked;
}

static void kernel_close(struct sonde_target *target)
{
	struct kernel_target *kernel = kernel_of(target);

	images_close(kernel);
	kernel_files_free(&kernel->files);
	kallsyms_free(&kernel->kallsyms);
	vec_free(&kernel->loaded_modules);
	text_free(&kernel->vmlinux_report);
}

static const struct target_ops kernel_ops = {
	.find_sites = kernel_find_sites,
	.open_scope = kernel_open_scope,
	.find_binaries = kernel_find_binaries,
	.check_address = kernel_check_address,
	.fetch_global = kernel_fetch_global,
	.locate = kernel_locate,
	.tell_unchecked = kernel_tell_unchecked,
	.close = kernel_close,
};

struct sonde_error *kernel_target_open(const struct sonde_target_options *options,
				       struct sonde_target **result)
{
	AUTO_POINTER(sonde_target_close) struct sonde_target *target = nullptr;

	TRY(target_new(options, &kernel_ops, sizeof(struct kernel_target), &target));
	target->kind = PROBE_KERNEL;
	TRY(images_open_given(kernel_of(target)));
	*result = TAKE(target);
	return nullptr;
}
