/* What kallsyms tells: the images that have no file, and which module a name is in. */
#include <fnmatch.h>

#include "probe/kernel/kernel.h"
#include "tracefs/running.h"

/* Where addresses are hidden, symbols are put this far apart: more than any object's size. */
static constexpr uint64_t MADE_UP_SPACING = UINT64_C(1) << 28;
static constexpr uint64_t MADE_UP_BASE = 0xffff000000000000;

static struct sonde_error *need_kallsyms(struct kernel_target *kernel)
{
	if (!kernel->kallsyms_read) {
		kallsyms_free(&kernel->kallsyms);
		TRY(kallsyms_read(&kernel->kallsyms));
	}
	kernel->kallsyms_read = true;
	return nullptr;
}

struct sonde_error *list_loaded_modules(struct kernel_target *kernel)
{
	if (kernel->modules_listed || !kernel->is_running)
		return nullptr;
	kernel->loaded_modules.count = 0;
	TRY(running_modules(&kernel->base.arena, &kernel->loaded_modules));
	VEC_SORT(&kernel->loaded_modules, compare_strings);
	kernel->modules_listed = true;
	return nullptr;
}

/* kallsyms gives the linker's labels, and the padding before functions, the type of code. */
static bool is_label(const char *name)
{
	static const char *const labels[] = { "_text", "_stext", "_etext", "_sinittext",
					      "_einittext" };

	if (name[0] != '_')
		return name[0] == '$';
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		if (string_equals(name, labels[i]))
			return true;
	return starts_with(name, "__pfx_") || starts_with(name, "__cfi_") ||
	       ends_with(name, "_text_start") || ends_with(name, "_text_end");
}

static enum symbol_kind kind_of(const struct kernel_symbol *symbol)
{
	if (!kernel_symbol_is_code(symbol))
		return SYMBOL_OBJECT;
	return is_label(symbol->name) ? SYMBOL_OTHER : SYMBOL_FUNCTION;
}

static int compare_symbol_addresses(const void *a, const void *b)
{
	return COMPARE(((const struct symbol *)a)->address, ((const struct symbol *)b)->address);
}

/* As the kernel has it, a symbol reaches up to the next one. */
static void set_sizes(struct symbol_vec *symbols)
{
	uint64_t next = 0;

	for (size_t i = symbols->count; i-- > 0;) {
		struct symbol *symbol = &symbols->items[i];

		if (i + 1 < symbols->count && symbol[1].address > symbol->address)
			next = symbol[1].address;
		if (symbol->kind != SYMBOL_OTHER)
			symbol->size = next ? next - symbol->address : MADE_UP_SPACING;
	}
}

/* Takes KASLR out of the core's addresses, which then hold for every boot and give nothing away. */
static void move_to_fixed_base(struct symbol_vec *symbols)
{
	uint64_t start = 0;

	VEC_FOR_EACH(symbol, symbols)
		if (string_equals(symbol->name, "_stext"))
			start = symbol->address;
	/* The small addresses are the offsets of per-CPU variables. */
	VEC_FOR_EACH(symbol, symbols)
		if (symbol->address > UINT32_MAX)
			symbol->address += MADE_UP_BASE - start;
}

struct listing {
	struct kernel_target *kernel;
	const struct image *image;
};

static struct sonde_error *list_symbols(void *context, struct symbol_vec *symbols)
{
	const struct listing *listing = context;
	const struct image *image = listing->image;

	TRY(need_kallsyms(listing->kernel));
	if (listing->kernel->kallsyms.hides_addresses != image->hides_addresses)
		return sonde_error_new(SONDE_ERROR_BUSY,
				       "kptr_restrict has just changed: try again");
	VEC_FOR_EACH(listed, &listing->kernel->kallsyms.symbols) {
		struct symbol symbol = { .name = listed->name, .address = listed->address };

		/* A per-CPU variable's address is its offset, which must not be made up. */
		if (!string_equals(listed->module, image->module) ||
		    (image->hides_addresses && strchr("aA", listed->type)))
			continue;
		symbol.kind = kind_of(listed);
		symbol.is_global = listed->type >= 'A' && listed->type <= 'Z';
		if (image->hides_addresses)
			symbol.address = MADE_UP_BASE + symbols->count * MADE_UP_SPACING;
		TRY(VEC_PUSH(symbols, symbol));
	}
	if (image->module)
		VEC_SORT(symbols, compare_symbol_addresses);
	else
		move_to_fixed_base(symbols);
	set_sizes(symbols);
	return nullptr;
}

const char *image_cache_inputs(const struct image *image)
{
	return image->hides_addresses ? "layout 1, in order" : "layout 1, at true distances";
}

struct sonde_error *image_from_kallsyms(struct kernel_target *kernel, const char *build_id,
					struct image *image)
{
	struct listing listing = { kernel, image };
	struct symbol_source source = {
		.name = image->module,
		.kind = BINARY_MODULE,
		.arch = kernel->base.arch,
		.build_id = build_id,
		.list = list_symbols,
		.context = &listing,
	};
	uint64_t start;

	TRY(kallsyms_address_of("_stext", &start));
	image->from_kallsyms = true;
	image->hides_addresses = !start;
	if (!image->module) {
		source.kind = BINARY_KERNEL;
		source.name =
			arena_printf(&kernel->base.arena, "vmlinux-%s", kernel->files.release);
		TRY_ALLOC(source.name);
		source.inputs = image_cache_inputs(image);
	}
	return binary_from_symbols(&source, &kernel->base.search, &image->binary);
}

