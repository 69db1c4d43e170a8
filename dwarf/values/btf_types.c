/* As with DWARF, loading follows the chain of targets, and a body waits for type_complete(). */
#include "dwarf/values/btf_types.h"

#include <errno.h>

#include "base/hash.h"
#include "base/suggest.h"

enum { BUCKET_COUNT = 1 << 15 };

struct loaded_type {
	struct type type;
	struct btf_types *owner;
	const struct btf_type *raw;
	unsigned int chain_length;
	bool has_body;
};

static const struct loaded_type void_type = { .type = { .kind = TYPE_VOID, .name = "void" } };
static const struct loaded_type broken_type = { .type.kind = TYPE_OPAQUE };

DEFINE_AUTO_POINTER(struct btf_types, btf_types_close)

struct sonde_error *btf_types_open(const char *path, struct btf_types *kernel,
				   const struct arch *arch, struct btf_types **opened)
{
	AUTO_POINTER(btf_types_close) struct btf_types *types = calloc(1, sizeof(*types));

	TRY_ALLOC(types);
	types->btf = btf__parse_split(path, kernel ? kernel->btf : nullptr);
	if (!types->btf)
		return sonde_error_from_errno(errno, "cannot read the BTF in %s", path);
	types->kernel = kernel;
	types->arch = arch;
	types->first_id = kernel ? kernel->end_id : 1;
	types->end_id = btf__type_cnt(types->btf);
	TRY_ALLOC(types->loaded =
			  calloc(types->end_id - types->first_id + 1, sizeof(*types->loaded)));
	*opened = TAKE(types);
	return nullptr;
}

void btf_types_close(struct btf_types *types)
{
	if (!types)
		return;
	btf__free(types->btf);
	free(types->loaded);
	arena_free(&types->arena);
	free(types);
}

const char *btf_string(const struct btf_types *types, uint32_t offset)
{
	const char *string = btf__name_by_offset(types->btf, offset);

	return string && string[0] ? string : nullptr;
}

static uint32_t *bucket_of(uint32_t *buckets, const char *name)
{
	return &buckets[hash_bytes(name, strlen(name)) % BUCKET_COUNT];
}

/* libbpf searches by walking all types, which a glob would do for each of its functions. */
static struct sonde_error *index_names(struct btf_types *types)
{
	uint32_t *buckets = ARENA_ARRAY(&types->arena, uint32_t, BUCKET_COUNT);

	types->next_in_bucket =
		ARENA_ARRAY(&types->arena, uint32_t, types->end_id - types->first_id);
	TRY_ALLOC(buckets && types->next_in_bucket);
	for (uint32_t id = types->first_id; id < types->end_id; id++) {
		const char *name = btf_string(types, btf__type_by_id(types->btf, id)->name_off);
		uint32_t *bucket = name ? bucket_of(buckets, name) : nullptr;

		if (bucket) {
			types->next_in_bucket[id - types->first_id] = *bucket;
			*bucket = id;
		}
	}
	types->buckets = buckets;
	return nullptr;
}

struct sonde_error *btf_find(struct btf_types *types, uint32_t kinds, const char *name,
			     struct btf_match *match)
{
	const struct btf_type *found = nullptr;

	*match = (struct btf_match){};
	if (!types->buckets)
		TRY(index_names(types));
	for (uint32_t id = *bucket_of(types->buckets, name); id;
	     id = types->next_in_bucket[id - types->first_id]) {
		const struct btf_type *raw = btf__type_by_id(types->btf, id);

		if (!(kinds >> btf_kind(raw) & 1) || strcmp(btf_string(types, raw->name_off), name))
			continue;
		/* size is also the target of the kinds that have one. */
		match->is_ambiguous |=
			found && (found->info != raw->info || found->size != raw->size);
		match->id = id;
		found = raw;
	}
	return nullptr;
}

static uint32_t kinds_of(enum type_kind kind)
{
	switch (kind) {
	case TYPE_STRUCT:
		return 1U << BTF_KIND_STRUCT;
	case TYPE_UNION:
		return 1U << BTF_KIND_UNION;
	case TYPE_ENUM:
		return 1U << BTF_KIND_ENUM | 1U << BTF_KIND_ENUM64;
	default:
		return 1U << BTF_KIND_TYPEDEF | 1U << BTF_KIND_INT | 1U << BTF_KIND_FLOAT;
	}
}

static struct sonde_error *no_such_type(struct btf_types *types, uint32_t kinds, const char *name)
{
	struct suggestions names = { .wanted = name };

