/*
 * A file is its header, the tracing data, the events' ids and attrs, the data, and the features.
 * perf puts the tracing data among the features, where a recording that is cut short loses it. Here
 * it comes first, in a gap that perf allows, and its feature points back to it.
 */
#include "record/perfdata/preamble.h"

#include <sys/mman.h>
#include <sys/utsname.h>
#include <time.h>

#include "record/kernel_maps.h"
#include "record/perfdata/extension.h"
#include "record/perfdata/tracing_data.h"

#define TOOL_VERSION "sonde " SONDE_VERSION

enum {
	/* perf 6.1 refuses a longer attr, and sonde sets nothing beyond. */
	ATTR_SIZE = PERF_ATTR_SIZE_VER7,
	STRING_ALIGNMENT = 64,
	COMPRESSION_ZSTD = 1,
};

static const enum feature plain_features[] = {
	FEATURE_HOSTNAME, FEATURE_OSRELEASE, FEATURE_VERSION,	 FEATURE_ARCH,
	FEATURE_NRCPUS,	  FEATURE_CMDLINE,   FEATURE_EVENT_DESC, FEATURE_COMPRESSED,
};

static size_t count_words(const char *const *words)
{
	size_t count = 0;

	while (words && words[count])
		count++;
	return count;
}

static struct sonde_error *describe_run(const struct perfdata_options *options, struct arena *arena,
					struct text *text)
{
	struct extension extension = { .event_count = options->event_count };
	AUTO_TEXT struct text command = {};
	struct utsname host;

	uname(&host);
	for (size_t i = 0; i < count_words(options->command_line); i++)
		text_printf(&command, "%s%s", i ? " " : "", options->command_line[i]);
	TRY(text_check(&command));
	extension.provenance =
		(struct provenance){ host.nodename, host.release,	   host.machine,
				     TOOL_VERSION,  text_string(&command), time(nullptr) };
	TRY_ALLOC(extension.events = ARENA_ARRAY(arena, struct stored_event, options->event_count));
	for (size_t i = 0; i < options->event_count; i++) {
		const struct event_description *event = &options->events[i];

		extension.events[i] = (struct stored_event){ event->id_count ? event->ids[0] : 0,
							     event->name, event->recipe };
	}
	TRY(text_add_extension(text, &extension));
	return text_check(text);
}

static struct sonde_error *add_tracing_data(struct text *text,
					    const struct perfdata_options *options)
{
	AUTO(arena_free) struct arena arena = {};
	AUTO_TEXT struct text extension = {};
	struct stored_format *formats =
		ARENA_ARRAY(&arena, struct stored_format, options->event_count);
	struct tracing_data data = { .formats = formats, .printk_formats = "" };
	bool has_ordinary_tracepoint = false;
	size_t start = text->length;

	TRY_ALLOC(formats);
	for (size_t i = 0; i < options->event_count; i++) {
		const struct event_description *event = &options->events[i];

		if (!event->format)
			continue;
		const char *group = arena_strndup(&arena, event->name, strcspn(event->name, ":"));
		TRY_ALLOC(group);
		formats[data.format_count++] =
			(struct stored_format){ .group = group, .text = event->format };
		has_ordinary_tracepoint |= !strstr(event->format, " __probe_");
	}
	if (has_ordinary_tracepoint)
		TRY(running_printk_formats(&arena, &data.printk_formats));
	TRY(describe_run(options, &arena, &extension));
	data.extension = text_string(&extension);
	text_add_tracing_data(text, &data);
	text_align(text, start, sizeof(uint64_t));
	return nullptr;
}

static void add_attr(struct text *text, const struct event_description *event)
{
	struct perf_event_attr attr = event->attr;

	attr.size = ATTR_SIZE;
	text_add_bytes(text, &attr, ATTR_SIZE);
}

static void add_ids(struct text *text, const struct event_description *event)
{
	text_add_bytes(text, event->ids, event->id_count * sizeof(*event->ids));
}

static void add_string(struct text *text, const char *string)
{
	text_add_u32(text, (uint32_t)roundup(strlen(string) + 1, (size_t)STRING_ALIGNMENT));

	size_t start = text->length;
	text_add_terminated(text, string);
	text_align(text, start, STRING_ALIGNMENT);
}

