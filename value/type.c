#include "value/type.h"

#include "base/suggest.h"

const struct type *type_underlying(const struct type *type)
{
	while (type->kind == TYPE_TYPEDEF || type->kind == TYPE_QUALIFIED)
		type = type->target;
	return type;
}

bool type_is_aggregate(const struct type *type)
{
	type = type_underlying(type);
	return type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
}

struct sonde_error *type_complete(const struct type *type, const struct type **complete)
{
	*complete = type_underlying(type);
	return (*complete)->define ? (*complete)->define(*complete, complete) : nullptr;
}

/* Bounds the walk through anonymous members and bases, which damaged debuginfo can make a cycle. */
enum { MAX_SEARCHED_TYPES = 4096 };

struct member_search {
	struct suggestions names;
	unsigned int searched;
	unsigned int matches;
	struct type_member found;
};

static bool is_same_member(const struct type_member *a, const struct type_member *b)
{
	return a->elsewhere ? b->elsewhere && a->type == b->type
			    : !b->elsewhere && a->bit_offset == b->bit_offset;
}

static struct type_member member_within(const struct type_member *outer, struct type_member inner)
{
	inner.bit_offset += outer->bit_offset;
	if (!inner.elsewhere)
		inner.elsewhere = outer->elsewhere;
	return inner;
}

static void note_match(struct member_search *search, struct type_member member)
{
	if (!search->matches || !is_same_member(&search->found, &member))
		search->matches++;
	search->found = member;
}

/* A class's own members, those of its anonymous ones included, hide those of its bases. */
static struct sonde_error *search_within(struct member_search *search,
					 const struct type_member *outer, unsigned int depth)
{
	unsigned int matches_before = search->matches;
	const struct type *type;

	if (depth > MAX_TYPE_DEPTH || ++search->searched > MAX_SEARCHED_TYPES)
		return sonde_error_new(SONDE_ERROR_LIMIT, "the type has too many nested parts");
	TRY(type_complete(outer->type, &type));
	for (size_t i = 0; i < type->body.member_count; i++) {
		struct type_member member = member_within(outer, type->body.members[i]);

		if (string_equals(member.name, search->names.wanted)) {
			note_match(search, member);
			return nullptr;
		}
		if (member.name)
			suggestions_offer(&search->names, member.name);
		else if (!member.is_base && type_is_aggregate(member.type))
			TRY(search_within(search, &member, depth + 1));
	}
	if (search->matches > matches_before)
		return nullptr;
	for (size_t i = 0; i < type->body.member_count; i++) {
		struct type_member member = member_within(outer, type->body.members[i]);

		/* A base from a library without debuginfo must not hide the others. */
		if (member.is_base)
			TRY(error_tolerate(search_within(search, &member, depth + 1)));
	}
	return nullptr;
}

struct sonde_error *type_find_member(const struct type *type, const char *name,
				     struct type_member *member)
{
	struct member_search search = { .names.wanted = name };
	AUTO_TEXT struct text spelling = {};

	if (type_is_aggregate(type))
		TRY(search_within(&search, &(struct type_member){ .type = type }, 0));
	if (search.matches == 1) {
		*member = search.found;
		return nullptr;
	}
	type_spell(type, &spelling);
	TRY(text_check(&spelling));
	if (search.matches)
		return sonde_error_new(SONDE_ERROR_TYPE, "%s inherits more than one member '%s'",
				       text_string(&spelling), name);
	return suggestions_hint(&search.names,
				sonde_error_new(SONDE_ERROR_NO_VARIABLE, "%s has no member '%s'",
						text_string(&spelling), name));
}

#define SCALAR(type_kind, type_name, bytes, has_sign) \
	{ .kind = (type_kind), .name = (type_name), .size = (bytes), .is_signed = (has_sign) }

static const struct type builtins[] = {
	/* type_integer() counts on the order of the first eight. */
	SCALAR(TYPE_INTEGER, "u8", 1, false),
	SCALAR(TYPE_INTEGER, "s8", 1, true),
	SCALAR(TYPE_INTEGER, "u16", 2, false),
	SCALAR(TYPE_INTEGER, "s16", 2, true),
	SCALAR(TYPE_INTEGER, "u32", 4, false),
	SCALAR(TYPE_INTEGER, "s32", 4, true),
	SCALAR(TYPE_INTEGER, "u64", 8, false),
	SCALAR(TYPE_INTEGER, "s64", 8, true),
	SCALAR(TYPE_VOID, "void", 0, false),
	SCALAR(TYPE_BOOL, "bool", 1, false),
	SCALAR(TYPE_BOOL, "_Bool", 1, false),
	SCALAR(TYPE_CHAR, "char", 1, true),
	SCALAR(TYPE_CHAR, "signed char", 1, true),
	SCALAR(TYPE_CHAR, "unsigned char", 1, false),
	SCALAR(TYPE_INTEGER, "short", 2, true),
	SCALAR(TYPE_INTEGER, "unsigned short", 2, false),
	SCALAR(TYPE_INTEGER, "int", 4, true),
	SCALAR(TYPE_INTEGER, "signed", 4, true),
	SCALAR(TYPE_INTEGER, "unsigned", 4, false),
	SCALAR(TYPE_INTEGER, "unsigned int", 4, false),
	SCALAR(TYPE_INTEGER, "long", 8, true),
	SCALAR(TYPE_INTEGER, "unsigned long", 8, false),
	SCALAR(TYPE_INTEGER, "long long", 8, true),
	SCALAR(TYPE_INTEGER, "unsigned long long", 8, false),
	SCALAR(TYPE_FLOAT, "float", 4, true),
	SCALAR(TYPE_FLOAT, "double", 8, true),
};

const struct type *type_integer(uint64_t size, bool is_signed)
{
	return &builtins[2 * __builtin_ctzll(size | 8) + is_signed];
}

const struct type *type_builtin(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(builtins); i++)
		if (string_equals(builtins[i].name, name))
			return &builtins[i];
	return nullptr;
}

static const struct type *derive(struct arena *arena, struct type type)
{
	if (!type.target)
		return nullptr;
	type.language = type.target->language;
	return arena_copy(arena, &type, sizeof(type));
}

const struct type *type_pointer_to(struct arena *arena, const struct type *target)
{
	return derive(arena, (struct type){ .kind = TYPE_POINTER, .size = 8, .target = target });
}

const struct type *type_array_of(struct arena *arena, const struct type *element, uint64_t length)
{
	struct type array = {
		.kind = TYPE_ARRAY, .has_length = true, .length = length, .target = element
	};

	if (element && ckd_mul(&array.size, element->size, length))
		array.size = 0;
	return derive(arena, array);
}

const struct type *type_qualified(struct arena *arena, const struct type *target,
				  const char *qualifier)
{
	if (!target)
		return nullptr;
	return derive(arena, (struct type){ .kind = TYPE_QUALIFIED,
					    .name = qualifier,
					    .size = target->size,
					    .is_signed = target->is_signed,
					    .target = target });
}

const char *type_name_without_keyword(const char *name, enum type_kind *kind)
{
	static const struct {
		const char *keyword;
		enum type_kind kind;
	} keywords[] = {
		{ "struct ", TYPE_STRUCT },
		{ "class ", TYPE_STRUCT },
		{ "union ", TYPE_UNION },
		{ "enum ", TYPE_ENUM },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++) {
		if (starts_with(name, keywords[i].keyword)) {
			*kind = keywords[i].kind;
			return name + strlen(keywords[i].keyword);
		}
	}
	*kind = TYPE_VOID;
	return name;
}