	for (uint32_t id = 1; id < types->end_id; id++) {
		const struct btf_type *raw = btf__type_by_id(types->btf, id);

		if (kinds >> btf_kind(raw) & 1 && btf_string(types, raw->name_off))
			suggestions_offer(&names, btf_string(types, raw->name_off));
	}
	return suggestions_hint(
		&names, sonde_error_new(SONDE_ERROR_NO_VARIABLE, "BTF defines no type '%s'", name));
}

struct sonde_error *btf_type_named(struct btf_types *types, enum type_kind kind, const char *name,
				   const struct type **type)
{
	struct btf_match match;

	TRY(btf_find(types, kinds_of(kind), name, &match));
	if (!match.id && types->kernel)
		TRY(btf_find(types->kernel, kinds_of(kind), name, &match));
	if (!match.id)
		return no_such_type(types, kinds_of(kind), name);
	if (match.is_ambiguous)
		return sonde_error_new(SONDE_ERROR_TYPE, "several different types are called '%s'",
				       name);
	return btf_type_load(types, match.id, type);
}

static struct sonde_error *load_members(struct loaded_type *loaded)
{
	const struct btf_type *raw = loaded->raw;
	size_t count = btf_vlen(raw);
	struct type_member *members = ARENA_ARRAY(&loaded->owner->arena, struct type_member, count);

	TRY_ALLOC(members);
	for (uint32_t i = 0; i < count; i++) {
		bool is_parameter = btf_is_func_proto(raw);
		uint32_t name =
			is_parameter ? btf_params(raw)[i].name_off : btf_members(raw)[i].name_off;
		uint32_t type = is_parameter ? btf_params(raw)[i].type : btf_members(raw)[i].type;

		members[i].name = btf_string(loaded->owner, name);
		TRY(btf_type_load(loaded->owner, type, &members[i].type));
		if (!is_parameter) {
			members[i].bit_offset = btf_member_bit_offset(raw, i);
			members[i].bit_size = btf_member_bitfield_size(raw, i);
		}
		loaded->type.is_variadic = is_parameter && !type;
	}
	loaded->type.body =
		(struct type_body){ members, count - loaded->type.is_variadic, nullptr, 0 };
	return nullptr;
}

static struct sonde_error *load_enumerators(struct loaded_type *loaded)
{
	const struct btf_type *raw = loaded->raw;
	size_t count = btf_vlen(raw);
	struct enumerator *enumerators =
		ARENA_ARRAY(&loaded->owner->arena, struct enumerator, count);

	TRY_ALLOC(enumerators);
	for (size_t i = 0; i < count; i++) {
		bool is_wide = btf_is_enum64(raw);
		uint32_t name = is_wide ? btf_enum64(raw)[i].name_off : btf_enum(raw)[i].name_off;

		enumerators[i].name = btf_string(loaded->owner, name) ?: "?";
		if (is_wide)
			enumerators[i].value = (int64_t)btf_enum64_value(&btf_enum64(raw)[i]);
		else if (loaded->type.is_signed)
			enumerators[i].value = btf_enum(raw)[i].val;
		else
			enumerators[i].value = (uint32_t)btf_enum(raw)[i].val;
	}
	loaded->type.body = (struct type_body){ nullptr, 0, enumerators, count };
	return nullptr;
}

static struct sonde_error *define(const struct type *type, const struct type **definition)
{
	struct loaded_type *loaded = CONTAINER_OF(type, struct loaded_type, type);

	if (btf_is_fwd(loaded->raw)) {
		TRY(btf_type_named(loaded->owner, type->kind, type->name ?: "", &type));
		return type_complete(type, definition);
	}
	*definition = type;
	if (!loaded->has_body)
		TRY(type->kind == TYPE_ENUM ? load_enumerators(loaded) : load_members(loaded));
	loaded->has_body = true;
	return nullptr;
}

static struct sonde_error *load(struct btf_types *types, uint32_t id, unsigned int depth,
				const struct loaded_type **type);

static struct sonde_error *load_target(struct loaded_type *loaded, enum type_kind kind, uint32_t id,
				       unsigned int depth)
{
	const struct loaded_type *target;

	TRY(load(loaded->owner, id, depth + 1, &target));
	if (target->chain_length + 1 >= MAX_TYPE_DEPTH)
		target = &broken_type;
	loaded->chain_length = target->chain_length + 1;
	loaded->type.kind = kind;
	loaded->type.target = &target->type;
	return nullptr;
}

