/*
 * The first word of a spec, and line ranges.
 *
 * A name runs to the next special character, but C++, Rust and Go names hold those too. So "::",
 * anything in balanced brackets, and the symbol after "operator" count as part of the name.
 */
#include "probe/spec_parts.h"
#include "tracefs/definition.h"

#define HINT_POINTS \
	"a point is FUNC, FUNC%%return, FUNC:LINE or FILE:LINE, and a program goes after -x"

/* The length of the bracketed group that text starts with, or 0. */
static size_t group_length(const char *text)
{
	static const char openers[] = "(<[{", closers[] = ")>]}";
	const char *opener = text[0] ? strchr(openers, text[0]) : nullptr;
	size_t depth = 0;

	for (size_t i = 0; opener && text[i]; i++) {
		if (text[i] == '-' && text[i + 1] == '>')
			i++;
		else if (text[i] == *opener)
			depth++;
		else if (text[i] == closers[opener - openers] && --depth == 0)
			return i + 1;
	}
	return 0;
}

static bool starts_timing(const char *text)
{
	return starts_with(text, "%return") || starts_with(text, "%call");
}

/* After the word "operator". */
static void skip_operator(struct lexer *lexer)
{
	static const char *const symbols[] = {
		"<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "==", "!=", "+=", "-=",
		"*=",  "/=",  "%=",  "^=",  "&=", "|=", "++", "->", "<",  "=",	"+",  "%",
	};
	const char *rest = lexer_rest(lexer);
	bool is_member =
		lexer->position > strlen("operator") && rest[-(ptrdiff_t)sizeof("operator")] == ':';

	if (starts_timing(rest) || (rest[0] == '+' && is_digit(rest[1])))
		return;
	if (lexer_take_word(lexer, " new") || lexer_take_word(lexer, " delete"))
		return;
	if (is_member && rest[0] == ' ' && is_identifier_char(rest[1])) {
		lexer->position++;
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(symbols) && !lexer_take(lexer, symbols[i]); i++)
		;
}

static struct span scan_name(struct lexer *lexer, const char *specials)
{
	uint32_t start = lexer->position;

	for (;;) {
		const char *rest = lexer_rest(lexer);
		size_t group = group_length(rest);

		if (group) {
			lexer->position += (uint32_t)group;
			if (rest[0] == '(')
				lexer_take_word(lexer, " const");
		} else if ((rest[0] == '\\' && rest[1]) || starts_with(rest, "::")) {
			lexer->position += 2;
		} else if (lexer_take_word(lexer, "operator")) {
			skip_operator(lexer);
		} else if (!rest[0] || is_blank(rest[0]) || strchr(specials, rest[0])) {
			return lexer_span_from(lexer, start);
		} else if (!lexer_identifier(lexer).length) {
			lexer->position++;
		}
	}
}

bool spec_point_is_glob(const struct spec_point *point)
{
	for (const char *rest = point->name; rest && *rest; rest++) {
		if (starts_with(rest, "operator*"))
			rest += strlen("operator");
		else if ((rest[0] == '\\' && rest[1]) || starts_with(rest, "[]"))
			rest++;
		else if (strchr("*?[", *rest))
			return true;
		else if (group_length(rest))
			rest += group_length(rest) - 1;
	}
	return false;
}

/* A backslash stays before the characters of a glob, for whoever matches it. */
static struct sonde_error *copy_unescaped(const struct lexer *lexer, struct span span,
					  const char **name)
{
	char *copy = arena_strndup(lexer->arena, lexer->text + span.start, span.length);

	TRY_ALLOC(copy);
	*name = copy;
	for (const char *from = copy; (*copy = *from); copy++, from++)
		if (from[0] == '\\' && from[1] && !strchr("*?[]", from[1]))
			*copy = *++from;
	return nullptr;
}

static struct sonde_error *take_name(struct lexer *lexer, const char *specials, const char *what,
				     struct span *span, const char **name)
{
	*span = scan_name(lexer, specials);
	return span->length ? copy_unescaped(lexer, *span, name) : lexer_expected(lexer, what);
}

