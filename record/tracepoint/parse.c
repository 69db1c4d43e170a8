/*
 * Recursive descent, which folds constants as it goes. NULL stands for whatever cannot be
 * evaluated here, such as a variable or function of the kernel's, and spreads to all that uses it.
 */
#include <ctype.h>

#include "base/escape.h"
#include "record/tracepoint/expression.h"

/* The nodes bound the depth of evaluation too. The kernel's longest formats have a few thousand. */
enum { MAX_DEPTH = 200, MAX_NODES = 20000 };

typedef const struct print_expression node;

static const struct number_type int_type = { 32, true };

static node *parse_expression(struct print_parser *parser);
static node *parse_unary(struct print_parser *parser);

static const char *peek(struct print_parser *parser)
{
	return parser->next += strspn(parser->next, " \t\n");
}

static bool take(struct print_parser *parser, const char *token)
{
	if (!starts_with(peek(parser), token))
		return false;
	parser->next += strlen(token);
	return true;
}

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

static bool take_word(struct print_parser *parser, const char *word)
{
	return word_length(peek(parser)) == strlen(word) && take(parser, word);
}

static char take_character(struct print_parser *parser)
{
	char character = *parser->next++;

	if (character != '\\' || !*parser->next)
		return character;
	character = *parser->next++;
	return (char)(character == 'n'	 ? '\n'
		      : character == 't' ? '\t'
		      : character == '0' ? 0
					 : character);
}

bool print_parse_string(struct print_parser *parser, struct text *string)
{
	bool found = false;

	for (; take(parser, "\""); found = take(parser, "\""))
		while (*parser->next && *parser->next != '"')
			text_add_char(string, take_character(parser));
	return found;
}

/* Moves to the comma or bracket that ends what starts at start. */
static void skip_item(struct print_parser *parser, const char *start)
{
	AUTO_TEXT struct text ignored = { 0 };

	parser->next = start;
	for (size_t depth = 0; *peek(parser) && (depth || !strchr(",)}", *parser->next));
	     ignored.length = 0) {
		if (*parser->next == '"') {
			print_parse_string(parser, &ignored);
			continue;
		}
		depth += *parser->next == '(' || *parser->next == '{';
		depth -= *parser->next == ')' || *parser->next == '}';
		parser->next++;
	}
}

static node *keep(struct print_parser *parser, struct print_expression expression)
{
	if (++parser->node_count > MAX_NODES)
		return NULL;

	node *kept = arena_copy(parser->arena, &expression, sizeof(expression));
	parser->ran_out_of_memory |= !kept;
	return kept;
}

static node *constant(struct print_parser *parser, uint64_t value, struct number_type type)
{
	return keep(parser, (struct print_expression){ .constant = value, .type = type });
}

static bool is_number(node *expression)
{
	return expression && !expression->gives_text;
}

static bool is_constant(node *expression)
{
	return expression && expression->operation == PRINT_CONSTANT;
}

static struct number_type promoted(struct number_type type)
{
	return type.bits < int_type.bits ? int_type : type;
}

static struct number_type type_of(node *expression)
{
	switch (expression->operation) {
	case PRINT_EITHER ... PRINT_BOTH:
	case PRINT_EQUAL ... PRINT_UNEQUAL:
	case PRINT_AT_MOST ... PRINT_GREATER:
		return int_type;
	default:
		return promoted(expression->type);
	}
}

static struct number_type common_type(node *left, node *right)
{
	struct number_type a = type_of(left), b = type_of(right);

	if (a.bits != b.bits)
		return a.bits > b.bits ? a : b;
	return (struct number_type){ a.bits, a.is_signed && b.is_signed };
}

static node *convert(struct print_parser *parser, enum print_operation operation,
		     struct number_type type, node *operand)
{
	struct print_expression converted = { .operation = operation,
					      .type = type,
					      .operands = { operand } };

	if (!is_number(operand))
		return NULL;
	return is_constant(operand) ? constant(parser, print_evaluate(&converted, NULL), type)
				    : keep(parser, converted);
}

