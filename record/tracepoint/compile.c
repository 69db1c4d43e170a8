/*
 * Gives libtraceevent's tree the types that C does, which the library leaves out, and folds its
 * constants. NULL stands for what only the kernel can evaluate, and spreads to all that uses it.
 */
#include <ctype.h>
#include <event-parse.h>

#include "base/escape.h"
#include "record/tracepoint/expression.h"

typedef const struct print_expression node;

static const struct number_type int_type = { 32, true };

static node *keep(struct print_compiler *compiler, struct print_expression expression)
{
	node *kept = arena_copy(compiler->arena, &expression, sizeof(expression));
	compiler->ran_out_of_memory |= !kept;
	return kept;
}

static node *constant(struct print_compiler *compiler, uint64_t value, struct number_type type)
{
	return keep(compiler, (struct print_expression){ .constant = value, .type = type });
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

static node *convert(struct print_compiler *compiler, struct number_type type, node *operand)
{
	struct print_expression converted = { .operation = PRINT_CAST,
					      .type = type,
					      .operands = { operand } };

	if (!is_number(operand))
		return nullptr;
	/* A field's value is kept extended to 64 bits already. */
	if (operand->operation == PRINT_FIELD && type.bits == 64)
		return keep(compiler, (struct print_expression){ .operation = PRINT_FIELD,
								 .type = type,
								 .field = operand->field });
	return is_constant(operand) ? constant(compiler, print_evaluate(&converted, nullptr), type)
				    : keep(compiler, converted);
}

static node *combine(struct print_compiler *compiler, enum print_operation operation, node *left,
		     node *right)
{
	if (!is_number(left) || !is_number(right))
		return nullptr;

	bool is_shift = operation == PRINT_SHIFT_LEFT || operation == PRINT_SHIFT_RIGHT;
	struct print_expression both = { .operation = operation,
					 .type = is_shift ? type_of(left)
							  : common_type(left, right),
					 .operands = { left, right } };

	if (is_constant(left) && is_constant(right))
		return constant(compiler, print_evaluate(&both, nullptr), type_of(&both));
	return keep(compiler, both);
}

static node *compile_number(struct print_compiler *compiler, const struct tep_print_arg *arg)
{
	return print_compile(compiler, arg, false);
}

static const char *keep_escaped(struct print_compiler *compiler, const char *string)
{
	AUTO_TEXT struct text escaped = {};

	text_add_name(&escaped, string ? string : "");
	string = text_keep(&escaped, compiler->arena);
	compiler->ran_out_of_memory |= !string;
	return string;
}

/* The tree does not tell a string, a character, a number and a name apart. */
static node *compile_atom(struct print_compiler *compiler, const char *atom, bool wants_text)
{
	if (wants_text)
		return keep(compiler,
			    (struct print_expression){ .operation = PRINT_LITERAL,
						       .gives_text = true,
						       .text = keep_escaped(compiler, atom) });
	if (!isdigit((unsigned char)atom[atom[0] == '-']))
		return strlen(atom) == 1 ? constant(compiler, (uint8_t)*atom, int_type) : nullptr;

	char *suffix;
	uint64_t value = strtoull(atom, &suffix, 0);
	bool is_long = strpbrk(suffix, "lL") || value > (*atom == '0' ? UINT32_MAX : INT32_MAX);
	struct number_type type = { is_long ? 64 : 32, !strpbrk(suffix, "uU") };

	type.is_signed &= !(value >> (type.bits - 1));
	return constant(compiler, value, type);
}

/* Its bits are 0 unless it is a known integer. */
static struct number_type type_called(const struct print_compiler *compiler, const char *name)
{
	const struct {
		const char *name;
		struct number_type type;
	} integers[] = {
		{ "char", { 8, true } },       { "short", { 16, true } },
		{ "int", int_type },	       { "long", { compiler->long_bits, true } },
		{ "long long", { 64, true } }, { "u8", { 8, false } },
		{ "s8", { 8, true } },	       { "u16", { 16, false } },
		{ "s16", { 16, true } },       { "u32", { 32, false } },
		{ "s32", { 32, true } },       { "u64", { 64, false } },
		{ "s64", { 64, true } },
	};
	bool is_unsigned = starts_with(name, "unsigned ");

	name += is_unsigned ? strlen("unsigned ") : strspn(name, "_");
	for (size_t i = 0; i < ARRAY_SIZE(integers); i++)
		if (!strcmp(name, integers[i].name))
			return (struct number_type){ integers[i].type.bits,
						     integers[i].type.is_signed && !is_unsigned };
	return (struct number_type){};
}

static node *compile_cast(struct print_compiler *compiler,
			  const struct tep_print_arg_typecast *cast)
{
	struct number_type type = type_called(compiler, cast->type);
	node *operand = compile_number(compiler, cast->item);

	return type.bits ? convert(compiler, type, operand) : operand;
}

static node *of_field(struct print_compiler *compiler, enum print_operation operation,
		      const char *name, node *index)
{
	const struct trace_field *field =
		name ? trace_format_field(compiler->format, name) : nullptr;

	if (!field)
		return nullptr;
	if (operation == PRINT_FIELD && !field->is_plain_number)
		operation = PRINT_BYTES;

	struct number_type type = {
		(uint8_t)(8 * (field->kind == SONDE_VALUE_STRING ? 1 : field->element_size)),
		field->kind == SONDE_VALUE_SIGNED
	};
	return keep(compiler,
		    (struct print_expression){ .operation = operation,
					       .type = operation == PRINT_LENGTH ? int_type : type,
					       .gives_text = operation > PRINT_CHOICE,
					       .operands = { index },
					       .field = field });
}

/* An element at a fixed place is as good as a field. */
static node *compile_element(struct print_compiler *compiler, const struct trace_field *array,
			     node *index)
{
	node *element = of_field(compiler, PRINT_ELEMENT, array->name, index);

	if (!element || !is_constant(index) || array->place != FIELD_INLINE ||
	    array->kind == SONDE_VALUE_STRING || array->layout.offset < sizeof(uint64_t) ||
	    compiler->format->fixed_size > UINT32_MAX ||
	    index->constant >= array->layout.size / array->element_size)
		return element;

	struct trace_field *field = arena_copy(compiler->arena, array, sizeof(*array));
	compiler->ran_out_of_memory |= !field;
	if (!field)
		return nullptr;
	field->layout.offset += (uint32_t)index->constant * array->element_size;
	field->layout.size = array->element_size;
	return keep(compiler, (struct print_expression){ .operation = PRINT_FIELD,
							 .type = element->type,
							 .field = field });
}

/* A value that is an enumerator's name is left out. */
static node *compile_names(struct print_compiler *compiler, enum print_operation operation,
			   const struct tep_print_arg *value, const struct tep_print_flag_sym *list,
			   const char *separator)
{
	struct print_expression names = { .operation = operation,
					  .gives_text = true,
					  .operands = { compile_number(compiler, value) },
					  .text = keep_escaped(compiler, separator) };
	AUTO_VEC struct VEC_OF(struct named_value) known = {};

	for (; list; list = list->next) {
		if (!list->value || !isdigit((unsigned char)list->value[list->value[0] == '-']))
			continue;

		AUTO_POINTER(sonde_error_free)
		struct sonde_error *error =
			VEC_PUSH(&known, (struct named_value){ strtoull(list->value, nullptr, 0),
							       keep_escaped(compiler, list->str) });
		compiler->ran_out_of_memory |= error != nullptr;
	}
	names.names = VEC_COPY_TO(compiler->arena, &known);
	names.name_count = known.count;
	compiler->ran_out_of_memory |= !names.names;
	return is_number(names.operands[0]) ? keep(compiler, names) : nullptr;
}

static node *compile_dump(struct print_compiler *compiler, enum print_operation operation,
			  const struct tep_print_arg *array, const struct tep_print_arg *length,
			  node *element_size)
{
	node *bytes = compile_number(compiler, array), *count = compile_number(compiler, length);

	if (!bytes || bytes->operation != PRINT_BYTES || !is_number(count) ||
	    !is_constant(element_size))
		return nullptr;
	return keep(compiler, (struct print_expression){ .operation = operation,
							 .gives_text = true,
							 .operands = { count },
							 .constant = element_size->constant,
							 .field = bytes->field });
}

/* The right side of a ? is a : with the two branches. */
static node *compile_choice(struct print_compiler *compiler, node *condition,
			    const struct tep_print_arg *branches, bool wants_text)
{
	if (!is_number(condition) || !branches || branches->type != TEP_PRINT_OP)
		return nullptr;

	node *first = print_compile(compiler, branches->op.left, wants_text);
	node *second = print_compile(compiler, branches->op.right, wants_text);

	if (!first || !second)
		return nullptr;
	return keep(compiler, (struct print_expression){
				      .operation = PRINT_CHOICE,
				      .type = common_type(first, second),
				      .gives_text = first->gives_text || second->gives_text,
				      .operands = { condition, first, second } });
}

static node *compile_unary(struct print_compiler *compiler, char sign,
			   const struct tep_print_arg *arg)
{
	if (sign == '&')
		return arg && arg->type == TEP_PRINT_FIELD
			       ? of_field(compiler, PRINT_BYTES, arg->field.name, nullptr)
			       : nullptr;
	if (!strchr("+-~!", sign))
		return nullptr;
	return combine(compiler,
		       sign == '+'   ? PRINT_ADD
		       : sign == '-' ? PRINT_SUBTRACT
		       : sign == '~' ? PRINT_XOR
				     : PRINT_EQUAL,
		       constant(compiler, sign == '~' ? UINT64_MAX : 0, int_type),
		       compile_number(compiler, arg));
}

static node *compile_operation(struct print_compiler *compiler, const struct tep_print_arg_op *op,
			       bool wants_text)
{
	static const char *const tokens[] = { [PRINT_EITHER] = "||",
					      "&&",
					      "|",
					      "^",
					      "&",
					      "==",
					      "!=",
					      "<<",
					      ">>",
					      "<=",
					      ">=",
					      "<",
					      ">",
					      "+",
					      "-",
					      "*",
					      "/",
					      "%" };

	if (!op->op || !op->left)
		return nullptr;
	if (op->left->type == TEP_PRINT_NULL)
		return compile_unary(compiler, op->op[0], op->right);

	/* The library reads (unsigned long)-4095 as a subtraction. */
	if (op->left->type == TEP_PRINT_ATOM && op->left->atom.atom && !strcmp(op->op, "-")) {
		struct number_type type = type_called(compiler, op->left->atom.atom);

		if (type.bits)
			return convert(compiler, type, compile_unary(compiler, '-', op->right));
	}

	node *left = compile_number(compiler, op->left);
	if (!strcmp(op->op, "?"))
		return compile_choice(compiler, left, op->right, wants_text);

	node *right = compile_number(compiler, op->right);
	if (!strcmp(op->op, "[") && left && left->operation == PRINT_BYTES && is_number(right))
		return compile_element(compiler, left->field, right);
	for (enum print_operation operation = PRINT_EITHER; operation < ARRAY_SIZE(tokens);
	     operation++)
		if (!strcmp(op->op, tokens[operation]))
			return combine(compiler, operation, left, right);
	return nullptr;
}

node *print_compile(struct print_compiler *compiler, const struct tep_print_arg *arg,
		    bool wants_text)
{
	switch (arg ? arg->type : TEP_PRINT_NULL) {
	case TEP_PRINT_ATOM:
		return arg->atom.atom ? compile_atom(compiler, arg->atom.atom, wants_text)
				      : nullptr;
	case TEP_PRINT_FIELD:
		return of_field(compiler, PRINT_FIELD, arg->field.name, nullptr);
	case TEP_PRINT_STRING:
		return of_field(compiler, PRINT_BYTES, arg->string.string, nullptr);
	case TEP_PRINT_DYNAMIC_ARRAY:
		return of_field(compiler, PRINT_BYTES, arg->dynarray.field->name, nullptr);
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		return of_field(compiler, PRINT_LENGTH, arg->dynarray.field->name, nullptr);
	case TEP_PRINT_BITMASK:
		return of_field(compiler, PRINT_BITMASK, arg->bitmask.bitmask, nullptr);
	case TEP_PRINT_CPUMASK:
		return of_field(compiler, PRINT_BIT_LIST, arg->bitmask.bitmask, nullptr);
	case TEP_PRINT_FLAGS:
		return compile_names(compiler, PRINT_FLAGS, arg->flags.field, arg->flags.flags,
				     arg->flags.delim);
	case TEP_PRINT_SYMBOL:
		return compile_names(compiler, PRINT_SYMBOLIC, arg->symbol.field,
				     arg->symbol.symbols, nullptr);
	case TEP_PRINT_HEX:
	case TEP_PRINT_HEX_STR:
		return compile_dump(compiler,
				    arg->type == TEP_PRINT_HEX ? PRINT_HEX : PRINT_HEX_STRING,
				    arg->hex.field, arg->hex.size, constant(compiler, 1, int_type));
	case TEP_PRINT_INT_ARRAY:
		return compile_dump(compiler, PRINT_ARRAY, arg->int_array.field,
				    arg->int_array.count,
				    compile_number(compiler, arg->int_array.el_size));
	case TEP_PRINT_TYPE:
		return compile_cast(compiler, &arg->typecast);
	case TEP_PRINT_OP:
		return compile_operation(compiler, &arg->op, wants_text);
	default:
		return nullptr;
	}
}
