/* A plan's offsets hold for one build of each file. Here they are checked against this machine. */
#include <sys/utsname.h>

#include "dwarf/fast_hash.h"
#include "dwarf/kernel_files.h"
#include "probe/plan.h"
#include "tracefs/running.h"

#define HINT_RESOLVE_HERE "resolve the probes against the file that is in use here"

static struct sonde_error *compare_builds(const struct required_build *build, const char *what,
					  const char *here)
{
	if (string_equals(build->build_id, here))
		return nullptr;
	return sonde_error_with_hint(
		sonde_error_new(
			SONDE_ERROR_MISMATCH,
			"the probes are for another build of %s%s: build ID %s, and here it is %s",
			what, build->name ? build->name : "",
			build->build_id ? build->build_id : "none", here ? here : "none"),
		"%s",
		build->name ? HINT_RESOLVE_HERE
			    : "give the vmlinux of the running kernel, or leave out -k; "
			      "another kernel's serves only add -n, funcs, lines and vars");
}

static const struct search_paths nowhere;

/* Like a build ID, it survives stripping. The address stands for the layout around the code. */
static uint64_t hash_of_code(struct binary *binary)
{
	struct section text = {};

	(void)binary_section_named(binary, ".text", &text);
	const uint8_t *bytes = binary_bytes(binary, text.address, text.size);
	return fast_hash_more(text.address, bytes, bytes ? text.size : 0);
}

struct sonde_error *required_build_hash(const struct required_build *build, uint64_t *hash)
{
	AUTO_POINTER(binary_close) struct binary *binary = nullptr;

	*hash = build->code_hash;
	if (build->kind != PROBE_USER || build->build_id || *hash)
		return nullptr;
	TRY(binary_open(build->name, &nowhere, &binary));
	*hash = hash_of_code(binary);
	return nullptr;
}

static struct sonde_error *check_program(const struct required_build *build)
{
	AUTO_POINTER(binary_close) struct binary *binary = nullptr;

	TRY(binary_open(build->name, &nowhere, &binary));
	if (build->code_hash && build->code_hash != hash_of_code(binary))
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_MISMATCH,
					"the probes are for another build of %s: its code differs",
					build->name),
			HINT_RESOLVE_HERE);
	return compare_builds(build, "", binary_build_id(binary));
}

/* The kernel places the probes unchecked when the module loads, so its file has to vouch for it. */
static struct sonde_error *check_unloaded_module(const struct required_build *build,
						 struct arena *arena)
{
	AUTO_POINTER(binary_close) struct binary *binary = nullptr;
	struct utsname host = {};
	AUTO(kernel_files_free)
	struct kernel_files files = {
		.release = host.release, .root = "", .search = &nowhere, .arena = arena
	};

	(void)uname(&host);
	if (string_equals(build->release, host.release))
		return nullptr;
	if (!build->release)
		TRY(kernel_files_open_installed_module(&files, build->name, &binary));
	if (binary)
		return compare_builds(build, "module ", binary_build_id(binary));
	return sonde_error_with_hint(
		sonde_error_new(
			SONDE_ERROR_MISMATCH,
			"module %s is not loaded, and no file of it is known to be for Linux %s",
			build->name, host.release),
		"load the module first, or give its file for this kernel with -m FILE.ko");
}

static struct sonde_error *check_build(const struct required_build *build, struct arena *arena)
{
	const char *running;

	if (build->kind == PROBE_USER)
		return check_program(build);
	TRY(lockdown_check());
	if (build->name && !module_is_loaded(build->name))
		return check_unloaded_module(build, arena);
	TRY(running_build_id(build->name, arena, &running));
	return compare_builds(build, build->name ? "module " : "the kernel", running);
}

struct sonde_error *plan_check_builds(const struct sonde_plan *plan)
{
	AUTO(arena_free) struct arena arena = {};

	VEC_FOR_EACH(build, &plan->builds)
		TRY(check_build(build, &arena));
	return nullptr;
}
