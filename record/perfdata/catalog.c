#include "record/perfdata/catalog.h"

#include <inttypes.h>
#include <time.h>

#include "base/escape.h"
#include "record/event_names.h"
#include "record/sample.h"

/* Some lookups among the events are linear. */
enum { MAX_EVENTS = 1 << 16, MISC_BUILD_ID_HAS_SIZE = 1 << 15 };

/* Each event's format is parsed, and all the events of a small file can name one large format. */
enum { MAX_FORMAT_MEGABYTES = 64 };

void catalog_free(struct catalog *catalog)
{
	vec_free(&catalog->events);
	vec_free(&catalog->builds);
	arena_free(&catalog->arena);
}

struct sonde_error *catalog_add_event(struct catalog *catalog, struct cursor attr,
				      struct cursor ids)
{
	struct event_description event = { .id_count = cursor_left(&ids) / sizeof(uint64_t) };

	if (cursor_left(&attr) < PERF_ATTR_SIZE_VER0)
		return sonde_error_new(SONDE_ERROR_CORRUPT, "the attr of event %zu is too short",
				       catalog->events.count + 1);
	if (catalog->events.count == MAX_EVENTS)
		return sonde_error_new(SONDE_ERROR_LIMIT, "it has more than %d events", MAX_EVENTS);
	memcpy(&event.attr, attr.next, MIN(cursor_left(&attr), sizeof(event.attr)));
	TRY_ALLOC(event.ids = arena_copy(&catalog->arena, ids.next, cursor_left(&ids)));
	return VEC_PUSH(&catalog->events, event);
}

static struct sonde_error *keep_rest(struct catalog *catalog, struct cursor text, const char **kept)
{
	TRY_ALLOC(*kept = arena_strndup(&catalog->arena, (const char *)text.next,
					cursor_left(&text)));
	return nullptr;
}

static struct sonde_error *read_string(struct catalog *catalog, struct cursor *cursor,
				       const char **string)
{
	struct cursor text = cursor_slice(cursor, cursor_u32(cursor));

	TRY(cursor_check(cursor, "a feature"));
	return keep_rest(catalog, text, string);
}

static struct sonde_error *read_command_line(struct catalog *catalog, struct cursor *cursor)
{
	AUTO_TEXT struct text line = {};

	for (uint32_t count = cursor_u32(cursor); count; count--) {
		const char *word;

		TRY(read_string(catalog, cursor, &word));
		text_printf(&line, "%s%s", line.length ? " " : "", word);
	}
	TRY_ALLOC(catalog->provenance.command_line = text_keep(&line, &catalog->arena));
	return nullptr;
}

static struct event_description *event_that_has(struct catalog *catalog, uint64_t id, size_t likely)
{
	for (size_t i = 0; i < catalog->events.count; i++) {
		struct event_description *event =
			&catalog->events.items[(likely + i) % catalog->events.count];

		for (size_t j = 0; j < event->id_count; j++)
			if (event->ids[j] == id)
				return event;
	}
	return nullptr;
}

/* They are in the order of the attrs. */
static struct sonde_error *read_event_names(struct catalog *catalog, struct cursor *cursor)
{
	uint32_t count = cursor_u32(cursor), attr_size = cursor_u32(cursor);

	for (size_t i = 0; i < MIN(count, catalog->events.count); i++) {
		cursor_bytes(cursor, attr_size);
		uint32_t id_count = cursor_u32(cursor);
		TRY(read_string(catalog, cursor, &catalog->events.items[i].name));
		cursor_array(cursor, id_count, sizeof(uint64_t));
	}
	return nullptr;
}

static struct sonde_error *read_build_id(struct catalog *catalog, struct cursor *cursor)
{
	cursor_u32(cursor);
	uint16_t misc = cursor_u16(cursor), size = cursor_u16(cursor);
	struct cursor body = cursor_slice(cursor, size - sizeof(struct perf_event_header));
	struct recorded_build build;

	cursor_u32(&body); /* pid */
	const uint8_t *bytes = cursor_bytes(&body, MAX_BUILD_ID_SIZE);
	uint8_t length = (uint8_t)cursor_u32(&body);
	TRY(cursor_check(&body, "a build ID"));

