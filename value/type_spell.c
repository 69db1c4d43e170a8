/* A C declarator wraps around the name, so a type is spelt as what comes before it and after it. */
#include "value/type.h"

/* Function types that take each other can double the spelling at every level. */
enum { MAX_SPELLING = 64 * 1024 };

struct speller {
	struct text *text;
	size_t start;
	unsigned int depth;
};

static void spell(struct speller *speller, const struct type *type);

/* Rust and Go name every type, pointers and arrays too. */
static bool is_derived(const struct type *type)
{
	if (type->name && type->language >= LANGUAGE_RUST)
		return type->kind == TYPE_QUALIFIED;
	return type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE ||
	       type->kind == TYPE_ARRAY || type->kind == TYPE_FUNCTION ||
	       type->kind == TYPE_QUALIFIED;
}

static const struct type *unqualified(const struct type *type)
{
	while (type->kind == TYPE_QUALIFIED)
		type = type->target;
	return type;
}

static bool needs_parentheses(const struct type *pointer)
{
	const struct type *target = unqualified(pointer->target);

	return is_derived(target) && (target->kind == TYPE_ARRAY || target->kind == TYPE_FUNCTION);
}

static void add_word(struct speller *speller, const char *word)
{
	struct text *text = speller->text;

	if (text->length > speller->start && !strchr(" (*&", text->bytes[text->length - 1]))
		text_add_char(text, ' ');
	text_add(text, word);
}

static void spell_name(struct speller *speller, const struct type *type)
{
	const char *keyword = type->kind == TYPE_STRUCT	 ? "struct"
			      : type->kind == TYPE_UNION ? "union"
			      : type->kind == TYPE_ENUM	 ? "enum"
							 : nullptr;

	if (keyword && (type->language == LANGUAGE_C || !type->name))
		add_word(speller, keyword);
	add_word(speller, type->name ? type->name : keyword ? "{...}" : "?");
}

/* gcc qualifies both an array and its elements. */
static bool is_repeated(const struct type *qualified)
{
	for (const struct type *type = qualified->target;
	     type->kind == TYPE_QUALIFIED || type->kind == TYPE_ARRAY; type = type->target)
		if (type->kind == TYPE_QUALIFIED && string_equals(type->name, qualified->name))
			return true;
	return false;
}

static bool qualifier_follows(const struct type *qualified)
{
	const struct type *type = qualified;

	while (type->kind == TYPE_QUALIFIED || type->kind == TYPE_ARRAY)
		type = type->target;
	return is_derived(type) || starts_with(qualified->name, "__");
}

static void spell_before(struct speller *speller, const struct type *type)
{
	if (!is_derived(type)) {
		spell_name(speller, type);
	} else if (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE) {
		spell_before(speller, type->target);
		if (needs_parentheses(type))
			add_word(speller, "(");
		add_word(speller, type->kind == TYPE_POINTER ? "*" : type->is_rvalue ? "&&" : "&");
	} else if (type->kind != TYPE_QUALIFIED || is_repeated(type)) {
		spell_before(speller, type->target);
	} else if (qualifier_follows(type)) {
		spell_before(speller, type->target);
		add_word(speller, type->name);
	} else {
		add_word(speller, type->name);
		spell_before(speller, type->target);
	}
}

static void spell_parameters(struct speller *speller, const struct type *function)
{
	AUTO_POINTER(sonde_error_free)
	struct sonde_error *error = type_complete(function, &function);
	struct text *text = speller->text;

	text->failed |= error_is(error, SONDE_ERROR_NO_MEMORY);
	text_add_char(text, '(');
	for (size_t i = 0; !error && i < function->body.member_count; i++) {
		text_add(text, i ? ", " : "");
		spell(speller, function->body.members[i].type);
	}
	if (!error && function->is_variadic)
		text_add(text, function->body.member_count ? ", ..." : "");
	else if (!error && !function->body.member_count)
		text_add(text, "void");
	text_add_char(text, ')');
}

static void spell_after(struct speller *speller, const struct type *type)
{
	for (; is_derived(type); type = type->target) {
		if (type->kind == TYPE_ARRAY) {
			text_add_char(speller->text, '[');
			if (type->has_length)
				text_add_unsigned(speller->text, type->length);
			text_add_char(speller->text, ']');
		} else if (type->kind == TYPE_FUNCTION) {
			spell_parameters(speller, type);
		} else if (type->kind != TYPE_QUALIFIED && needs_parentheses(type)) {
			text_add_char(speller->text, ')');
		}
	}
}

static void spell(struct speller *speller, const struct type *type)
{
	if (speller->depth >= MAX_TYPE_DEPTH || speller->text->failed ||
	    speller->text->length - speller->start > MAX_SPELLING) {
		text_add(speller->text, "...");
		return;
	}
	speller->depth++;
	spell_before(speller, type);
	spell_after(speller, type);
	speller->depth--;
}

void type_spell(const struct type *type, struct text *text)
{
	spell(&(struct speller){ .text = text, .start = text->length }, type);
}
