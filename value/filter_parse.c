/*
 *	any        = all {"||" all}
 *	all        = term {"&&" term}
 *	term       = "!" term | "(" any ")" | comparison
 *	comparison = FIELD [OPERATOR (NUMBER[UNIT] | "TEXT" | WORD)]
 */
#include <locale.h>

#include "base/lexer.h"
#include "value/errno_names.h"
#include "value/filter_tree.h"

const char *const filter_operator_symbols[] = {
	[OPERATOR_EQUAL] = "==",    [OPERATOR_NOT_EQUAL] = "!=", [OPERATOR_AT_MOST] = "<=",
	[OPERATOR_AT_LEAST] = ">=", [OPERATOR_LESS] = "<",	 [OPERATOR_GREATER] = ">",
	[OPERATOR_NOT_LIKE] = "!~", [OPERATOR_LIKE] = "~",	 [OPERATOR_HAS_BITS] = "&",
};

struct parser {
	struct lexer lexer;
	struct filter *filter;
};

/* An argument's name is its expression, so it may hold "->", "&x" and "exit(*p)". */
static struct span scan_word(struct lexer *lexer)
{
	uint32_t start = lexer->position, depth = 0;

	lexer_take(lexer, "&");
	for (char next; (next = lexer_peek(lexer)); lexer->position++) {
		if (starts_with(lexer_rest(lexer), "->"))
			lexer->position++;
		else if (next == '(')
			depth++;
		else if (next == ')' && depth)
			depth--;
		else if (!depth && (is_blank(next) || strchr("=!<>~&|)\"'", next)))
			break;
	}
	return lexer_span_from(lexer, start);
}

static struct sonde_error *parse_quoted(struct lexer *lexer, struct operand *operand)
{
	uint32_t start = lexer->position++;
	char quote = lexer->text[start];
	AUTO_TEXT struct text text = {};

	for (char next; (next = lexer_peek(lexer)) != quote; lexer->position++) {
		if (!next)
			return lexer_error(lexer, lexer_span_from(lexer, start),
					   "the text has no closing quote");
		char escaped = lexer_rest(lexer)[1];
		if (next == '\\' && escaped && strchr("\\\"'nt", escaped)) {
			next = (char)(escaped == 'n' ? '\n' : escaped == 't' ? '\t' : escaped);
			lexer->position++;
		}
		text_add_char(&text, next);
	}
	lexer->position++;
	operand->span = lexer_span_from(lexer, start);
	operand->is_quoted = true;
	operand->text = text_keep(&text, lexer->arena);
	TRY_ALLOC(operand->text);
	return nullptr;
}

static bool scale_of_unit(const char *unit, long double *scale)
{
	static const struct {
		const char *name;
		uint32_t scale;
	} units[] = {
		{ "", 1 },	     { "ns", 1 },      { "us", 1000 },	 { "\u00b5s", 1000 },
		{ "ms", 1000000 },   { "K", 1 << 10 }, { "k", 1 << 10 }, { "M", 1 << 20 },
		{ "s", 1000000000 }, { "G", 1 << 30 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (string_equals(units[i].name, unit)) {
			*scale = units[i].scale;
			return true;
		}
	}
	return false;
}

DEFINE_AUTO_POINTER(*(locale_t) nullptr, freelocale)

/* An address such as 10.0.0.1 is no number, and stays a word. */
static struct sonde_error *read_number(const struct lexer *lexer, struct operand *operand)
{
	const char *digits = operand->text + (operand->text[0] == '-');
	long double scale;
	char *unit;

	if (!is_digit(digits[0]) || strchr(digits, '.') != strrchr(digits, '.') ||
	    strchr(digits, ':'))
		return nullptr;
	if (digits[0] == '0' && is_digit(digits[1])) {
		/* Modes and open flags are octal, as in C. */
		operand->number = (long double)strtoll(operand->text, &unit, 8);
	} else {
		AUTO_POINTER(freelocale) locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);

		TRY_ALLOC(plain);
		operand->number = strtold_l(operand->text, &unit, plain);
	}
	if (!scale_of_unit(unit, &scale))
		return sonde_error_with_hint(
			lexer_error(lexer, operand->span, "'%s' is not a number", operand->text),
			"the units are ns, us, ms, s, K, M and G; put text between quotes");
	operand->number *= scale;
	operand->is_number = true;
	return nullptr;
}

static void read_constant(struct operand *operand)
{
	bool negated = operand->text[0] == '-';
	int number;

	operand->is_null = string_equals(operand->text, "NULL");
	if (operand->is_null || string_equals(operand->text, "false")) {
		operand->is_number = true;
	} else if (string_equals(operand->text, "true")) {
		operand->is_number = true;
		operand->number = 1;
	} else if (errno_of_name(operand->text + negated, &number)) {
		operand->is_number = true;
		operand->is_errno = !negated;
		operand->number = -number;
	}
}