static void add_event_descriptions(struct text *text, const struct perfdata_options *options)
{
	text_add_u32(text, (uint32_t)options->event_count);
	text_add_u32(text, ATTR_SIZE);
	for (size_t i = 0; i < options->event_count; i++) {
		add_attr(text, &options->events[i]);
		text_add_u32(text, (uint32_t)options->events[i].id_count);
		add_string(text, options->events[i].name);
		add_ids(text, &options->events[i]);
	}
}

static void add_feature(struct text *text, enum feature feature,
			const struct perfdata_options *options)
{
	const uint32_t compression[] = { 0, COMPRESSION_ZSTD, (uint32_t)options->compression_level,
					 1, MOST_UNPACKED_SIZE };
	struct utsname host;

	uname(&host);
	switch (feature) {
	case FEATURE_HOSTNAME:
		add_string(text, host.nodename);
		break;
	case FEATURE_OSRELEASE:
		add_string(text, host.release);
		break;
	case FEATURE_VERSION:
		add_string(text, TOOL_VERSION);
		break;
	case FEATURE_ARCH:
		add_string(text, host.machine);
		break;
	case FEATURE_NRCPUS:
		text_add_u32(text, (uint32_t)sysconf(_SC_NPROCESSORS_CONF));
		text_add_u32(text, (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
		break;
	case FEATURE_CMDLINE:
		text_add_u32(text, (uint32_t)count_words(options->command_line));
		for (size_t i = 0; i < count_words(options->command_line); i++)
			add_string(text, options->command_line[i]);
		break;
	case FEATURE_EVENT_DESC:
		add_event_descriptions(text, options);
		break;
	default:
		text_add_bytes(text, compression, sizeof(compression));
	}
}

/* The last of plain_features is there only if it applies. */
static size_t count_plain_features(const struct perfdata_options *options)
{
	return ARRAY_SIZE(plain_features) - !options->compression_level;
}

struct sonde_error *text_add_file_start(struct text *text, const struct perfdata_options *options,
					struct file_header *header,
					struct file_section *tracing_data)
{
	*header =
		(struct file_header){ .magic = PERFDATA_MAGIC,
				      .size = sizeof(*header),
				      .attr_entry_size = ATTR_SIZE + sizeof(struct file_section) };
	text_add_bytes(text, header, sizeof(*header));
	TRY(add_tracing_data(text, options));
	*tracing_data = (struct file_section){ sizeof(*header), text->length - sizeof(*header) };

	struct file_section ids = { .offset = text->length };
	for (size_t i = 0; i < options->event_count; i++)
		add_ids(text, &options->events[i]);
	header->attrs = (struct file_section){ text->length,
					       options->event_count * header->attr_entry_size };
	for (size_t i = 0; i < options->event_count; i++, ids.offset += ids.size) {
		ids.size = options->events[i].id_count * sizeof(uint64_t);
		add_attr(text, &options->events[i]);
		text_add_bytes(text, &ids, sizeof(ids));
	}
	header->data.offset = text->length;
	TRY(text_check(text));
	memcpy(text->bytes, header, sizeof(*header));
	return nullptr;
}

struct sonde_error *text_add_file_end(struct text *text, const struct perfdata_options *options,
				      struct file_header *header, struct file_section tracing_data)
{
	size_t count = count_plain_features(options);
	uint64_t first =
		header->data.offset + header->data.size + (1 + count) * sizeof(struct file_section);
	AUTO_TEXT struct text payloads = {};

	header->features[0] = UINT64_C(1) << FEATURE_TRACING_DATA;
	text_add_bytes(text, &tracing_data, sizeof(tracing_data));
	for (size_t i = 0; i < count; i++) {
		size_t start = payloads.length;

		header->features[0] |= UINT64_C(1) << plain_features[i];
		add_feature(&payloads, plain_features[i], options);
		text_add_u64(text, first + start);
		text_add_u64(text, payloads.length - start);
	}
	TRY(text_check(&payloads));
	text_add_bytes(text, payloads.bytes, payloads.length);
	return text_check(text);
}

/* Makes a record of body, and empties that. */
static struct sonde_error *add_record(struct text *text, uint32_t type, uint16_t misc,
				      struct text *body)
{
	text_align(body, 0, sizeof(uint64_t));

	size_t size = sizeof(struct perf_event_header) + body->length;
	TRY(text_check(body));
	if (size > UINT16_MAX)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_LIMIT,
					"an event or the command line is too large for a pipe"),
			"record into a file");
	text_add_bytes(text, &(struct perf_event_header){ type, misc, (uint16_t)size },
		       sizeof(struct perf_event_header));
	text_add_bytes(text, body->bytes, body->length);
	body->length = 0;
	return nullptr;
}

