/*
 * A marker's operands are what the compiler wrote for the assembler, each after SIZE@. The readers
 * below give an expression that is unavailable for what they do not understand, and NULL if memory
 * ran out.
 */
#include <elf.h>

#include "base/lexer.h"
#include "dwarf/sdt.h"

enum { MAX_OPERANDS = 64, MAX_OPERAND_LENGTH = 1024 };

struct reader {
	struct lexer lexer;
	const struct arch *arch;
	struct binary *binary;
	struct arena *arena;
	bool is_in_memory; /* the expression is the value's address */
};

static const struct expr *not_understood(const struct reader *reader)
{
	return expr_unavailable(reader->arena,
				arena_printf(reader->arena,
					     "the marker's operand '%s' is not understood",
					     reader->lexer.text));
}

static bool take(struct reader *reader, const char *token)
{
	lexer_skip_blanks(&reader->lexer);
	return lexer_take(&reader->lexer, token);
}

static const struct expr *add(const struct reader *reader, const struct expr *a,
			      const struct expr *b)
{
	return expr_binary(reader->arena, EXPR_ADD, a, b);
}

static const char *take_word(struct reader *reader)
{
	struct lexer *lexer = &reader->lexer;

	lexer_skip_blanks(lexer);
	const char *start = lexer_rest(lexer);
	while (is_identifier_char(lexer_peek(lexer)) || lexer_peek(lexer) == '.')
		lexer->position++;
	return arena_strndup(reader->arena, start, (size_t)(lexer_rest(lexer) - start));
}

static const struct expr *symbol_address(const struct reader *reader, const char *name)
{
	AUTO_VEC struct symbol_vec symbols = {};
	const struct symbol *found = nullptr;

	if (reader->binary) {
		AUTO_POINTER(sonde_error_free)
		struct sonde_error *error =
			error_tolerate(binary_symbols_named(reader->binary, name, &symbols));
		if (error)
			return nullptr;
	}
	VEC_FOR_EACH(symbol, &symbols) {
		if (!string_equals(symbol->name, name))
			continue;
		if (found && found->address != symbol->address)
			return expr_unavailable(
				reader->arena,
				"several symbols have the name in the marker's operand");
		found = symbol;
	}
	if (!found)
		return expr_unavailable(reader->arena,
					"the symbol in the marker's operand has been stripped");
	return expr_leaf(reader->arena, EXPR_ADDRESS, found->address);
}

static const struct expr *take_term(struct reader *reader)
{
	const char *word = take_word(reader);
	char *end;

	if (!word)
		return nullptr;
	if (*word && !is_digit(*word))
		return symbol_address(reader, word);
	uint64_t number = strtoull(word, &end, 0);
	return *word && !*end ? expr_constant(reader->arena, number) : not_understood(reader);
}

/* Numbers and symbols with + and - between them. */
static const struct expr *take_sum(struct reader *reader)
{
	const struct expr *sum = expr_constant(reader->arena, 0);
	bool is_negative = take(reader, "-");

	do
		sum = expr_binary(reader->arena, is_negative ? EXPR_SUBTRACT : EXPR_ADD, sum,
				  take_term(reader));
	while ((is_negative = take(reader, "-")) || take(reader, "+"));
	return sum;
}

/* Whether word is base with one of the prefixes and one of the suffixes, both lists of letters. */
static bool is_spelling_of(const char *word, const char *base, const char *prefixes,
			   const char *suffixes)
{
	if (!starts_with(word, base) && *word && strchr(prefixes, *word))
		word++;
	if (!starts_with(word, base))
		return false;
	word += strlen(base);
	return !*word || (!word[1] && strchr(suffixes, *word));
}

static const struct expr *take_x86_register(struct reader *reader)
{
	const char *word = take_word(reader);

	if (!word)
		return nullptr;
	if (*word && starts_with(word + 1, "mm"))
		return expr_unavailable(reader->arena, REASON_VECTOR_REGISTER);
	for (uint16_t number = 0; number < reader->arch->register_count; number++) {
		const char *name = reader->arch->register_names[number];
		bool is_byte = name[1] == 'x' && word[0] == name[0] && strlen(word) == 2;

		if (is_byte && word[1] == 'h')
			return expr_with_constant(reader->arena, EXPR_SHIFT_RIGHT,
						  expr_leaf(reader->arena, EXPR_REGISTER, number),
						  8);
		if ((is_byte && word[1] == 'l') || is_spelling_of(word, name, "er", "dwbl"))
			return expr_leaf(reader->arena, EXPR_REGISTER, number);
	}
	return not_understood(reader);
}

/* After DISPLACEMENT( comes [%BASE][,%INDEX[,SCALE]]) */
static const struct expr *take_x86_address(struct reader *reader, const struct expr *address)
{
	if (take(reader, "%rip)"))
		return !address || address->kind != EXPR_CONSTANT ? address
								  : not_understood(reader);
	if (take(reader, "%"))
		address = add(reader, take_x86_register(reader), address);
	if (take(reader, ",") && take(reader, "%")) {
		const struct expr *index = take_x86_register(reader);

		if (take(reader, ","))
			index = expr_binary(reader->arena, EXPR_MULTIPLY, index, take_term(reader));
		address = add(reader, address, index);
	}
	return take(reader, ")") ? address : not_understood(reader);
}

