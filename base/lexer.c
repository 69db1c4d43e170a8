#include "base/lexer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

struct sonde_error *lexer_start(struct lexer *lexer, const char *text, const char *what,
				struct arena *arena)
{
	size_t length = strnlen(text, MAX_LEXER_TEXT + 1);

	*lexer = (struct lexer){ .text = text, .arena = arena };
	if (length > MAX_LEXER_TEXT)
		return sonde_error_new(SONDE_ERROR_SYNTAX, "the %s is longer than %d bytes", what,
				       MAX_LEXER_TEXT);
	for (uint32_t i = 0; i < length; i++) {
		if (((uint8_t)text[i] < ' ' && !is_blank(text[i])) || text[i] == 0x7f)
			return lexer_error(lexer, (struct span){ i, 1 },
					   "the %s has a control character", what);
		/* Text that was copied from a web page: it looks right and matches nothing. */
		if (starts_with(text + i, "\u00a0"))
			return lexer_error(lexer, (struct span){ i, 2 },
					   "the %s has a no-break space; type a plain one", what);
		if (starts_with(text + i, "\xe2\x80") && (text[i + 2] & 0xf8) == 0x98)
			return lexer_error(lexer, (struct span){ i, 3 },
					   "the %s has a curly quote; type a straight one", what);
	}
	lexer_skip_blanks(lexer);
	if (!lexer_peek(lexer))
		return sonde_error_new(SONDE_ERROR_SYNTAX, "the %s is empty", what);
	return nullptr;
}

void lexer_skip_blanks(struct lexer *lexer)
{
	while (is_blank(lexer_peek(lexer)))
		lexer->position++;
}

bool lexer_take(struct lexer *lexer, const char *token)
{
	if (!starts_with(lexer_rest(lexer), token))
		return false;
	lexer->position += (uint32_t)strlen(token);
	return true;
}

bool lexer_take_word(struct lexer *lexer, const char *word)
{
	return starts_with(lexer_rest(lexer), word) &&
	       !is_identifier_char(lexer_rest(lexer)[strlen(word)]) && lexer_take(lexer, word);
}

struct span lexer_identifier(struct lexer *lexer)
{
	uint32_t start = lexer->position;

	while (is_identifier_char(lexer_peek(lexer)) || (uint8_t)lexer_peek(lexer) >= 0x80)
		lexer->position++;
	return lexer_span_from(lexer, start);
}

struct sonde_error *lexer_number(struct lexer *lexer, const char *what, uint64_t most,
				 uint64_t *number)
{
	const char *digits = lexer_rest(lexer);
	uint32_t start = lexer->position;
	char *end;

	if (!is_digit(digits[0]))
		return lexer_expected(lexer, what);
	errno = 0;
	*number = strtoull(digits, &end, digits[0] == '0' && (digits[1] | 0x20) == 'x' ? 16 : 10);
	lexer->position += (uint32_t)(end - digits);
	if (errno || *number > most)
		return lexer_error(lexer, lexer_span_from(lexer, start), "too large for %s", what);
	return nullptr;
}

struct sonde_error *lexer_copy(const struct lexer *lexer, struct span span, const char **copy)
{
	*copy = arena_strndup(lexer->arena, lexer->text + span.start, span.length);
	TRY_ALLOC(*copy);
	return nullptr;
}

struct sonde_error *lexer_error(const struct lexer *lexer, struct span span, const char *format,
				...)
{
	char message[256];
	va_list list;

	va_start(list, format);
	(void)vsnprintf(message, sizeof(message), format, list);
	va_end(list);
	return error_at(sonde_error_new(SONDE_ERROR_SYNTAX, "%s", message), lexer->text, span);
}

struct sonde_error *lexer_expected(const struct lexer *lexer, const char *what)
{
	struct lexer ahead = *lexer;
	struct span token = lexer_identifier(&ahead);

	token.length = MAX(token.length, lexer_peek(lexer) ? 1U : 0U);
	return lexer_error(lexer, token, "expected %s", what);
}

struct sonde_error *lexer_descend(struct lexer *lexer)
{
	if (++lexer->depth <= MAX_LEXER_DEPTH)
		return nullptr;
	return lexer_error(lexer, (struct span){ lexer->position, 0 },
			   "this is nested more than %d deep", MAX_LEXER_DEPTH);
}
