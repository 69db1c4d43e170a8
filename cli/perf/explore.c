/* sonde probe -L, -V and -F. */
#include <inttypes.h>
#include <sonde/functions.h>
#include <sonde/lines.h>
#include <sonde/variables.h>
#include <stdlib.h>
#include <string.h>

#include "output.h"
#include "perf/probe.h"

/* Scripts cut these lines at their tabs, so those alone are not escaped. */
static void print_with_tabs(const char *text)
{
	for (int length; *text; text += length + (text[length] == '\t')) {
		length = (int)strcspn(text, "\t");
		print_safely(stdout, "%.*s", length, text);
		if (text[length])
			putchar('\t');
	}
	putchar('\n');
}

static struct sonde_error *print_listing(void *, const struct sonde_listing *listing)
{
	uint32_t base = listing->function ? listing->function_line : 0;

	if (!listing->source_path)
		return sonde_error_new(SONDE_ERROR_SYSTEM, "Failed to find source file path.");
	if (!listing->lines)
		return nullptr;
	start_pager();
	print_safely(stdout, "<%s%s%s:%u>\n", listing->function ? listing->function : "",
		     listing->function ? "@" : "", listing->source_path,
		     listing->lines->number - base);
	for (const struct sonde_line *line = listing->lines; line; line = line->next) {
		if (line->probeable)
			printf("%7u  ", line->number - base);
		else
			printf("%9s", "");
		print_with_tabs(line->text ? line->text : "");
	}
	return nullptr;
}

struct sonde_error *perf_show_lines(struct perf_probe *probe)
{
	const char *range = probe->targets.specs.items[0];
	struct sonde_target *target;

	if (probe->targets.specs.count > 1)
		fputs("Warning: only the first --line is shown.\n", stderr);
	SONDE_TRY(sonde_range_check(range));
	SONDE_TRY(targets_open(&probe->targets, 0, &target));
	return sonde_target_lines(target, range, print_listing, nullptr);
}

static size_t qualifier_length(const char *type)
{
	static const char *const qualifiers[] = { "const", "volatile", "restrict", "__user" };

	for (size_t i = 0; i < sizeof(qualifiers) / sizeof(*qualifiers); i++) {
		size_t length = strlen(qualifiers[i]);

		if (!strncmp(type, qualifiers[i], length) && strchr(" *[", type[length]))
			return length;
	}
	return 0;
}

/* As perf spells it: no qualifiers, no space before a star, and a star for an array. */
static void write_type(FILE *line, const char *type)
{
	if (strstr(type, ")(")) {
		fputs("(function_type)", line);
		return;
	}
	for (const char *separator = ""; *(type += strspn(type, " ()"));) {
		size_t length = qualifier_length(type);

		if (*type == '*' || *type == '[') {
			fputc('*', line);
			length = *type == '*' ? 1
					      : strcspn(type, "]") + (strchr(type, ']') != nullptr);
		} else if (!length) {
			length = strcspn(type, " *[()");
			fprintf(line, "%s%.*s", separator, (int)length, type);
			separator = " ";
		}
		type += length;
	}
}

static void write_ranges(FILE *line, const struct sonde_variable_site *site,
			 const struct sonde_variable *variable)
{
	uint64_t start = site->address - site->offset;

	fprintf(line, "\t@<%s+[", site->symbol ? site->symbol : "");
	for (size_t i = 0; i < variable->range_count; i++)
		fprintf(line, "%s%" PRId64 "-%" PRId64, i ? "," : "",
			(int64_t)(variable->ranges[i].start - start),
			(int64_t)(variable->ranges[i].end - start));
	fputs("]>", line);
}

static struct sonde_error *add_variable(const struct perf_probe *probe,
					const struct sonde_variable_site *site,
					const struct sonde_variable *variable,
					struct word_list *lines)
{
	char *text = nullptr;
	size_t size;
	FILE *line = open_memstream(&text, &size);

	if (!line)
		return sonde_error_no_memory();
	if (probe->ranges)
		fputs(variable->kind == SONDE_VARIABLE_GLOBAL ? "[EXT]\t"
		      : variable->reason		      ? "[INV]\t"
							      : "[VAL]\t",
		      line);
	write_type(line, variable->type);
	fprintf(line, "\t%s", variable->name);
	if (variable->range_count && variable->kind != SONDE_VARIABLE_GLOBAL)
		write_ranges(line, site, variable);
	struct sonde_error *error =
		fclose(line) || !text ? sonde_error_no_memory() : word_list_add(lines, text);
	free(text);
	return error;
}

static struct sonde_error *print_variables(void *context, const struct sonde_variable_site *site)
{
	__attribute__((cleanup(word_list_free))) struct word_list lines = {};
	struct perf_probe *probe = context;

	start_pager();
	if (probe->heading)
		print_safely(stdout, "Available variables at %s\n", probe->heading);
	probe->heading = nullptr;
	for (const struct sonde_variable *next = site->variables; next; next = next->next)
		if (!next->reason || next->range_count)
			SONDE_TRY(add_variable(probe, site, next, &lines));
	word_list_sort(&lines);
	putchar('\t');
	print_safely(stdout, "@<%s+%" PRIu64 ">\n", site->symbol ? site->symbol : "", site->offset);
	for (size_t i = 0; i < lines.count; i++) {
		fputs("\t\t", stdout);
		print_with_tabs(lines.items[i]);
	}
	if (!lines.count)
		puts("\t\t(No matched variables)");
	return nullptr;
}

struct sonde_error *perf_show_variables(struct perf_probe *probe)
{
	const struct sonde_variables_options options = {
		.size = sizeof(options),
		.globals = probe->externs,
		.ranges = probe->ranges,
		.no_inlines = probe->targets.no_inlines,
		.filter = probe->filter ? probe->filter : "!__k???tab_* & !__crc_*",
	};

	for (size_t i = 0; i < probe->targets.specs.count; i++) {
		struct sonde_target *target;

		probe->heading = probe->targets.specs.items[i];
		SONDE_TRY(targets_open(&probe->targets, i, &target));
		SONDE_TRY(sonde_list_variables(target, probe->targets.specs.items[i], &options,
					       print_variables, probe));
	}
	return nullptr;
}

struct names {
	struct word_list list;
	bool keeps_mangled;
	bool with_modules;
};

static void names_free(struct names *names)
{
	word_list_free(&names->list);
}

static struct sonde_error *add_function(void *context, const struct sonde_function *function)
{
	struct names *names = context;

	if (function->is_marker || (function->module && !names->with_modules))
		return nullptr;
	return word_list_add(&names->list, names->keeps_mangled && function->linkage_name
						   ? function->linkage_name
						   : function->name);
}

struct sonde_error *perf_show_functions(struct perf_probe *probe)
{
	const struct word_list *given = &probe->targets.specs;
	const struct sonde_function_options options = {
		.size = sizeof(options),
		.pattern = given->count	   ? given->items[given->count - 1]
			   : probe->filter ? probe->filter
					   : "!_*",
		.only_symbols = true,
		.unchecked = true,
	};
	__attribute__((cleanup(names_free))) struct names names = {
		.keeps_mangled = probe->keeps_mangled,
		.with_modules = probe->targets.choice_count > 1,
	};
	struct sonde_target *target;

	SONDE_TRY(targets_open(&probe->targets, 0, &target));
	SONDE_TRY(unless_not_found(sonde_target_functions(target, &options, add_function, &names)));
	word_list_sort(&names.list);
	start_pager();
	for (size_t i = 0; i < names.list.count; i++)
		print_safely(stdout, "%s\n", names.list.items[i]);
	return nullptr;
}