static node *combine(struct print_parser *parser, enum print_operation operation, node *left,
		     node *right)
{
	if (!is_number(left) || !is_number(right))
		return NULL;

	bool is_shift = operation == PRINT_SHIFT_LEFT || operation == PRINT_SHIFT_RIGHT;
	struct print_expression both = { .operation = operation,
					 .type = is_shift ? type_of(left)
							  : common_type(left, right),
					 .operands = { left, right } };

	if (is_constant(left) && is_constant(right))
		return constant(parser, print_evaluate(&both, NULL), type_of(&both));
	return keep(parser, both);
}

static const char *parse_escaped_string(struct print_parser *parser)
{
	AUTO_TEXT struct text plain = { 0 }, escaped = { 0 };

	if (!print_parse_string(parser, &plain))
		return NULL;
	text_add_name(&escaped, text_string(&plain));

	const char *kept = plain.failed ? NULL : text_keep(&escaped, parser->arena);
	parser->ran_out_of_memory |= !kept;
	return kept;
}

static node *parse_number(struct print_parser *parser)
{
	bool is_decimal = *parser->next != '0';
	char *end;
	uint64_t value = strtoull(parser->next, &end, 0);
	struct number_type type = { value > (is_decimal ? INT32_MAX : UINT32_MAX) ? 64 : 32, true };

	for (parser->next = end; *parser->next && strchr("uUlL", *parser->next); parser->next++) {
		if (strchr("uU", *parser->next))
			type.is_signed = false;
		else
			type.bits = strchr("lL", parser->next[-1])
					    ? 64
					    : MAX(type.bits, parser->long_bits);
	}
	type.is_signed &= !(value >> (type.bits - 1));
	return constant(parser, value, type);
}

/* Reads the words and stars of a type's name. Its bits are 0 unless it is a known integer. */
static struct number_type parse_type(struct print_parser *parser)
{
	static const struct {
		const char *word;
		struct number_type type;
	} integers[] = {
		{ "char", { 8, true } },  { "short", { 16, true } }, { "u8", { 8, false } },
		{ "s8", { 8, true } },	  { "u16", { 16, false } },  { "s16", { 16, true } },
		{ "u32", { 32, false } }, { "s32", { 32, true } },   { "u64", { 64, false } },
		{ "s64", { 64, true } },
	};
	struct number_type type = { 0, true };
	bool is_unsigned = false;

	while (word_length(peek(parser))) {
		if (take_word(parser, "long")) {
			type.bits = type.bits ? 64 : parser->long_bits;
			continue;
		}
		is_unsigned |= starts_with(parser->next, "unsigned");
		if (take_word(parser, "int") && !type.bits)
			type = int_type;

		const char *word = parser->next + strspn(parser->next, "_");
		for (size_t i = 0; i < ARRAY_SIZE(integers); i++)
			if (word_length(word) == strlen(integers[i].word) &&
			    starts_with(word, integers[i].word))
				type = integers[i].type;
		parser->next += word_length(parser->next);
	}
	if (is_unsigned)
		type = (struct number_type){ type.bits ? type.bits : int_type.bits, false };
	while (take(parser, "*"))
		type = (struct number_type){ 0, false };
	return type;
}

static const struct trace_field *parse_field_name(struct print_parser *parser)
{
	size_t length = word_length(peek(parser));
	AUTO_FREE char *name = strndup(parser->next, length);

	parser->next += length;
	parser->ran_out_of_memory |= !name;
	return name ? trace_format_field(parser->format, name) : NULL;
}

static node *of_field(struct print_parser *parser, enum print_operation operation,
		      const struct trace_field *field, node *index)
{
	if (!field)
		return NULL;

	struct number_type type = {
		(uint8_t)(8 * (field->kind == SONDE_VALUE_STRING ? 1 : field->element_size)),
		field->kind == SONDE_VALUE_SIGNED
	};
	return keep(parser,
		    (struct print_expression){ .operation = operation,
					       .type = operation == PRINT_LENGTH ? int_type : type,
					       .gives_text = operation > PRINT_CHOICE,
					       .operands = { index },
					       .field = field });
}

