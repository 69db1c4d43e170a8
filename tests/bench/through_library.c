/*
 * Usage: through_library add|vars|lines|funcs -k|-m|-x FILE [POINT]
 *        through_library script FILE
 * Does a command's work through libsonde's public calls, and prints how many items it was given.
 */
#include <sonde/sonde.h>
#include <stdio.h>
#include <string.h>

static struct sonde_error *count_function(void *count, const struct sonde_function *function)
{
	*(size_t *)count += function != nullptr;
	return nullptr;
}

static struct sonde_error *count_lines(void *count, const struct sonde_listing *listing)
{
	for (const struct sonde_line *line = listing->lines; line; line = line->next)
		++*(size_t *)count;
	return nullptr;
}

static struct sonde_error *count_site(void *count, const struct sonde_variable_site *site)
{
	*(size_t *)count += site != nullptr;
	return nullptr;
}

static struct sonde_error *count_hit(void *count, const struct sonde_hit *hit)
{
	*(size_t *)count += hit != nullptr;
	return nullptr;
}

static struct sonde_error *plan(struct sonde_target *target, const char *spec, size_t *count)
{
	const struct sonde_probe *probe = nullptr;
	struct sonde_plan *made = nullptr;
	struct sonde_error *error = sonde_plan_new(nullptr, &made)
					    ?: sonde_plan_add(made, target, spec)
					    ?: sonde_plan_probes(made, &probe);

	for (; probe; probe = probe->next)
		++*count;
	sonde_plan_free(made);
	return error;
}

static struct sonde_error *ask(struct sonde_target *target, const char *command, const char *point,
			       size_t *count)
{
	if (!strcmp(command, "add"))
		return plan(target, point, count);
	if (!strcmp(command, "vars"))
		return sonde_list_variables(target, point, nullptr, count_site, count);
	if (!strcmp(command, "lines"))
		return sonde_target_lines(target, point, count_lines, count);
	return sonde_target_functions(target, nullptr, count_function, count);
}

static struct sonde_error *explore(char **words, size_t *count)
{
	struct sonde_target_options options = { .size = sizeof(options) };
	struct sonde_target *target = nullptr;

	options.vmlinux = strcmp(words[1], "-k") ? nullptr : words[2];
	options.module = strcmp(words[1], "-m") ? nullptr : words[2];
	options.program = strcmp(words[1], "-x") ? nullptr : words[2];
	struct sonde_error *error =
		sonde_target_open(&options, &target) ?: ask(target, words[0], words[3], count);
	sonde_target_close(target);
	return error;
}

static struct sonde_error *read_recording(const char *path, size_t *count)
{
	const struct sonde_recording_options options = { .size = sizeof(options), .path = path };
	const struct sonde_consumer consumer = { .hit = count_hit, .context = count };
	struct sonde_recording *recording = nullptr;
	struct sonde_summary summary;
	struct sonde_error *error =
		sonde_recording_open(&options, &recording)
			?: sonde_recording_read(recording, nullptr, &consumer, &summary);

	sonde_recording_close(recording);
	return error;
}

int main(int argc, char **argv)
{
	size_t count = 0;

	if (argc < 3)
		return 2;
	struct sonde_error *error =
		argc == 3 ? read_recording(argv[2], &count) : explore(argv + 1, &count);
	if (error)
		fprintf(stderr, "%s\n", sonde_error_message(error));
	else
		printf("%zu\n", count);
	sonde_error_free(error);
	return error || !count;
}
