#include "record/live/attr.h"

#include <inttypes.h>
#include <time.h>

#include "record/live/records.h"
#include "record/stack_sampling.h"

enum { DEFAULT_STACK_DUMP = 8192, MAX_STACK_DUMP = 65528, DEFAULT_CLOCK_FREQUENCY = 4000 };

static const struct {
	const char *name;
	enum perf_sw_ids config;
} software_events[] = {
	{ "cpu-clock", PERF_COUNT_SW_CPU_CLOCK },
	{ "task-clock", PERF_COUNT_SW_TASK_CLOCK },
	{ "page-faults", PERF_COUNT_SW_PAGE_FAULTS },
	{ "faults", PERF_COUNT_SW_PAGE_FAULTS },
	{ "minor-faults", PERF_COUNT_SW_PAGE_FAULTS_MIN },
	{ "major-faults", PERF_COUNT_SW_PAGE_FAULTS_MAJ },
	{ "context-switches", PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cs", PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "cpu-migrations", PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "migrations", PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "alignment-faults", PERF_COUNT_SW_ALIGNMENT_FAULTS },
	{ "emulation-faults", PERF_COUNT_SW_EMULATION_FAULTS },
};

static struct sonde_error *parse_positive(const char *what, const char *text, uint64_t most,
					  uint64_t *number)
{
	char *end;

	*number = strtoull(text, &end, 10);
	if (*text >= '0' && *text <= '9' && !*end && *number && *number <= most)
		return nullptr;
	return sonde_error_new(SONDE_ERROR_USAGE, "%s is a number from 1 to %" PRIu64 ", not '%s'",
			       what, most, text);
}

static struct sonde_error *set_stack_dump(struct sampling *sampling, const char *text)
{
	uint64_t size;

	TRY(parse_positive("the size of a stack dump", text, MAX_STACK_DUMP, &size));
	sampling->stack_dump_size = (uint32_t)size;
	return nullptr;
}

struct sonde_error *sampling_set_call_graph(struct sampling *sampling, const char *mode)
{
	if (!strcmp(mode, "no"))
		sampling->call_graph = CALL_GRAPH_NONE;
	else if (!strcmp(mode, "fp"))
		sampling->call_graph = CALL_GRAPH_FRAME_POINTERS;
	else if (!strcmp(mode, "dwarf") || starts_with(mode, "dwarf,"))
		sampling->call_graph = CALL_GRAPH_DWARF;
	else
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_USAGE, "no call graph mode '%s'", mode),
			"the modes are fp, dwarf and dwarf,SIZE");
	return strchr(mode, ',') ? set_stack_dump(sampling, strchr(mode, ',') + 1) : nullptr;
}

static struct sonde_error *set_term(struct sampling *sampling, const char *name, const char *value)
{
	uint64_t frames;

	if (!strcmp(name, "call-graph"))
		return sampling_set_call_graph(sampling, value);
	if (!strcmp(name, "stack-size"))
		return set_stack_dump(sampling, value);
	if (!strcmp(name, "freq"))
		return parse_positive(name, value, INT32_MAX, &sampling->frequency);
	if (!strcmp(name, "period")) {
		sampling->frequency = 0;
		return parse_positive(name, value, INT64_MAX, &sampling->period);
	}
	if (strcmp(name, "max-stack"))
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_USAGE, "sonde has no event term '%s'", name),
			"the terms are max-stack, call-graph, stack-size, period and freq");
	TRY(parse_positive(name, value, UINT16_MAX, &frames));
	sampling->max_stack = (uint32_t)frames;
	if (sampling->call_graph == CALL_GRAPH_NONE)
		sampling->call_graph = CALL_GRAPH_FRAME_POINTERS;
	return nullptr;
}

struct sonde_error *sampling_set_terms(struct sampling *sampling, char *terms)
{
	while (terms && *terms) {
		char *value = strsep(&terms, ",");
		const char *name = strsep(&value, "=");

		TRY(set_term(sampling, name, value ? value : ""));
	}
	return nullptr;
}

