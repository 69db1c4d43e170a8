/*
 * A name is a path of components, each a word with optional <arguments> and (parameters). Users,
 * compilers and the demangler spell types in different ways ("const char *", "char const*",
 * "long int"), so types are compared by what their words add up to.
 */
#include "dwarf/function_name.h"

#include <ctype.h>
#include <fnmatch.h>

enum { MAX_COMPONENTS = 32 };

struct slice {
	const char *start; /* NULL if the part is absent */
	const char *end;
};

struct component {
	struct slice word;
	struct slice arguments;
	struct slice parameters;
	bool is_const;
};

struct path {
	struct component components[MAX_COMPONENTS];
	size_t count;
	bool is_rooted;
};

static size_t length_of(struct slice slice)
{
	return (size_t)(slice.end - slice.start);
}

static bool slice_is(struct slice slice, const char *text)
{
	return length_of(slice) == strlen(text) && memcmp(slice.start, text, strlen(text)) == 0;
}

static bool slice_starts_with(struct slice slice, const char *prefix)
{
	return length_of(slice) >= strlen(prefix) &&
	       memcmp(slice.start, prefix, strlen(prefix)) == 0;
}

static bool is_word_char(char character)
{
	return isalnum((unsigned char)character) || character == '_' || character & 0x80;
}

/* Just past the bracket that closes the one at start. */
static const char *skip_group(const char *start, const char *end)
{
	size_t depth = 0;

	for (const char *next = start; next < end; next++) {
		if (strchr("<([{", *next))
			depth++;
		else if (strchr(">)]}", *next) && !(*next == '>' && next[-1] == '-') && !--depth)
			return next + 1;
	}
	return end;
}

static struct slice take_group(struct slice *rest)
{
	struct slice inside = { rest->start + 1, skip_group(rest->start, rest->end) };

	rest->start = inside.end;
	inside.end -= inside.end > inside.start;
	return inside;
}

static void skip_blanks(struct slice *rest)
{
	while (rest->start < rest->end && *rest->start == ' ')
		rest->start++;
}

/* What follows the word "operator": a symbol, or new, delete or a type. */
static void skip_operator(struct slice *rest)
{
	static const char *const bracketed[] = { "()", "[]", "<=>", "<<=", "<<", "<=", "<" };

	skip_blanks(rest);
	for (size_t i = 0; i < ARRAY_SIZE(bracketed); i++) {
		if (slice_starts_with(*rest, bracketed[i])) {
			rest->start += strlen(bracketed[i]);
			return;
		}
	}
	bool is_symbol = rest->start < rest->end && !is_word_char(*rest->start);
	while (rest->start < rest->end && !strchr(is_symbol ? "(< " : "(", *rest->start))
		rest->start++;
}

static struct slice take_word(struct slice *rest)
{
	struct slice word = *rest;

	if (slice_starts_with(*rest, "operator") && length_of(*rest) > strlen("operator") &&
	    !is_word_char(rest->start[strlen("operator")])) {
		rest->start += strlen("operator");
		skip_operator(rest);
	} else if (rest->start < rest->end && strchr("({[", *rest->start)) {
		(void)take_group(rest);
	} else {
		while (rest->start < rest->end && !strchr("<([ ", *rest->start) &&
		       !slice_starts_with(*rest, "::"))
			rest->start++;
	}
	word.end = rest->start;
	return word;
}

static struct component take_component(struct slice *rest)
{
	struct component component = { .word = take_word(rest) };

	while (rest->start < rest->end) {
		/* Rust's turbofish */
		if (slice_starts_with(*rest, "::<"))
			rest->start += 2;
		else if (slice_starts_with(*rest, "::"))
			break;
		component.is_const |= slice_starts_with(*rest, "const");
		if (*rest->start == '<')
			component.arguments = take_group(rest);
		else if (*rest->start == '(')
			component.parameters = take_group(rest);
		else if (*rest->start == '[')
			(void)take_group(rest); /* [abi:cxx11] */
		else
			rest->start++;
	}
	return component;
}

/* Of too long a path, the last components are kept. */
static void add_components(struct path *path, struct slice rest)
{
	while (rest.start < rest.end) {
		if (slice_starts_with(rest, "::")) {
			path->is_rooted |= !path->count;
			rest.start += 2;
		}
		if (path->count == MAX_COMPONENTS)
			memmove(path->components, path->components + 1,
				--path->count * sizeof(struct component));
		path->components[path->count++] = take_component(&rest);
	}
}

static const char *find_outside_groups(struct slice slice, const char *text)
{
	while (slice.start < slice.end && !slice_starts_with(slice, text))
		slice.start =
			*slice.start == '<' ? skip_group(slice.start, slice.end) : slice.start + 1;
	return slice.start < slice.end ? slice.start : nullptr;
}