	struct build_id id = build_id_from_bytes(
		bytes, misc & MISC_BUILD_ID_HAS_SIZE ? length : MAX_BUILD_ID_SIZE);
	TRY(keep_rest(catalog, body, &build.path));
	TRY_ALLOC(build.build_id = arena_strdup(&catalog->arena, id.hex));
	return VEC_PUSH(&catalog->builds, build);
}

static struct sonde_error *read_tracing_data(struct catalog *catalog, const void *bytes,
					     size_t size)
{
	TRY(tracing_data_parse(bytes, size, &catalog->arena, &catalog->tracing_data));
	if (!is_extension(catalog->tracing_data.extension))
		return nullptr;
	TRY(extension_parse(catalog->tracing_data.extension, &catalog->arena, &catalog->extension));
	catalog->is_sondes = true;
	catalog->provenance = catalog->extension.provenance;
	return nullptr;
}

bool catalog_wants_feature(unsigned int feature)
{
	return feature <= FEATURE_EVENT_DESC || feature == FEATURE_DIR_FORMAT;
}

struct sonde_error *catalog_take_feature(struct catalog *catalog, uint64_t feature,
					 struct cursor payload)
{
	struct provenance *provenance = &catalog->provenance;

	/* perf sets the bit of some features that it then fails to write. */
	switch (cursor_left(&payload) ? feature : 0) {
	case FEATURE_TRACING_DATA:
		return read_tracing_data(catalog, payload.next, cursor_left(&payload));
	case FEATURE_BUILD_ID:
		while (cursor_left(&payload))
			TRY(read_build_id(catalog, &payload));
		return nullptr;
	case FEATURE_HOSTNAME:
		return read_string(catalog, &payload, &provenance->hostname);
	case FEATURE_OSRELEASE:
		return read_string(catalog, &payload, &provenance->release);
	case FEATURE_VERSION:
		return read_string(catalog, &payload, &provenance->tool_version);
	case FEATURE_ARCH:
		return read_string(catalog, &payload, &provenance->arch);
	case FEATURE_CPUDESC:
		return read_string(catalog, &payload, &catalog->cpu_description);
	case FEATURE_NRCPUS:
		catalog->cpus_available = cursor_u32(&payload);
		catalog->cpus_online = cursor_u32(&payload);
		return nullptr;
	case FEATURE_CMDLINE:
		return read_command_line(catalog, &payload);
	case FEATURE_EVENT_DESC:
		return read_event_names(catalog, &payload);
	case FEATURE_DIR_FORMAT:
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_UNSUPPORTED,
					"its samples are in the other files of its folder"),
			"record without perf's --threads");
	default:
		return nullptr;
	}
}

static struct sonde_error *take_attr(struct catalog *catalog, struct cursor body)
{
	struct cursor peek = body;

	cursor_seek(&peek, offsetof(struct perf_event_attr, size));
	uint32_t size = cursor_u32(&peek);
	struct cursor attr = cursor_slice(&body, size ? size : PERF_ATTR_SIZE_VER0);

	return catalog_add_event(catalog, attr, body);
}

static struct sonde_error *take_update(struct catalog *catalog, struct cursor body)
{
	if (cursor_u64(&body) != EVENT_UPDATE_NAME)
		return nullptr;

	struct event_description *event =
		event_that_has(catalog, cursor_u64(&body), catalog->events.count - 1);
	return event ? keep_rest(catalog, body, &event->name) : nullptr;
}

struct sonde_error *catalog_take_record(struct catalog *catalog, const struct record_batch *record)
{
	struct cursor whole = cursor_over(record->bytes, record->size), body = record_body(record);
	uint64_t feature;

	switch (record_header(record->bytes).type) {
	case RECORD_ATTR:
		return take_attr(catalog, body);
	case RECORD_EVENT_UPDATE:
		return take_update(catalog, body);
	case RECORD_TRACING_DATA:
		return read_tracing_data(catalog, record->payload, record->payload_size);
	case RECORD_BUILD_ID:
		return read_build_id(catalog, &whole);
	case RECORD_FEATURE:
		feature = cursor_u64(&body);
		return catalog_take_feature(catalog, feature, body);
	default:
		return nullptr;
	}
}

