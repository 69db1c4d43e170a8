#include "tracefs/features.h"

#include "base/file.h"
#include "tracefs/mount.h"

enum { MAX_README_SIZE = 1 << 20 };

/* Distributions backport features freely, so a version number proves nothing. */
struct probe_features features_parse(const char *readme)
{
	return (struct probe_features){
		.return_at_offset = strstr(readme, "place (kretprobe)"),
		.semaphore = strstr(readme, "ref_ctr_offset"),
		.argument_numbers = strstr(readme, "$arg<N>"),
		.arrays = strstr(readme, "<array-size>"),
		.user_memory = strstr(readme, "[u]<offset>"),
		.append = strstr(readme, "Create/append/"),
		.constants = strstr(readme, "\\imm-value"),
		.symstr = strstr(readme, "symstr"),
		/* README does not mention this, but what came soon after. */
		.large_records = strstr(readme, "-:[<group>/][<event>]"),
		.char_type = strstr(readme, "char, string"),
		.arguments_at_return = strstr(readme, "kernel return probes support"),
		.possible_cpus = (uint32_t)MAX(sysconf(_SC_NPROCESSORS_CONF), 1),
	};
}

/* What Linux 5.4 has. */
struct probe_features features_baseline(void)
{
	struct probe_features features = features_parse("");

	features.return_at_offset = true;
	features.semaphore = true;
	features.argument_numbers = true;
	features.arrays = true;
	features.user_memory = true;
	features.append = true;
	features.constants = true;
	features.assumed = true;
	return features;
}

struct sonde_error *features_detect(struct probe_features *features)
{
	AUTO_TEXT struct text readme = {};
	AUTO_CLOSE int tracefs = -1;
	struct sonde_error *error = tracefs_find(&tracefs);

	if (!error)
		error = file_read(tracefs, "README", MAX_README_SIZE, &readme);
	*features = error ? features_baseline() : features_parse(text_string(&readme));
	return error_tolerate(error);
}
