/* A program or library as a target. */
#include "probe/target.h"

#include <errno.h>
#include <inttypes.h>

#include "probe/resolve.h"

struct program {
	struct sonde_target target;
	struct binary *binary;
	const char *path;
};

static struct program *program_of(struct sonde_target *target)
{
	return CONTAINER_OF(target, struct program, target);
}

static struct sonde_error *add_site(struct program *program, struct code_point point,
				    enum site_role role, struct site_vec *sites)
{
	bool is_return = role == ROLE_RETURN || role == ROLE_CALL_RETURN;
	struct site site = {
		.binary = program->binary,
		.point = point,
		.role = role,
		.moment = is_return ? MOMENT_AFTER_RETURN : MOMENT_AT_ADDRESS,
		.place = { .kind = PROBE_USER, .is_return = is_return, .path = program->path },
	};

	if (is_return)
		site.point.address = point.entry_address;
	if (role != ROLE_POINT && point.is_inlined)
		site.skipped = "an inlined copy has no return";
	else if (!binary_offset_of(site.binary, site.point.address, &site.place.offset))
		site.skipped = "the file holds no code there";
	return VEC_PUSH(sites, site);
}

static struct sonde_error *find_sites(struct sonde_target *target, const struct spec_point *spec,
				      struct arena *arena, struct site_vec *sites)
{
	struct program *program = program_of(target);
	AUTO_VEC struct point_vec points = { 0 };

	TRY(resolve_points(program->binary, spec, arena, &points));
	VEC_FOR_EACH(point, &points) {
		if (spec->timing == TIMING_CALL) {
			TRY(add_site(program, *point, ROLE_CALL_ENTRY, sites));
			TRY(add_site(program, *point, ROLE_CALL_RETURN, sites));
		} else {
			TRY(add_site(program, *point,
				     spec->timing == TIMING_AT ? ROLE_POINT : ROLE_RETURN, sites));
		}
	}
	return NULL;
}

static struct sonde_error *open_scope(struct sonde_target *target, const struct site *site,
				      struct arena *arena, struct scope **scope)
{
	(void)target;
	*scope = NULL;
	if (!binary_has_debuginfo(site->binary))
		return NULL;
	return dwarf_scope_open(site->binary, &site->point, site->moment, arena, scope);
}

static struct sonde_error *find_binaries(struct sonde_target *target, const struct spec_point *spec,
					 struct binary_vec *binaries)
{
	(void)spec;
	return VEC_PUSH(binaries, program_of(target)->binary);
}

static struct sonde_error *check_address(struct sonde_target *target, struct binary *binary,
					 uint64_t address, const char **reason)
{
	uint64_t offset;

	(void)target;
	*reason =
		binary_offset_of(binary, address, &offset) ? NULL : "the file holds no code there";
	return NULL;
}

static struct sonde_error *fetch_global(struct sonde_target *target, const struct site *site,
					uint64_t address, struct text *fetch, const char **reason)
{
	*reason = NULL;
	if (site->place.is_return)
		*reason = "the kernel's return probe cannot reach globals";
	else
		text_printf(fetch, "%+" PRId64 "(%%%s)", (int64_t)(address - site->point.address),
			    target->arch->program_counter_name);
	return NULL;
}

static struct sonde_error *locate(struct sonde_target *target, const struct probe_place *place,
				  struct binary **binary, uint64_t *address)
{
	struct program *program = program_of(target);
	bool is_here = place->kind == PROBE_USER && string_equals(place->path, program->path) &&
		       binary_address_of(program->binary, place->offset, address);

	*binary = is_here ? program->binary : NULL;
	return NULL;
}

static void close_program(struct sonde_target *target)
{
	binary_close(program_of(target)->binary);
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

struct sonde_error *program_target_open(const struct sonde_target_options *options,
					struct sonde_target **result)
{
	AUTO_POINTER(sonde_target_close) struct sonde_target *target = NULL;

	TRY(target_new(options, &program_ops, sizeof(struct program), &target));
	struct program *program = program_of(target);
	const char *name = options->program
				   ? options->program
				   : arena_printf(&target->arena, "/proc/%d/exe", options->pid);
	TRY_ALLOC(name);
	AUTO_FREE char *path = realpath(name, NULL);
	if (!path)
		return sonde_error_from_errno(errno, "cannot find %s", name);
	TRY_ALLOC(program->path = arena_strdup(&target->arena, path));
	TRY(binary_open(program->path, &target->search, &program->binary));
	target->kind = PROBE_USER;
	target->arch = binary_arch(program->binary);
	if (!target->arch)
		return sonde_error_new(SONDE_ERROR_UNSUPPORTED, "%s is not for x86-64 or arm64",
				       path);
	const char *file = path_basename(path);
	TRY_ALLOC(target->program_name = arena_strndup(&target->arena, file, strcspn(file, ".-")));
	*result = TAKE(target);
	return NULL;
}
