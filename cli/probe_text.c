#include "probe_text.h"

#include <string.h>

#include "output.h"

enum { FEW_SITES = 5 };

void print_probe_heading(const struct sonde_probe *probe)
{
	set_style(stdout, STYLE_BOLD);
	print_safely(stdout, "%s", probe->event);
	set_style(stdout, STYLE_PLAIN);
	if (probe->spec)
		print_safely(stdout, "  '%s'", probe->spec);
}

static void print_site(const struct sonde_site *site, bool with_definition)
{
	const struct sonde_source_place *place = &site->place;

	print_safely(stdout, "    %s", place->function ? place->function : "?");
	if (place->file)
		print_safely(stdout, " at %s:%u", place->file, place->line);
	if (with_definition) {
		set_style(stdout, STYLE_DIM);
		/* Its first word only repeats the name. */
		print_safely(stdout, " %s%s", *site->definition == 'r' ? " return from" : "",
			     strchrnul(site->definition, ' '));
		set_style(stdout, STYLE_PLAIN);
	}
	if (site->reason)
		print_safely(stdout, "  (may not count exactly: %s)", site->reason);
	putchar('\n');
}

void print_probe_sites(const struct sonde_probe *probe, bool in_full)
{
	size_t count = 0;

	for (const struct sonde_site *site = probe->sites; site; site = site->next)
		if (++count <= FEW_SITES || in_full || (count == FEW_SITES + 1 && !site->next))
			print_site(site, in_full || !probe->spec);
	if (!in_full && count > FEW_SITES + 1)
		printf("    and %zu more sites\n", count - FEW_SITES);
}
