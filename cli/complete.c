/* sonde complete: what the shells' completion scripts call. Nothing here is ever an error. */
#include <sonde/functions.h>
#include <sonde/probes.h>
#include <sonde/variables.h>
#include <stdlib.h>
#include <string.h>

#include "output.h"
#include "targets.h"

enum { OPTION_REPLACE = OPTION_OWN, LONGEST_WORD = 1024, MOST_CANDIDATES = 5000 };

static const struct option_entry complete_options[] = {
	{ OPTION_REPLACE, 0, "replace", "TEXT",
	  "the end of the line that the shell will replace, if not all of the last word" },
	{},
};

struct completion {
	struct word_list words; /* the last is the one being typed */
	struct targets targets;
	const char *replaced;
	const char *word;
	/* The start of word that stays, before the name that is being completed. */
	int kept;
	struct word_list candidates;
};

static void completion_free(struct completion *completion)
{
	word_list_free(&completion->words);
	word_list_free(&completion->candidates);
	targets_free(&completion->targets);
}

/* wordexp() would run what the line holds, and refuses the quote that is still open. */
static struct sonde_error *split_line(const char *line, struct word_list *words)
{
	char word[LONGEST_WORD], quote = '\0';
	size_t length = 0;

	for (; *line && length < sizeof(word) - 1; line++) {
		if (!quote && *line == ' ') {
			word[length] = '\0';
			SONDE_TRY(length ? word_list_add(words, word) : nullptr);
			length = 0;
		} else if (quote ? *line == quote : *line == '\'' || *line == '"') {
			quote = (char)(quote ? '\0' : *line);
		} else {
			line += *line == '\\' && quote != '\'' && line[1];
			word[length++] = *line;
		}
	}
	word[length] = '\0';
	return word_list_add(words, word);
}

/* A candidate that ends in a space is a whole word; after any other, a spec may go on. */
static struct sonde_error *offer(struct completion *completion, const char *before,
				 const char *name, const char *after)
{
	char candidate[2 * LONGEST_WORD];

	snprintf(candidate, sizeof(candidate), "%.*s%s%s%s", completion->kept, completion->word,
		 before, name, after);
	if (strncmp(candidate, completion->word, strlen(completion->word)))
		return nullptr;
	if (completion->candidates.count == MOST_CANDIDATES)
		return sonde_error_new(SONDE_ERROR_STOPPED, "enough");
	return word_list_add(&completion->candidates, candidate);
}

static struct sonde_error *offer_function(void *context, const struct sonde_function *function)
{
	return function->reason ? nullptr : offer(context, "", function->name, "");
}

static struct sonde_error *offer_functions(struct completion *completion)
{
	char pattern[LONGEST_WORD + 1];
	const struct sonde_function_options options = { .size = sizeof(options),
							.pattern = pattern };
	const char *equals = strchr(completion->word, '=');
	struct sonde_target *target;

	completion->kept = equals ? (int)(equals + 1 - completion->word) : 0;
	snprintf(pattern, sizeof(pattern), "%s*", completion->word + completion->kept);
	SONDE_TRY(targets_open(&completion->targets, 0, &target));
	return sonde_target_functions(target, &options, offer_function, completion);
}

static struct sonde_error *offer_variables_of(void *context, const struct sonde_variable_site *site)
{
	for (const struct sonde_variable *next = site->variables; next; next = next->next) {
		if (!next->reason && !next->members)
			SONDE_TRY(offer(context, "", next->name, ""));
		for (const struct sonde_variable *member = next->members; member;
		     member = member->next)
			SONDE_TRY(offer(context, "", member->name, ""));
	}
	return nullptr;
}

/* The length of "p->a" in "p->a.b"; 0 if the expression has no member yet. */
static int parent_length(const char *expression)
{
	for (int i = (int)strlen(expression); i-- > 1;)
		if (expression[i] == '.' ||
		    (expression[i] == '-' && strchr(">", expression[i + 1])))
			return i;
	return 0;
}

static struct sonde_error *offer_variables(struct completion *completion)
{
	const char *word = completion->word, *last = strrchr(word, ' ') + 1;
	const char *expression = strchr(last, '=') ? strchr(last, '=') + 1 : last;
	char spec[LONGEST_WORD + 1];
	struct sonde_target *target;

	expression += strspn(expression, "*&");
	completion->kept = (int)(expression - word);
	const struct sonde_variables_options options = {
		.size = sizeof(options),
		.member_depth = parent_length(expression) > 0,
	};
	snprintf(spec, sizeof(spec), "%.*s %.*s", (int)strcspn(word, " "), word,
		 parent_length(expression), expression);
	if (expression[0] == '$') {
		SONDE_TRY(offer(completion, "", "$params", ""));
		SONDE_TRY(offer(completion, "", "$vars", ""));
	}
	SONDE_TRY(targets_open(&completion->targets, 0, &target));
	return sonde_list_variables(target, spec, &options, offer_variables_of, completion);
}

