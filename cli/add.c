/* sonde add: install lasting probes, or show or save what would be installed. */
#include <sonde/probes.h>
#include <stdlib.h>
#include <string.h>

#include "json.h"
#include "output.h"
#include "probe_text.h"
#include "targets.h"

enum {
	OPTION_DRY_RUN = OPTION_OWN,
	OPTION_FORCE,
	OPTION_REPLACE,
	OPTION_SAVE,
	OPTION_BOOTCONFIG,
	OPTION_QUIET
};

static const struct option_entry add_options[] = {
	{ OPTION_DRY_RUN, 'n', "dry-run", nullptr,
	  "only print the lines for tracefs; needs no privilege" },
	{ OPTION_FORCE, 'f', "force", nullptr,
	  "if the name is taken, use NAME_1, NAME_2 and so on" },
	{ OPTION_REPLACE, 0, "replace", nullptr, "if the name is taken, replace that probe" },
	{ OPTION_SAVE, 0, "save", "FILE",
	  "do not install, but write a plan for --plan on another machine; - is standard output" },
	{ OPTION_BOOTCONFIG, 0, "bootconfig", nullptr,
	  "with -n, print the format of boot-time tracing" },
	{ OPTION_QUIET, 'q', "quiet", nullptr, "do not list what was added" },
	{},
};

struct add {
	struct targets targets;
	struct sonde_add_options options;
	const char *save_path;
	bool json, is_dry_run, as_bootconfig, is_quiet;
	struct sonde_plan *plan;
	struct sonde_probe_list *added;
};

static void add_free(struct add *add)
{
	sonde_probe_list_free(add->added);
	sonde_plan_free(add->plan);
	targets_free(&add->targets);
}

static struct sonde_error *take_option(void *context, int id, const char *value)
{
	struct add *add = context;

	switch (id) {
	case OPTION_JSON:
		add->json = true;
		return nullptr;
	case OPTION_DRY_RUN:
		add->is_dry_run = true;
		return nullptr;
	case OPTION_FORCE:
		add->options.force = true;
		return nullptr;
	case OPTION_REPLACE:
		add->options.replace = true;
		return nullptr;
	case OPTION_SAVE:
		add->save_path = value;
		return nullptr;
	case OPTION_BOOTCONFIG:
		add->as_bootconfig = true;
		return nullptr;
	case OPTION_QUIET:
		add->is_quiet = true;
		return nullptr;
	default:
		return targets_take_option(&add->targets, id, value);
	}
}

static struct sonde_error *check_options(const struct add *add)
{
	if (!add->targets.specs.count && !add->targets.plans.count)
		return sonde_error_with_hint(sonde_error_new(SONDE_ERROR_USAGE, "nothing to add"),
					     "give a spec, such as 'vfs_read count'");
	if (add->as_bootconfig && (!add->is_dry_run || add->json))
		return sonde_error_new(SONDE_ERROR_USAGE,
				       "--bootconfig needs -n, and excludes --json");
	return nullptr;
}

static struct sonde_error *print_probes(const struct add *add, const struct sonde_probe *probe)
{
	for (; probe; probe = probe->next) {
		struct json_line line;

		if (add->json) {
			json_put_probe(json_begin(&line), probe);
			SONDE_TRY(json_print(&line));
		} else if (add->is_dry_run) {
			for (const struct sonde_site *site = probe->sites; site; site = site->next)
				print_safely(stdout, "%s\n", site->definition);
		} else if (probe->sites && !add->is_quiet) {
			fputs(add->save_path ? "planned " : "added ", stdout);
			print_probe_heading(probe);
			putchar('\n');
			print_probe_sites(probe, false);
		}
	}
	return nullptr;
}

/* A dry run is also how to look at the sites of specs that will never be added together. */
static struct sonde_error *check_names(const struct add *add)
{
	struct sonde_error *error = sonde_plan_check_names(add->plan, add->options.force);

	if (!error || add->as_bootconfig || sonde_error_get_code(error) != SONDE_ERROR_EXISTS)
		return error;
	print_warning("%s, which add refuses: %s", sonde_error_message(error),
		      sonde_error_hint(error) ?: "use -f");
	sonde_error_free(error);
	return nullptr;
}

static struct sonde_error *show_plan(const struct add *add)
{
	const struct sonde_writer writer = stream_writer(stdout);
	bool saves_to_stdout = add->save_path && !strcmp(add->save_path, "-");
	const struct sonde_probe *probes;

	SONDE_TRY(check_names(add));
	if (add->save_path)
		SONDE_TRY(sonde_plan_save(add->plan, add->save_path));
	SONDE_TRY(sonde_plan_probes(add->plan, &probes));
	print_plan_notes(probes);
	if (saves_to_stdout)
		return nullptr;
	return add->as_bootconfig ? sonde_plan_write_bootconfig(add->plan, &writer)
				  : print_probes(add, probes);
}

static struct sonde_error *install(struct add *add)
{
	SONDE_TRY(sonde_probes_add(add->plan, &add->options, &add->added));
	const struct sonde_installed_probe *first = sonde_probe_list_first(add->added);
	if (!first)
		return nullptr;
	print_plan_notes(first->probe);
	return print_probes(add, first->probe);
}

static struct sonde_error *run_add(int argc, char **argv, int *status);

const struct command add_command = {
	.name = "add",
	.summary = "install lasting probes, all or none",
	.usage = "[TARGET] [OPTIONS] SPEC...",
	.examples = "# A named probe on a line of the kernel, to record later\n"
		    "sonde add 'mine=fs/read_write.c:565 count'\n"
		    "# Safe to repeat in a script\n"
		    "sonde add --replace -x libc 'malloc bytes'\n"
		    "# What would be written to tracefs?\n"
		    "sonde add -n 'vfs_read file->f_flags'\n"
		    "# Resolve here, install on a machine without debuginfo\n"
		    "sonde add --save plan.json 'vfs_read count'\n",
	.description =
		"The probes stay until sonde del removes them or the machine reboots. They cost "
		"nothing until they are recorded, with sonde trace -e, sonde record -e or any "
		"other tool.",
	.options = { add_options, json_options, target_options, target_pid_options, spec_options },
	.run = run_add,
};

static struct sonde_error *run_add(int argc, char **argv, int *)
{
	__attribute__((cleanup(add_free))) struct add add = { .options.size = sizeof(add.options) };
	struct option_parser parser = { .command = &add_command, .argc = argc, .argv = argv };

	SONDE_TRY(parse_options(&parser, take_option, &add));
	SONDE_TRY(check_options(&add));
	SONDE_TRY(targets_plan(&add.targets, (struct sonde_plan_options){}, &add.plan));
	return add.is_dry_run || add.save_path ? show_plan(&add) : install(&add);
}
