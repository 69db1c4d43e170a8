#include "dwarf/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

/* Back references let a short symbol stand for gigabytes of text. */
enum { LONGEST_DEMANGLED_NAME = 1 << 16 };

struct demangled {
	struct text *text;
	size_t start;
	size_t length;
	jmp_buf too_long;
};

bool is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

static void add_part(const char *bytes, size_t length, void *context)
{
	struct demangled *out = context;

	/* The demangler has no other way to stop, and keeps its state on the stack. */
	out->length += length;
	if (out->length > LONGEST_DEMANGLED_NAME)
		longjmp(out->too_long, 1);
	text_add_bytes(out->text, bytes, length);
}

/* Rust's older scheme is valid C++ too, but ends with a hash: 17h, sixteen digits and E. */
static bool may_be_rust(const char *stem)
{
	return stem[1] == 'R' || (stem[2] == 'N' && strstr(stem, "17h"));
}

static bool run_demanglers(struct demangled *out, const char *stem, int options)
{
	if (setjmp(out->too_long))
		return false;
	if (may_be_rust(stem) && rust_demangle_callback(stem, options, add_part, out))
		return true;
	out->text->length = out->start;
	return cplus_demangle_v3_callback(stem, options, add_part, out);
}

static bool add_demangled_stem(struct text *text, const char *stem, enum demangle_style style)
{
	int options = DMGL_ANSI | (style == DEMANGLE_SIGNATURE ? DMGL_PARAMS | DMGL_RET_DROP : 0);
	struct demangled out = { .text = text, .start = text->length };

	if (run_demanglers(&out, stem, options))
		return true;
	text->length = out.start;
	return false;
}

void text_add_demangled(struct text *text, const char *name, enum demangle_style style)
{
	if (is_mangled(name)) {
		AUTO_FREE char *stem = strndup(name, symbol_stem_length(name));

		if (!stem)
			text->failed = true;
		if (!stem || add_demangled_stem(text, stem, style))
			return;
	}
	text_add(text, name);
}

const char *demangle(struct arena *arena, const char *name, enum demangle_style style)
{
	AUTO_TEXT struct text text = {};

	if (!is_mangled(name))
		return name;
	text_add_demangled(&text, name, style);
	return text_keep(&text, arena);
}

static bool is_word(const char *start, size_t length, const char *word)
{
	return strlen(word) == length && memcmp(start, word, length) == 0;
}

static bool is_clone_word(const char *start, size_t length)
{
	static const char *const words[] = { "cold",	   "constprop",	  "isra",
					     "llvm",	   "part",	  "lto_priv",
					     "localalias", "specialized", "__uniq" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (is_word(start, length, words[i]))
			return true;
	return false;
}

/* Only known words count, as Go's names have dots too: main.work, main.init.0. */
size_t symbol_stem_length(const char *name)
{
	size_t stem = strlen(name), end = stem;

	for (const char *dot; (dot = memrchr(name, '.', end)) && dot != name;) {
		size_t length = end - (size_t)(dot + 1 - name);

		end = (size_t)(dot - name);
		if (is_clone_word(dot + 1, length))
			stem = end;
		else if (!isdigit((unsigned char)dot[1]))
			break;
	}
	return stem;
}

bool symbol_resumes_coroutine(const char *name)
{
	static const char *const endings[] = { ".actor", ".resume", ".destroy", ".cleanup" };

	if (!name || !is_mangled(name) || !strchr(name, '.'))
		return false;
	size_t length = symbol_stem_length(name);
	const char *dot = memrchr(name, '.', length);
	for (size_t i = 0; dot && i < ARRAY_SIZE(endings); i++)
		if (is_word(dot, length - (size_t)(dot - name), endings[i]))
			return true;
	return dot && starts_with(dot, ".__await_suspend_wrapper__");
}

bool symbol_is_piece(const char *name)
{
	const char *suffixes = name + symbol_stem_length(name);

	return strstr(suffixes, ".cold") || strstr(suffixes, ".part.") ||
	       symbol_resumes_coroutine(name);
}
