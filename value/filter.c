/* What the names in a filter mean, and whether a hit matches. */
#include <fnmatch.h>
#include <math.h>

#include "value/filter_tree.h"

/* Ordered so that "and" is the least of its operands and "or" the greatest. */
enum truth { TRUTH_FALSE, TRUTH_UNKNOWN, TRUTH_TRUE };

static bool is_word(const struct comparison *comparison)
{
	const struct operand *operand = &comparison->operand;

	return comparison->relation != OPERATOR_IS_SET && !operand->is_quoted &&
	       !operand->is_number;
}

void filter_declare(struct filter *filter, const char *argument, const struct value_recipe *recipe)
{
	for (struct comparison *next = filter->comparisons; next; next = next->next) {
		struct operand *operand = &next->operand;
		int64_t value;

		if (is_word(next))
			hit_field_claim(&operand->field, argument);
		if (!hit_field_claim(&next->field, argument))
			continue;
		next->may_be_text |= !recipe || recipe_may_give_text(recipe);
		next->may_be_number |= !recipe || !recipe_gives_only_text(recipe);
		if (operand->text && recipe && recipe_enumerator(recipe, operand->text, &value)) {
			operand->is_number = true;
			operand->is_errno = false;
			operand->number = (long double)value;
		}
	}
}

static bool holds_text(const struct comparison *comparison)
{
	enum builtin_field builtin = comparison->field.builtin;

	if (comparison->field.is_argument)
		return comparison->may_be_text;
	return builtin == BUILTIN_COMM || builtin == BUILTIN_EVENT || builtin == BUILTIN_FUNCTION;
}

static bool is_glob_match(const struct comparison *comparison)
{
	return comparison->relation == OPERATOR_LIKE || comparison->relation == OPERATOR_NOT_LIKE;
}

/* Beside text, a bare word such as "line" is that text and not the built-in field. */
static bool operand_is_field(const struct comparison *comparison)
{
	const struct hit_field *field = &comparison->operand.field;

	return is_word(comparison) &&
	       (field->is_argument || (field->builtin != BUILTIN_NONE &&
				       (field->name[0] == '$' || !holds_text(comparison))));
}

static bool ranks_text_as_number(const struct comparison *comparison)
{
	enum filter_operator relation = comparison->relation;

	return comparison->field.is_argument && !comparison->may_be_number &&
	       comparison->operand.is_number && !comparison->operand.is_quoted &&
	       ((relation >= OPERATOR_AT_MOST && relation <= OPERATOR_GREATER) ||
		relation == OPERATOR_HAS_BITS);
}

struct sonde_error *filter_check(const struct filter *filter, const char *arguments)
{
	for (const struct comparison *next = filter->comparisons; next; next = next->next) {
		const struct operand *operand = &next->operand;

		if (!hit_field_is_known(&next->field))
			return error_at(hit_field_unknown(&next->field, arguments), filter->text,
					next->field_span);
		if (ranks_text_as_number(next))
			return error_at(
				sonde_error_with_hint(
					sonde_error_new(SONDE_ERROR_TYPE,
							"%s is text, and not a number",
							next->field.name),
					"quote the number to compare texts, or probe the pointer: NAME=EXPRESSION:x"),
				filter->text, operand->span);
		if (next->relation == OPERATOR_IS_SET || operand->is_number || holds_text(next) ||
		    operand_is_field(next) || is_glob_match(next) ||
		    (operand->is_quoted && strlen(operand->text) == 1))
			continue;
		struct sonde_error *error =
			sonde_error_new(SONDE_ERROR_TYPE, "'%s' is not a value that %s can have",
					operand->text, next->field.name);
		return error_at(sonde_error_with_hint(error, "use a number, an errno, a name from "
							     "its enum, or another argument"),
				filter->text, operand->span);
	}
	return nullptr;
}

struct sonde_error *filter_refuse_duration(const struct filter *filter)
{
	for (const struct comparison *next = filter->comparisons; next; next = next->next) {
		if (hit_field_is_duration(&next->field))
			return error_at(hit_field_no_duration(), filter->text, next->field_span);
	}
	return nullptr;
}

bool filter_uses(const struct filter *filter, const char *argument)
{
	for (const struct comparison *next = filter->comparisons; next; next = next->next) {
		struct hit_field field = next->field, other = next->operand.field;

		if (hit_field_claim(&field, argument) ||
		    (is_word(next) && hit_field_claim(&other, argument)))
			return true;
	}
	return false;
}

static enum truth truth_of(bool value)
{
	return value ? TRUTH_TRUE : TRUTH_FALSE;
}

/* order is negative, zero or positive, as the field is less than, equal to or above the operand. */
static enum truth apply(enum filter_operator relation, int order)
{
	switch (relation) {
	case OPERATOR_EQUAL:
	case OPERATOR_LIKE:
		return truth_of(order == 0);
	case OPERATOR_NOT_EQUAL:
	case OPERATOR_NOT_LIKE:
		return truth_of(order != 0);
	case OPERATOR_AT_MOST:
		return truth_of(order <= 0);
	case OPERATOR_AT_LEAST:
		return truth_of(order >= 0);
	case OPERATOR_LESS:
		return truth_of(order < 0);
	case OPERATOR_GREATER:
		return truth_of(order > 0);
	default:
		return TRUTH_UNKNOWN;
	}
}

