/* sonde vars: the variables at a point. */
#include <inttypes.h>
#include <sonde/variables.h>
#include <string.h>

#include "json.h"
#include "output.h"
#include "targets.h"

enum { OPTION_EXTERNS = OPTION_OWN, OPTION_RANGE, OPTION_MEMBERS, OPTION_FILTER };

enum { INDENT = 2, MAX_MEMBER_DEPTH = 16, MAX_COLUMN = 44 };

struct vars {
	struct targets targets;
	struct sonde_variables_options options;
	bool json;
	size_t sites_printed;
};

static const char *const kind_names[] = {
	[SONDE_VARIABLE_PARAMETER] = "parameter", [SONDE_VARIABLE_LOCAL] = "local",
	[SONDE_VARIABLE_GLOBAL] = "global",	  [SONDE_VARIABLE_RESULT] = "result",
	[SONDE_VARIABLE_MEMBER] = "member",
};

static void put_site(struct json_node parent, const struct sonde_variable_site *site)
{
	struct json_node node = json_put_object(parent, "site");
	char address[sizeof("0x") + 16];

	snprintf(address, sizeof(address), "0x%" PRIx64, site->address);
	json_put_place(node, &site->place);
	json_put_string(node, "address", address);
	json_put_string(node, "symbol", site->symbol);
	json_put_number(node, "offset", site->offset);
	json_put_bool(node, "inlined", site->is_inlined);
	if (site->skipped)
		json_put_string(node, "skipped", site->skipped);
}

static struct sonde_error *print_json(const struct sonde_variable_site *site,
				      const struct sonde_variable *variable)
{
	for (; variable; variable = variable->next) {
		struct json_line line;
		struct json_node root = json_begin(&line);

		put_site(root, site);
		json_put_string(root, "name", variable->name);
		json_put_string(root, "type", variable->type);
		json_put_string(root, "kind", kind_names[variable->kind]);
		json_put_bool(root, "available", !variable->reason);
		if (variable->reason)
			json_put_string(root, "reason", variable->reason);
		if (variable->is_discarded)
			json_put_bool(root, "discarded", true);
		if (variable->depends_on_caller)
			json_put_bool(root, "depends_on_caller", true);
		if (variable->lines)
			json_put_string(root, "lines", variable->lines);
		SONDE_TRY(json_print(&line));
		SONDE_TRY(print_json(site, variable->members));
	}
	return nullptr;
}

struct columns {
	int name;
	int type;
};

/* One that is very long overflows its column, so that the others stay close. */
static void widen(int *column, size_t length)
{
	if (length <= MAX_COLUMN && (int)length > *column)
		*column = (int)length;
}

static void measure(const struct sonde_variable *variable, int indent, struct columns *columns)
{
	for (; variable; variable = variable->next) {
		widen(&columns->name, strlen(variable->name) + (size_t)indent);
		widen(&columns->type, strlen(variable->type));
		measure(variable->members, indent + INDENT, columns);
	}
}

static void print_remark(const struct sonde_variable *variable)
{
	const char *lines = variable->lines;

	set_style(stdout, variable->reason ? STYLE_YELLOW : STYLE_GREEN);
	if (variable->reason)
		print_safely(stdout, "  %s", variable->reason);
	else
		printf("  readable%s",
		       variable->depends_on_caller ? " if the caller records it" : "");
	set_style(stdout, STYLE_PLAIN);
	if (lines && lines[0])
		printf("%s%s %s", variable->reason ? "; readable at " : "; ",
		       strpbrk(lines, "-,") ? "lines" : "line", lines);
	putchar('\n');
}

static void print_rows(const struct sonde_variable *variable, int indent, struct columns columns)
{
	for (; variable; variable = variable->next) {
		print_safely(stdout, "%*s%-*s  %-*s", indent, "",
			     columns.name > indent ? columns.name - indent : 0, variable->name,
			     columns.type, variable->type);
		print_remark(variable);
		print_rows(variable->members, indent + INDENT, columns);
	}
}

