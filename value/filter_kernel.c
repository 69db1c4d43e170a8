/*
 * The part of a filter that the kernel can apply. sonde still applies all of it to what is left, so
 * the kernel's part only has to let every match through.
 */
#include <math.h>

#include "value/filter_tree.h"

/* The kernel takes a filter of under one page. */
enum { LONGEST_FILTER = 4000 };

static const struct value_recipe *argument_named(const struct site_recipe *site, const char *name)
{
	for (size_t i = 0; i < site->argument_count; i++)
		if (string_equals(site->arguments[i].name, name))
			return site->arguments[i].value;
	return nullptr;
}

static bool find_plain_field(const struct event_recipe *recipe, const char *name,
			     struct plain_field *found)
{
	for (size_t i = 0; i < recipe->site_count; i++) {
		const struct value_recipe *value = argument_named(&recipe->sites[i], name);
		struct plain_field field;

		if (!value || !recipe_plain_field(value, &field) ||
		    (i && (field.number != found->number || field.size != found->size ||
			   field.is_signed != found->is_signed)))
			return false;
		*found = field;
	}
	return recipe->site_count > 0;
}

/* The kernel cuts a constant down to the field's type before it compares. */
static bool fits(long double number, const struct plain_field *field)
{
	long double limit = ldexpl(1, (int)(8 * field->size) - field->is_signed);

	return number == floorl(number) && number < limit &&
	       number >= (field->is_signed ? -limit : 0);
}

static bool add_comparison(const struct comparison *comparison, const struct event_recipe *recipe,
			   struct text *text)
{
	const struct operand *operand = &comparison->operand;
	struct plain_field field = {};

	if (!operand->is_number || operand->is_errno || comparison->relation == OPERATOR_LIKE ||
	    comparison->relation == OPERATOR_NOT_LIKE ||
	    !find_plain_field(recipe, comparison->field.name, &field) ||
	    !fits(operand->number, &field))
		return false;
	text_printf(text, "%s %s %.0Lf", recipe->fields[field.number],
		    filter_operator_symbols[comparison->relation], operand->number + 0);
	return true;
}

/* Adds nothing and gives false if the kernel can apply no part of node. */
static bool add_node(const struct filter_node *node, const struct event_recipe *recipe,
		     struct text *text)
{
	size_t start = text->length, added = 0;

	if (node->kind == NODE_COMPARISON)
		return add_comparison(node->comparison, recipe, text);
	for (const struct filter_node *operand = node->operands; node->kind != NODE_NOT && operand;
	     operand = operand->next) {
		size_t before = text->length;

		text_add(text, !added ? "(" : node->kind == NODE_ALL ? " && " : " || ");
		if (add_node(operand, recipe, text)) {
			added++;
		} else if (node->kind == NODE_ALL) {
			text->length = before;
		} else {
			text->length = start;
			return false;
		}
	}
	if (added)
		text_add_char(text, ')');
	return added;
}

void filter_for_kernel(const struct filter *filter, const struct event_recipe *recipe,
		       struct text *text)
{
	size_t start = text->length;

	/* Dropping one half of a call would leave the other unfinished. */
	for (size_t i = 0; i < recipe->site_count; i++)
		if (recipe->sites[i].role == ROLE_CALL_ENTRY ||
		    recipe->sites[i].role == ROLE_CALL_RETURN)
			return;
	if (add_node(filter->root, recipe, text) && text->length - start > LONGEST_FILTER)
		text->length = start;
}
