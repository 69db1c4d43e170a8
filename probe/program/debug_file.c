/* A separate debug file has its program's symbols and addresses, but no process runs it. */
#include "probe/program/program.h"

/* Where the program is if its debug file lies where distributions and objcopy's manual put one. */
static struct sonde_error *guess_names(struct arena *arena, const char *debug_name,
				       struct string_vec *names)
{
	static const char debug_root[] = "/usr/lib/debug/";
	const char *base = path_basename(debug_name), *dot = strrchr(base, '.');
	const char *folder = arena_strndup(arena, debug_name, (size_t)(base - debug_name));
	const char *stem =
		dot && dot > base ? arena_strndup(arena, base, (size_t)(dot - base)) : base;

	TRY_ALLOC(folder && stem);
	const char *folders[] = {
		folder,
		arena_printf(arena, "%s../", folder),
		starts_with(folder, debug_root) ? folder + strlen(debug_root) - 1 : folder,
	};
	for (size_t i = 0; i < 2 * ARRAY_SIZE(folders); i++) {
		TRY_ALLOC(folders[i / 2]);
		const char *name = arena_printf(arena, "%s%s", folders[i / 2], i % 2 ? base : stem);

		TRY_ALLOC(name);
		TRY(VEC_PUSH(names, name));
	}
	return nullptr;
}

static bool is_program_of(const struct program_file *file, struct binary *debug)
{
	return file && !binary_is_debug_file(file->binary) && binary_build_id(debug) &&
	       string_equals(binary_build_id(file->binary), binary_build_id(debug));
}

static struct sonde_error *find_program(struct program *program, struct program_file **found)
{
	struct program_files *files = &program->files;
	struct binary *debug = program->file->binary;
	AUTO_VEC struct string_vec names = {};

	TRY(files_load_running(files, nullptr));
	VEC_FOR_EACH(file, &files->loaded) {
		*found = *file;
		if (is_program_of(*found, debug))
			return nullptr;
	}
	TRY(guess_names(&program->target.arena, program->file->name, &names));
	VEC_FOR_EACH(name, &names) {
		TRY(files_try(files, *name, binary_arch(debug), found));
		if (is_program_of(*found, debug))
			return nullptr;
	}
	*found = nullptr;
	return nullptr;
}

struct sonde_error *program_leave_debug_file(struct program *program)
{
	const char *name = program->file->name;
	struct program_file *found;

	if (!binary_is_debug_file(program->file->binary))
		return nullptr;
	TRY(find_program(program, &found));
	if (!found)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_UNPROBEABLE,
					"%s holds only debuginfo, so no process runs it", name),
			"give -x the program or library itself, and --debug-dir the folder of this file");
	observer_warn(&program->target.search.observer, "%s holds only debuginfo; using %s", name,
		      found->name);
	program->target.search.debug_file = program->file->path;
	program->file = found;
	return nullptr;
}
