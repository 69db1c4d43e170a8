#include "dwarf/sdt.h"

#include <gelf.h>

#include "base/cursor.h"
#include "dwarf/debuginfo.h"

enum { SDT_NOTE_TYPE = 3 };
static const char note_owner[] = "stapsdt";

struct marker_scope {
	struct scope scope;
	struct scope *outer;
	const struct marker *marker;
	const struct variable *arguments;
	size_t count;
};

static struct sonde_error *add_marker(struct binary *binary, struct cursor note,
				      struct marker_vec *markers)
{
	struct marker marker = { .address = cursor_u64(&note) };
	uint64_t noted_base = cursor_u64(&note);
	struct section base, code;

	marker.semaphore = cursor_u64(&note);
	marker.provider = cursor_string(&note);
	marker.name = cursor_string(&note);
	marker.operands = cursor_string(&note);
	if (note.overrun)
		return nullptr;
	/* Prelinking moves sections and leaves the notes alone. */
	if (noted_base && binary_section_named(binary, ".stapsdt.base", &base)) {
		marker.address += base.address - noted_base;
		if (marker.semaphore)
			marker.semaphore += base.address - noted_base;
	}
	if (!binary_section_at(binary, marker.address, &code) || !code.is_code)
		return nullptr;
	return VEC_PUSH(markers, marker);
}

static struct sonde_error *read_notes(struct binary *binary, Elf_Data *data,
				      struct marker_vec *markers)
{
	const char *bytes = data->d_buf;
	size_t owner, body;
	GElf_Nhdr note;

	for (size_t offset = 0; (offset = gelf_getnote(data, offset, &note, &owner, &body));)
		if (note.n_type == SDT_NOTE_TYPE && note.n_namesz == sizeof(note_owner) &&
		    !memcmp(bytes + owner, note_owner, sizeof(note_owner)))
			TRY(add_marker(binary, cursor_over(bytes + body, note.n_descsz), markers));
	return nullptr;
}

struct sonde_error *markers_read(struct binary *binary, struct marker_vec *markers)
{
	Elf *elf = binary_elf(binary);

	for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_NOTE)
			continue;
		Elf_Data *data = elf_getdata(section, nullptr);
		if (data)
			TRY(read_notes(binary, data, markers));
	}
	return nullptr;
}

static struct marker_scope *marker_scope_of(struct scope *scope)
{
	return CONTAINER_OF(scope, struct marker_scope, scope);
}

static struct sonde_error *find_variable(struct scope *scope, const char *name,
					 struct variable *variable)
{
	const struct marker_scope *self = marker_scope_of(scope);

	for (size_t i = 0; i < self->count; i++) {
		if (string_equals(self->arguments[i].name, name)) {
			*variable = self->arguments[i];
			return nullptr;
		}
	}
	bool is_numbered = starts_with(name, "arg") && name[3] >= '0' && name[3] <= '9';
	if (self->outer && !is_numbered)
		return self->outer->ops->find_variable(self->outer, name, variable);
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_NO_VARIABLE, "the marker %s:%s has no '%s'",
				self->marker->provider, self->marker->name, name),
		"it has %zu argument%s, counted from $arg1", self->count,
		self->count == 1 ? "" : "s");
}

static struct sonde_error *list_variables(struct scope *scope, enum scope_selection selection,
					  struct variable_vec *variables)
{
	const struct marker_scope *self = marker_scope_of(scope);

	for (size_t i = 0; selection != SCOPE_GLOBALS && i < self->count; i++)
		TRY(VEC_PUSH(variables, self->arguments[i]));
	if (selection == SCOPE_PARAMETERS || !self->outer)
		return nullptr;
	return self->outer->ops->list_variables(self->outer, selection, variables);
}

static struct sonde_error *find_type(struct scope *scope, const char *name,
				     const struct type **type)
{
	struct scope *outer = marker_scope_of(scope)->outer;

	return outer->ops->find_type(outer, name, type);
}

struct sonde_error *marker_scope_open(struct binary *binary, const struct marker *marker,
				      struct scope *outer, struct arena *arena,
				      struct scope **scope)
{
	static const struct scope_ops alone = { .find_variable = find_variable,
						.list_variables = list_variables };
	static const struct scope_ops nested = { .find_variable = find_variable,
						 .list_variables = list_variables,
						 .find_type = find_type };
	struct marker_scope *self = ARENA_NEW(arena, struct marker_scope);
	AUTO_VEC struct variable_vec arguments = {};

	TRY_ALLOC(self);
	TRY(marker_arguments(marker->operands, binary_arch(binary), binary, arena, &arguments));
	*self = (struct marker_scope){
		.scope = { outer ? &nested : &alone, arena },
		.outer = outer,
		.marker = marker,
		.arguments = VEC_COPY_TO(arena, &arguments),
		.count = arguments.count,
	};
	TRY_ALLOC(self->arguments);
	*scope = &self->scope;
	return nullptr;
}