static const struct expr *take_x86_operand(struct reader *reader)
{
	if (take(reader, "$"))
		return take_sum(reader);
	if (take(reader, "%"))
		return take_x86_register(reader);
	reader->is_in_memory = true;
	const struct expr *displacement = lexer_peek(&reader->lexer) == '('
						  ? expr_constant(reader->arena, 0)
						  : take_sum(reader);
	return take(reader, "(") ? take_x86_address(reader, displacement) : displacement;
}

/* A register or a number. */
static const struct expr *take_arm64_value(struct reader *reader)
{
	struct lexer *lexer = &reader->lexer;

	/* The register before it holds the address of the symbol's page. */
	if (take(reader, "#:lo12:") || take(reader, ":lo12:")) {
		const struct expr *address = take_sum(reader);
		return expr_with_constant(reader->arena, EXPR_AND, address, 0xfff);
	}
	if (take(reader, "sp"))
		return expr_leaf(reader->arena, EXPR_REGISTER, reader->arch->stack_pointer);
	if (take(reader, "xzr") || take(reader, "wzr"))
		return expr_constant(reader->arena, 0);
	char kind = lexer_peek(lexer);
	if (!kind || !strchr("xwvqdshb", kind) || !is_digit(lexer_rest(lexer)[1])) {
		(void)take(reader, "#");
		return take_sum(reader);
	}
	lexer->position++;
	const struct expr *number = take_term(reader);
	if (kind != 'x' && kind != 'w')
		return expr_unavailable(reader->arena, REASON_VECTOR_REGISTER);
	if (number && number->kind == EXPR_CONSTANT && number->value < reader->arch->stack_pointer)
		return expr_leaf(reader->arena, EXPR_REGISTER, number->value);
	return not_understood(reader);
}

/* OFFSET[, EXTENSION [SHIFT]] */
static const struct expr *take_arm64_offset(struct reader *reader)
{
	const struct expr *offset = take_arm64_value(reader);

	if (!take(reader, ","))
		return offset;
	if (take(reader, "sxtw"))
		offset = expr_sign_extend(reader->arena, offset, 32);
	else if (take(reader, "uxtw"))
		offset = expr_zero_extend(reader->arena, offset, 32);
	else if (!take(reader, "lsl"))
		return not_understood(reader);
	if (lexer_peek(&reader->lexer) == ']')
		return offset;
	return expr_binary(reader->arena, EXPR_SHIFT_LEFT, offset, take_arm64_value(reader));
}

static const struct expr *take_arm64_operand(struct reader *reader)
{
	if (!take(reader, "["))
		return take_arm64_value(reader);
	reader->is_in_memory = true;
	const struct expr *address = take_arm64_value(reader);
	if (take(reader, ","))
		address = add(reader, address, take_arm64_offset(reader));
	return take(reader, "]") ? address : not_understood(reader);
}

/* SIZE@ is negative for a signed value and ends in f for a float. Old notes have none. */
static const struct type *take_type(struct lexer *lexer)
{
	char *end;
	long size = strtol(lexer->text, &end, 10);
	bool is_float = *end == 'f';

	if (end[is_float] != '@')
		return type_integer(sizeof(uint64_t), true);
	lexer->position = (uint32_t)(end - lexer->text) + is_float + 1;
	if (size < -8 || size > 8 || __builtin_popcountl((unsigned long)labs(size)) != 1)
		return nullptr;
	if (!is_float)
		return type_integer((uint64_t)labs(size), size < 0);
	return labs(size) < 4 ? nullptr : type_builtin(labs(size) == 4 ? "float" : "double");
}

static struct sonde_error *read_operand(struct reader *reader, struct variable *argument)
{
	const struct expr *expr;

	argument->type = take_type(&reader->lexer);
	if (!argument->type) {
		argument->type = type_integer(sizeof(uint64_t), false);
		return location_of_value(reader->arena, not_understood(reader),
					 &argument->location);
	}
	if (strstr(reader->lexer.text, "%fs:"))
		return location_unavailable(reader->arena, "in thread-local storage",
					    &argument->location);
	expr = reader->arch->machine == EM_X86_64 ? take_x86_operand(reader)
						  : take_arm64_operand(reader);
	if (lexer_peek(&reader->lexer))
		expr = not_understood(reader);
	return (reader->is_in_memory ? location_in_memory : location_of_value)(reader->arena, expr,
									       &argument->location);
}

/* Operands end at a space, but not at one inside brackets. */
static size_t operand_length(const char *text)
{
	size_t length = 0;

	for (bool is_inside = false; text[length] && (is_inside || text[length] != ' '); length++)
		if (strchr("([])", text[length]))
			is_inside = text[length] == '(' || text[length] == '[';
	return length;
}

struct sonde_error *marker_arguments(const char *operands, const struct arch *arch,
				     struct binary *binary, struct arena *arena,
				     struct variable_vec *arguments)
{
	for (int number = 1; *(operands += strspn(operands, " ")); number++) {
		size_t length = operand_length(operands);
		struct reader reader = { .arch = arch, .binary = binary, .arena = arena };
		struct variable argument = { .name = arena_printf(arena, "arg%d", number),
					     .is_parameter = true };

		if (number > MAX_OPERANDS || length > MAX_OPERAND_LENGTH)
			return sonde_error_new(
				SONDE_ERROR_LIMIT,
				"a marker may have %d operands of %d characters each", MAX_OPERANDS,
				MAX_OPERAND_LENGTH);
		reader.lexer.text = arena_strndup(arena, operands, length);
		TRY_ALLOC(reader.lexer.text && argument.name);
		TRY(read_operand(&reader, &argument));
		TRY(VEC_PUSH(arguments, argument));
		operands += length;
	}
	return nullptr;
}