/* A method of a Rust trait has two paths. Any other function has the same twice. */
struct paths {
	struct path by_type;
	struct path by_trait;
};

/* "<Type as Trait>::f", "<Type>::f", "module::<impl Trait for Type>::f" or "...<impl Type>::f". */
static void parse_name(const char *name, struct paths *paths)
{
	const char *impl = name[0] == '<' ? name : strstr(name, "<impl ");
	struct slice rest = { impl ?: name, name + strlen(name) };

	paths->by_type = (struct path){};
	paths->by_trait = (struct path){};
	if (impl) {
		struct slice type = take_group(&rest);

		type.start += slice_starts_with(type, "impl ") ? strlen("impl ") : 0;
		struct slice trait = type;
		const char *as = find_outside_groups(type, " as ");
		const char *for_ = find_outside_groups(type, " for ");
		if (as) {
			type.end = as;
			trait.start = as + strlen(" as ");
		} else if (for_) {
			trait.end = for_;
			type.start = for_ + strlen(" for ");
		}
		add_components(&paths->by_type, type);
		add_components(&paths->by_trait, trait);
	}
	add_components(&paths->by_type, rest);
	add_components(&paths->by_trait, rest);
}

/* The words of a type up to the next punctuation, whatever their order. */
struct specifiers {
	struct slice name; /* without its scopes */
	uint8_t longs;
	bool is_const, is_volatile, is_unsigned, is_short;
};

static void add_specifier(struct specifiers *specifiers, struct slice word)
{
	if (slice_is(word, "const"))
		specifiers->is_const = true;
	else if (slice_is(word, "volatile"))
		specifiers->is_volatile = true;
	else if (slice_is(word, "unsigned"))
		specifiers->is_unsigned = true;
	else if (slice_is(word, "short"))
		specifiers->is_short = true;
	else if (slice_is(word, "long"))
		specifiers->longs++;
	else
		specifiers->name = word;
}

/* The library's strings go by their typedefs, and other templates may go without arguments. */
static void simplify_name(struct specifiers *specifiers, struct slice *rest)
{
	struct slice *name = &specifiers->name;

	if (name->start && slice_starts_with(*name, "basic_string") &&
	    slice_starts_with(*rest, "<char,")) {
		name->start += strlen("basic_");
		(void)take_group(rest);
	}
	/* The demangler gives numbers their suffixes: 4ul. */
	while (name->start && isdigit((unsigned char)*name->start) && strchr("ul", name->end[-1]))
		name->end--;
}

static struct specifiers take_specifiers(struct slice *rest)
{
	struct specifiers specifiers = {};

	while (rest->start < rest->end) {
		struct slice word = { rest->start, rest->start };

		while (word.end < rest->end && is_word_char(*word.end))
			word.end++;
		if (word.end == word.start && !strchr(" :", *word.start))
			break;
		rest->start = MAX(word.end, word.start + 1);
		if (word.end > word.start)
			add_specifier(&specifiers, word);
		simplify_name(&specifiers, rest);
	}
	if (specifiers.name.start && slice_is(specifiers.name, "int") &&
	    (specifiers.longs || specifiers.is_short || specifiers.is_unsigned))
		specifiers.name = (struct slice){};
	return specifiers;
}

static bool same_specifiers(struct specifiers a, struct specifiers b)
{
	return a.longs == b.longs && a.is_const == b.is_const && a.is_volatile == b.is_volatile &&
	       a.is_unsigned == b.is_unsigned && a.is_short == b.is_short &&
	       length_of(a.name) == length_of(b.name) &&
	       (!length_of(a.name) || memcmp(a.name.start, b.name.start, length_of(a.name)) == 0);
}

static char peek(struct slice slice)
{
	if (slice.start < slice.end)
		return *slice.start;
	return '\0';
}

/* Where written closes a list of template arguments early, the rest are defaults. */
static void skip_default_arguments(struct slice written, struct slice *actual)
{
	if (peek(written) != '>' || peek(*actual) != ',')
		return;
	actual->start = find_outside_groups(*actual, ">") ?: actual->end;
}

static bool same_types(struct slice written, struct slice actual)
{
	for (;; written.start++, actual.start++) {
		if (!same_specifiers(take_specifiers(&written), take_specifiers(&actual)))
			return false;
		skip_default_arguments(written, &actual);
		if (peek(written) != peek(actual))
			return false;
		if (!peek(written))
			return true;
	}
}

/* "operator ==" is "operator==". */
static bool same_word(struct slice a, struct slice b)
{
	for (;; a.start++, b.start++) {
		skip_blanks(&a);
		skip_blanks(&b);
		if (!peek(a) || peek(a) != peek(b))
			return peek(a) == peek(b);
	}
}