static struct sonde_error *parse_operand(struct lexer *lexer, struct operand *operand)
{
	lexer_skip_blanks(lexer);
	if (lexer_peek(lexer) == '"' || lexer_peek(lexer) == '\'')
		return parse_quoted(lexer, operand);
	operand->span = scan_word(lexer);
	if (!operand->span.length)
		return lexer_expected(lexer, "a number, a name or \"text\"");
	TRY(lexer_copy(lexer, operand->span, &operand->text));
	operand->field = hit_field_named(operand->text);
	read_constant(operand);
	return read_number(lexer, operand);
}

static enum filter_operator take_operator(struct lexer *lexer)
{
	lexer_skip_blanks(lexer);
	if (starts_with(lexer_rest(lexer), "&&"))
		return OPERATOR_IS_SET;
	for (enum filter_operator relation = 0; relation < OPERATOR_IS_SET; relation++)
		if (lexer_take(lexer, filter_operator_symbols[relation]))
			return relation;
	return lexer_take(lexer, "=") ? OPERATOR_EQUAL : OPERATOR_IS_SET;
}

static struct sonde_error *parse_comparison(struct parser *parser, struct filter_node *node)
{
	struct lexer *lexer = &parser->lexer;
	struct comparison *comparison = ARENA_NEW(lexer->arena, struct comparison);
	const char *name;

	TRY_ALLOC(comparison);
	node->comparison = comparison;
	comparison->next = parser->filter->comparisons;
	parser->filter->comparisons = comparison;
	if (is_digit(lexer_peek(lexer)) || starts_with(lexer_rest(lexer), "&&") ||
	    !(comparison->field_span = scan_word(lexer)).length)
		return sonde_error_with_hint(lexer_expected(lexer, "the name of an argument"),
					     "single quotes keep the shell away from $retval");
	TRY(lexer_copy(lexer, comparison->field_span, &name));
	comparison->field = hit_field_named(name);
	comparison->relation = take_operator(lexer);
	return comparison->relation == OPERATOR_IS_SET ? nullptr
						       : parse_operand(lexer, &comparison->operand);
}

static struct sonde_error *parse_list(struct parser *parser, enum filter_node_kind kind,
				      struct filter_node **result);

static struct sonde_error *parse_term(struct parser *parser, struct filter_node **result)
{
	struct lexer *lexer = &parser->lexer;

	TRY(lexer_descend(lexer));
	lexer_skip_blanks(lexer);
	if (lexer_take(lexer, "(")) {
		TRY(parse_list(parser, NODE_ANY, result));
		if (!lexer_take(lexer, ")"))
			return lexer_expected(lexer, "')'");
	} else {
		struct filter_node *node = *result = ARENA_NEW(lexer->arena, struct filter_node);

		TRY_ALLOC(node);
		node->kind = lexer_take(lexer, "!") ? NODE_NOT : NODE_COMPARISON;
		TRY(node->kind == NODE_NOT ? parse_term(parser, &node->operands)
					   : parse_comparison(parser, node));
	}
	lexer_skip_blanks(lexer);
	lexer->depth--;
	return nullptr;
}

static struct sonde_error *parse_list(struct parser *parser, enum filter_node_kind kind,
				      struct filter_node **result)
{
	struct filter_node list = { .kind = kind }, **end = &list.operands;

	do {
		struct filter_node *operand;

		TRY(kind == NODE_ANY ? parse_list(parser, NODE_ALL, &operand)
				     : parse_term(parser, &operand));
		*end = operand;
		end = &operand->next;
	} while (lexer_take(&parser->lexer, kind == NODE_ANY ? "||" : "&&"));
	*result = list.operands->next ? arena_copy(parser->lexer.arena, &list, sizeof(list))
				      : list.operands;
	TRY_ALLOC(*result);
	return nullptr;
}

struct sonde_error *filter_parse(const char *text, struct arena *arena, struct filter **filter)
{
	struct parser parser = { .filter = ARENA_NEW(arena, struct filter) };

	TRY_ALLOC(parser.filter);
	TRY(arena_keep(arena, &text));
	parser.filter->text = text;
	TRY(lexer_start(&parser.lexer, text, "filter", arena));
	TRY(parse_list(&parser, NODE_ANY, &parser.filter->root));
	if (lexer_peek(&parser.lexer))
		return lexer_expected(&parser.lexer, "'&&', '||' or the end of the filter");
	*filter = parser.filter;
	return nullptr;
}
