#include "base/cursor.h"
#include "base/escape.h"
#include "record/tracepoint/expression.h"
#include "record/tracepoint/pointee.h"

static uint64_t as_type(uint64_t value, struct number_type type)
{
	return type.is_signed ? (uint64_t)sign_extend(value, type.bits)
			      : low_bits(value, type.bits);
}

static struct cursor bytes_of(const struct print_expression *expression,
			      const struct sample *sample)
{
	size_t size;
	const uint8_t *bytes =
		trace_field_bytes(expression->field, sample->raw, sample->raw_size, &size);

	return cursor_over(bytes, bytes ? size : 0);
}

static uint64_t element(const struct print_expression *expression, const struct sample *sample)
{
	struct cursor array = bytes_of(expression, sample);

	cursor_array(&array, print_evaluate(expression->operands[0], sample),
		     expression->type.bits / 8U);
	return cursor_unsigned(&array, expression->type.bits / 8U);
}

/* What C leaves undefined is 0. */
static uint64_t divide(uint64_t left, uint64_t right, bool is_signed)
{
	if (!right)
		return 0;
	if (!is_signed)
		return left / right;
	return right == UINT64_MAX ? -left : (uint64_t)((int64_t)left / (int64_t)right);
}

static uint64_t apply(const struct print_expression *expression, uint64_t left, uint64_t right)
{
	bool is_signed = expression->type.is_signed;
	int order = is_signed ? COMPARE((int64_t)left, (int64_t)right) : COMPARE(left, right);

	switch (expression->operation) {
	case PRINT_EITHER:
		return left || right;
	case PRINT_BOTH:
		return left && right;
	case PRINT_OR:
		return left | right;
	case PRINT_XOR:
		return left ^ right;
	case PRINT_AND:
		return left & right;
	case PRINT_EQUAL:
		return order == 0;
	case PRINT_UNEQUAL:
		return order != 0;
	case PRINT_SHIFT_LEFT:
		return left << right % 64;
	case PRINT_SHIFT_RIGHT:
		return is_signed ? (uint64_t)((int64_t)left >> right % 64) : left >> right % 64;
	case PRINT_AT_MOST:
		return order <= 0;
	case PRINT_AT_LEAST:
		return order >= 0;
	case PRINT_LESS:
		return order < 0;
	case PRINT_GREATER:
		return order > 0;
	case PRINT_ADD:
		return left + right;
	case PRINT_SUBTRACT:
		return left - right;
	case PRINT_MULTIPLY:
		return left * right;
	case PRINT_DIVIDE:
		return divide(left, right, is_signed);
	default:
		return right ? left - divide(left, right, is_signed) * right : 0;
	}
}

const struct print_expression *print_chosen(const struct print_expression *expression,
					    const struct sample *sample)
{
	while (expression->operation == PRINT_CHOICE)
		expression =
			expression
				->operands[print_evaluate(expression->operands[0], sample) ? 1 : 2];
	return expression;
}

uint64_t print_evaluate(const struct print_expression *expression, const struct sample *sample)
{
	const struct print_expression *const *operands = expression->operands;
	struct number_type type = expression->type;
	struct cursor bytes;

	switch (expression->operation) {
	case PRINT_CONSTANT:
		return expression->constant;
	case PRINT_FIELD:
		return trace_field_number(expression->field, sample->raw);
	case PRINT_LENGTH:
		bytes = bytes_of(expression, sample);
		return cursor_left(&bytes);
	case PRINT_ELEMENT:
		return as_type(element(expression, sample), type);
	case PRINT_CAST:
		return as_type(print_evaluate(operands[0], sample), type);
	case PRINT_CHOICE:
		return as_type(print_evaluate(print_chosen(expression, sample), sample), type);
	default:
		return as_type(apply(expression, as_type(print_evaluate(operands[0], sample), type),
				     as_type(print_evaluate(operands[1], sample), type)),
			       type);
	}
}

static void add_unnamed(struct text *text, uint64_t value)
{
	text_add(text, "0x");
	text_add_hex(text, value);
}

static void add_flags(struct text *text, const struct print_expression *flags, uint64_t value)
{
	const char *separator = "";

	for (size_t i = 0; i < flags->name_count && value; i++) {
		const struct named_value *flag = &flags->names[i];

		if (!flag->value || (value & flag->value) != flag->value)
			continue;
		text_add(text, separator);
		text_add(text, flag->name);
		separator = flags->text;
		value &= ~flag->value;
	}
	if (value) {
		text_add(text, separator);
		add_unnamed(text, value);
	}
}

static void add_symbolic(struct text *text, const struct print_expression *symbols, uint64_t value)
{
	for (size_t i = 0; i < symbols->name_count; i++) {
		if (symbols->names[i].value == value) {
			text_add(text, symbols->names[i].name);
			return;
		}
	}
	add_unnamed(text, value);
}

/* Words of 32 bits, the highest first. */
static void add_bitmask(struct text *text, struct cursor bytes)
{
	for (size_t left = cursor_left(&bytes); left--;) {
		text_add_hex_bytes(text, bytes.next + left, 1);
		if (left && left % sizeof(uint32_t) == 0)
			text_add_char(text, ',');
	}
}

static void add_dump(struct text *text, const struct print_expression *dump,
		     const struct sample *sample)
{
	struct cursor bytes = bytes_of(dump, sample);
	uint64_t count = print_evaluate(dump->operands[0], sample);
	bool is_array = dump->operation == PRINT_ARRAY;

	text_add(text, is_array ? "{" : "");
	for (uint64_t i = 0; i < count; i++) {
		uint64_t value = cursor_unsigned(&bytes, dump->constant);

		if (bytes.overrun)
			break;
		if (i && dump->operation != PRINT_HEX_STRING)
			text_add_char(text, is_array ? ',' : ' ');
		if (is_array)
			add_unnamed(text, value);
		else
			text_add_hex_bytes(text, &(uint8_t){ (uint8_t)value }, 1);
	}
	text_add(text, is_array ? "}" : "");
}

void text_add_evaluated(struct text *text, const struct print_expression *expression,
			const struct sample *sample, size_t limit)
{
	struct cursor bytes;

	switch (expression->operation) {
	case PRINT_LITERAL:
		text_add_bytes(text, expression->text, strnlen(expression->text, limit));
		break;
	case PRINT_BYTES:
		bytes = bytes_of(expression, sample);
		text_add_printable(
			text, (const char *)bytes.next,
			strnlen((const char *)bytes.next, MIN(limit, cursor_left(&bytes))));
		break;
	case PRINT_BITMASK:
		add_bitmask(text, bytes_of(expression, sample));
		break;
	case PRINT_BIT_LIST:
		text_add_bit_list(text, bytes_of(expression, sample), SIZE_MAX);
		break;
	case PRINT_FLAGS:
		add_flags(text, expression, print_evaluate(expression->operands[0], sample));
		break;
	case PRINT_SYMBOLIC:
		add_symbolic(text, expression, print_evaluate(expression->operands[0], sample));
		break;
	default:
		add_dump(text, expression, sample);
	}
}
