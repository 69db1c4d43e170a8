/* The formats of other tools: a spreadsheet of hits, folded stacks, and Perfetto's trace events. */
#include "base/escape.h"
#include "record/print/parts.h"
#include "record/report/csv.h"
#include "record/report/report.h"
#include "value/format.h"

static struct sonde_error *start_csv(struct sonde_report *report)
{
	struct output *output = &report->output;

	text_add(&output->text, "time_ns,event,comm,pid,tid,cpu,function,file,line,duration_ns");
	VEC_FOR_EACH(name, &report->arguments) {
		text_add_char(&output->text, ',');
		csv_add_text(output, *name, strlen(*name));
	}
	text_add(&output->text, "\r\n");
	return nullptr;
}

static struct sonde_error *add_csv_hit(struct sonde_report *report, const struct sonde_hit *hit)
{
	const struct sonde_source_place site =
		hit->site ? *hit->site : (struct sonde_source_place){};
	const struct sonde_value none = name_cell(nullptr);
	const struct sonde_value cells[] = {
		name_cell(hit->event),
		name_cell(hit->comm),
		integer_cell(hit->pid),
		integer_cell(hit->tid),
		hit->cpu >= 0 ? integer_cell(hit->cpu) : none,
		name_cell(site.function),
		name_cell(site.file),
		site.line ? integer_cell(site.line) : none,
		hit->kind == SONDE_HIT_CALL ? integer_cell((int64_t)hit->duration_ns) : none,
	};
	struct output *output = &report->output;

	text_add_unsigned(&output->text, hit->time_ns);
	for (size_t i = 0; i < ARRAY_SIZE(cells); i++) {
		text_add_char(&output->text, ',');
		csv_add_value(output, &cells[i]);
	}
	VEC_FOR_EACH(name, &report->arguments) {
		const struct sonde_value *value = sonde_hit_arg(hit, *name);

		text_add_char(&output->text, ',');
		csv_add_value(output, value ? value : &none);
	}
	text_add(&output->text, "\r\n");
	return output_drain(output);
}

/* The format has no place for the counts. */
static struct sonde_error *end_csv(struct sonde_report *report, const struct sonde_summary *summary)
{
	(void)report, (void)summary;
	return nullptr;
}

const struct report_format csv_hits_format = {
	.needs_all_arguments = true, .start = start_csv, .hit = add_csv_hit, .end = end_csv
};

static struct sonde_error *start_folded(struct sonde_report *report)
{
	return report_count_by(report, (const char *[]){ "$comm", "stack", nullptr });
}

static struct sonde_error *count_stack(struct sonde_report *report, const struct sonde_hit *hit)
{
	return grouping_count(&report->totals.groupings[0], hit, nullptr);
}

static void add_folded_name(struct text *text, const char *name)
{
	size_t start = text->length;

	text_add_name(text, name);
	for (size_t i = start; i < text->length; i++)
		if (text->bytes[i] == ';')
			text->bytes[i] = ':';
}

static struct sonde_error *end_folded(struct sonde_report *report, const struct sonde_summary *)
{
	struct text *text = &report->output.text;

	VEC_FOR_EACH(row, &report->totals.groupings[0].tally.rows) {
		struct cursor key = row_key(*row);

		add_folded_name(text, grouping_next_value(&key).text);
		struct sonde_value stack = grouping_next_value(&key);
		for (size_t end = stack.length; end;) {
			const char *before = memrchr(stack.text, '\0', end - 1);

			end = before ? (size_t)(before + 1 - stack.text) : 0;
			text_add_char(text, ';');
			add_folded_name(text, stack.text + end);
		}
		text_add_char(text, ' ');
		text_add_unsigned(text, (*row)->count);
		text_add_char(text, '\n');
		TRY(output_drain(&report->output));
	}
	return nullptr;
}

const struct report_format folded_format = { .start = start_folded,
					     .hit = count_stack,
					     .end = end_folded };

static struct sonde_error *start_perfetto(struct sonde_report *report)
{
	text_add(&report->output.text, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	return report_count_by(report, (const char *[]){ "$tid", "$comm", nullptr });
}

static void begin_trace_event(struct sonde_report *report, const struct sonde_hit *hit,
			      const char *phase, const char *name)
{
	struct text *text = &report->output.text;

	text_add(text, report->output.has_heading ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
	report->output.has_heading = true;
	text_add(text, phase);
	text_add(text, "\",\"pid\":");
	text_add_signed(text, hit->pid);
	text_add(text, ",\"tid\":");
	text_add_signed(text, hit->tid);
	text_add(text, ",\"name\":");
	json_add_string(text, name);
}

static void name_task(struct sonde_report *report, const struct sonde_hit *hit, const char *what)
{
	begin_trace_event(report, hit, "M", what);
	text_add(&report->output.text, ",\"args\":{\"name\":");
	json_add_string(&report->output.text, hit->comm);
	text_add(&report->output.text, "}}");
}

static void add_microseconds(struct text *text, const char *key, uint64_t ns)
{
	text_add(text, key);
	text_add_unsigned(text, ns / 1000);
	text_add_char(text, '.');
	text_add_padded(text, ns % 1000, 3, '0');
}

static struct sonde_error *add_trace_event(struct sonde_report *report, const struct sonde_hit *hit)
{
	struct text *text = &report->output.text;
	bool is_slice = hit->kind == SONDE_HIT_CALL;
	struct tally_row *task;

	TRY(grouping_count(&report->totals.groupings[0], hit, &task));
	if (task->count == 1)
		name_task(report, hit, "thread_name");
	if (task->count == 1 && hit->pid == hit->tid)
		name_task(report, hit, "process_name");
	begin_trace_event(report, hit, is_slice ? "X" : "i", hit_short_name(hit));
	text_add(text, hit->kind == SONDE_HIT_UNFINISHED_CALL ? ",\"cat\":\"unfinished\""
							      : ",\"cat\":\"sonde\"");
	add_microseconds(text, ",\"ts\":", hit->time_ns);
	if (is_slice)
		add_microseconds(text, ",\"dur\":", hit->duration_ns);
	text_add(text, is_slice ? ",\"args\":{" : ",\"s\":\"t\",\"args\":{");
	for (size_t i = 0; i < hit->arg_count; i++) {
		text_add(text, i ? "," : "");
		json_add_string(text, hit->args[i].name);
		text_add_char(text, ':');
		value_format_json(&hit->args[i], text);
	}
	text_add(text, "}}");
	return output_drain(&report->output);
}

static struct sonde_error *end_perfetto(struct sonde_report *report,
					const struct sonde_summary *summary)
{
	text_add(&report->output.text, "\n],\"metadata\":");
	json_add_summary(&report->output.text, summary);
	text_add(&report->output.text, "}\n");
	return nullptr;
}

const struct report_format perfetto_format = { .needs_all_arguments = true,
					       .start = start_perfetto,
					       .hit = add_trace_event,
					       .end = end_perfetto };