static node *parse_field(struct print_parser *parser)
{
	const struct trace_field *field = parse_field_name(parser);

	return of_field(parser, field && field->is_plain_number ? PRINT_FIELD : PRINT_BYTES, field,
			NULL);
}

/* ", { VALUE, "NAME" }" and so on. A value that is an enumerator's name is left out. */
static node *parse_names(struct print_parser *parser, enum print_operation operation)
{
	struct print_expression names = { .operation = operation,
					  .gives_text = true,
					  .operands = { parse_expression(parser) } };
	AUTO_VEC struct VEC_OF(struct named_value) list = { 0 };

	if (!is_number(names.operands[0]) ||
	    (operation == PRINT_FLAGS &&
	     !(take(parser, ",") && (names.text = parse_escaped_string(parser)))))
		return NULL;
	while (take(parser, ",") && take(parser, "{")) {
		const char *start = parser->next;
		node *value = parse_expression(parser);

		skip_item(parser, start);
		const char *name = take(parser, ",") ? parse_escaped_string(parser) : NULL;
		skip_item(parser, parser->next);
		if (!take(parser, "}"))
			return NULL;
		if (!name || !is_constant(value))
			continue;

		AUTO_POINTER(sonde_error_free)
		struct sonde_error *error =
			VEC_PUSH(&list, (struct named_value){ value->constant, name });
		parser->ran_out_of_memory |= error != NULL;
	}
	names.names = VEC_COPY_TO(parser->arena, &list);
	names.name_count = list.count;
	parser->ran_out_of_memory |= !names.names;
	return keep(parser, names);
}

/* The bytes, how many elements, and for an array the size of each. */
static node *parse_dump(struct print_parser *parser, enum print_operation operation)
{
	node *bytes = parse_expression(parser);
	node *count = take(parser, ",") ? parse_expression(parser) : NULL;
	node *size = take(parser, ",") ? parse_expression(parser) : constant(parser, 1, int_type);

	if (!bytes || bytes->operation != PRINT_BYTES || !is_number(count) || !is_constant(size))
		return NULL;
	return keep(parser, (struct print_expression){ .operation = operation,
						       .gives_text = true,
						       .operands = { count },
						       .constant = size->constant,
						       .field = bytes->field });
}

/* A field's name and the size of its elements. */
static node *parse_whole_array(struct print_parser *parser)
{
	const struct trace_field *field = parse_field_name(parser);
	node *size = take(parser, ",") ? parse_expression(parser) : NULL;
	node *all = constant(parser, INT32_MAX, int_type);

	if (!field || !is_constant(size) || !all)
		return NULL;
	return keep(parser, (struct print_expression){ .operation = PRINT_ARRAY,
						       .gives_text = true,
						       .operands = { all },
						       .constant = size->constant,
						       .field = field });
}

static node *parse_helper(struct print_parser *parser, enum print_operation operation, uint8_t bits)
{
	switch (operation) {
	case PRINT_FLAGS:
	case PRINT_SYMBOLIC:
		return parse_names(parser, operation);
	case PRINT_HEX ... PRINT_ARRAY:
		return parse_dump(parser, operation);
	case PRINT_ELEMENT: /* __print_dynamic_array */
		return parse_whole_array(parser);
	case PRINT_SWAP_BYTES:
		return convert(parser, operation, (struct number_type){ bits, false },
			       parse_expression(parser));
	case PRINT_CAST: /* __builtin_expect */
		return parse_expression(parser);
	case PRINT_CONSTANT: /* __builtin_constant_p */
		return constant(parser, 0, int_type);
	default:
		return of_field(parser, operation, parse_field_name(parser), NULL);
	}
}

