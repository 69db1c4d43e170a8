#include <sonde/doctor.h>
#include <string.h>

#include "json.h"
#include "output.h"
#include "targets.h"

enum { STATUS_WIDTH = 8, NAME_WIDTH = 11 };

static const struct {
	const char *name;
	enum style style;
} statuses[] = {
	[SONDE_CHECK_OK] = { "ok", STYLE_GREEN },
	[SONDE_CHECK_WARNING] = { "warning", STYLE_YELLOW },
	[SONDE_CHECK_FAILED] = { "failed", STYLE_RED },
	[SONDE_CHECK_UNKNOWN] = { "unknown", STYLE_DIM },
};

struct request {
	struct targets targets;
	bool json;
};

static struct sonde_error *print_as_json(void *, const struct sonde_check *check)
{
	struct json_line line;
	struct json_node root = json_begin(&line);

	json_put_string(root, "check", check->name);
	json_put_string(root, "status", statuses[check->status].name);
	json_put_string(root, "finding", check->finding);
	json_put_string(root, "remedy", check->remedy);
	return json_print(&line);
}

static struct sonde_error *print_as_text(void *, const struct sonde_check *check)
{
	set_style(stdout, statuses[check->status].style);
	printf("%-*s", STATUS_WIDTH, statuses[check->status].name);
	set_style(stdout, STYLE_PLAIN);
	print_safely(stdout, "%-*s%s\n", NAME_WIDTH, check->name, check->finding);
	for (const char *line = check->remedy; line && *line;) {
		int length = (int)strcspn(line, "\n");

		print_safely(stdout, "%*s%.*s\n", STATUS_WIDTH + NAME_WIDTH, "", length, line);
		line += length + (line[length] == '\n');
	}
	return nullptr;
}

static const struct option_entry doctor_options[] = {
	{ OPTION_VMLINUX, 'k', "vmlinux", "FILE",
	  "the kernel's image, if it is in no usual place" },
	{ OPTION_DEBUG_DIR, 0, "debug-dir", "DIR", "also look for debuginfo here" },
	{},
};

static struct sonde_error *take_option(void *context, int id, const char *value)
{
	struct request *request = context;

	if (id == OPTION_WORD)
		return sonde_error_new(SONDE_ERROR_USAGE, "doctor takes only options, not '%s'",
				       value);
	if (id != OPTION_JSON)
		return targets_take_option(&request->targets, id, value);
	request->json = true;
	return nullptr;
}

static void request_free(struct request *request)
{
	targets_free(&request->targets);
}

static struct sonde_error *run_doctor(int argc, char **argv, int *)
{
	struct option_parser parser = { .command = &doctor_command, .argc = argc, .argv = argv };
	__attribute__((cleanup(request_free))) struct request request = {};

	SONDE_TRY(parse_options(&parser, take_option, &request));
	const struct sonde_target_options options = targets_search_options(&request.targets);
	return sonde_doctor(&options, request.json ? print_as_json : print_as_text, nullptr);
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "show what this machine can probe, and how to get the rest",
	.usage = "[OPTION]...",
	.examples = "sudo sonde doctor\n"
		    "# Only what wants attention\n"
		    "sudo sonde doctor | grep -v ^ok",
	.description =
		"Checks privilege, tracefs, kprobes, uprobes, lockdown, BTF, the kernel's "
		"debuginfo and leftover probes, and gives the remedy for each that is amiss. "
		"It changes nothing, and exits with 0 whatever it finds.",
	.options = { doctor_options, json_options },
	.run = run_doctor,
};
