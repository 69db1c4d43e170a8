/*
 * One argument of a spec:
 *
 *	argument = [NAME "="] (unary | "exit(" unary ")") [":" TYPE] ["@user"]
 *	unary    = ("*" | "&" | "(" TYPE-NAME ")") unary | primary {"." ID | "->" ID | "[" N "]"}
 *	primary  = ID {"::" ID} | "$retval" | "$argN" | "$params" | "$vars" | raw | "(" unary ")"
 */
#include "base/suggest.h"
#include "probe/spec_parts.h"
#include "tracefs/definition.h"

enum { MAX_ARRAY_COUNT = 4096, MAX_ARGUMENT_NUMBER = 64 };

static struct sonde_error *parse_unary(struct lexer *lexer, const struct spec_expr **expr);

/* The step covers the text from start to where the lexer is. */
static struct sonde_error *add_step(struct lexer *lexer, uint32_t start, struct spec_expr step,
				    const struct spec_expr **expr)
{
	if (!step.span.length)
		step.span = lexer_span_from(lexer, start);
	*expr = arena_copy(lexer->arena, &step, sizeof(step));
	TRY_ALLOC(*expr);
	return nullptr;
}

static struct sonde_error *expect(struct lexer *lexer, const char *token, const char *quoted)
{
	lexer_skip_blanks(lexer);
	return lexer_take(lexer, token) ? nullptr : lexer_expected(lexer, quoted);
}

static bool take_sign(struct lexer *lexer)
{
	return lexer_take(lexer, "+") || lexer_take(lexer, "-");
}

static struct sonde_error *skip_number(struct lexer *lexer, const char *what)
{
	uint64_t number;

	return lexer_number(lexer, what, UINT64_MAX, &number);
}

static struct sonde_error *skip_raw_constant(struct lexer *lexer)
{
	if (!lexer_take(lexer, "\"")) {
		take_sign(lexer);
		return skip_number(lexer, "a number or \"text\" after '\\'");
	}
	/* tracefs has no quoting: it cuts a line at these. */
	lexer->position += (uint32_t)strcspn(lexer_rest(lexer), "\" \t\r\n#:");
	if (lexer_take(lexer, "\""))
		return nullptr;
	return sonde_error_with_hint(lexer_expected(lexer, "'\"'"),
				     "the kernel takes no space, '#' or ':' in a text constant");
}

static struct sonde_error *skip_raw_address(struct lexer *lexer)
{
	if (is_digit(lexer_peek(lexer)) || lexer_take(lexer, "+"))
		return skip_number(lexer, "an address");
	if (!lexer_identifier(lexer).length)
		return lexer_expected(lexer, "a symbol or an address after '@'");
	/* A function's static variable is NAME.N. */
	while (lexer_peek(lexer) == '.' && is_digit(lexer_rest(lexer)[1])) {
		lexer->position++;
		lexer_identifier(lexer);
	}
	if (starts_with(lexer_rest(lexer), "->") || !take_sign(lexer))
		return nullptr;
	return skip_number(lexer, "an offset");
}

static struct sonde_error *refuse_special(struct lexer *lexer, uint32_t start)
{
	static const char *const known[] = { "$retval", "$params", "$vars",
					     "$arg1",	"$stack",  "$comm" };
	struct suggestions near = {};

	lexer->position = start + 1;
	lexer_identifier(lexer);
	struct span span = lexer_span_from(lexer, start);
	TRY(lexer_copy(lexer, span, &near.wanted));
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		suggestions_offer(&near, known[i]);
	struct sonde_error *error =
		lexer_error(lexer, span, "'%s' cannot be used here", near.wanted);
	return suggestions_hint(
		&near,
		sonde_error_with_hint(
			error,
			"the special names are $retval, $params, $vars, $argN, $stack and $comm"));
}

/* A fetch in tracefs's own syntax. It is checked here, as it goes to the kernel as typed. */
static struct sonde_error *skip_raw(struct lexer *lexer)
{
	uint32_t start = lexer->position;

