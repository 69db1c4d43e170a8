/* Functions that a program calls but does not hold. */
#include "dwarf/demangle.h"
#include "dwarf/function_name.h"
#include "probe/program/program.h"

static struct sonde_error *names_symbol(const char *wanted, const char *symbol, bool *is_named)
{
	AUTO_TEXT struct text name = {};

	*is_named = string_equals(wanted, symbol);
	if (*is_named || !is_mangled(symbol))
		return nullptr;
	text_add_demangled(&name, symbol, DEMANGLE_SIGNATURE);
	*is_named = function_name_matches(wanted, text_string(&name));
	return text_check(&name);
}

static struct program_file *first_exporter(const struct program *program, const char *symbol)
{
	VEC_FOR_EACH(file, &program->files.loaded)
		if (*file != program->file && linkage_exports((*file)->binary, symbol))
			return *file;
	return nullptr;
}

static struct sonde_error *find_exporter(struct program *program, const char *symbol,
					 struct program_file **library)
{
	struct program_files *files = &program->files;

	TRY(files_load_running(files, program->file));
	*library = first_exporter(program, symbol);
	if (*library || files->loaded.items[0] == program->file)
		return nullptr;
	/* A plug-in brings libraries of its own. */
	TRY(files_load(files, program->file));
	*library = first_exporter(program, symbol);
	files->loaded.count = 0;
	return nullptr;
}

struct sonde_error *program_find_definer(struct program *program, const struct spec_point *spec,
					 struct program_file **library)
{
	AUTO_VEC struct string_vec imports = {};

	*library = nullptr;
	if (!spec->name || spec->kind == POINT_MARKER || spec->kind == POINT_ADDRESS ||
	    spec_point_is_glob(spec))
		return nullptr;
	TRY(linkage_imports(program->file->binary, &imports));
	VEC_FOR_EACH(symbol, &imports) {
		bool is_named;

		TRY(names_symbol(spec->name, *symbol, &is_named));
		if (is_named)
			TRY(find_exporter(program, *symbol, library));
		if (*library)
			return nullptr;
	}
	/* A process stands for all that it has loaded. */
	return program->target.options.program ? nullptr
					       : find_exporter(program, spec->name, library);
}
