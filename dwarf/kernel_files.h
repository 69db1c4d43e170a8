/* Where a kernel's image and modules are installed, and what they say of themselves. */
#ifndef DWARF_KERNEL_FILES_H
#define DWARF_KERNEL_FILES_H

#include "base/text.h"
#include "dwarf/binary.h"

struct module_file {
	const char *name;
	const char *path; /* below lib/modules/RELEASE, up to and with ".ko" */
};

/* The files of one kernel release. Set the first four members; the rest start as zero. */
struct kernel_files {
	const char *release;
	const char *root; /* under which the kernel's packages lie; "" for this machine's own */
	const struct search_paths *search;
	struct arena *arena;
	struct VEC_OF(struct module_file) modules;
	bool modules_listed;
};

void kernel_files_free(struct kernel_files *files);

/* The root of the tree that an image or module is installed in; "" if its path does not tell. */
const char *installation_root(struct arena *arena, const char *path);

/*
 * In these, build_id may be NULL to accept any build of the release, and *binary is NULL if nothing
 * fits. report gets a new line for each file that is of no use.
 */
struct sonde_error *kernel_files_open_vmlinux(struct kernel_files *files, const char *build_id,
					      struct text *report, struct binary **binary);
struct sonde_error *kernel_files_open_module(struct kernel_files *files, const char *name,
					     const char *build_id, struct binary **binary);

/* Swaps a module that lacks debuginfo for a file of the same build that has it, if there is one. */
struct sonde_error *kernel_files_prefer_debuginfo(struct kernel_files *files, const char *name,
						  struct binary **module);

/* The file that modprobe would load, and never a debug file. */
struct sonde_error *kernel_files_open_installed_module(struct kernel_files *files, const char *name,
						       struct binary **binary);

/* Fills files->modules. */
struct sonde_error *kernel_files_list_modules(struct kernel_files *files);

/* *module is the installed module that exports symbol, or NULL. */
struct sonde_error *kernel_files_find_exporter(struct kernel_files *files, const char *symbol,
					       const char **module);

/* Whether the kernel's configuration is installed and has this line. */
struct sonde_error *kernel_files_config_has(struct kernel_files *files, const char *line,
					    bool *has);

/* As the kernel spells it, with underscores for hyphens; NULL if memory ran out. */
const char *module_name_from(struct arena *arena, const char *name, size_t length);

/* A module's own name; and the release of a module or an image. NULL where it does not say. */
struct sonde_error *module_own_name(struct binary *module, struct arena *arena, const char **name);
struct sonde_error *release_of(struct binary *binary, struct arena *arena, const char **release);

/* The first symbol called exactly name, as the kernel would choose, and how many there are. */
struct sonde_error *symbol_called(struct binary *binary, const char *name, struct symbol *first,
				  size_t *count);

#endif