static bool same_arguments(struct slice written, struct slice actual)
{
	for (const char *comma = actual.start; comma;
	     comma = find_outside_groups((struct slice){ comma + 1, actual.end }, ","))
		if (same_types(written, (struct slice){ actual.start, comma }))
			return true;
	return same_types(written, actual);
}

/* std::string is basic_string<char, ...>, and std::ostream basic_ostream<char, ...>. */
static bool is_library_typedef(struct slice word, const struct component *actual)
{
	struct slice rest = actual->word;

	if (!slice_starts_with(rest, "basic_") || !actual->arguments.start ||
	    !slice_starts_with(actual->arguments, "char,"))
		return false;
	rest.start += strlen("basic_");
	return same_word(word, rest);
}

static bool component_matches(const struct component *written, const struct component *actual)
{
	struct slice parameters = written->parameters;

	if (!same_word(written->word, actual->word) && !is_library_typedef(written->word, actual))
		return false;
	if (written->arguments.start &&
	    (!actual->arguments.start || !same_arguments(written->arguments, actual->arguments)))
		return false;
	if (!parameters.start)
		return true;
	if (slice_is(parameters, "void"))
		parameters.end = parameters.start;
	return actual->parameters.start && same_types(parameters, actual->parameters) &&
	       (!written->is_const || actual->is_const);
}

/* Scopes that the programmer does not write. */
static bool is_implied(struct slice word)
{
	return slice_is(word, "(anonymous namespace)") || slice_is(word, "__cxx11") ||
	       slice_is(word, "__1") || slice_is(word, "_V2");
}

static bool path_ends_with(const struct path *actual, const struct path *written)
{
	size_t left = actual->count;

	for (size_t i = written->count; i > 0; i--, left--) {
		const struct component *component = &written->components[i - 1];

		while (left && !component_matches(component, &actual->components[left - 1]) &&
		       left < actual->count && is_implied(actual->components[left - 1].word))
			left--;
		if (!left || !component_matches(component, &actual->components[left - 1]))
			return false;
	}
	while (left && is_implied(actual->components[left - 1].word))
		left--;
	return written->count && !(written->is_rooted && left);
}

bool function_name_matches(const char *written, const char *name)
{
	struct paths wanted, actual;

	if (strcmp(written, name) == 0)
		return true;
	parse_name(written, &wanted);
	parse_name(name, &actual);
	bool by_type = path_ends_with(&actual.by_type, &wanted.by_type);
	bool by_trait = path_ends_with(&actual.by_trait, &wanted.by_trait);
	return written[0] == '<' && strstr(written, " as ") ? by_type && by_trait
							    : by_type || by_trait;
}

void function_name_base(const char *name, struct text *base)
{
	struct paths paths;

	parse_name(name, &paths);
	/* Go's names stand whole: main.(*T).M. */
	if (!paths.by_type.count || strstr(name, ".(")) {
		text_add(base, name);
		return;
	}
	struct slice word = paths.by_type.components[paths.by_type.count - 1].word;
	for (const char *next = word.start; next < word.end; next++)
		if (*next != ' ' || (next + 1 < word.end && is_word_char(next[1])))
			text_add_char(base, *next);
}

void function_name_scope(const char *name, struct text *scope)
{
	static const char abbreviated[] =
		"std allocator basic_string basic_istream basic_ostream basic_iostream";
	struct paths paths;

	parse_name(name, &paths);
	if (paths.by_type.count < 2)
		return;
	struct slice word = paths.by_type.components[paths.by_type.count - 2].word;
	for (const char *next = word.start; next < word.end; next++)
		if (!isalnum((unsigned char)*next) && *next != '_')
			return;
	if (!memmem(abbreviated, strlen(abbreviated), word.start, length_of(word)))
		text_add_bytes(scope, word.start, length_of(word));
}

static bool same_without_type_arguments(const char *written, const char *name)
{
	const char *end = name + strlen(name);

	for (; *name; name++, written++) {
		if (*name == '[' && *written != '[')
			name = skip_group(name, end);
		if (*name != *written || !*name)
			break;
	}
	return !*written && (!*name || strcmp(name, ".abi0") == 0);
}

bool go_name_matches(const char *written, const char *name)
{
	for (const char *rest = name;; rest++) {
		if (*rest == *written && same_without_type_arguments(written, rest))
			return true;
		rest = strpbrk(rest, "/[(");
		if (!rest || *rest != '/')
			return false;
	}
}

bool glob_matches_function(const char *glob, const char *name)
{
	struct slice rest = { name, nullptr };

	if (fnmatch(glob, name, 0) == 0)
		return true;
	if (!strchr(name, ':'))
		return false;
	for (rest.end = name + strlen(name); (rest.start = find_outside_groups(rest, "::"));)
		if (fnmatch(glob, rest.start += 2, 0) == 0)
			return true;
	return false;
}
