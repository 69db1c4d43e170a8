/* Filters on names: globs joined by !, &, | and parentheses, which bind in that order. */
#include <fnmatch.h>

#include "probe/spec_parts.h"

enum name_filter_kind { FILTER_GLOB, FILTER_NOT, FILTER_ALL, FILTER_ANY };

struct name_filter {
	enum name_filter_kind kind;
	const char *glob;
	/* A list, so that a long "a|b|c|..." is not a deep tree. */
	struct name_filter *operands;
	struct name_filter *next;
};

static struct sonde_error *parse_list(struct lexer *lexer, enum name_filter_kind kind,
				      struct name_filter **filter);

static struct name_filter *new_filter(const struct lexer *lexer, enum name_filter_kind kind)
{
	return arena_copy(lexer->arena, &(struct name_filter){ .kind = kind },
			  sizeof(struct name_filter));
}

static struct sonde_error *parse_glob(struct lexer *lexer, struct name_filter **filter)
{
	uint32_t start = lexer->position;

	for (const char *rest; *(rest = lexer_rest(lexer)) && !strchr(" \t\r\n&|!()", *rest);) {
		const char *class_end = *rest == '[' ? strchr(rest, ']') : nullptr;

		lexer->position += class_end ? (uint32_t)(class_end - rest) + 1
					     : 1U + (rest[0] == '\\' && rest[1]);
	}
	if (lexer->position == start)
		return lexer_expected(lexer, "a name or a glob");
	TRY_ALLOC(*filter = new_filter(lexer, FILTER_GLOB));
	return lexer_copy(lexer, lexer_span_from(lexer, start), &(*filter)->glob);
}

static struct sonde_error *parse_term(struct lexer *lexer, struct name_filter **filter)
{
	TRY(lexer_descend(lexer));
	lexer_skip_blanks(lexer);
	if (lexer_take(lexer, "!")) {
		TRY_ALLOC(*filter = new_filter(lexer, FILTER_NOT));
		TRY(parse_term(lexer, &(*filter)->operands));
	} else if (lexer_take(lexer, "(")) {
		TRY(parse_list(lexer, FILTER_ANY, filter));
		if (!lexer_take(lexer, ")"))
			return lexer_expected(lexer, "')'");
	} else {
		TRY(parse_glob(lexer, filter));
	}
	lexer_skip_blanks(lexer);
	lexer->depth--;
	return nullptr;
}

static struct sonde_error *parse_list(struct lexer *lexer, enum name_filter_kind kind,
				      struct name_filter **filter)
{
	TRY_ALLOC(*filter = new_filter(lexer, kind));
	do {
		struct name_filter *operand = nullptr;

		TRY(kind == FILTER_ANY ? parse_list(lexer, FILTER_ALL, &operand)
				       : parse_term(lexer, &operand));
		TRY_ALLOC(operand);
		operand->next = (*filter)->operands;
		(*filter)->operands = operand;
	} while (lexer_take(lexer, kind == FILTER_ANY ? "|" : "&"));
	return nullptr;
}

struct sonde_error *name_filter_parse(const char *text, struct arena *arena,
				      const struct name_filter **filter)
{
	struct name_filter *root = nullptr;
	struct lexer lexer;

	TRY(lexer_start(&lexer, text, "filter", arena));
	TRY(parse_list(&lexer, FILTER_ANY, &root));
	*filter = root;
	return lexer_peek(&lexer) ? lexer_expected(&lexer, "'&', '|' or the end of the filter")
				  : nullptr;
}

bool name_filter_matches(const struct name_filter *filter, const char *name)
{
	if (filter->kind == FILTER_GLOB)
		return fnmatch(filter->glob, name, 0) == 0;
	if (filter->kind == FILTER_NOT)
		return !name_filter_matches(filter->operands, name);
	bool decisive = filter->kind == FILTER_ANY;
	for (const struct name_filter *operand = filter->operands; operand; operand = operand->next)
		if (name_filter_matches(operand, name) == decisive)
			return decisive;
	return !decisive;
}