	TRY(lexer_descend(lexer));
	if (lexer_take(lexer, "%"))
		return lexer_identifier(lexer).length ? nullptr
						      : lexer_expected(lexer, "a register");
	if (lexer_take(lexer, "@"))
		return skip_raw_address(lexer);
	if (lexer_take(lexer, "\\"))
		return skip_raw_constant(lexer);
	if (take_sign(lexer)) {
		lexer_take(lexer, "u");
		TRY(skip_number(lexer, "an offset"));
		if (!lexer_take(lexer, "("))
			return lexer_expected(lexer, "'('");
		TRY(skip_raw(lexer));
		return lexer_take(lexer, ")") ? nullptr : lexer_expected(lexer, "')'");
	}
	if (lexer_take_word(lexer, "$retval") || lexer_take_word(lexer, "$comm") ||
	    lexer_take_word(lexer, "$COMM") || lexer_take_word(lexer, "$stack"))
		return nullptr;
	if ((lexer_take(lexer, "$stack") || lexer_take(lexer, "$arg")) &&
	    is_digit(lexer_peek(lexer)))
		return skip_number(lexer, "a number");
	if (lexer->text[start] == '$')
		return refuse_special(lexer, start);
	return sonde_error_with_hint(lexer_expected(lexer, "a register, a symbol or an offset"),
				     "to read through a variable, write *(TYPE *)VARIABLE");
}

static struct sonde_error *parse_argument_number(struct lexer *lexer, struct spec_expr *step)
{
	uint32_t start = lexer->position;
	uint64_t number = 0;

	lexer_take(lexer, "$arg");
	TRY(lexer_number(lexer, "an argument's number", MAX_ARGUMENT_NUMBER, &number));
	if (!number)
		return lexer_error(lexer, lexer_span_from(lexer, start), "arguments count from 1");
	*step = (struct spec_expr){ .kind = SPEC_ARGUMENT_NUMBER, .number = (int64_t)number };
	return nullptr;
}

static struct sonde_error *parse_variable(struct lexer *lexer, struct spec_expr *step)
{
	uint32_t start = lexer->position;

	lexer_take(lexer, "::");
	do {
		if (is_digit(lexer_peek(lexer)) || !lexer_identifier(lexer).length)
			return lexer_expected(lexer, "a variable");
	} while (lexer_take(lexer, "::"));
	step->kind = SPEC_VARIABLE;
	return lexer_copy(lexer, lexer_span_from(lexer, start), &step->name);
}

static struct sonde_error *parse_primary(struct lexer *lexer, const struct spec_expr **expr)
{
	uint32_t start = lexer->position;
	const char *rest = lexer_rest(lexer);
	struct spec_expr step = {};

	if (lexer_take(lexer, "(")) {
		lexer_skip_blanks(lexer);
		TRY(parse_unary(lexer, expr));
		return expect(lexer, ")", "')'");
	}
	if (lexer_take_word(lexer, "$retval")) {
		step.kind = SPEC_RETVAL;
	} else if (starts_with(rest, "$arg") && is_digit(rest[strlen("$arg")])) {
		TRY(parse_argument_number(lexer, &step));
	} else if (rest[0] && strchr("%@\\+-$", rest[0])) {
		TRY(skip_raw(lexer));
		step.kind = SPEC_RAW;
		TRY(lexer_copy(lexer, lexer_span_from(lexer, start), &step.name));
	} else {
		TRY(parse_variable(lexer, &step));
	}
	return add_step(lexer, start, step, expr);
}

static struct sonde_error *parse_index(struct lexer *lexer, struct spec_expr *step)
{
	uint64_t index = 0;

	lexer_skip_blanks(lexer);
	bool negative = lexer_take(lexer, "-");
	TRY(lexer_number(lexer, "a constant index", INT32_MAX, &index));
	step->kind = SPEC_INDEX;
	step->number = negative ? -(int64_t)index : (int64_t)index;
	return expect(lexer, "]", "']'");
}

static struct sonde_error *parse_postfix(struct lexer *lexer, const struct spec_expr **expr)
{
	TRY(parse_primary(lexer, expr));
	for (;;) {
		uint32_t start = lexer->position;
		struct spec_expr step = { .operand = *expr };

		if (lexer_take(lexer, "[")) {
			TRY(parse_index(lexer, &step));
		} else if (lexer_take(lexer, ".") || lexer_take(lexer, "->")) {
			step.kind = lexer->text[start] == '.' ? SPEC_DOT : SPEC_ARROW;
			step.span = lexer_identifier(lexer);
			if (!step.span.length)
				return lexer_expected(lexer, "a member");
			TRY(lexer_copy(lexer, step.span, &step.name));
		} else {
			return nullptr;
		}
		TRY(lexer_descend(lexer));
		TRY(add_step(lexer, start, step, expr));
	}
}