/* For each symbol of a loaded module: its name, then a letter for its kind and its module. */
static struct sonde_error *write_module_symbols(void *context, struct text *bytes)
{
	struct kernel_target *kernel = context;
	const struct string_vec *loaded = &kernel->loaded_modules;
	AUTO(kallsyms_free) struct kallsyms own = {};
	const struct kallsyms *kallsyms = kernel->kallsyms_read ? &kernel->kallsyms : &own;
	const char *last = nullptr;
	size_t modules = 0;
	bool is_loaded = false;

	if (!kernel->kallsyms_read)
		TRY(kallsyms_read_modules(&own));
	/* A module's symbols are listed together. Generated code is listed as if in a module. */
	VEC_FOR_EACH(symbol, &kallsyms->symbols) {
		if (symbol->module && !string_equals(symbol->module, last)) {
			last = symbol->module;
			is_loaded = bsearch(&last, loaded->items, loaded->count, sizeof(last),
					    compare_strings);
			modules += is_loaded;
		}
		if (!is_loaded || kind_of(symbol) == SYMBOL_OTHER)
			continue;
		text_add_bytes(bytes, symbol->name, strlen(symbol->name) + 1);
		text_add_char(bytes, kernel_symbol_is_code(symbol) ? 't' : 'd');
		text_add_bytes(bytes, last, strlen(last) + 1);
	}
	kernel->modules_changed = modules != loaded->count;
	return text_check(bytes);
}

static struct sonde_error *write_if_unchanged(void *context, struct text *bytes)
{
	const struct kernel_target *kernel = context;

	TRY(write_module_symbols(context, bytes));
	return kernel->modules_changed ? sonde_error_new(SONDE_ERROR_STOPPED, "a module has gone")
				       : nullptr;
}

/* Names without addresses depend only on the builds that are loaded, so they can be cached. */
static struct sonde_error *load_module_symbols(struct kernel_target *kernel)
{
	AUTO_TEXT struct text builds = {};
	bool has_builds = true;
	struct image *core;
	const void *bytes = nullptr;
	size_t size = 0;

	VEC_FOR_EACH(name, &kernel->loaded_modules) {
		const char *build_id;

		TRY(running_build_id(*name, &kernel->base.arena, &build_id));
		has_builds &= build_id != nullptr;
		text_printf(&builds, "%s %s\n", *name, build_id ? build_id : "");
	}
	TRY(text_check(&builds));
	TRY(image_of_core(kernel, &core));
	struct derivation names = { "modules", 1, text_string(&builds), write_if_unchanged,
				    kernel };
	if (has_builds && !kernel->kallsyms_read)
		TRY(error_tolerate(binary_cached_blob(core->binary, &names, &bytes, &size)));
	if (!bytes) {
		AUTO_TEXT struct text fresh = {};

		TRY(write_module_symbols(kernel, &fresh));
		TRY_ALLOC(bytes = text_keep(&fresh, &kernel->base.arena));
		size = fresh.length;
	}
	kernel->module_symbols = cursor_over(bytes, size);
	return nullptr;
}

/* *symbols is empty where no module is loaded. */
static struct sonde_error *need_module_symbols(struct kernel_target *kernel, struct cursor *symbols)
{
	TRY(list_loaded_modules(kernel));
	if (kernel->loaded_modules.count && !kernel->module_symbols.start)
		TRY(load_module_symbols(kernel));
	*symbols = kernel->module_symbols;
	return nullptr;
}

static bool next_module_symbol(struct cursor *symbols, struct kernel_symbol *symbol)
{
	if (!cursor_left(symbols))
		return false;
	symbol->name = cursor_string(symbols);
	symbol->type = (char)cursor_u8(symbols);
	symbol->module = cursor_string(symbols);
	return true;
}

static bool is_function_or_clone(const char *name, const char *function)
{
	return starts_with(name, function) && strchr(".", name[strlen(function)]);
}

struct sonde_error *modules_defining(struct kernel_target *kernel, const char *pattern,
				     struct string_vec *modules)
{
	bool has_wildcards = is_glob(pattern);
	struct kernel_symbol symbol;
	struct cursor symbols;
	const char *last = nullptr;

	TRY(need_module_symbols(kernel, &symbols));
	while (next_module_symbol(&symbols, &symbol)) {
		if (symbol.type != 't' || string_equals(symbol.module, last) ||
		    !(has_wildcards ? fnmatch(pattern, symbol.name, 0) == 0
				    : is_function_or_clone(symbol.name, pattern)))
			continue;
		last = symbol.module;
		TRY(VEC_PUSH(modules, last));
	}
	VEC_SORT(modules, compare_strings);
	return nullptr;
}

struct sonde_error *other_module_defines(struct kernel_target *kernel, const char *except,
					 const char *name, bool *defines)
{
	struct kernel_symbol symbol;
	struct cursor symbols;

	*defines = false;
	TRY(need_module_symbols(kernel, &symbols));
	while (!*defines && next_module_symbol(&symbols, &symbol))
		*defines =
			string_equals(symbol.name, name) && !string_equals(symbol.module, except);
	return nullptr;
}
