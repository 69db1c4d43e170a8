/*
 * The inside of a kernel target.
 *
 * A kernel is a set of images: the core, and each module. An image's binary is its ELF file where
 * one of the right build is found, and otherwise is made from kallsyms. Images are opened when
 * first needed, and nothing slow (kallsyms, the list of traceable functions) is read for an image
 * that has a file. Run-time addresses are never used: places are a symbol and an offset, so KASLR
 * and kptr_restrict do not matter.
 */
#ifndef PROBE_KERNEL_KERNEL_H
#define PROBE_KERNEL_KERNEL_H

#include "base/cursor.h"
#include "dwarf/kernel_files.h"
#include "probe/target.h"
#include "tracefs/kallsyms.h"

struct image {
	const char *module; /* NULL for the core */
	struct binary *binary;
	bool from_kallsyms;
	/* Its addresses are made up: only the order of the core's symbols is true. */
	bool hides_addresses;
	bool is_loaded;
	bool btf_tried;
	struct btf_types *btf;
	struct image_tables *tables;
};
struct image_vec VEC_OF(struct image *);

enum answer { ANSWER_UNKNOWN, ANSWER_NO, ANSWER_YES };

/* What planning had to take on trust. */
enum unchecked {
	UNCHECKED_RUNNING_KERNEL = 1 << 0,
	UNCHECKED_FEATURES = 1 << 1,
	UNCHECKED_BLACKLIST = 1 << 2,
	UNCHECKED_NOTRACE = 1 << 3,
	UNCHECKED_INSTRUCTION = 1 << 4,
	UNCHECKED_MODULE = 1 << 5,
	UNCHECKED_MODULE_COPIES = 1 << 6,
	UNCHECKED_ALIAS = 1 << 7,
};

struct kernel_target {
	struct sonde_target base;
	/* False for another kernel's files, which can be planned for but not probed. */
	bool is_running;
	struct kernel_files files;
	const char *only_module; /* from -m */
	struct image *core;
	bool core_sought;
	struct text vmlinux_report; /* why the files that were found are of no use */
	struct image_vec images;    /* all that are open */
	struct string_vec loaded_modules;
	bool modules_listed;
	struct kallsyms kallsyms;
	bool kallsyms_read;
	struct cursor module_symbols;
	bool modules_changed; /* between listing them and reading kallsyms */
	struct symbol core_anchor;
	enum answer notrace_rule; /* whether the kernel refuses functions without an ftrace site */
	unsigned int unchecked, unchecked_told;
};

static inline struct kernel_target *kernel_of(struct sonde_target *target)
{
	return CONTAINER_OF(target, struct kernel_target, base);
}

/* images.c */

/* Opens the files that the options name, and so learns whether this is the running kernel. */
struct sonde_error *images_open_given(struct kernel_target *kernel);
void images_close(struct kernel_target *kernel);
/* *core is NULL only for a module of another kernel whose image is not at hand. */
struct sonde_error *image_of_core(struct kernel_target *kernel, struct image **core);
struct sonde_error *image_of_module(struct kernel_target *kernel, const char *name,
				    struct image **image);
struct image *image_of_binary(const struct kernel_target *kernel, const struct binary *binary);
/* *types is NULL if the image has no BTF. */
struct sonde_error *image_btf(struct kernel_target *kernel, struct image *image,
			      struct btf_types **types);
/* Says what is missing, where it was sought and which package has it. */
struct sonde_error *image_lacks_debuginfo(struct kernel_target *kernel, const struct image *image);

/* symbols.c */

/* Fills kernel->loaded_modules, sorted. Another kernel has none. */
struct sonde_error *list_loaded_modules(struct kernel_target *kernel);
/* Sets all of an image but its module and is_loaded. */
struct sonde_error *image_from_kallsyms(struct kernel_target *kernel, const char *build_id,
					struct image *image);
/* What the addresses of the core depend on, besides its build, when it is made from kallsyms. */
const char *image_cache_inputs(const struct image *image);
/* Appends the loaded modules that have a function whose name matches, each once. */
struct sonde_error *modules_defining(struct kernel_target *kernel, const char *pattern,
				     struct string_vec *modules);
/* Whether a loaded module other than except has a symbol of this name. */
struct sonde_error *other_module_defines(struct kernel_target *kernel, const char *except,
					 const char *name, bool *defines);

/* search.c */

struct found_point {
	struct image *image;
	struct code_point point;
};
struct found_vec VEC_OF(struct found_point);

struct sonde_error *kernel_find_points(struct kernel_target *kernel, const struct spec_point *point,
				       struct arena *arena, struct found_vec *found);
struct sonde_error *kernel_find_binaries(struct sonde_target *target,
					 const struct spec_point *point,
					 struct binary_vec *binaries);

/* rules.c: *reason is NULL if the kernel will take the probe. */

#define OVERRIDDEN_REASON \
	"code that no symbol covers: padding, or a weak function that was overridden"
#define UNLISTED_REASON \
	"notrace, or a second name for another function: hidden addresses do not tell which"
#define JUMP_LABEL_REASON "a jump label, which the kernel rewrites as it runs"

/* What rules out every address of the function that holds address. */
struct sonde_error *kprobe_check_function(struct kernel_target *kernel, struct image *image,
					  uint64_t address, const char **reason);
/* Whether a function with UNLISTED_REASON follows one that ftrace lists, as its alias would. */
struct sonde_error *kprobe_may_be_alias(struct kernel_target *kernel, struct image *image,
					uint64_t address, bool *may_be);
/* What rules out this one instruction of a function that passes. */
struct sonde_error *kprobe_check_instruction(struct kernel_target *kernel, struct image *image,
					     uint64_t address, const char **reason);
/* For an address that the user computed; those from debuginfo are always boundaries. */
struct sonde_error *kprobe_check_boundary(struct image *image, uint64_t address,
					  struct arena *arena, const char **reason);
/* What rules out a return probe on a function that passes. */
struct sonde_error *kprobe_check_return(struct kernel_target *kernel, struct image *image,
					uint64_t entry, const char **reason);

/* places.c */

/* *reason is set if the kernel has no name for address. */
struct sonde_error *kprobe_place(struct kernel_target *kernel, struct image *image,
				 uint64_t address, bool is_return, struct probe_place *place,
				 const char **reason);
struct sonde_error *kernel_fetch_global(struct sonde_target *target, const struct site *site,
					uint64_t address, struct text *fetch, const char **reason);
struct sonde_error *kernel_locate(struct sonde_target *target, const struct probe_place *place,
				  struct binary **binary, uint64_t *address);

/* sites.c */

struct sonde_error *kernel_find_sites(struct sonde_target *target, const struct spec_point *point,
				      struct arena *arena, struct site_vec *sites);

#endif