static struct sonde_error *take_event_part(struct lexer *lexer, const char *what, const char **name)
{
	struct span span = scan_name(lexer, ":=");

	if (!span.length)
		return lexer_expected(lexer, "a name for the event");
	TRY(lexer_copy(lexer, span, name));
	bool is_group = lexer_peek(lexer) == ':';
	bool valid = !is_digit(**name) && **name != '-';
	for (const char *next = *name; *next; next++)
		valid &= is_identifier_char(*next) || (is_group && *next == '-');
	if (!valid)
		return sonde_error_with_hint(
			lexer_error(lexer, span, "'%s' is bad for %s name", *name, what),
			"use letters, digits and _, and do not start with a digit");
	if (span.length > MAX_EVENT_NAME)
		return lexer_error(lexer, span,
				   "%s name is too long: the kernel takes %d characters", what,
				   MAX_EVENT_NAME);
	return nullptr;
}

struct sonde_error *parse_event_name(struct lexer *lexer, struct spec *spec)
{
	struct lexer ahead = *lexer;
	struct span span = scan_name(&ahead, "=@+;%");

	if (lexer_peek(&ahead) != '=')
		return nullptr;
	spec->event_span = span;
	if (memchr(lexer_rest(lexer), ':', span.length)) {
		TRY(take_event_part(lexer, "group", &spec->group));
		lexer_take(lexer, ":");
	}
	TRY(take_event_part(lexer, "event", &spec->event));
	return lexer_take(lexer, "=") ? nullptr : lexer_expected(lexer, "'='");
}

static bool at_every_line(const struct lexer *lexer)
{
	const char *rest = lexer_rest(lexer);

	return starts_with(rest, ":*") && (!rest[2] || is_blank(rest[2]) || strchr("@%", rest[2]));
}

/* Whether a colon comes next that ends a module or a provider, and does not start a line. */
static bool at_qualifier_end(const struct lexer *lexer)
{
	const char *rest = lexer_rest(lexer);

	return rest[0] == ':' && rest[1] && !is_blank(rest[1]) && !is_digit(rest[1]) &&
	       !strchr("-+@%;", rest[1]) && !at_every_line(lexer);
}

static struct sonde_error *take_qualified_name(struct lexer *lexer, struct spec_point *point)
{
	point->module = point->name;
	point->module_span = point->name_span;
	lexer->position++;
	return take_name(lexer, "=@+:;%", "a name", &point->name_span, &point->name);
}

static struct sonde_error *parse_marker(struct lexer *lexer, struct spec_point *point)
{
	point->kind = POINT_MARKER;
	TRY(take_name(lexer, "=@+:;%", "a marker's name", &point->name_span, &point->name));
	if (lexer_peek(lexer) != ':')
		return nullptr;
	TRY(take_qualified_name(lexer, point));
	if (starts_with(point->module, "sdt_"))
		point->module += strlen("sdt_");
	return nullptr;
}

static bool at_marker(const struct lexer *lexer)
{
	struct lexer ahead = *lexer;

	return lexer_take(&ahead, "sdt_") && scan_name(&ahead, "=@+:;%").length &&
	       at_qualifier_end(&ahead);
}

/* [MOD:]NAME, where NAME may be left out before @FILE. */
static struct sonde_error *parse_subject(struct lexer *lexer, struct spec_dialect dialect,
					 struct spec_point *point)
{
	if (lexer_peek(lexer) == '@')
		return nullptr;
	TRY(take_name(lexer, "=@+:;%", "a function or a file", &point->name_span, &point->name));
	if (dialect.has_modules && at_qualifier_end(lexer))
		return take_qualified_name(lexer, point);
	return nullptr;
}

static struct sonde_error *parse_file(struct lexer *lexer, struct spec_point *point)
{
	if (point->file)
		return lexer_error(lexer, (struct span){ lexer->position - 1, 1 },
				   "a point has only one @FILE");
	/* The default version of a symbol is written with two. */
	lexer_take(lexer, "@");
	return take_name(lexer, "=@+:;%", "a file after '@'", &point->file_span, &point->file);
}

