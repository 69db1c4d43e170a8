/* As in the library, every number is unsigned and 64 bits wide, and a cast only cuts it down. */
#include "record/tracepoint/expression.h"

#include <ctype.h>

#include "base/escape.h"
#include "record/trace_format.h"

enum operation {
	CONSTANT,
	FIELD,
	CHOICE,
	ADD,
	SUBTRACT,
	MULTIPLY,
	BIT_AND,
	BIT_OR,
	SHIFT_LEFT,
	SHIFT_RIGHT,
	EQUAL,
	UNEQUAL,
	LESS,
	GREATER,
	BOTH,
	EITHER,
	/* These give strings. */
	LITERAL,
	TEXT_FIELD,
	FLAG_NAMES,
	SYMBOL_NAME,
};

static const char *const operators[] = {
	[ADD] = "+", "-", "*", "&", "|", "<<", ">>", "==", "!=", "<", ">", "&&", "||",
};

struct named_value {
	uint64_t value;
	const char *name;
};

struct print_expression {
	enum operation operation;
	const struct print_expression *operands[3];
	uint64_t constant;
	struct trace_field field;
	const char *text; /* escaped; what separates the names of flags */
	const struct named_value *names;
	size_t name_count;
};

static const struct print_expression *give_up(struct print_compiler *compiler)
{
	compiler->is_beyond_us = true;
	return NULL;
}

static const struct print_expression *keep(struct print_compiler *compiler,
					   struct print_expression expression)
{
	const struct print_expression *kept =
		arena_copy(compiler->arena, &expression, sizeof(expression));

	compiler->ran_out_of_memory |= !kept;
	return kept;
}

static const char *keep_escaped(struct print_compiler *compiler, const char *string)
{
	AUTO_TEXT struct text text = { 0 };

	if (string)
		text_add_printable(&text, string, strlen(string));
	string = text_keep(&text, compiler->arena);
	compiler->ran_out_of_memory |= !string;
	return string;
}

static const struct print_expression *constant(struct print_compiler *compiler, uint64_t value)
{
	return keep(compiler,
		    (struct print_expression){ .operation = CONSTANT, .constant = value });
}

static const struct trace_field *field_called(const struct print_compiler *compiler,
					      const char *name)
{
	return name ? trace_format_field(compiler->format, name) : NULL;
}

static const struct print_expression *compile_field(struct print_compiler *compiler,
						    const char *name)
{
	const struct trace_field *field = field_called(compiler, name);

	if (!field || !field->is_plain_number)
		return give_up(compiler);
	return keep(compiler, (struct print_expression){ .operation = FIELD, .field = *field });
}

/* An element at a constant index is a field of its own. */
static const struct print_expression *compile_element(struct print_compiler *compiler,
						      const struct tep_print_arg_op *op)
{
	const struct trace_field *array = op->left->type == TEP_PRINT_FIELD
						  ? field_called(compiler, op->left->field.name)
						  : NULL;

	if (!array || !array->is_array || array->place != FIELD_INLINE ||
	    array->layout.offset < sizeof(uint64_t) || op->right->type != TEP_PRINT_ATOM)
		return give_up(compiler);

	uint64_t index = strtoull(op->right->atom.atom, NULL, 0);
	struct trace_field element = *array;

	if (index >= array->layout.size / array->element_size)
		return give_up(compiler);
	element.layout =
		(struct field_layout){ array->layout.offset + (uint32_t)index * array->element_size,
				       array->element_size };
	return keep(compiler, (struct print_expression){ .operation = FIELD, .field = element });
}

static unsigned int bits_of_cast(const char *type)
{
	static const struct {
		const char *type;
		unsigned int bits;
	} narrow[] = { { "u8", 8 },	{ "s8", 8 },   { "char", 8 }, { "u16", 16 }, { "s16", 16 },
		       { "short", 16 }, { "u32", 32 }, { "s32", 32 }, { "int", 32 } };

	if (starts_with(type, "unsigned "))
		type += strlen("unsigned ");
	for (size_t i = 0; i < ARRAY_SIZE(narrow); i++)
		if (!strcmp(type, narrow[i].type))
			return narrow[i].bits;
	return 64;
}