/* The words of a type's name, such as "unsigned long" or "std::vector<int>". Counts them. */
static size_t scan_type_name(struct lexer *lexer, struct span *name)
{
	size_t words = 0;

	lexer_skip_blanks(lexer);
	*name = (struct span){ lexer->position, 0 };
	while (lexer_identifier(lexer).length) {
		for (size_t depth = 0; lexer_peek(lexer) == '<' || (depth && lexer_peek(lexer));
		     lexer->position++) {
			depth += lexer_peek(lexer) == '<';
			depth -= lexer_peek(lexer) == '>';
		}
		if (lexer_take(lexer, "::"))
			continue;
		*name = lexer_span_from(lexer, name->start);
		lexer_skip_blanks(lexer);
		words++;
	}
	return words;
}

/* Steps over a cast if one comes next. "(x)" is one only if an operand follows it at once. */
static bool take_cast(struct lexer *lexer, struct span *name, int64_t *stars)
{
	struct lexer ahead = *lexer;
	size_t words = lexer_take(&ahead, "(") ? scan_type_name(&ahead, name) : 0;

	for (*stars = 0; lexer_take(&ahead, "*"); (*stars)++)
		lexer_skip_blanks(&ahead);
	if (!words || !lexer_take(&ahead, ")"))
		return false;
	const char *rest = lexer_rest(&ahead);
	if (words == 1 && !*stars &&
	    (!rest[0] || is_blank(rest[0]) || strchr(".[:)", rest[0]) || starts_with(rest, "->") ||
	     string_equals(rest, "@user") || starts_with(rest, "@user ")))
		return false;
	lexer->position = ahead.position;
	return true;
}

static struct sonde_error *parse_unary(struct lexer *lexer, const struct spec_expr **expr)
{
	uint32_t start = lexer->position;
	struct spec_expr step = {};
	struct span type_name;

	TRY(lexer_descend(lexer));
	if (lexer_take(lexer, "*")) {
		step.kind = SPEC_DEREFERENCE;
	} else if (lexer_take(lexer, "&")) {
		step.kind = SPEC_ADDRESS_OF;
	} else if (take_cast(lexer, &type_name, &step.number)) {
		step.kind = SPEC_CAST;
		TRY(lexer_copy(lexer, type_name, &step.name));
	} else {
		return parse_postfix(lexer, expr);
	}
	step.span = lexer_span_from(lexer, start);
	if (step.kind == SPEC_CAST)
		lexer_skip_blanks(lexer);
	TRY(parse_unary(lexer, &step.operand));
	return add_step(lexer, start, step, expr);
}

/* After the b of bWIDTH@OFFSET/CONTAINER. */
static struct sonde_error *skip_bitfield(struct lexer *lexer)
{
	uint32_t start = lexer->position - 1;
	uint64_t width = 0, offset = 0, container = 0;

	TRY(lexer_number(lexer, "a width", 64, &width));
	TRY(expect(lexer, "@", "'@' and the offset of the bits"));
	TRY(lexer_number(lexer, "a bit offset", 63, &offset));
	TRY(expect(lexer, "/", "'/' and the size of the container"));
	TRY(lexer_number(lexer, "a container's size", 64, &container));
	if (container < 8 || (container & (container - 1)) || !width || width + offset > container)
		return lexer_error(lexer, lexer_span_from(lexer, start),
				   "the bits must lie in a container of 8, 16, 32 or 64");
	return nullptr;
}

static struct sonde_error *check_type(const struct lexer *lexer,
				      const struct spec_argument *argument)
{
	static const char *const types[] = {
		"u",	"u8",	"u16",	  "u32",     "u64",    "s",	 "s8",
		"s16",	"s32",	"s64",	  "x",	     "x8",     "x16",	 "x32",
		"x64",	"char", "string", "ustring", "symbol", "symstr", "be16",
		"be32", "be64", "ipv4",	  "ipv6",    "errno",  "%pd",	 "%pD",
	};
	struct suggestions near = { .wanted = argument->type };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (string_equals(types[i], argument->type))
			return nullptr;
		suggestions_offer(&near, types[i]);
	}
	struct sonde_error *error =
		lexer_error(lexer, argument->type_span, "no type '%s'", argument->type);
	return suggestions_hint(
		&near, sonde_error_with_hint(error, "use u8 to u64, s8 to s64, x8 to x64, u, s, x, "
						    "char, string, ustring, symbol,\n"
						    "be16, be32, be64, ipv4, ipv6 or errno"));
}