static struct sonde_error *find_format(struct catalog *catalog, struct event_description *event)
{
	const struct stored_format *format =
		tracing_data_format(&catalog->tracing_data, event->attr.config);

	if (!format)
		return nullptr;
	catalog->format_bytes += strlen(format->text);
	if (catalog->format_bytes > MAX_FORMAT_MEGABYTES << 20)
		return sonde_error_new(SONDE_ERROR_LIMIT, "the formats of its events exceed %d MB",
				       MAX_FORMAT_MEGABYTES);
	event->format = format->text;
	if (event->name || !starts_with(format->text, "name: "))
		return nullptr;

	const char *name = format->text + strlen("name: ");
	TRY_ALLOC(event->name = arena_printf(&catalog->arena, "%s:%.*s", format->group,
					     (int)strcspn(name, "\n"), name));
	return nullptr;
}

/* A recipe goes to one event only, whatever number of them claim its ID. */
static void find_recipe(struct extension *extension, struct event_description *event)
{
	uint64_t id = event->id_count ? event->ids[0] : 0;
	size_t count = COUNT_UP_TO(extension->events, extension->event_count, id, id);

	if (!count || extension->events[count - 1].id != id)
		return;
	event->name = extension->events[count - 1].name;
	event->recipe = TAKE(extension->events[count - 1].recipe);
}

struct sonde_error *catalog_complete_events(struct catalog *catalog)
{
	for (; catalog->completed_events < catalog->events.count; catalog->completed_events++) {
		struct event_description *event = &catalog->events.items[catalog->completed_events];

		find_recipe(&catalog->extension, event);
		if (event->attr.type == PERF_TYPE_TRACEPOINT)
			TRY(find_format(catalog, event));
		if (!event->name)
			TRY_ALLOC(event->name = name_of_attr(&event->attr, &catalog->arena));
	}
	return nullptr;
}

static void add_line(struct text *text, const char *label, const char *value)
{
	if (!value)
		return;
	text_printf(text, "# %s : ", label);
	text_add_printable(text, value, strlen(value));
	text_add_char(text, '\n');
}

static void add_event_line(struct text *text, const struct event_description *event)
{
	text_add(text, "# event : name = ");
	text_add_printable(text, event->name, strlen(event->name));
	text_add(text, ", id = {");
	for (size_t i = 0; i < event->id_count; i++)
		text_printf(text, "%s %" PRIu64, i ? "," : "", event->ids[i]);
	text_printf(text, " }, type = %u, config = %#llx, sample_type = %#llx\n", event->attr.type,
		    event->attr.config, event->attr.sample_type);
	add_line(text, "probe", event->recipe ? event->recipe->spec : nullptr);
}

void text_add_catalog(struct text *text, const struct catalog *catalog)
{
	const struct provenance *provenance = &catalog->provenance;
	time_t seconds = provenance->started_at;
	char date[64];
	struct tm time;

	text_add(text, "# ========\n");
	if (seconds && localtime_r(&seconds, &time) &&
	    strftime(date, sizeof(date), "%a %b %e %T %Y", &time))
		add_line(text, "captured on   ", date);
	add_line(text, "hostname", provenance->hostname);
	add_line(text, "os release", provenance->release);
	add_line(text, catalog->is_sondes ? "recorded by" : "perf version",
		 provenance->tool_version);
	add_line(text, "arch", provenance->arch);
	if (catalog->cpus_available)
		text_printf(text, "# nrcpus online : %u\n# nrcpus avail : %u\n",
			    catalog->cpus_online, catalog->cpus_available);
	add_line(text, "cpudesc", catalog->cpu_description);
	add_line(text, "cmdline", provenance->command_line);
	VEC_FOR_EACH(event, &catalog->events)
		add_event_line(text, event);
	text_add(text, "# ========\n#\n");
}