/* The monotonic clock agrees between CPUs, and with what programs log. */
static struct perf_event_attr common_attr(enum perf_type_id type, uint64_t config)
{
	return (struct perf_event_attr){
		.type = type,
		.size = sizeof(struct perf_event_attr),
		.config = config,
		.sample_period = 1,
		.sample_type = COMMON_SAMPLE_TYPE,
		.read_format = PERF_FORMAT_LOST,
		.disabled = true,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
	};
}

static void apply_sampling(struct perf_event_attr *attr, const struct sampling *sampling)
{
	if (sampling->frequency) {
		attr->freq = true;
		attr->sample_freq = sampling->frequency;
	} else if (sampling->period) {
		attr->sample_period = sampling->period;
	}
	/* When a fixed period is part of the sample, the kernel samples every hit regardless. */
	if (attr->freq || attr->sample_period == 1)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (sampling->call_graph == CALL_GRAPH_NONE)
		return;
	attr->sample_max_stack = (uint16_t)MIN(sampling->max_stack, UINT16_MAX);
	if (sampling->call_graph == CALL_GRAPH_FRAME_POINTERS)
		sample_frame_pointers(attr);
	else
		sample_for_unwinding(attr, sampling->stack_dump_size ? sampling->stack_dump_size
								     : DEFAULT_STACK_DUMP);
}

struct perf_event_attr attr_of_tracepoint(uint64_t id, const struct sampling *sampling)
{
	struct perf_event_attr attr = common_attr(PERF_TYPE_TRACEPOINT, id);

	attr.sample_type |= PERF_SAMPLE_RAW;
	apply_sampling(&attr, sampling);
	return attr;
}

bool attr_of_software_event(const char *name, const struct sampling *sampling,
			    struct perf_event_attr *attr)
{
	const char *side = strchrnul(name, ':');
	size_t length = (size_t)(side - name);
	struct sampling chosen = *sampling;

	if (*side && strcmp(side, ":u") && strcmp(side, ":k"))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(software_events); i++) {
		if (strncmp(name, software_events[i].name, length) ||
		    software_events[i].name[length])
			continue;
		if (ends_with(software_events[i].name, "-clock") && !chosen.period &&
		    !chosen.frequency)
			chosen.frequency = DEFAULT_CLOCK_FREQUENCY;
		*attr = common_attr(PERF_TYPE_SOFTWARE, software_events[i].config);
		attr->exclude_kernel = !strcmp(side, ":u");
		attr->exclude_user = !strcmp(side, ":k");
		apply_sampling(attr, &chosen);
		return true;
	}
	return false;
}

struct perf_event_attr attr_of_dummy(void)
{
	struct perf_event_attr attr = common_attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);

	attr.exclude_kernel = attr.exclude_hv = true;
	return attr;
}

struct perf_event_attr attr_of_tracker(bool with_maps)
{
	struct perf_event_attr attr = attr_of_dummy();

	attr.task = attr.comm = attr.comm_exec = true;
	attr.mmap = attr.mmap2 = attr.build_id = with_maps;
	return attr;
}

struct perf_event_attr attr_of_code_tracker(void)
{
	struct perf_event_attr attr = attr_of_dummy();

	attr.disabled = false;
	attr.ksymbol = attr.bpf_event = true;
	return attr;
}

struct perf_event_attr attr_of_marker(void)
{
	struct perf_event_attr attr = attr_of_dummy();

	attr.disabled = false;
	attr.inherit = attr.context_switch = true;
	return attr;
}

bool attr_step_back(struct perf_event_attr *attr)
{
	if (attr->read_format & PERF_FORMAT_LOST) /* Linux 6.0 */
		attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
	else if (attr->build_id) /* 5.12 */
		attr->build_id = false;
	else
		return false;
	return true;
}
