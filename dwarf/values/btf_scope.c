/*
 * BTF has a prototype for a function's name, and no locations. The calling convention supplies
 * them, at the first instruction and after the return, if the symbol is sure to have that
 * prototype.
 */
#include "base/suggest.h"
#include "dwarf/demangle.h"
#include "dwarf/values/btf_types.h"
#include "dwarf/values/kernel_names.h"
#include "value/abi.h"

#define HINT_DEBUGINFO "the kernel's debuginfo has more: see 'sonde doctor'"

struct btf_scope {
	struct scope scope;
	struct btf_types *types;
	const char *function;
	enum probe_moment moment;
	bool is_at_entry;
	/* Its result is NULL if BTF has none for the function. */
	struct signature signature;
	/* Why the signature must not be applied, or NULL. */
	const char *doubt;
};

static struct btf_scope *btf_scope_of(struct scope *scope)
{
	return CONTAINER_OF(scope, struct btf_scope, scope);
}

static struct btf_types *kernel_of(struct btf_types *types)
{
	return types->kernel ?: types;
}

static const struct btf_var_secinfo *find_per_cpu(struct btf_types *types, uint32_t section_id,
						  uint32_t id)
{
	const struct btf_type *section = btf__type_by_id(types->btf, section_id);

	for (size_t i = 0; section_id && i < btf_vlen(section); i++)
		if (btf_var_secinfos(section)[i].type == id)
			return &btf_var_secinfos(section)[i];
	return nullptr;
}

/* Until Linux 6.15, x86 links per-CPU variables from 0, and has a struct fixed_percpu_data there.
 */
static struct sonde_error *locate_global(struct btf_types *types, uint32_t id, struct arena *arena,
					 struct variable *variable)
{
	const struct expr *address = expr_symbol(arena, variable->name);
	const struct btf_var_secinfo *place;
	struct btf_match section, anchor;

	TRY(btf_find(types, 1U << BTF_KIND_DATASEC, ".data..percpu", &section));
	TRY(btf_find(types, 1U << BTF_KIND_STRUCT, "fixed_percpu_data", &anchor));
	place = find_per_cpu(types, section.id, id);
	if (place && types->kernel)
		address = expr_unavailable(arena, REASON_MODULE_PER_CPU);
	else if (place && anchor.id)
		address = expr_constant(arena, place->offset);
	else if (btf_var(btf__type_by_id(types->btf, id))->linkage == BTF_VAR_STATIC)
		address =
			expr_unavailable(arena, "static, so its symbol may be another variable's");
	if (place)
		address = expr_binary(arena, EXPR_ADD, expr_leaf(arena, EXPR_PER_CPU_OFFSET, 0),
				      address);
	return location_in_memory(arena, address, &variable->location);
}

static struct sonde_error *find_global(struct btf_types *types, const char *name,
				       struct arena *arena, struct variable *variable)
{
	bool is_jiffies = string_equals(name, "jiffies") || string_equals(name, "jiffies_64");
	const struct btf_type *raw;
	struct btf_match match;

	TRY(btf_find(types, 1U << BTF_KIND_VAR, name, &match));
	if (!match.id && types->kernel)
		return find_global(types->kernel, name, arena, variable);
	if (match.id && !match.is_ambiguous) {
		raw = btf__type_by_id(types->btf, match.id);
		*variable =
			(struct variable){ btf_string(types, raw->name_off), .is_global = true };
		TRY(btf_type_load(types, raw->type, &variable->type));
		return locate_global(types, match.id, arena, variable);
	}
	/* Most kernels have only their per-CPU variables in BTF, but this one's type never changes.
	 */
	if (!is_jiffies)
		return nullptr;
	*variable = (struct variable){ arena_strdup(arena, name), type_builtin("unsigned long"),
				       .is_global = true };
	return location_in_memory(arena, expr_symbol(arena, variable->name), &variable->location);
}

static struct sonde_error *no_prototype(const struct btf_scope *scope)
{
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_NO_VARIABLE, "BTF has no prototype for %s",
				scope->function),
		"use $arg1 or a register such as %%%s; " HINT_DEBUGINFO,
		arch_register_name(scope->types->arch, scope->types->arch->argument_registers[0]));
}