static struct sonde_error *parse_type(struct lexer *lexer, struct spec_argument *argument)
{
	uint32_t start = lexer->position;
	bool is_bitfield =
		is_digit(lexer_rest(lexer)[lexer_peek(lexer) == 'b']) && lexer_take(lexer, "b");
	uint64_t count = 0;

	if (is_bitfield) {
		TRY(skip_bitfield(lexer));
	} else {
		lexer_take(lexer, "%");
		if (!lexer_identifier(lexer).length)
			return lexer_expected(lexer, "a type after ':'");
	}
	argument->type_span = lexer_span_from(lexer, start);
	TRY(lexer_copy(lexer, argument->type_span, &argument->type));
	if (!is_bitfield)
		TRY(check_type(lexer, argument));
	if (!lexer_take(lexer, "["))
		return nullptr;
	TRY(lexer_number(lexer, "a count of elements", MAX_ARRAY_COUNT, &count));
	TRY(expect(lexer, "]", "']'"));
	argument->type_count = (uint32_t)count;
	argument->type_span = lexer_span_from(lexer, start);
	return count ? nullptr
		     : lexer_error(lexer, argument->type_span, "an array cannot be empty");
}

static struct sonde_error *parse_suffixes(struct lexer *lexer, struct spec_argument *argument)
{
	argument->in_user_memory |= lexer_take_word(lexer, "@user");
	if (!argument->type && lexer_take(lexer, ":"))
		TRY(parse_type(lexer, argument));
	argument->in_user_memory |= lexer_take_word(lexer, "@user");
	return nullptr;
}

static struct sonde_error *parse_name(struct lexer *lexer, struct spec_argument *argument)
{
	struct lexer ahead = *lexer;
	struct span span = lexer_identifier(&ahead);

	if (!span.length || !lexer_take(&ahead, "="))
		return nullptr;
	*lexer = ahead;
	argument->name_span = span;
	TRY(lexer_copy(lexer, span, &argument->name));
	bool valid = !is_digit(argument->name[0]) && span.length <= MAX_FIELD_NAME;
	for (const char *next = argument->name; *next; next++)
		valid &= is_identifier_char(*next);
	if (valid)
		return nullptr;
	return sonde_error_with_hint(
		lexer_error(lexer, span, "'%s' is bad for an argument's name", argument->name),
		"use up to %d letters, digits and _, and do not start with a digit",
		MAX_FIELD_NAME);
}

/* $params and $vars stand for many, so they take no name and no member. */
static struct sonde_error *parse_group(struct lexer *lexer, struct spec_argument *argument)
{
	uint32_t start = lexer->position;
	struct spec_expr step = { .kind = SPEC_PARAMS };

	if (lexer_take_word(lexer, "$vars"))
		step.kind = SPEC_VARS;
	else if (!lexer_take_word(lexer, "$params") && !lexer_take(lexer, "$arg*"))
		return nullptr;
	if (argument->name)
		return lexer_error(lexer, argument->name_span,
				   "one name cannot stand for several variables");
	return add_step(lexer, start, step, &argument->expr);
}

static struct sonde_error *parse_value(struct lexer *lexer, struct spec_argument *argument)
{
	TRY(parse_group(lexer, argument));
	return argument->expr ? nullptr : parse_unary(lexer, &argument->expr);
}

struct sonde_error *parse_argument(struct lexer *lexer, struct spec_argument *argument)
{
	uint32_t start = lexer->position;

	*argument = (struct spec_argument){};
	lexer->depth = 0;
	TRY(parse_name(lexer, argument));
	uint32_t text_start = lexer->position;
	argument->at_exit = lexer_take(lexer, "exit(");
	if (argument->at_exit)
		lexer_skip_blanks(lexer);
	TRY(parse_value(lexer, argument));
	if (argument->at_exit) {
		TRY(parse_suffixes(lexer, argument));
		TRY(expect(lexer, ")", "')'"));
	}
	TRY(lexer_copy(lexer, lexer_span_from(lexer, text_start), &argument->text));
	TRY(parse_suffixes(lexer, argument));
	argument->span = lexer_span_from(lexer, start);
	if (lexer_peek(lexer) && !is_blank(lexer_peek(lexer)))
		return sonde_error_with_hint(
			lexer_expected(lexer, "a space, or the end of the spec"),
			"spaces part the arguments, and they have no arithmetic: see 'man sonde-spec'");
	return nullptr;
}
