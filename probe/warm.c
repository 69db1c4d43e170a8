/* Filling the cache ahead of need. */
#include <sonde/cache.h>
#include <sonde/functions.h>

#include "probe/target.h"

static struct sonde_error *ignore_function(void *, const struct sonde_function *)
{
	return nullptr;
}

static struct sonde_error *
warm_binaries(struct sonde_target *target,
	      struct sonde_error *(*visit)(void *context, const struct sonde_cache_warmed *warmed),
	      void *context)
{
	AUTO_VEC struct binary_vec binaries = {};

	TRY(target->ops->find_binaries(target, nullptr, &binaries));
	VEC_FOR_EACH(binary, &binaries) {
		size_t symbols, functions;

		TRY(binary_warm(*binary, &symbols, &functions));
		struct sonde_cache_warmed warmed = { binary_path(*binary), binary_build_id(*binary),
						     symbols, functions };
		TRY(visit(context, &warmed));
	}
	/* Listing them stores the list, and the tables of what cannot be probed. */
	struct sonde_error *error =
		sonde_target_functions(target, nullptr, ignore_function, nullptr);
	return error_is(error, SONDE_ERROR_NOT_FOUND) ? error_tolerate(error) : error;
}

struct sonde_error *sonde_cache_warm(
	struct sonde_target *target,
	struct sonde_error *(*visit)(void *context, const struct sonde_cache_warmed *warmed),
	void *context)
{
	target->search.must_cache = true;
	struct sonde_error *error = warm_binaries(target, visit, context);
	target->search.must_cache = false;
	return error;
}
