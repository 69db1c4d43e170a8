#include "record/print/parts.h"

#include <inttypes.h>

#include "base/escape.h"
#include "record/stage.h"

const char *hit_short_name(const struct sonde_hit *hit)
{
	const char *colon = strchr(hit->event, ':');
	const struct site_recipe *site = ((const struct hit *)hit)->site;

	if (site && site->label)
		return site->label;
	return hit->site && colon ? colon + 1 : hit->event;
}

void json_add_string(struct text *text, const char *string)
{
	if (string)
		text_add_json_string(text, string, strlen(string));
	else
		text_add(text, "null");
}

void json_add_summary(struct text *text, const struct sonde_summary *summary)
{
	text_printf(text,
		    "{\"type\":\"summary\",\"hits\":%" PRIu64 ",\"filtered\":%" PRIu64
		    ",\"lost\":%" PRIu64 ",\"missed\":%" PRIu64,
		    summary->hits, summary->filtered, summary->lost, summary->missed);
	if (summary->unfinished)
		text_printf(text, ",\"unfinished\":%" PRIu64, summary->unfinished);
	text_add(text, summary->cut ? ",\"cut\":true}" : "}");
}
