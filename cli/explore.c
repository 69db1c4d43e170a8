#include "explore.h"

static struct sonde_error *take_option(void *context, int id, const char *value)
{
	struct exploration *exploration = context;

	if (id != OPTION_JSON)
		return targets_take_option(&exploration->targets, id, value);
	exploration->json = true;
	return nullptr;
}

struct sonde_error *exploration_open(struct exploration *exploration, struct option_parser *parser,
				     const char *what, bool is_optional)
{
	const struct word_list *words = &exploration->targets.specs;
	const char *name = parser->command->name;

	SONDE_TRY(parse_options(parser, take_option, exploration));
	SONDE_TRY(targets_refuse_bare_program(&exploration->targets));
	if (words->count > 1 || (!words->count && !is_optional))
		return sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_USAGE, "%s takes one %s", name, what),
			"quote it if it has spaces or a *; 'sonde %s --help' has examples", name);
	exploration->word = words->count ? words->items[0] : nullptr;
	return targets_open(&exploration->targets, 0, &exploration->target);
}

void exploration_close(struct exploration *exploration)
{
	targets_free(&exploration->targets);
}
