/* What a plan leaves out or cannot count exactly, in a few lines however large the plan is. */
#include <string.h>

#include "output.h"
#include "targets.h"

enum { MAX_NOTES = 12, MAX_EXAMPLES = 3 };

struct note {
	const char *reason;
	const struct sonde_site *examples[MAX_EXAMPLES];
	size_t count;
};

/* The sites of one spec, grouped by their reasons. */
struct notes {
	struct note items[MAX_NOTES];
	size_t count;
	size_t others;
};

static void gather(struct notes *notes, const struct sonde_site *site)
{
	for (; site; site = site->next) {
		struct note *note = notes->items;

		if (!site->reason)
			continue;
		while (note < notes->items + notes->count &&
		       strcmp(note->reason, site->reason) != 0)
			note++;
		if (note == notes->items + MAX_NOTES) {
			notes->others++;
			continue;
		}
		if (note == notes->items + notes->count)
			notes->items[notes->count++].reason = site->reason;
		if (note->count < MAX_EXAMPLES)
			note->examples[note->count] = site;
		note->count++;
	}
}

static void print_examples(const struct note *note)
{
	for (size_t i = 0; i < note->count && i < MAX_EXAMPLES; i++) {
		const struct sonde_source_place *place = &note->examples[i]->place;

		print_safely(stderr, "%s%s", i ? ", " : "  ",
			     place->function ? place->function : "?");
		if (place->file)
			print_safely(stderr, " (%s:%u)", basename(place->file), place->line);
	}
	if (note->count > MAX_EXAMPLES)
		fprintf(stderr, " and %zu more", note->count - MAX_EXAMPLES);
	fputc('\n', stderr);
}

static void print_notes(const char *spec, const struct notes *notes, const char *verdict)
{
	for (size_t i = 0; i < notes->count; i++) {
		const struct note *note = &notes->items[i];

		print_warning("%s: %zu site%s %s: %s", spec, note->count,
			      note->count == 1 ? "" : "s", verdict, note->reason);
		print_examples(note);
	}
	if (notes->others)
		print_warning("%s: %zu more %s; 'sonde add -n --json' lists them", spec,
			      notes->others, verdict);
}

void print_plan_notes(const struct sonde_probe *probes)
{
	while (probes) {
		const char *spec = probes->spec ? probes->spec : probes->event;
		struct notes skipped = {}, inexact = {};

		/* A glob makes a probe for each function. */
		do {
			gather(&skipped, probes->skipped);
			gather(&inexact, probes->sites);
			probes = probes->next;
		} while (probes && probes->spec && !strcmp(probes->spec, spec));
		print_notes(spec, &skipped, "skipped, so the count is partial");
		print_notes(spec, &inexact, "may not count exactly");
	}
}
