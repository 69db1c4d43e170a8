/* A position in a spec or a filter. Parsers never cut up their input, so errors keep their spans.
 */
#ifndef BASE_LEXER_H
#define BASE_LEXER_H

#include "base/arena.h"
#include "base/error.h"
#include "base/util.h"

enum { MAX_LEXER_TEXT = 16 * 1024, MAX_LEXER_DEPTH = 64 };

struct lexer {
	const char *text;
	uint32_t position;
	uint32_t depth;
	struct arena *arena;
};

/* Refuses text that is too long or has control characters. what is "spec" or "filter". */
struct sonde_error *lexer_start(struct lexer *lexer, const char *text, const char *what,
				struct arena *arena);

static inline const char *lexer_rest(const struct lexer *lexer)
{
	return lexer->text + lexer->position;
}

static inline char lexer_peek(const struct lexer *lexer)
{
	return lexer->text[lexer->position];
}

static inline struct span lexer_span_from(const struct lexer *lexer, uint32_t start)
{
	return (struct span){ start, lexer->position - start };
}

static inline bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

static inline bool is_blank(char character)
{
	return character == ' ' || character == '\t' || character == '\n' || character == '\r';
}

/* An ASCII letter, digit or underscore. */
static inline bool is_identifier_char(char character)
{
	return is_digit(character) || character == '_' ||
	       ((character | 0x20) >= 'a' && (character | 0x20) <= 'z');
}

void lexer_skip_blanks(struct lexer *lexer);

/* Each steps over its token if that comes next. A word must not run on into a longer one. */
bool lexer_take(struct lexer *lexer, const char *token);
bool lexer_take_word(struct lexer *lexer, const char *word);

/* Steps over letters, digits, underscores and UTF-8; the span is empty if there are none. */
struct span lexer_identifier(struct lexer *lexer);

/* Decimal, or hexadecimal after 0x. what names it in the error. */
struct sonde_error *lexer_number(struct lexer *lexer, const char *what, uint64_t most,
				 uint64_t *number);

struct sonde_error *lexer_copy(const struct lexer *lexer, struct span span, const char **copy);

/* A syntax error under span. */
struct sonde_error *lexer_error(const struct lexer *lexer, struct span span, const char *format,
				...) __attribute__((format(printf, 3, 4), returns_nonnull));

/* "expected WHAT", under the next token. */
struct sonde_error *lexer_expected(const struct lexer *lexer, const char *what)
	__attribute__((returns_nonnull));

/* Counts one more level of a tree, so that what walks it cannot run out of stack. */
struct sonde_error *lexer_descend(struct lexer *lexer);

#endif