static struct sonde_error *offer_events(struct completion *completion)
{
	const struct sonde_list_options options = { .size = sizeof(options) };
	struct sonde_error *error = nullptr;
	struct sonde_probe_list *list;

	SONDE_TRY(sonde_probes_list(&options, &list));
	for (const struct sonde_installed_probe *item = sonde_probe_list_first(list);
	     item && !error; item = item->next)
		error = offer(completion, "", item->probe->event, " ");
	sonde_probe_list_free(list);
	return error;
}

static const struct option_entry *option_of_word(const struct option_entry *options, size_t count,
						 const char *word)
{
	for (size_t i = 0; i < count && word[0] == '-'; i++)
		if (word[1] == '-' ? options[i].name && !strcmp(options[i].name, word + 2)
				   : word[1] && options[i].letter == word[1] && !word[2])
			return &options[i];
	return nullptr;
}

/* Takes the target from the words so far. *kind is what the last word is the value of, if any. */
static struct sonde_error *read_options(struct completion *completion,
					const struct option_entry *options, size_t count,
					const char **kind)
{
	char **words = completion->words.items;
	int chosen = 0;
	const char *choice = nullptr;

	for (size_t i = 2; i + 1 < completion->words.count; i++) {
		const struct option_entry *option = option_of_word(options, count, words[i]);

		if (!strcmp(words[i], "--"))
			*kind = "CMD";
		if (!option ||
		    (option->value ? option->value[0] == '[' : option->id != OPTION_KERNEL))
			continue;
		i += option->value != nullptr;
		if (i + 1 == completion->words.count)
			*kind = option->value;
		else if (option->id == OPTION_PROGRAM || option->id == OPTION_MODULE ||
			 option->id == OPTION_KERNEL)
			chosen = option->id, choice = words[i];
		else if (option->id >= OPTION_VMLINUX && option->id <= OPTION_SYMFS)
			SONDE_TRY(targets_take_option(&completion->targets, option->id, words[i]));
	}
	return chosen ? targets_take_option(&completion->targets, chosen, choice) : nullptr;
}

static struct sonde_error *find_candidates(struct completion *completion)
{
	struct option_entry options[MAX_OPTIONS];
	const struct command *command;
	const char *kind = nullptr;

	if (completion->words.count < 3 || !strcmp(completion->words.items[1], "help")) {
		for (size_t i = 0; commands[i]; i++)
			SONDE_TRY(offer(completion, "", commands[i]->name, " "));
		return nullptr;
	}
	SONDE_TRY(find_command(completion->words.items[1], &command));
	size_t count = list_options(command, options);
	SONDE_TRY(read_options(completion, options, count, &kind));
	if (!kind && completion->word[0] == '-') {
		for (size_t i = 0; i < count; i++)
			if (options[i].name && options[i].help)
				SONDE_TRY(offer(completion, "--", options[i].name, " "));
		return nullptr;
	}
	bool lists_probes = !strcmp(command->name, "list") || !strcmp(command->name, "del");
	if (kind ? strstr(kind, "EVENT") != nullptr : lists_probes)
		return offer_events(completion);
	kind = kind ? kind : command->usage;
	if (!strstr(kind, "SPEC") && !strstr(kind, "POINT") && !strstr(kind, "RANGE") &&
	    !strstr(kind, "PATTERN"))
		return nullptr;
	return strchr(completion->word, ' ') ? offer_variables(completion)
					     : offer_functions(completion);
}

static struct sonde_error *take_option(void *context, int id, const char *value)
{
	struct completion *completion = context;

	if (id == OPTION_WORD)
		return split_line(value, &completion->words);
	completion->replaced = value;
	return nullptr;
}

static struct sonde_error *run_complete(int argc, char **argv, int *)
{
	__attribute__((cleanup(completion_free))) struct completion completion = {};
	struct option_parser parser = { .command = &complete_command, .argc = argc, .argv = argv };

	SONDE_TRY(parse_options(&parser, take_option, &completion));
	if (!completion.words.count)
		return sonde_error_new(SONDE_ERROR_USAGE, "no line to complete");
	completion.word = completion.words.items[completion.words.count - 1];
	sonde_error_free(find_candidates(&completion));
	word_list_sort(&completion.candidates);

	size_t length = strlen(completion.word);
	size_t stays = completion.replaced && strlen(completion.replaced) <= length
			       ? length - strlen(completion.replaced)
			       : 0;
	for (size_t i = 0; i < completion.candidates.count; i++)
		print_safely(stdout, "%s\n", completion.candidates.items[i] + stays);
	return nullptr;
}

const struct command complete_command = {
	.name = "complete",
	.summary = "print the words that could end a command line, for bash and zsh",
	.usage = "[--replace TEXT] LINE",
	.examples = "sonde complete \"sonde trace 'vfs_read file->f_\"\n",
	.description = "It completes commands, options, installed probes, functions, variables and "
		       "members. 'make install' and the package put the shells' scripts in place.",
	.options = { complete_options },
	.run = run_complete,
};