static const struct print_expression *compile_cast(struct print_compiler *compiler,
						   const struct tep_print_arg_typecast *cast)
{
	const struct print_expression *value = compile_number(compiler, cast->item);
	unsigned int bits = bits_of_cast(cast->type);

	if (bits == 64)
		return value;
	return keep(
		compiler,
		(struct print_expression){
			.operation = BIT_AND,
			.operands = { value, constant(compiler, low_bits(UINT64_MAX, bits)) } });
}

typedef const struct print_expression *compile_function(struct print_compiler *compiler,
							const struct tep_print_arg *arg);

/* The right side of a ? is a : with the two branches. */
static const struct print_expression *compile_choice(struct print_compiler *compiler,
						     const struct tep_print_arg_op *op,
						     compile_function *compile_branch)
{
	if (strcmp(op->op, "?") || op->right->type != TEP_PRINT_OP)
		return give_up(compiler);
	return keep(compiler,
		    (struct print_expression){
			    .operation = CHOICE,
			    .operands = { compile_number(compiler, op->left),
					  compile_branch(compiler, op->right->op.left),
					  compile_branch(compiler, op->right->op.right) } });
}

static const struct print_expression *compile_operation(struct print_compiler *compiler,
							const struct tep_print_arg_op *op)
{
	if (!strcmp(op->op, "["))
		return compile_element(compiler, op);
	for (enum operation operation = ADD; operation < ARRAY_SIZE(operators); operation++)
		if (!strcmp(op->op, operators[operation]))
			return keep(compiler,
				    (struct print_expression){
					    .operation = operation,
					    .operands = { compile_number(compiler, op->left),
							  compile_number(compiler, op->right) } });
	return compile_choice(compiler, op, compile_number);
}

const struct print_expression *compile_number(struct print_compiler *compiler,
					      const struct tep_print_arg *arg)
{
	if (!arg)
		return give_up(compiler);
	switch (arg->type) {
	case TEP_PRINT_NULL: /* the left side of a unary operator */
		return constant(compiler, 0);
	case TEP_PRINT_ATOM:
		return constant(compiler, strtoull(arg->atom.atom, NULL, 0));
	case TEP_PRINT_FIELD:
		return compile_field(compiler, arg->field.name);
	case TEP_PRINT_TYPE:
		return compile_cast(compiler, &arg->typecast);
	case TEP_PRINT_OP:
		return compile_operation(compiler, &arg->op);
	default:
		return give_up(compiler);
	}
}

static const struct print_expression *compile_names(struct print_compiler *compiler,
						    enum operation operation,
						    const struct tep_print_arg *value,
						    const struct tep_print_flag_sym *list,
						    const char *separator)
{
	AUTO_VEC struct VEC_OF(struct named_value) names = { 0 };
	struct print_expression expression = { .operation = operation,
					       .operands = { compile_number(compiler, value) },
					       .text = keep_escaped(compiler, separator) };

	for (; list; list = list->next) {
		/* The library knows the values of a few enumerators. */
		if (!list->value || !isdigit((unsigned char)list->value[0]))
			return give_up(compiler);

		struct named_value named = { strtoull(list->value, NULL, 0),
					     keep_escaped(compiler, list->str) };
		AUTO_POINTER(sonde_error_free) struct sonde_error *error = VEC_PUSH(&names, named);
		compiler->ran_out_of_memory |= error != NULL;
	}
	expression.names = VEC_COPY_TO(compiler->arena, &names);
	expression.name_count = names.count;
	compiler->ran_out_of_memory |= !expression.names;
	return keep(compiler, expression);
}

static const struct print_expression *compile_text_field(struct print_compiler *compiler,
							 const char *name, bool is_located)
{
	const struct trace_field *field = field_called(compiler, name);

	if (!field || field->kind != SONDE_VALUE_STRING || field->is_array ||
	    is_located != (field->place != FIELD_INLINE))
		return give_up(compiler);
	return keep(compiler,
		    (struct print_expression){ .operation = TEXT_FIELD, .field = *field });
}

