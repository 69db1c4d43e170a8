#include "record/event_names.h"

#include "base/text.h"

static const char *const hardware_names[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software_names[] = {
	"cpu-clock",	"task-clock",	"page-faults",	    "context-switches", "cpu-migrations",
	"minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
};

/* Each letter says what is counted. They are left out where that is what perf does unasked. */
static void add_modifiers(struct text *text, const struct perf_event_attr *attr)
{
	bool has_levels = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	size_t start = text->length;

	text_add_char(text, ':');
	if (has_levels)
		text_printf(text, "%s%s%s", attr->exclude_kernel ? "" : "k",
			    attr->exclude_user ? "" : "u", attr->exclude_hv ? "" : "h");
	text_add_repeated(text, 'p', attr->precise_ip);
	if (attr->exclude_host || attr->exclude_guest == (has_levels || attr->precise_ip))
		text_printf(text, "%s%s", attr->exclude_host ? "" : "H",
			    attr->exclude_guest ? "" : "G");
	if (text->length == start + 1)
		text->length = start;
}

const char *name_of_attr(const struct perf_event_attr *attr, struct arena *arena)
{
	AUTO_TEXT struct text name = {};

	if (attr->type == PERF_TYPE_TRACEPOINT)
		return arena_printf(arena, "tracepoint:%llu", attr->config);
	if (attr->type == PERF_TYPE_HARDWARE && attr->config < ARRAY_SIZE(hardware_names))
		text_add(&name, hardware_names[attr->config]);
	else if (attr->type == PERF_TYPE_SOFTWARE && attr->config < ARRAY_SIZE(software_names))
		text_add(&name, software_names[attr->config]);
	else if (attr->type == PERF_TYPE_RAW)
		text_printf(&name, "raw %#llx", attr->config);
	else
		text_printf(&name, "%u/config=%#llx/", attr->type, attr->config);
	add_modifiers(&name, attr);
	return text_keep(&name, arena);
}
