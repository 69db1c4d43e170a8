/*
 * Probes a function of a program, runs the program, and receives typed hits.
 *
 *	cc hits.c $(pkg-config --cflags --libs sonde) -o hits
 *	sudo ./hits 'order name count' ./shop
 */
#include <sonde/sonde.h>
#include <stdio.h>

static struct sonde_error *take_hit(void *total, const struct sonde_hit *hit)
{
	const struct sonde_value *name = sonde_hit_arg(hit, "name");
	const struct sonde_value *count = sonde_hit_arg(hit, "count");

	if (count && count->kind == SONDE_VALUE_SIGNED)
		*(long long *)total += count->as.integer;
	if (name && name->kind == SONDE_VALUE_STRING && name->text)
		printf("%s: a name of %zu bytes\n", hit->event, name->length);
	return nullptr;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return fputs("usage: hits SPEC PROGRAM [ARG...]\n", stderr), 2;

	long long total = 0;
	const struct sonde_consumer consumer = { .hit = take_hit, .context = &total };
	const struct sonde_target_options where = { .size = sizeof(where), .program = argv[2] };
	struct sonde_session_options how = { .size = sizeof(how),
					     .command = argv + 2,
					     .consumer = &consumer };
	struct sonde_target *target = nullptr;
	struct sonde_plan *plan = nullptr;
	struct sonde_session *session = nullptr;
	const struct sonde_outcome *outcome = nullptr;

	struct sonde_error *error = sonde_target_open(&where, &target);
	error = error ? error : sonde_plan_new(nullptr, &plan);
	error = error ? error : sonde_plan_add(plan, target, argv[1]);
	how.plan = plan;
	error = error ? error : sonde_session_open(&how, &session);
	error = error ? error : sonde_session_run(session, &outcome);
	if (error)
		fprintf(stderr, "hits: %s\n", sonde_error_message(error));
	else
		printf("count adds up to %lld; %llu hits lost\n", total,
		       (unsigned long long)outcome->summary->lost);
	sonde_error_free(error);
	sonde_session_close(session);
	sonde_plan_free(plan);
	sonde_target_close(target);
	return error != nullptr;
}