static struct sonde_error *parse_line_number(struct lexer *lexer, uint32_t *line)
{
	uint64_t number = 0;

	TRY(lexer_number(lexer, "a line number", INT32_MAX, &number));
	*line = (uint32_t)number;
	return nullptr;
}

static const char *detail_name(enum spec_point_kind kind)
{
	static const char *const names[] = {
		[POINT_ENTRY] = "a function", [POINT_OFFSET] = "an offset",
		[POINT_LINE] = "a line",      [POINT_PATTERN] = "a lazy pattern",
		[POINT_EVERY_LINE] = "':*'",  [POINT_ADDRESS] = "an address",
		[POINT_MARKER] = "a marker",
	};

	return names[kind];
}

/* +OFFSET, :LINE, :* or ;PATTERN */
static struct sonde_error *parse_detail(struct lexer *lexer, struct spec_point *point)
{
	enum spec_point_kind before = point->kind;
	uint32_t start = lexer->position + 1;

	if (at_every_line(lexer)) {
		point->kind = POINT_EVERY_LINE;
		lexer_take(lexer, ":*");
	} else if (lexer_take(lexer, ":")) {
		point->kind = POINT_LINE;
		if (!is_digit(lexer_peek(lexer)))
			return sonde_error_with_hint(lexer_expected(lexer, "a line number"),
						     HINT_POINTS);
		TRY(parse_line_number(lexer, &point->line));
	} else if (lexer_take(lexer, "+")) {
		point->kind = POINT_OFFSET;
		TRY(lexer_number(lexer, "an offset", UINT32_MAX, &point->offset));
	} else {
		point->kind = POINT_PATTERN;
		lexer_take(lexer, ";");
		TRY(take_name(lexer, "", "a pattern after ';'", &point->detail_span,
			      &point->pattern));
	}
	point->detail_span = lexer_span_from(lexer, start);
	if (before != POINT_ENTRY)
		return lexer_error(lexer, point->detail_span, "%s cannot be used with %s",
				   detail_name(point->kind), detail_name(before));
	return nullptr;
}

static struct sonde_error *parse_timing(struct lexer *lexer, struct spec_point *point)
{
	uint32_t start = lexer->position;
	bool repeated = point->timing != TIMING_AT;

	if (lexer_take_word(lexer, "%return")) {
		point->timing = TIMING_RETURN;
	} else if (lexer_take_word(lexer, "%call")) {
		point->timing = TIMING_CALL;
	} else {
		lexer->position++;
		return lexer_expected(lexer, "'return' or 'call' after '%'");
	}
	point->timing_span = lexer_span_from(lexer, start);
	if (repeated)
		return lexer_error(lexer, point->timing_span,
				   "a point has only one %%return or %%call");
	return nullptr;
}

/* perf's way to name a version is to escape the @. */
static struct sonde_error *split_escaped_version(const struct lexer *lexer,
						 struct spec_point *point)
{
	const char *at = strchr(point->name, '@');

	if (!at || point->file || point->kind == POINT_LINE || point->kind == POINT_PATTERN)
		return nullptr;
	point->file = at + strspn(at, "@");
	point->file_span = point->name_span;
	point->name = arena_strndup(lexer->arena, point->name, (size_t)(at - point->name));
	TRY_ALLOC(point->name);
	return nullptr;
}

static struct sonde_error *check_point(const struct lexer *lexer, struct spec_point *point)
{
	bool names_a_line = point->kind == POINT_LINE || point->kind == POINT_PATTERN;

