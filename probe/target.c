/* What kernel and program targets have in common. */
#include "probe/target.h"

#include "base/options.h"
#include "dwarf/instruction.h"
#include "value/abi.h"

static struct sonde_error *keep_list(struct arena *arena, const char *const **list)
{
	size_t count = 0;

	if (!*list)
		return nullptr;
	while ((*list)[count])
		count++;
	const char **copy = arena_copy(arena, *list, (count + 1) * sizeof(*copy));
	TRY_ALLOC(copy);
	for (size_t i = 0; i < count; i++)
		TRY(arena_keep(arena, &copy[i]));
	*list = copy;
	return nullptr;
}

static struct sonde_error *keep_options(struct arena *arena, struct sonde_target_options *options)
{
	const char **strings[] = { &options->vmlinux, &options->module, &options->program,
				   &options->command, &options->symfs,	&options->cache_dir };

	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		TRY(arena_keep(arena, strings[i]));
	TRY(keep_list(arena, &options->debug_dirs));
	return keep_list(arena, &options->source_dirs);
}

struct sonde_error *target_new(const struct sonde_target_options *options,
			       const struct target_ops *ops, size_t size,
			       struct sonde_target **result)
{
	AUTO_POINTER(sonde_target_close) struct sonde_target *target = calloc(1, size);

	TRY_ALLOC(target);
	target->ops = ops;
	target->options = *options;
	TRY(keep_options(&target->arena, &target->options));
	TRY(features_detect(&target->features));
	target->search = (struct search_paths){
		.root = target->options.symfs,
		.debug_dirs = target->options.debug_dirs,
		.source_dirs = target->options.source_dirs,
		.cache_dir = target->options.cache_dir,
		.observer = target->options.observer,
	};
	*result = TAKE(target);
	return nullptr;
}

struct sonde_error *sonde_target_open(const struct sonde_target_options *given,
				      struct sonde_target **target)
{
	struct sonde_target_options options;

	TRY(OPTIONS_COPY(&options, given));
	if (options.module && options.program)
		return sonde_error_new(SONDE_ERROR_USAGE,
				       "a target is a module or a program, not both");
	if (options.program || (options.pid && !options.module))
		return program_target_open(&options, target);
	return kernel_target_open(&options, target);
}

void sonde_target_close(struct sonde_target *target)
{
	if (!target)
		return;
	target->ops->close(target);
	arena_free(&target->arena);
	free(target);
}

void site_mind_early_probe(struct site *site)
{
	struct instruction pending;

	if (!site->point.early_for || !instruction_at(site->binary, site->point.address, &pending))
		return;
	bool calls = pending.kind == INSTRUCTION_CALL;
	site->stale_registers |= pending.writes;
	site->has_stale_memory |= calls || pending.writes_memory;
	for (unsigned int number = 0; calls && number < 64; number++)
		if (!abi_preserves_register(binary_arch(site->binary), number))
			site->stale_registers |= UINT64_C(1) << number;
}

struct sonde_error *sites_outcome(const struct site_vec *sites, struct sonde_error *outcome)
{
	VEC_FOR_EACH(site, sites) {
		if (site->binary && binary_has_lacked_memory(site->binary)) {
			sonde_error_free(outcome);
			return sonde_error_no_memory();
		}
	}
	return outcome;
}
