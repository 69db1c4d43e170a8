/*
 * Between an image's addresses and the kernel's names for them. A place is an anchor and an offset:
 * KASLR moves the core, and the loader each section of a module, but both keep distances within.
 * An anchor's name must be unique, since the kernel takes the first match or refuses.
 */
#include <inttypes.h>

#include "probe/kernel/kernel.h"

#define DUPLICATE_REASON "a duplicate name, and nothing else lets the kernel tell it from its twins"

static struct sonde_error *is_unique(struct binary *binary, const char *name, bool *unique)
{
	struct symbol first;
	size_t count;

	TRY(symbol_called(binary, name, &first, &count));
	*unique = count == 1;
	return nullptr;
}

/* Where _text lies before _stext, as on arm64, kallsyms has it only with KALLSYMS_ALL. */
static struct sonde_error *core_anchor(struct kernel_target *kernel, struct image *core,
				       struct symbol *anchor)
{
	struct symbol text;
	size_t count;

	if (!kernel->core_anchor.name) {
		TRY(symbol_called(core->binary, "_text", &text, &count));
		TRY(symbol_called(core->binary, "_stext", &kernel->core_anchor, &count));
		if (text.name && text.address == kernel->core_anchor.address)
			kernel->core_anchor = text;
	}
	*anchor = kernel->core_anchor;
	return nullptr;
}

/* anchor->name is NULL unless the symbol that covers address has a unique name. */
static struct sonde_error *own_anchor(struct image *image, uint64_t address, struct symbol *anchor)
{
	bool unique = false;

	TRY(binary_symbol_at(image->binary, address, anchor));
	if (anchor->name)
		TRY(is_unique(image->binary, anchor->name, &unique));
	if (!unique)
		anchor->name = nullptr;
	return nullptr;
}

/* Whether a fetch, which cannot name a module, is sure to mean this symbol of one. */
static struct sonde_error *is_unique_everywhere(struct kernel_target *kernel, struct image *module,
						const char *name, bool *unique)
{
	struct image *core;
	struct symbol first;
	size_t in_core;
	bool in_others = false;

	TRY(is_unique(module->binary, name, unique));
	TRY(image_of_core(kernel, &core));
	if (!*unique || !core) {
		*unique = false;
		return nullptr;
	}
	TRY(symbol_called(core->binary, name, &first, &in_core));
	/* A module that has only just been loaded is searched before the others. */
	if (module->is_loaded)
		TRY(other_module_defines(kernel, module->module, name, &in_others));
	*unique = !in_core && !in_others;
	return nullptr;
}

static bool can_anchor(struct image *module, const struct symbol *symbol, uint64_t address,
		       bool for_data)
{
	struct section section;

	if (symbol->kind == SYMBOL_OTHER || strpbrk(symbol->name, "+-:$ "))
		return false;
	if (symbol->address <= address && address - symbol->address < symbol->size)
		return true;
	/* Without the file, sections are unknown; but a module's code is laid out in one piece. */
	if (module->from_kallsyms)
		return !for_data && !module->hides_addresses && symbol->kind == SYMBOL_FUNCTION &&
		       symbol->address <= address;
	return (for_data || symbol->address <= address) &&
	       binary_section_at(module->binary, address, &section) &&
	       symbol->address - section.address < section.size;
}

/* The symbol that covers address, else the nearest that will do; anchor->name is NULL if none. */
static struct sonde_error *module_anchor(struct kernel_target *kernel, struct image *module,
					 uint64_t address, bool for_data, struct symbol *anchor)
{
	uint64_t least = UINT64_MAX;
	size_t count;

	*anchor = (struct symbol){};
	TRY(binary_symbol_count(module->binary, &count));
	for (size_t i = count; i-- > 0;) {
		struct symbol symbol = binary_symbol(module->binary, i);
		uint64_t distance = symbol.address <= address
					    ? address - symbol.address
					    : UINT32_MAX + symbol.address - address;
		bool unique;

		if (distance >= least || !can_anchor(module, &symbol, address, for_data))
			continue;
		TRY(for_data ? is_unique_everywhere(kernel, module, symbol.name, &unique)
			     : is_unique(module->binary, symbol.name, &unique));
		if (unique) {
			*anchor = symbol;
			least = distance;
		}
	}
	return nullptr;
}

static struct sonde_error *code_anchor(struct kernel_target *kernel, struct image *image,
				       uint64_t address, bool is_return, struct symbol *anchor)
{
	bool needs_own_name =
		image->hides_addresses || (is_return && !kernel->base.features.return_at_offset);

	if (!image->module && !needs_own_name)
		return core_anchor(kernel, image, anchor);
	TRY(own_anchor(image, address, anchor));
	if (anchor->name || needs_own_name)
		return nullptr;
	return module_anchor(kernel, image, address, false, anchor);
}