static struct sonde_error *add_event_records(struct text *text,
					     const struct event_description *event)
{
	AUTO_TEXT struct text body = {};

	add_attr(&body, event);
	add_ids(&body, event);
	TRY(add_record(text, RECORD_ATTR, 0, &body));
	if (!event->id_count)
		return nullptr;
	text_add_u64(&body, EVENT_UPDATE_NAME);
	text_add_u64(&body, event->ids[0]);
	text_add_terminated(&body, event->name);
	return add_record(text, RECORD_EVENT_UPDATE, 0, &body);
}

struct sonde_error *text_add_pipe_start(struct text *text, const struct perfdata_options *options)
{
	const struct file_header header = { .magic = PERFDATA_MAGIC, .size = PIPE_HEADER_SIZE };
	AUTO_TEXT struct text body = {}, tracing_data = {};

	text_add_bytes(text, &header, PIPE_HEADER_SIZE);
	for (size_t i = 0; i < options->event_count; i++)
		TRY(add_event_records(text, &options->events[i]));
	for (size_t i = 0; i < count_plain_features(options); i++) {
		/* That of many events would not fit in a record. */
		if (plain_features[i] == FEATURE_EVENT_DESC)
			continue;
		text_add_u64(&body, plain_features[i]);
		add_feature(&body, plain_features[i], options);
		TRY(add_record(text, RECORD_FEATURE, 0, &body));
	}
	TRY(add_tracing_data(&tracing_data, options));
	TRY(text_check(&tracing_data));
	text_add_u32(&body, (uint32_t)tracing_data.length);
	TRY(add_record(text, RECORD_TRACING_DATA, 0, &body));
	text_add_bytes(text, tracing_data.bytes, tracing_data.length);
	return text_check(text);
}

static void add_build_id(struct text *body, const char *hex)
{
	uint8_t bytes[MAX_BUILD_ID_SIZE] = {};
	size_t size = strlen(hex) / 2;

	for (size_t i = 0; i < size; i++)
		bytes[i] =
			(uint8_t)strtoul((char[]){ hex[2 * i], hex[2 * i + 1], '\0' }, nullptr, 16);
	text_add_u32(body, (uint32_t)size);
	text_add_bytes(body, bytes, sizeof(bytes));
}

struct sonde_error *text_add_kernel_maps(struct text *text, const struct perfdata_options *options)
{
	AUTO(arena_free) struct arena arena = {};
	AUTO_VEC struct kernel_map_vec maps = {};
	AUTO_TEXT struct text body = {};

	TRY(running_kernel_maps(&arena, &maps));
	VEC_FOR_EACH(map, &maps) {
		struct mmap_record record = kernel_map_record(map);
		uint16_t misc = record.build_id.hex[0] ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0;

		text_add_u32(&body, (uint32_t)record.pid);
		text_add_u32(&body, (uint32_t)record.tid);
		text_add_u64(&body, record.start);
		text_add_u64(&body, record.length);
		text_add_u64(&body, record.file_offset);
		add_build_id(&body, record.build_id.hex);
		text_add_u32(&body, PROT_READ | PROT_EXEC);
		text_add_u32(&body, MAP_PRIVATE);
		text_add_terminated(&body, record.path);
		text_align(&body, 0, sizeof(uint64_t));
		text_add_repeated(&body, '\0', attr_trailer_size(&options->events->attr));
		TRY(add_record(text, PERF_RECORD_MMAP2, misc | PERF_RECORD_MISC_KERNEL, &body));
	}
	return text_check(text);
}