static node *parse_call(struct print_parser *parser)
{
	static const struct {
		const char *name;
		enum print_operation operation;
		uint8_t bits;
	} helpers[] = {
		{ "__get_str", PRINT_BYTES, 0 },
		{ "__get_rel_str", PRINT_BYTES, 0 },
		{ "__get_sockaddr", PRINT_BYTES, 0 },
		{ "__get_dynamic_array", PRINT_BYTES, 0 },
		{ "__get_rel_dynamic_array", PRINT_BYTES, 0 },
		{ "__get_dynamic_array_len", PRINT_LENGTH, 0 },
		{ "__get_rel_dynamic_array_len", PRINT_LENGTH, 0 },
		{ "__get_bitmask", PRINT_BITMASK, 0 },
		{ "__get_rel_bitmask", PRINT_BITMASK, 0 },
		{ "__get_cpumask", PRINT_BIT_LIST, 0 },
		{ "__get_rel_cpumask", PRINT_BIT_LIST, 0 },
		{ "__print_flags", PRINT_FLAGS, 0 },
		{ "__print_flags_u64", PRINT_FLAGS, 0 },
		{ "__print_symbolic", PRINT_SYMBOLIC, 0 },
		{ "__print_symbolic_u64", PRINT_SYMBOLIC, 0 },
		{ "__print_hex", PRINT_HEX, 0 },
		{ "__print_hex_str", PRINT_HEX_STRING, 0 },
		{ "__print_array", PRINT_ARRAY, 0 },
		{ "__print_dynamic_array", PRINT_ELEMENT, 0 },
		{ "__fswab16", PRINT_SWAP_BYTES, 16 },
		{ "__fswab32", PRINT_SWAP_BYTES, 32 },
		{ "__fswab64", PRINT_SWAP_BYTES, 64 },
		{ "__builtin_expect", PRINT_CAST, 0 },
		{ "__builtin_constant_p", PRINT_CONSTANT, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(helpers); i++) {
		if (!take_word(parser, helpers[i].name))
			continue;

		node *result = take(parser, "(")
				       ? parse_helper(parser, helpers[i].operation, helpers[i].bits)
				       : NULL;
		do
			skip_item(parser, parser->next);
		while (result && take(parser, ","));
		return take(parser, ")") ? result : NULL;
	}
	return NULL;
}

static node *parse_size(struct print_parser *parser)
{
	if (!take(parser, "("))
		return NULL;

	const struct trace_field *field = take(parser, "REC->") ? parse_field_name(parser) : NULL;
	uint32_t size = field ? field->layout.size : parse_type(parser).bits / 8U;

	return size && take(parser, ")")
		       ? constant(parser, size, (struct number_type){ parser->long_bits, false })
		       : NULL;
}

/* After its (. A cast to a type that is not known changes nothing. */
static node *parse_bracketed(struct print_parser *parser)
{
	const char *start = peek(parser);
	bool may_be_type = word_length(start) && !isdigit((unsigned char)*start);
	struct number_type type = may_be_type ? parse_type(parser) : int_type;

	if (may_be_type && take(parser, ")") &&
	    (word_length(peek(parser)) ||
	     (*parser->next && strchr(type.bits ? "(\"~!-&" : "(\"~!", *parser->next)))) {
		node *operand = parse_unary(parser);

		return type.bits ? convert(parser, PRINT_CAST, type, operand) : operand;
	}
	parser->next = start;

	node *inner = parse_expression(parser);
	return take(parser, ")") ? inner : NULL;
}

static node *parse_primary(struct print_parser *parser)
{
	if (isdigit((unsigned char)*peek(parser)))
		return parse_number(parser);
	if (*parser->next == '"') {
		const char *text = parse_escaped_string(parser);

		return text ? keep(parser, (struct print_expression){ .operation = PRINT_LITERAL,
								      .gives_text = true,
								      .text = text })
			    : NULL;
	}
	if (take(parser, "'")) {
		uint8_t character = *parser->next ? (uint8_t)take_character(parser) : 0;

		return take(parser, "'") ? constant(parser, character, int_type) : NULL;
	}
	if (take(parser, "REC->") || take(parser, "(REC)->"))
		return parse_field(parser);
	if (take_word(parser, "sizeof"))
		return parse_size(parser);
	return take(parser, "(") ? parse_bracketed(parser) : parse_call(parser);
}

static node *parse_indexed(struct print_parser *parser)
{
	node *array = parse_primary(parser);

	if (!array || !take(parser, "["))
		return array;

	node *index = parse_expression(parser);
	if (array->operation != PRINT_BYTES || !is_number(index) || !take(parser, "]"))
		return NULL;
	return of_field(parser, PRINT_ELEMENT, array->field, index);
}

static node *parse_prefixed(struct print_parser *parser)
{
	if (take(parser, "-"))
		return combine(parser, PRINT_SUBTRACT, constant(parser, 0, int_type),
			       parse_unary(parser));
	if (take(parser, "~"))
		return combine(parser, PRINT_XOR, constant(parser, UINT64_MAX, int_type),
			       parse_unary(parser));
	if (take(parser, "!"))
		return combine(parser, PRINT_EQUAL, constant(parser, 0, int_type),
			       parse_unary(parser));
	if (take(parser, "&REC->"))
		return of_field(parser, PRINT_BYTES, parse_field_name(parser), NULL);
	return parse_indexed(parser);
}

static node *parse_nested(struct print_parser *parser, node *(*parse)(struct print_parser *parser))
{
	if (parser->depth == MAX_DEPTH)
		return NULL;
	parser->depth++;

	node *result = parse(parser);
	parser->depth--;
	return result;
}

static node *parse_unary(struct print_parser *parser)
{
	return parse_nested(parser, parse_prefixed);
}

/* One that starts another comes after it. */
static const struct binary_operator {
	const char *token;
	enum print_operation operation;
	int precedence;
} binary_operators[] = {
	{ "||", PRINT_EITHER, 1 },   { "&&", PRINT_BOTH, 2 },	    { "|", PRINT_OR, 3 },
	{ "^", PRINT_XOR, 4 },	     { "&", PRINT_AND, 5 },	    { "==", PRINT_EQUAL, 6 },
	{ "!=", PRINT_UNEQUAL, 6 },  { "<<", PRINT_SHIFT_LEFT, 8 }, { ">>", PRINT_SHIFT_RIGHT, 8 },
	{ "<=", PRINT_AT_MOST, 7 },  { ">=", PRINT_AT_LEAST, 7 },   { "<", PRINT_LESS, 7 },
	{ ">", PRINT_GREATER, 7 },   { "+", PRINT_ADD, 9 },	    { "-", PRINT_SUBTRACT, 9 },
	{ "*", PRINT_MULTIPLY, 10 }, { "/", PRINT_DIVIDE, 10 },	    { "%", PRINT_REMAINDER, 10 },
};

static const struct binary_operator *next_operator(struct print_parser *parser)
{
	for (size_t i = 0; i < ARRAY_SIZE(binary_operators); i++)
		if (starts_with(peek(parser), binary_operators[i].token))
			return &binary_operators[i];
	return NULL;
}

static node *parse_binary(struct print_parser *parser, int least_precedence)
{
	node *left = parse_unary(parser);

	for (const struct binary_operator *found;
	     left && (found = next_operator(parser)) && found->precedence >= least_precedence;) {
		take(parser, found->token);
		left = combine(parser, found->operation, left,
			       parse_binary(parser, found->precedence + 1));
	}
	return left;
}

static node *parse_choice(struct print_parser *parser)
{
	node *condition = parse_binary(parser, 0);

	if (!is_number(condition) || !take(parser, "?"))
		return condition;

	node *first = parse_expression(parser);
	node *second = first && take(parser, ":") ? parse_expression(parser) : NULL;

	if (!second)
		return NULL;
	if (is_constant(condition))
		return condition->constant ? first : second;
	return keep(parser, (struct print_expression){ .operation = PRINT_CHOICE,
						       .type = common_type(first, second),
						       .gives_text = first->gives_text ||
								     second->gives_text,
						       .operands = { condition, first, second } });
}

static node *parse_expression(struct print_parser *parser)
{
	return parse_nested(parser, parse_choice);
}

node *print_parse_argument(struct print_parser *parser)
{
	if (!take(parser, ","))
		return NULL;

	const char *start = parser->next;
	node *argument = parse_expression(parser);
	const char *end = peek(parser);

	skip_item(parser, start);
	return parser->next == end ? argument : NULL;
}