static void print_heading(const struct sonde_variable_site *site)
{
	set_style(stdout, STYLE_BOLD);
	print_safely(stdout, "%s", site->place.function ? site->place.function : "?");
	if (site->place.file)
		print_safely(stdout, " at %s:%u", site->place.file, site->place.line);
	set_style(stdout, STYLE_PLAIN);
	set_style(stdout, STYLE_DIM);
	if (site->symbol)
		print_safely(stdout, " (%s%s+%" PRIu64 ")", site->is_inlined ? "inlined at " : "",
			     site->demangled_symbol, site->offset);
	set_style(stdout, STYLE_PLAIN);
	if (site->skipped)
		print_safely(stdout, ": cannot be probed: %s", site->skipped);
	putchar('\n');
}

static struct sonde_error *print_site(void *context, const struct sonde_variable_site *site)
{
	struct vars *vars = context;
	struct columns columns = {};

	if (vars->json)
		return print_json(site, site->variables);
	if (vars->sites_printed++)
		putchar('\n');
	else
		start_pager();
	print_heading(site);
	measure(site->variables, INDENT, &columns);
	print_rows(site->variables, INDENT, columns);
	if (!site->variables)
		printf("%*sno variables\n", INDENT, "");
	return check_output();
}

static struct sonde_error *take_option(void *context, int id, const char *value)
{
	struct vars *vars = context;
	uint64_t depth = 1;

	switch (id) {
	case OPTION_JSON:
		vars->json = true;
		return nullptr;
	case OPTION_EXTERNS:
		vars->options.globals = true;
		return nullptr;
	case OPTION_RANGE:
		vars->options.ranges = true;
		return nullptr;
	case OPTION_FILTER:
		vars->options.filter = value;
		return nullptr;
	case OPTION_MEMBERS:
		if (value)
			SONDE_TRY(parse_number("--members", value, 1, MAX_MEMBER_DEPTH, &depth));
		vars->options.member_depth = (uint32_t)depth;
		return nullptr;
	default:
		return targets_take_option(&vars->targets, id, value);
	}
}

static void vars_free(struct vars *vars)
{
	targets_free(&vars->targets);
}

static struct sonde_error *run_vars(int argc, char **argv, int *)
{
	struct option_parser parser = { .command = &vars_command, .argc = argc, .argv = argv };
	__attribute__((cleanup(vars_free))) struct vars vars = { .options.size =
									 sizeof(vars.options) };
	struct sonde_target *target;

	SONDE_TRY(parse_options(&parser, take_option, &vars));
	if (!vars.targets.specs.count)
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_USAGE, "vars needs a function or a line"),
			"try: sonde vars vfs_read");
	SONDE_TRY(targets_refuse_bare_program(&vars.targets));
	vars.options.no_inlines = vars.targets.no_inlines;
	for (size_t i = 0; i < vars.targets.specs.count; i++) {
		SONDE_TRY(targets_open(&vars.targets, i, &target));
		SONDE_TRY(sonde_list_variables(target, vars.targets.specs.items[i], &vars.options,
					       print_site, &vars));
	}
	return nullptr;
}

static const struct option_entry vars_options[] = {
	{ OPTION_EXTERNS, 0, "externs", nullptr, "also list the globals of the source file" },
	{ OPTION_RANGE, 0, "range", nullptr, "show the lines at which each variable can be read" },
	{ OPTION_MEMBERS, 0, "members", "[DEPTH]",
	  "list the members of structs, DEPTH levels deep" },
	{ OPTION_FILTER, 0, "filter", "GLOBS",
	  "list only the names that match, as in 'f* & !file'" },
	{ OPTION_NO_INLINES, 0, "no-inlines", nullptr, "leave out inlined copies" },
	{},
};

const struct command vars_command = {
	.name = "vars",
	.summary = "list the variables at a function or line",
	.usage = "[TARGET] [OPTIONS] POINT...",
	.examples = "# The parameters and locals at a function's entry\n"
		    "sonde vars vfs_read\n"
		    "# Those at a line, with the lines at which each can be read\n"
		    "sonde vars --range fs/read_write.c:565\n"
		    "# Inside one struct\n"
		    "sonde vars --members 'vfs_read file->f_inode'\n"
		    "# At every line of a function in a program\n"
		    "sonde vars -x ./server 'parse:*'",
	.description =
		"Shows each variable's type, and whether a probe at the point could read it or "
		"why not. A POINT is written as in a spec. If variables or expressions follow "
		"it in the same word, only those are listed.\n\n"
		"It needs no privilege. With BTF alone it lists a kernel function's parameters.",
	.options = { vars_options, json_options, target_options, target_pid_options },
	.run = run_vars,
};
