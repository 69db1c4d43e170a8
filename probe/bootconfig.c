/* A plan in the format of the kernel's boot-time tracing. */
#include "probe/plan.h"

/* The kernel puts "p:kprobes/EVENT " before this, so a return has to be %return. */
static struct sonde_error *add_probe(struct text *text, const struct definition *definition)
{
	const struct probe_place *place = &definition->place;

	text_add_char(text, '\'');
	size_t start = text->length;
	place_format(place, text);
	if (place->is_return)
		text_add(text, "%return");
	definition_format_fetches(definition, text);
	TRY(text_check(text));
	if (strchr(text_string(text) + start, '\''))
		return sonde_error_new(SONDE_ERROR_USAGE,
				       "boot-time tracing has no way to write the ' in %s",
				       text_string(text) + start);
	text_add_char(text, '\'');
	return nullptr;
}

static struct sonde_error *add_event(struct text *text, const struct planned_event *event)
{
	if (event->definitions[0].place.kind != PROBE_KERNEL)
		return sonde_error_new(SONDE_ERROR_USAGE,
				       "boot-time tracing takes only kernel probes, not '%s'",
				       event->recipe->spec);
	text_printf(text, "ftrace.event.kprobes.%s.probes = ", event->name);
	for (size_t i = 0; i < event->recipe->site_count; i++) {
		TRY(definition_check(&event->definitions[i], event->group, event->name));
		text_add(text, i ? ",\n\t" : "");
		TRY(add_probe(text, &event->definitions[i]));
	}
	text_add_char(text, '\n');
	return nullptr;
}

struct sonde_error *sonde_plan_write_bootconfig(const struct sonde_plan *plan,
						const struct sonde_writer *writer)
{
	AUTO_TEXT struct text text = {};

	VEC_FOR_EACH(probe, &plan->probes)
		for (size_t i = 0; i < probe->event_count; i++)
			TRY(add_event(&text, &probe->events[i]));
	return text_flush(&text, writer);
}