static uint64_t bits_of(long double number)
{
	if (number <= -0x1p63L || number >= 0x1p64L)
		return number < 0 ? UINT64_C(1) << 63 : UINT64_MAX;
	return number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number;
}

static enum truth compare_numbers(enum filter_operator relation, long double left,
				  long double right)
{
	if (isnan(left) || isnan(right))
		return truth_of(relation == OPERATOR_NOT_EQUAL);
	if (relation == OPERATOR_HAS_BITS)
		return truth_of(bits_of(left) & bits_of(right));
	return apply(relation, COMPARE(left, right));
}

static enum truth match_glob(const struct comparison *comparison, const struct sonde_value *value)
{
	enum { LONGEST_MATCHED = 8192 };
	size_t length = MIN(value_text_length(value), LONGEST_MATCHED - 1);
	char terminated[LONGEST_MATCHED];

	memcpy(terminated, value->text, length);
	terminated[length] = '\0';
	return apply(comparison->relation, fnmatch(comparison->operand.text, terminated, 0));
}

static enum truth compare_texts(enum filter_operator relation, const struct sonde_value *value,
				const char *other, size_t other_length)
{
	size_t length = value_text_length(value);
	int order = memcmp(value->text, other, MIN(length, other_length));

	/* What was cut off could go either way. */
	if (!order && value->truncated && length < other_length)
		return TRUTH_UNKNOWN;
	return apply(relation, order ? order : COMPARE(length + value->truncated, other_length));
}

static enum truth compare_fields(enum filter_operator relation, const struct sonde_value *left,
				 const struct sonde_value *right)
{
	long double a, b;

	if (right && value_as_number(left, &a) && value_as_number(right, &b))
		return compare_numbers(relation, a, b);
	if (right && left->kind == SONDE_VALUE_STRING && right->kind == SONDE_VALUE_STRING &&
	    left->text && right->text && !right->truncated)
		return compare_texts(relation, left, right->text, right->length);
	return TRUTH_UNKNOWN;
}

static enum truth compare_with_number(const struct comparison *comparison,
				      const struct sonde_value *value, long double number)
{
	const struct operand *operand = &comparison->operand;
	long double wanted = operand->is_errno && number > 0 ? -operand->number : operand->number;

	/* 0.1 as typed is not the float or double nearest to it. */
	if (value->kind == SONDE_VALUE_FLOAT)
		wanted = value->size == sizeof(float) ? (float)wanted : (double)wanted;
	return compare_numbers(comparison->relation, number, wanted);
}

static enum truth compare_with_literal(const struct comparison *comparison,
				       const struct sonde_value *value)
{
	const struct operand *operand = &comparison->operand;
	bool is_string = value->kind == SONDE_VALUE_STRING;
	long double number;
	bool is_number = value_as_number(value, &number);

	if (is_string && (operand->is_null || !value->text))
		return apply(comparison->relation, !operand->is_null || value->text);
	if (is_number && operand->is_number)
		return compare_with_number(comparison, value, number);
	if ((is_string || is_number) && value->text)
		return is_glob_match(comparison)
			       ? match_glob(comparison, value)
			       : compare_texts(comparison->relation, value, operand->text,
					       strlen(operand->text));
	if (is_number && operand->is_quoted && strlen(operand->text) == 1)
		return compare_numbers(comparison->relation, number, (uint8_t)operand->text[0]);
	return TRUTH_UNKNOWN;
}

static enum truth evaluate_comparison(const struct comparison *comparison,
				      const struct sonde_hit *hit)
{
	struct sonde_value spare, other_spare;
	const struct sonde_value *value = hit_field_read(&comparison->field, hit, &spare);
	long double number;

	if (!value || value->kind == SONDE_VALUE_UNAVAILABLE)
		return TRUTH_UNKNOWN;
	if (comparison->relation == OPERATOR_IS_SET)
		return truth_of(value_as_number(value, &number) ? number != 0 : value->length != 0);
	if (operand_is_field(comparison))
		return compare_fields(
			comparison->relation, value,
			hit_field_read(&comparison->operand.field, hit, &other_spare));
	return compare_with_literal(comparison, value);
}

static enum truth evaluate(const struct filter_node *node, const struct sonde_hit *hit)
{
	if (node->kind == NODE_COMPARISON)
		return evaluate_comparison(node->comparison, hit);
	if (node->kind == NODE_NOT)
		return TRUTH_TRUE - evaluate(node->operands, hit);

	enum truth decisive = truth_of(node->kind == NODE_ANY), result = TRUTH_TRUE - decisive;
	for (const struct filter_node *operand = node->operands; operand; operand = operand->next) {
		enum truth truth = evaluate(operand, hit);

		if (truth == decisive)
			return truth;
		if (truth == TRUTH_UNKNOWN)
			result = truth;
	}
	return result;
}

bool filter_matches(const struct filter *filter, const struct sonde_hit *hit)
{
	return evaluate(filter->root, hit) == TRUTH_TRUE;
}