static struct sonde_error *load_alias(struct loaded_type *loaded, const char *qualifier,
				      unsigned int depth)
{
	struct type *type = &loaded->type;

	TRY(load_target(loaded, qualifier ? TYPE_QUALIFIED : TYPE_TYPEDEF, loaded->raw->type,
			depth));
	type->name = qualifier ?: type->name;
	type->size = type->target->size;
	type->is_signed = type->target->is_signed;
	return nullptr;
}

static struct sonde_error *load_array(struct loaded_type *loaded, unsigned int depth)
{
	const struct btf_array *array = btf_array(loaded->raw);
	struct type *type = &loaded->type;

	TRY(load_target(loaded, TYPE_ARRAY, array->type, depth));
	type->length = array->nelems;
	type->has_length = array->nelems != 0;
	if (ckd_mul(&type->size, type->length, type->target->size))
		type->size = 0;
	return nullptr;
}

static void describe_integer(struct type *type, const struct btf_type *raw)
{
	/* The old way to describe a bitfield, which pahole has not used since Linux 5.0. */
	if (btf_int_offset(raw) || btf_int_bits(raw) != raw->size * 8)
		return;
	type->is_signed = btf_int_encoding(raw) & BTF_INT_SIGNED;
	if (btf_int_encoding(raw) & BTF_INT_BOOL)
		type->kind = TYPE_BOOL;
	else
		type->kind = type->name && ends_with(type->name, "char") ? TYPE_CHAR : TYPE_INTEGER;
}

static struct sonde_error *describe(struct loaded_type *loaded, unsigned int depth)
{
	const struct btf_type *raw = loaded->raw;
	struct type *type = &loaded->type;
	const char *tag;

	switch (btf_kind(raw)) {
	case BTF_KIND_INT:
		describe_integer(type, raw);
		return nullptr;
	case BTF_KIND_FLOAT:
		type->kind = TYPE_FLOAT;
		return nullptr;
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
	case BTF_KIND_FWD:
		type->kind = btf_is_union(raw) || (btf_is_fwd(raw) && btf_kflag(raw)) ? TYPE_UNION
										      : TYPE_STRUCT;
		type->define = define;
		return nullptr;
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		type->kind = TYPE_ENUM;
		type->is_signed = btf_kflag(raw);
		type->define = define;
		return nullptr;
	case BTF_KIND_FUNC_PROTO:
		type->size = 0;
		type->define = define;
		return load_target(loaded, TYPE_FUNCTION, raw->type, depth);
	case BTF_KIND_PTR:
		type->size = loaded->owner->arch->pointer_size;
		return load_target(loaded, TYPE_POINTER, raw->type, depth);
	case BTF_KIND_ARRAY:
		return load_array(loaded, depth);
	case BTF_KIND_TYPEDEF:
		return load_alias(loaded, nullptr, depth);
	case BTF_KIND_CONST:
		return load_alias(loaded, "const", depth);
	case BTF_KIND_VOLATILE:
		return load_alias(loaded, "volatile", depth);
	case BTF_KIND_RESTRICT:
		return load_alias(loaded, "restrict", depth);
	case BTF_KIND_TYPE_TAG:
		TRY_ALLOC(tag = arena_printf(&loaded->owner->arena, "__%s", type->name ?: ""));
		return load_alias(loaded, tag, depth);
	default:
		type->size = 0;
		return nullptr;
	}
}

static struct sonde_error *load(struct btf_types *types, uint32_t id, unsigned int depth,
				const struct loaded_type **type)
{
	struct loaded_type *loaded;

	*type = id ? &broken_type : &void_type;
	if (!id || id >= types->end_id || depth > MAX_TYPE_DEPTH)
		return nullptr;
	if (id < types->first_id)
		types = types->kernel;
	if ((*type = types->loaded[id - types->first_id]))
		return nullptr;
	TRY_ALLOC(loaded = ARENA_NEW(&types->arena, struct loaded_type));
	loaded->owner = types;
	loaded->raw = btf__type_by_id(types->btf, id);
	loaded->type = (struct type){ .kind = TYPE_OPAQUE,
				      .name = btf_string(types, loaded->raw->name_off),
				      .size = loaded->raw->size };
	TRY(describe(loaded, depth));
	*type = types->loaded[id - types->first_id] = loaded;
	return nullptr;
}

struct sonde_error *btf_type_load(struct btf_types *types, uint32_t id, const struct type **type)
{
	const struct loaded_type *loaded;

	TRY(load(types, id, 0, &loaded));
	*type = &loaded->type;
	return nullptr;
}
