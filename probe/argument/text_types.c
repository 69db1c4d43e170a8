#include "probe/argument/text_types.h"

static const struct type character = { .kind = TYPE_CHAR, .name = "char", .size = 1 };
const struct type open_string = { .kind = TYPE_ARRAY, .target = &character };
const struct type string_pointer = { .kind = TYPE_POINTER, .size = 8, .target = &character };

bool is_plain_char(const struct type *type)
{
	return type->kind == TYPE_CHAR && type->size == 1 && string_equals(type->name, "char");
}

bool is_text_pointer(const struct type *type)
{
	bool is_const = false;

	if (type->kind != TYPE_POINTER)
		return false;
	for (type = type->target; type->kind == TYPE_QUALIFIED; type = type->target)
		is_const |= string_equals(type->name, "const");
	return is_plain_char(type_underlying(type)) ||
	       (is_const && type->kind == TYPE_CHAR && string_equals(type->name, "unsigned char"));
}

struct string_class {
	const char *name; /* a template's is the start of it, up to the second argument */
	const char *length[2];
	enum language language;
};

/* The text is at the first pointer in each. Rust has renamed what lies around it many times. */
static const struct string_class string_classes[] = {
	{ "std::__cxx11::basic_string<char,", { "_M_string_length" }, LANGUAGE_CXX },
	{ "std::basic_string_view<char,", { "_M_len" }, LANGUAGE_CXX },
	{ "&str", { "length" }, LANGUAGE_RUST },
	{ "&mut str", { "length" }, LANGUAGE_RUST },
	{ "alloc::string::String", { "vec", "len" }, LANGUAGE_RUST },
	{ "string", { "len" }, LANGUAGE_GO },
};

static const struct string_class *string_class_of(const struct type *type)
{
	if (type->kind != TYPE_STRUCT || !type->name)
		return nullptr;
	for (size_t i = 0; i < ARRAY_SIZE(string_classes); i++) {
		const struct string_class *class = &string_classes[i];

		if (class->language == type->language &&
		    (ends_with(class->name, ",")
			     ? starts_with(type->name, class->name) && ends_with(type->name, ">")
			     : string_equals(type->name, class->name)))
			return class;
	}
	return nullptr;
}

bool is_counted_text(const struct type *type)
{
	return string_class_of(type) != nullptr;
}

enum { DEEPEST_WRAPPING = 8, MOST_MEMBERS_SEEN = 64 };

struct pointer_search {
	size_t members_seen;
	bool found;
	uint64_t bit_offset;
};

static struct sonde_error *find_pointer(const struct type *type, uint64_t bit_offset, size_t depth,
					struct pointer_search *search)
{
	if (type_underlying(type)->kind == TYPE_POINTER) {
		search->found = true;
		search->bit_offset = bit_offset;
	}
	if (!type_is_aggregate(type) || !type->size || depth == DEEPEST_WRAPPING)
		return nullptr;
	TRY(type_complete(type, &type));
	for (size_t i = 0; i < type->body.member_count && !search->found; i++) {
		const struct type_member *member = &type->body.members[i];

		if (!member->elsewhere && search->members_seen++ < MOST_MEMBERS_SEEN)
			TRY(find_pointer(member->type, bit_offset + member->bit_offset, depth + 1,
					 search));
	}
	return nullptr;
}

struct sonde_error *counted_text_parts(const struct type *type, struct counted_text *parts)
{
	const struct string_class *class = string_class_of(type);
	struct type_member member = { .type = type };
	struct pointer_search search = {};

	/* clang leaves its definition to libstdc++'s debuginfo, but the ABI fixes it. */
	if (class == &string_classes[0]) {
		*parts = (struct counted_text){ 0, 64 };
		return nullptr;
	}
	*parts = (struct counted_text){};
	for (size_t i = 0; i < ARRAY_SIZE(class->length) && class->length[i]; i++) {
		TRY(type_find_member(member.type, class->length[i], &member));
		parts->length_bit_offset += member.bit_offset;
	}
	TRY(find_pointer(type, 0, 0, &search));
	parts->pointer_bit_offset = search.bit_offset;
	return search.found
		       ? nullptr
		       : sonde_error_new(SONDE_ERROR_TYPE, "'%s' holds no pointer", type->name);
}