struct sonde_error *kprobe_place(struct kernel_target *kernel, struct image *image,
				 uint64_t address, bool is_return, struct probe_place *place,
				 const char **reason)
{
	struct symbol anchor;

	TRY(code_anchor(kernel, image, address, is_return, &anchor));
	*place = (struct probe_place){
		.kind = PROBE_KERNEL,
		.is_return = is_return,
		.module = image->module,
		.symbol = anchor.name,
		.offset = address - anchor.address,
	};
	if (!anchor.name)
		*reason = image->hides_addresses ? DUPLICATE_REASON
				  " while kptr_restrict or a lack of privilege hides addresses"
						 : DUPLICATE_REASON;
	return nullptr;
}

static bool holds_address(struct image *module, uint64_t address)
{
	struct section section;

	return module->from_kallsyms || binary_section_at(module->binary, address, &section);
}

static struct sonde_error *data_anchor(struct kernel_target *kernel, struct image *image,
				       uint64_t address, struct symbol *anchor)
{
	*anchor = (struct symbol){};
	if (image->module && holds_address(image, address))
		return module_anchor(kernel, image, address, true, anchor);
	TRY(image_of_core(kernel, &image));
	if (!image)
		return nullptr;
	return image->hides_addresses ? own_anchor(image, address, anchor)
				      : core_anchor(kernel, image, anchor);
}

/* The memory of init sections is handed back, and soon holds something else. */
static bool is_init(struct binary *binary, uint64_t address)
{
	struct section section;

	return binary_section_at(binary, address, &section) && starts_with(section.name, ".init");
}

struct sonde_error *kernel_fetch_global(struct sonde_target *target, const struct site *site,
					uint64_t address, struct text *fetch, const char **reason)
{
	struct kernel_target *kernel = kernel_of(target);
	struct image *image = image_of_binary(kernel, site->binary);
	struct symbol anchor;

	*reason = nullptr;
	TRY(data_anchor(kernel, image, address, &anchor));
	if (is_init(site->binary, address) && !is_init(site->binary, site->point.address))
		*reason = "it is init data, which has been freed";
	else if (!kernel->core)
		*reason =
			"its name may mean a symbol of the kernel: give the kernel's image with -k";
	else if (!anchor.name)
		*reason = "no symbol near it has a name that is unique in the kernel";
	else if (address == anchor.address)
		text_printf(fetch, "@%s", anchor.name);
	else
		text_printf(fetch, "@%s%+" PRId64, anchor.name,
			    (int64_t)(address - anchor.address));
	return text_check(fetch);
}

static struct sonde_error *locate_in(struct image *image, const struct probe_place *place,
				     struct binary **binary, uint64_t *address)
{
	struct symbol anchor;
	size_t count;

	if (!image || *binary)
		return nullptr;
	TRY(symbol_called(image->binary, place->symbol, &anchor, &count));
	/* With made-up addresses, an offset from a label leads nowhere. */
	if (count && !(image->hides_addresses && anchor.kind == SYMBOL_OTHER)) {
		*binary = image->binary;
		*address = anchor.address + place->offset;
	}
	return nullptr;
}

static struct sonde_error *locate_in_module(struct kernel_target *kernel, const char *name,
					    const struct probe_place *place, struct binary **binary,
					    uint64_t *address)
{
	struct image *image = nullptr;

	TRY(error_tolerate(image_of_module(kernel, name, &image)));
	return locate_in(image, place, binary, address);
}

struct sonde_error *kernel_locate(struct sonde_target *target, const struct probe_place *place,
				  struct binary **binary, uint64_t *address)
{
	struct kernel_target *kernel = kernel_of(target);
	AUTO_VEC struct string_vec modules = {};
	struct image *core;

	/* The kernel lists a probe on a bare address with that address hashed. */
	*binary = nullptr;
	if (place->kind != PROBE_KERNEL || !place->symbol)
		return nullptr;
	if (place->module)
		return locate_in_module(kernel, place->module, place, binary, address);
	TRY(image_of_core(kernel, &core));
	TRY(locate_in(core, place, binary, address));
	if (!*binary)
		TRY(modules_defining(kernel, place->symbol, &modules));
	if (modules.count == 1)
		TRY(locate_in_module(kernel, modules.items[0], place, binary, address));
	return nullptr;
}
