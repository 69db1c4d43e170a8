/* A whole spec: its name, its point, and arguments that fit the point and each other. */
#include <sonde/lines.h>
#include <sonde/plan.h>

#include "base/vec.h"
#include "probe/spec_parts.h"
#include "tracefs/definition.h"

static const struct spec_expr *innermost(const struct spec_expr *expr)
{
	while (expr->operand)
		expr = expr->operand;
	return expr;
}

static struct sonde_error *check_timing(const struct lexer *lexer, const struct spec_point *point,
					const struct spec_argument *argument)
{
	const struct spec_expr *root = innermost(argument->expr);
	bool uses_result = root->kind == SPEC_RETVAL ||
			   (root->kind == SPEC_RAW && strstr(root->name, "$retval"));

	if (point->timing != TIMING_AT || !(uses_result || argument->at_exit))
		return nullptr;
	return sonde_error_with_hint(lexer_error(lexer, uses_result ? root->span : argument->span,
						 "%s is known only when the function returns",
						 uses_result ? "$retval" : "exit()"),
				     "probe FUNC%%return, or FUNC%%call for the arguments too");
}

/* It would pass for a register. */
static struct sonde_error *refuse_stray_timing(const struct lexer *lexer)
{
	struct lexer ahead = *lexer;

	if (!lexer_take_word(&ahead, "%return") && !lexer_take_word(&ahead, "%call"))
		return nullptr;
	return sonde_error_with_hint(
		lexer_error(lexer, lexer_span_from(&ahead, lexer->position), "this is no argument"),
		"it follows the function without a space, as in FUNC%%return");
}

static const char *key_of(const struct spec_argument *argument)
{
	return argument->name ? argument->name : argument->text;
}

/* A hit's arguments go by their keys, so one would hide the other. */
static struct sonde_error *check_unique(const struct lexer *lexer,
					const struct spec_argument *earlier, size_t count,
					const struct spec_argument *argument)
{
	for (size_t i = 0; i < count; i++)
		if (string_equals(key_of(&earlier[i]), key_of(argument)))
			return sonde_error_with_hint(
				lexer_error(lexer, argument->span, "two arguments are called '%s'",
					    key_of(argument)),
				"name one of them, as in NAME=%s", argument->text);
	return nullptr;
}

struct sonde_error *spec_parse(const char *text, struct spec_dialect dialect, struct arena *arena,
			       struct spec *spec)
{
	AUTO_VEC struct VEC_OF(struct spec_argument) arguments = {};
	struct lexer lexer;

	*spec = (struct spec){ .text = text };
	TRY(lexer_start(&lexer, text, "spec", arena));
	TRY(parse_event_name(&lexer, spec));
	TRY(parse_point(&lexer, dialect, &spec->point));
	for (lexer_skip_blanks(&lexer); lexer_peek(&lexer); lexer_skip_blanks(&lexer)) {
		struct spec_argument argument;

		TRY(refuse_stray_timing(&lexer));
		TRY(parse_argument(&lexer, &argument));
		if (arguments.count == MAX_FIELDS)
			return lexer_error(&lexer, argument.span,
					   "too many arguments: the kernel takes %d", MAX_FIELDS);
		TRY(check_timing(&lexer, &spec->point, &argument));
		TRY(check_unique(&lexer, arguments.items, arguments.count, &argument));
		TRY(VEC_PUSH(&arguments, argument));
	}
	spec->arguments = VEC_COPY_TO(arena, &arguments);
	TRY_ALLOC(spec->arguments);
	spec->argument_count = arguments.count;
	return nullptr;
}

struct sonde_error *sonde_spec_check(const char *text)
{
	AUTO(arena_free) struct arena arena = {};
	struct spec spec;

	return spec_parse(text, (struct spec_dialect){ .has_modules = true }, &arena, &spec);
}

struct sonde_error *sonde_range_check(const char *text)
{
	AUTO(arena_free) struct arena arena = {};
	struct line_range range;

	return line_range_parse(text, (struct spec_dialect){}, &arena, &range);
}