static struct sonde_error *find_variable(struct scope *base, const char *name,
					 struct variable *variable)
{
	struct btf_scope *scope = btf_scope_of(base);
	struct suggestions names = { .wanted = name };

	for (size_t i = 0; i < scope->signature.parameter_count; i++) {
		*variable = scope->signature.parameters[i];
		if (string_equals(variable->name, name))
			return nullptr;
		suggestions_offer(&names, variable->name);
	}
	*variable = (struct variable){};
	TRY(kernel_find_macro(base, name, variable));
	if (!variable->name)
		TRY(find_global(scope->types, name, base->arena, variable));
	if (variable->name)
		return nullptr;
	if (!scope->signature.result)
		return no_prototype(scope);
	return suggestions_hint(
		&names,
		sonde_error_with_hint(
			sonde_error_new(SONDE_ERROR_NO_VARIABLE, "%s has no parameter '%s'",
					scope->function, name),
			"BTF knows no locals, and a global is read as @%s:TYPE; " HINT_DEBUGINFO,
			name));
}

static struct sonde_error *list_variables(struct scope *base, enum scope_selection selection,
					  struct variable_vec *variables)
{
	struct btf_scope *scope = btf_scope_of(base);

	if (selection == SCOPE_GLOBALS)
		return nullptr;
	if (!scope->signature.result)
		return no_prototype(scope);
	for (size_t i = 0; i < scope->signature.parameter_count; i++)
		TRY(VEC_PUSH(variables, scope->signature.parameters[i]));
	return nullptr;
}

static struct sonde_error *find_type(struct scope *base, const char *name, const struct type **type)
{
	enum type_kind kind;

	name = type_name_without_keyword(name, &kind);
	return btf_type_named(btf_scope_of(base)->types, kind, name, type);
}

static struct sonde_error *frame_address(struct scope *base, const struct expr **address)
{
	struct btf_scope *scope = btf_scope_of(base);
	const struct arch *arch = scope->types->arch;

	if (scope->moment == MOMENT_AFTER_RETURN)
		*address = expr_leaf(base->arena, EXPR_REGISTER, arch->stack_pointer);
	else if (scope->is_at_entry)
		*address = abi_frame_at_entry(arch, base->arena);
	else
		*address = expr_unavailable(base->arena, "BTF does not describe stack frames");
	TRY_ALLOC(*address);
	return nullptr;
}

static struct sonde_error *result(struct scope *base, struct variable *variable)
{
	struct btf_scope *scope = btf_scope_of(base);

	*variable = (struct variable){ .name = "$retval", .type = scope->signature.result };
	if (scope->doubt || scope->moment != MOMENT_AFTER_RETURN)
		return location_unavailable(base->arena, scope->doubt ?: REASON_NOT_RETURNED,
					    &variable->location);
	return abi_locate_result(&scope->signature, base->arena, &variable->location);
}

static const struct scope_ops prototype_ops = {
	.find_variable = find_variable,
	.list_variables = list_variables,
	.find_type = find_type,
	.result = result,
	.frame_address = frame_address,
};

static const struct scope_ops bare_ops = {
	.find_variable = find_variable,
	.list_variables = list_variables,
	.find_type = find_type,
	.frame_address = frame_address,
};

/* The two compilers spell this type differently. */
static struct sonde_error *is_built_by_clang(struct btf_types *types, bool *is_clang)
{
	struct btf_match match;

	TRY(btf_find(kernel_of(types), 1U << BTF_KIND_INT, "long unsigned int", &match));
	*is_clang = !match.id;
	return nullptr;
}

static struct sonde_error *weigh_symbol(struct btf_scope *scope, struct binary *symbols,
					struct symbol symbol, const char *stem)
{
	AUTO_VEC struct symbol_vec namesakes = {};
	bool is_clang;

