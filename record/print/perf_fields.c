#include "record/print/perf_fields.h"

enum {
	ORIGIN_FIELDS = FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_EVENT,
	CODE_FIELDS = FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO,
};

static const struct field_name {
	const char *name;
	enum perf_field field;
	uint64_t needs; /* of sample_type */
} field_names[] = {
	{ "comm", FIELD_COMM, 0 },
	{ "pid", FIELD_PID, PERF_SAMPLE_TID },
	{ "tid", FIELD_TID, PERF_SAMPLE_TID },
	{ "cpu", FIELD_CPU, PERF_SAMPLE_CPU },
	{ "time", FIELD_TIME, PERF_SAMPLE_TIME },
	{ "period", FIELD_PERIOD, 0 },
	{ "event", FIELD_EVENT, 0 },
	{ "trace", FIELD_TRACE, 0 },
	{ "addr", FIELD_ADDR, PERF_SAMPLE_ADDR },
	{ "ip", FIELD_IP, PERF_SAMPLE_IP },
	{ "sym", FIELD_SYM, 0 },
	{ "symoff", FIELD_SYMOFF, 0 },
	{ "dso", FIELD_DSO, 0 },
	{ "srcline", FIELD_SRCLINE, 0 },
};

static const char *const class_prefixes[CLASS_COUNT] = { "hw:", "sw:", "trace:", "raw:", "break:" };

static struct sonde_error *find_field(const char *name, size_t length, uint32_t *field)
{
	AUTO_TEXT struct text known = {};

	for (size_t i = 0; i < ARRAY_SIZE(field_names); i++) {
		*field = field_names[i].field;
		if (strlen(field_names[i].name) == length &&
		    !memcmp(field_names[i].name, name, length))
			return nullptr;
		text_printf(&known, "%s%s", i ? "," : "", field_names[i].name);
	}
	return sonde_error_with_hint(sonde_error_new(SONDE_ERROR_USAGE,
						     "-F: sonde has no field '%.*s'", (int)length,
						     name),
				     "it has %s", text_string(&known));
}

/* Fields that each have + or - change the columns. Fields that have neither replace them. */
static struct sonde_error *apply_list(const char *list, enum event_class class,
				      struct perf_fields *fields)
{
	bool changes = *list == '+' || *list == '-';

	fields->of[class].is_chosen = true;
	if (!changes)
		fields->of[class].shown = fields->of[class].asked_for = 0;
	for (const char *name = list; *name; name += *name == ',') {
		bool removes = *name == '-';
		uint32_t field;

		if (changes != (removes || *name == '+'))
			return sonde_error_new(SONDE_ERROR_USAGE,
					       "-F %s: give either all fields a + or -, or none",
					       list);
		name += changes;
		TRY(find_field(name, strcspn(name, ","), &field));
		name += strcspn(name, ",");
		fields->of[class].shown &= ~field;
		fields->of[class].asked_for &= ~field;
		fields->of[class].shown |= removes ? 0 : field;
		fields->of[class].asked_for |= removes ? 0 : field;
	}
	return nullptr;
}

static struct sonde_error *apply_option(const char *option, struct perf_fields *fields)
{
	for (enum event_class class = 0; class < CLASS_COUNT; class++)
		if (starts_with(option, class_prefixes[class]))
			return apply_list(option + strlen(class_prefixes[class]), class, fields);
	if (!*option)
		return sonde_error_new(SONDE_ERROR_USAGE, "-F needs at least one field");
	for (enum event_class class = 0; class < CLASS_COUNT; class++) {
		TRY(apply_list(option, class, fields));
		/* It was not asked of any event in particular. */
		fields->of[class].asked_for &= ~(uint32_t)FIELD_ADDR;
	}
	return nullptr;
}

struct sonde_error *perf_fields_parse(const char *const *options, struct perf_fields *fields)
{
	*fields = (struct perf_fields){};
	for (enum event_class class = 0; class < CLASS_COUNT; class++)
		fields->of[class].shown = ORIGIN_FIELDS | FIELD_PERIOD | CODE_FIELDS;
	fields->of[CLASS_TRACE].shown = ORIGIN_FIELDS | FIELD_TRACE;
	for (; options && *options; options++)
		TRY(apply_option(*options, fields));
	return nullptr;
}

static enum event_class class_of(const struct perf_event_attr *attr)
{
	switch (attr->type) {
	case PERF_TYPE_HARDWARE:
	case PERF_TYPE_HW_CACHE:
		return CLASS_HARDWARE;
	case PERF_TYPE_SOFTWARE:
		return CLASS_SOFTWARE;
	case PERF_TYPE_TRACEPOINT:
		return CLASS_TRACE;
	case PERF_TYPE_BREAKPOINT:
		return CLASS_BREAK;
	default:
		return CLASS_RAW;
	}
}

struct sonde_error *perf_fields_of(const struct perf_fields *fields, const struct event *event,
				   bool shows_stacks, uint32_t *shown)
{
	const struct perf_event_attr *attr = event ? &event->description.attr : nullptr;
	enum event_class class = attr ? class_of(attr) : CLASS_TRACE;

	*shown = fields->of[class].shown;
	if (shows_stacks && !fields->of[class].is_chosen)
		*shown |= CODE_FIELDS;
	for (size_t i = 0; attr && i < ARRAY_SIZE(field_names); i++) {
		const struct field_name *entry = &field_names[i];

		if (!(entry->needs & ~attr->sample_type))
			continue;
		if (fields->of[class].asked_for & entry->field)
			return sonde_error_with_hint(
				sonde_error_new(SONDE_ERROR_USAGE,
						"the samples of %s do not have the field '%s'",
						event->description.name, entry->name),
				"leave it out of -F");
		*shown &= ~(uint32_t)entry->field;
	}
	return nullptr;
}