	if (lexer_peek(lexer) && !is_blank(lexer_peek(lexer))) {
		struct sonde_error *error =
			lexer_expected(lexer, "a space, or the end of the spec");

		if (point->kind == POINT_LINE && lexer_peek(lexer) == '-')
			return sonde_error_with_hint(error,
						     "a probe takes one line, or all with FUNC:*");
		return error;
	}
	if (!point->name && !names_a_line)
		return lexer_error(lexer, point->file_span, "a file needs :LINE or ;PATTERN");
	if (point->timing != TIMING_AT && point->kind != POINT_ENTRY &&
	    point->kind != POINT_ADDRESS)
		return sonde_error_with_hint(lexer_error(lexer, point->timing_span,
							 "%.*s cannot be used with %s",
							 (int)point->timing_span.length,
							 lexer->text + point->timing_span.start,
							 detail_name(point->kind)),
					     "it applies to a whole function");
	return point->name ? split_escaped_version(lexer, point) : nullptr;
}

static bool at_empty_line(const struct lexer *lexer)
{
	const char *rest = lexer_rest(lexer);

	return rest[0] == ':' && (!rest[1] || is_blank(rest[1]));
}

struct sonde_error *parse_point(struct lexer *lexer, struct spec_dialect dialect,
				struct spec_point *point)
{
	uint32_t start = lexer->position;

	*point = (struct spec_point){ .text = lexer->text };
	if (lexer_take(lexer, "%") || at_marker(lexer)) {
		TRY(parse_marker(lexer, point));
	} else if (starts_with(lexer_rest(lexer), "0x")) {
		point->kind = POINT_ADDRESS;
		TRY(lexer_number(lexer, "an address", UINT64_MAX, &point->offset));
		point->name_span = point->detail_span = lexer_span_from(lexer, start);
		TRY(lexer_copy(lexer, point->name_span, &point->name));
	} else {
		TRY(parse_subject(lexer, dialect, point));
	}
	while (lexer_peek(lexer) && strchr("@%:+;", lexer_peek(lexer))) {
		if (lexer_take(lexer, "@"))
			TRY(parse_file(lexer, point));
		else if (lexer_peek(lexer) == '%')
			TRY(parse_timing(lexer, point));
		else if (dialect.line_may_be_empty && at_empty_line(lexer))
			lexer_take(lexer, ":");
		else
			TRY(parse_detail(lexer, point));
	}
	point->span = lexer_span_from(lexer, start);
	return check_point(lexer, point);
}

static struct sonde_error *parse_range_lines(struct lexer *lexer, struct line_range *range)
{
	struct spec_point *point = &range->point;
	uint32_t start = lexer->position, count = 0;

	point->kind = POINT_LINE;
	TRY(parse_line_number(lexer, &point->line));
	point->detail_span = lexer_span_from(lexer, start);
	if (lexer_take(lexer, "-")) {
		TRY(parse_line_number(lexer, &range->last));
	} else if (lexer_take(lexer, "+")) {
		TRY(parse_line_number(lexer, &count));
		if (!count)
			return lexer_error(lexer, lexer_span_from(lexer, start),
					   "the range has no lines");
		range->last = point->line + count - 1;
	}
	if (range->last < point->line)
		return lexer_error(lexer, lexer_span_from(lexer, start),
				   "the range ends before it starts");
	return nullptr;
}

struct sonde_error *line_range_parse(const char *text, struct spec_dialect dialect,
				     struct arena *arena, struct line_range *range)
{
	struct spec_point *point = &range->point;
	struct lexer lexer;

	*range = (struct line_range){ .point.text = text, .last = UINT32_MAX };
	TRY(lexer_start(&lexer, text, "line range", arena));
	uint32_t start = lexer.position;
	TRY(parse_subject(&lexer, dialect, point));
	if (lexer_take(&lexer, "@"))
		TRY(parse_file(&lexer, point));
	if (!lexer_take(&lexer, ":*") && lexer_take(&lexer, ":"))
		TRY(parse_range_lines(&lexer, range));
	if (lexer_take(&lexer, "@"))
		TRY(parse_file(&lexer, point));
	point->span = lexer_span_from(&lexer, start);
	lexer_skip_blanks(&lexer);
	if (lexer_peek(&lexer))
		return sonde_error_with_hint(
			lexer_expected(&lexer, "the end of the range"),
			"a range is FUNC[@FILE][:FIRST[-LAST|+COUNT]] or FILE[:FIRST[-LAST|+COUNT]]");
	return nullptr;
}
