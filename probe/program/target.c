/* A program or library as a target. */
#include <inttypes.h>

#include "base/lexer.h"
#include "dwarf/sdt.h"
#include "probe/program/placement.h"
#include "probe/program/program.h"

static struct program *program_of(struct sonde_target *target)
{
	return CONTAINER_OF(target, struct program, target);
}

static struct sonde_error *find_sites(struct sonde_target *target, const struct spec_point *spec,
				      struct arena *arena, struct site_vec *sites)
{
	return program_find_sites(program_of(target), spec, arena, sites);
}

static struct sonde_error *open_scope(struct sonde_target *, const struct site *site,
				      struct arena *arena, struct scope **scope)
{
	*scope = nullptr;
	if (binary_has_debuginfo(site->binary))
		TRY(dwarf_scope_open(site->binary, &site->point, site->moment, arena, scope));
	return site->marker ? marker_scope_open(site->binary, site->detail, *scope, arena, scope)
			    : nullptr;
}

static struct sonde_error *find_binaries(struct sonde_target *target, const struct spec_point *spec,
					 struct binary_vec *binaries)
{
	struct program *program = program_of(target);
	struct program_file *library = nullptr;

	if (spec)
		TRY(program_find_definer(program, spec, &library));
	TRY(VEC_PUSH(binaries, program->file->binary));
	return library ? VEC_PUSH(binaries, library->binary) : nullptr;
}

static struct sonde_error *check_address(struct sonde_target *target, struct binary *binary,
					 uint64_t address, const char **reason)
{
	struct instruction instruction;
	struct placement placement;
	struct code_point point;

	*reason = nullptr;
	if (instruction_at(binary, address, &instruction) && !instruction.no_uprobe)
		return nullptr;
	TRY(point_at(binary, address, &point));
	TRY(placement_find(&program_of(target)->code, binary, &point, &placement));
	*reason = placement.refusal;
	return nullptr;
}

/* tracefs's own form for globals, @+OFFSET, adds the offset twice on most kernels. */
static struct sonde_error *fetch_global(struct sonde_target *target, const struct site *site,
					uint64_t address, struct text *fetch, const char **reason)
{
	uint64_t probed = site->point.address;

	(void)binary_address_of(site->binary, site->place.offset, &probed);
	int64_t distance = (int64_t)(address - probed);
	*reason = nullptr;
	if (!site->place.is_return && distance == (int32_t)distance)
		text_printf(fetch, "%+" PRId64 "(%%%s)", distance,
			    target->arch->program_counter_name);
	else if (linkage_load_kind(site->binary) == LOAD_AT_LINK_ADDRESS)
		text_printf(fetch, "@0x%" PRIx64, address);
	else if (site->place.is_return)
		*reason = "after a tail call, globals of position-independent code cannot be found";
	else
		*reason = "more than 2 GB away from the code";
	return nullptr;
}

static struct sonde_error *locate(struct sonde_target *target, const struct probe_place *place,
				  struct binary **binary, uint64_t *address)
{
	const struct program_file *file = program_of(target)->file;
	bool is_here = place->kind == PROBE_USER && file_is_at(file, place->path) &&
		       binary_address_of(file->binary, place->offset, address);

	*binary = is_here ? file->binary : nullptr;
	return nullptr;
}

static void close_program(struct sonde_target *target)
{
	struct program *program = program_of(target);

	code_free(&program->code);
	piece_references_free(&program->pieces);
	files_close(&program->files);
}

static const struct target_ops program_ops = {
	.find_sites = find_sites,
	.open_scope = open_scope,
	.find_binaries = find_binaries,
	.check_address = check_address,
	.fetch_global = fetch_global,
	.locate = locate,
	.close = close_program,
};

static struct sonde_error *check_runnable(const struct program_file *file)
{
	enum binary_kind kind = binary_kind(file->binary);

	if (kind != BINARY_PROGRAM || linkage_load_kind(file->binary) == LOAD_NEVER)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_UNSUPPORTED,
					"%s is not a program or a shared library", file->name),
			"give -x the linked program, -k a kernel image, or -m a module");
	if (!binary_arch(file->binary))
		return sonde_error_new(SONDE_ERROR_UNSUPPORTED,
				       "%s is for neither x86-64 nor arm64, which sonde can probe",
				       file->name);
	return nullptr;
}

/* perf's: the file's name up to the first character that a name cannot have. */
static const char *short_name(struct arena *arena, const char *path)
{
	const char *name = path_basename(path);
	size_t length = 0;

	while (is_identifier_char(name[length]))
		length++;
	return length ? arena_strndup(arena, name, length) : name;
}

struct sonde_error *program_target_open(const struct sonde_target_options *options,
					struct sonde_target **result)
{
	AUTO_POINTER(sonde_target_close) struct sonde_target *target = nullptr;

	TRY(target_new(options, &program_ops, sizeof(struct program), &target));
	struct program *program = program_of(target);
	program->files.target = target;
	TRY(files_find_target(&program->files, &program->file));
	TRY(check_runnable(program->file));
	TRY(program_leave_debug_file(program));
	target->kind = PROBE_USER;
	target->arch = binary_arch(program->file->binary);
	TRY_ALLOC(target->program_name = short_name(&target->arena, program->file->name));
	*result = TAKE(target);
	return nullptr;
}