	TRY(binary_symbols_named(symbols, stem, &namesakes));
	TRY(is_built_by_clang(scope->types, &is_clang));
	if (is_clang && !symbol.is_global)
		scope->doubt = "clang may have changed the signature of this static function";
	VEC_FOR_EACH(other, &namesakes)
		if (other->kind == SYMBOL_FUNCTION && other->address != symbol.address &&
		    !symbol_is_piece(other->name))
			scope->doubt =
				"several functions have this name, and BTF does not say whose "
				"prototype it has";
	if (strcmp(symbol.name, stem))
		scope->doubt =
			"a clone made by the compiler, whose signature may differ from BTF's";
	return nullptr;
}

static struct sonde_error *read_signature(struct btf_scope *scope, uint32_t function)
{
	struct signature *signature = &scope->signature;
	const struct type *type;

	TRY(btf_type_load(scope->types, btf__type_by_id(scope->types->btf, function)->type, &type));
	if (type->kind != TYPE_FUNCTION)
		return nullptr;
	TRY(type_complete(type, &type));
	TRY_ALLOC(signature->parameters = ARENA_ARRAY(scope->scope.arena, struct variable,
						      type->body.member_count));
	for (size_t i = 0; i < type->body.member_count; i++) {
		const struct type_member *parameter = &type->body.members[i];
		const char *name =
			parameter->name ?: arena_printf(scope->scope.arena, "arg%zu", i + 1);

		TRY_ALLOC(name);
		signature->parameters[i] =
			(struct variable){ name, parameter->type, .is_parameter = true };
	}
	signature->parameter_count = type->body.member_count;
	signature->result = type->target;
	return nullptr;
}

static struct sonde_error *locate_parameters(struct btf_scope *scope)
{
	const char *reason = scope->doubt;
	struct arena *arena = scope->scope.arena;

	if (!reason && !scope->is_at_entry)
		reason = "BTF says where parameters are only at a function's entry";
	TRY(abi_locate_parameters(&scope->signature, arena));
	for (size_t i = 0; i < scope->signature.parameter_count; i++) {
		struct location *location = &scope->signature.parameters[i].location;

		if (reason)
			TRY(location_unavailable(arena, reason, location));
		else if (scope->moment == MOMENT_AFTER_RETURN)
			TRY(location_after_return(arena, location));
	}
	return nullptr;
}

static struct sonde_error *apply_prototype(struct btf_scope *scope, struct binary *symbols,
					   const struct code_point *point)
{
	struct btf_match match;
	struct symbol symbol;
	const char *stem;

	TRY(binary_symbol_at(symbols, point->entry_address, &symbol));
	if (!symbol.name || symbol.address != point->entry_address)
		return nullptr;
	TRY_ALLOC(stem = arena_strndup(scope->scope.arena, symbol.name,
				       symbol_stem_length(symbol.name)));
	TRY(btf_find(scope->types, 1U << BTF_KIND_FUNC, stem, &match));
	/* Of several names for one address, BTF has the one that the source defines. */
	if (!match.id && point->place.function && !strcmp(symbol.name, stem)) {
		stem = symbol.name = point->place.function;
		TRY(btf_find(scope->types, 1U << BTF_KIND_FUNC, stem, &match));
	}
	if (match.id)
		TRY(read_signature(scope, match.id));
	if (!scope->signature.result)
		return nullptr;
	if (match.is_ambiguous)
		scope->doubt = "BTF has several prototypes for this name";
	TRY(weigh_symbol(scope, symbols, symbol, stem));
	return locate_parameters(scope);
}

struct sonde_error *btf_scope_open(struct btf_types *types, struct binary *symbols,
				   const struct code_point *point, enum probe_moment moment,
				   struct arena *arena, struct scope **opened)
{
	struct btf_scope *scope = ARENA_NEW(arena, struct btf_scope);

	TRY_ALLOC(scope);
	*scope = (struct btf_scope){
		.scope.arena = arena,
		.types = types,
		.function = point->place.function ?: "this code",
		.moment = moment,
		.is_at_entry = point->address == point->entry_address,
		.signature.arch = types->arch,
	};
	TRY(apply_prototype(scope, symbols, point));
	scope->scope.ops = scope->signature.result ? &prototype_ops : &bare_ops;
	*opened = &scope->scope;
	return nullptr;
}