const struct print_expression *compile_string(struct print_compiler *compiler,
					      const struct tep_print_arg *arg)
{
	switch (arg ? arg->type : TEP_PRINT_NULL) {
	case TEP_PRINT_ATOM:
		return keep(compiler, (struct print_expression){
					      .operation = LITERAL,
					      .text = keep_escaped(compiler, arg->atom.atom) });
	case TEP_PRINT_FIELD:
		return compile_text_field(compiler, arg->field.name, false);
	case TEP_PRINT_STRING:
		return compile_text_field(compiler, arg->string.string, true);
	case TEP_PRINT_FLAGS:
		return compile_names(compiler, FLAG_NAMES, arg->flags.field, arg->flags.flags,
				     arg->flags.delim);
	case TEP_PRINT_SYMBOL:
		return compile_names(compiler, SYMBOL_NAME, arg->symbol.field, arg->symbol.symbols,
				     NULL);
	case TEP_PRINT_OP:
		return compile_choice(compiler, &arg->op, compile_string);
	default:
		return give_up(compiler);
	}
}

static uint64_t apply(enum operation operation, uint64_t left, uint64_t right)
{
	switch (operation) {
	case ADD:
		return left + right;
	case SUBTRACT:
		return left - right;
	case MULTIPLY:
		return left * right;
	case BIT_AND:
		return left & right;
	case BIT_OR:
		return left | right;
	case SHIFT_LEFT:
		return left << right % 64;
	case SHIFT_RIGHT:
		return left >> right % 64;
	case EQUAL:
		return left == right;
	case UNEQUAL:
		return left != right;
	case LESS:
		return left < right;
	case GREATER:
		return left > right;
	case BOTH:
		return left && right;
	default:
		return left || right;
	}
}

static const struct print_expression *chosen_branch(const struct print_expression *choice,
						    const struct sample *sample)
{
	return choice->operands[evaluate_number(choice->operands[0], sample) ? 1 : 2];
}

uint64_t evaluate_number(const struct print_expression *expression, const struct sample *sample)
{
	switch (expression->operation) {
	case CONSTANT:
		return expression->constant;
	case FIELD:
		return low_bits(trace_field_number(&expression->field, sample->raw),
				8 * expression->field.layout.size);
	case CHOICE:
		return evaluate_number(chosen_branch(expression, sample), sample);
	default:
		return apply(expression->operation,
			     evaluate_number(expression->operands[0], sample),
			     evaluate_number(expression->operands[1], sample));
	}
}

static void add_flag_names(struct text *text, const struct print_expression *flags, uint64_t value)
{
	const char *separator = "";

	for (const struct named_value *flag = flags->names; flag < flags->names + flags->name_count;
	     flag++) {
		/* A negative value names the absence of all flags. */
		if (!value && (int64_t)flag->value < 0) {
			text_add(text, flag->name);
			return;
		}
		if ((int64_t)flag->value <= 0 || (value & flag->value) != flag->value)
			continue;
		text_add(text, separator);
		text_add(text, flag->name);
		separator = flags->text;
		value &= ~flag->value;
	}
	if (value) {
		text_add(text, separator);
		text_add(text, "0x");
		text_add_hex(text, value);
	}
}

static void add_symbol_name(struct text *text, const struct print_expression *symbols,
			    uint64_t value)
{
	for (size_t i = 0; i < symbols->name_count; i++) {
		if (symbols->names[i].value == value) {
			text_add(text, symbols->names[i].name);
			return;
		}
	}
	text_add(text, "0x");
	text_add_hex(text, value);
}

void text_add_evaluated_string(struct text *text, const struct print_expression *expression,
			       const struct sample *sample)
{
	const char *bytes;
	size_t size;

	switch (expression->operation) {
	case LITERAL:
		text_add(text, expression->text);
		break;
	case TEXT_FIELD:
		bytes = (const char *)trace_field_bytes(&expression->field, sample->raw,
							sample->raw_size, &size);
		text_add_printable(text, bytes, strnlen(bytes, size));
		break;
	case FLAG_NAMES:
		add_flag_names(text, expression, evaluate_number(expression->operands[0], sample));
		break;
	case SYMBOL_NAME:
		add_symbol_name(text, expression, evaluate_number(expression->operands[0], sample));
		break;
	default:
		text_add_evaluated_string(text, chosen_branch(expression, sample), sample);
	}
}
