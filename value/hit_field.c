#include "value/hit_field.h"

#include "value/errno_names.h"

enum { LONGEST_ARGUMENT_LIST = 300 };

static const char *const builtin_names[] = {
	[BUILTIN_COMM] = "comm", [BUILTIN_PID] = "pid",		  [BUILTIN_TID] = "tid",
	[BUILTIN_CPU] = "cpu",	 [BUILTIN_EVENT] = "event",	  [BUILTIN_DURATION] = "duration",
	[BUILTIN_LINE] = "line", [BUILTIN_FUNCTION] = "function",
};

struct hit_field hit_field_named(const char *name)
{
	struct hit_field field = { .name = name };

	for (size_t i = BUILTIN_NONE + 1; i < ARRAY_SIZE(builtin_names); i++)
		if (string_equals(builtin_names[i], name + (name[0] == '$')))
			field.builtin = (enum builtin_field)i;
	return field;
}

/* What is left of path after name, if that is all of it or its first step; else NULL. */
static const char *path_after(const char *path, const char *name)
{
	while (*name && *name == *path)
		name++, path++;
	return !*name && (!*path || *path == '.' || *path == '[') ? path : nullptr;
}

bool hit_field_claim(struct hit_field *field, const char *argument)
{
	bool claims = path_after(field->name, argument) != nullptr;

	field->is_argument |= claims;
	return claims;
}

void argument_list_add(struct text *arguments, const char *argument)
{
	size_t length = strlen(argument);

	if (arguments->length > LONGEST_ARGUMENT_LIST || !length)
		return;
	const char *list = text_string(arguments);
	for (const char *found = list; (found = strstr(found, argument)); found++)
		if ((found == list || found[-1] == ' ') && found[length] == ',')
			return;
	text_printf(arguments, "%s, ", argument);
}

struct sonde_error *hit_field_unknown(const struct hit_field *field, const char *arguments)
{
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_NO_VARIABLE, "no probe has an argument '%s'",
				field->name),
		"add it to a spec, or use one of: %scomm, pid, tid, cpu, duration, event, function, "
		"line",
		arguments);
}

static const struct sonde_value *follow(const struct sonde_value *value, const char *path);

static const struct sonde_value *follow_member(const struct sonde_value *members, size_t count,
					       const char *path)
{
	for (size_t i = 0; i < count; i++) {
		const char *rest = members[i].name ? path_after(path, members[i].name) : nullptr;
		const struct sonde_value *found = rest ? follow(&members[i], rest) : nullptr;

		if (found)
			return found;
	}
	return nullptr;
}

static const struct sonde_value *follow(const struct sonde_value *value, const char *path)
{
	char *end;

	if (!*path)
		return value;
	if (*path == '.' && value->kind == SONDE_VALUE_STRUCT)
		return follow_member(value->as.members, value->length, path + 1);
	if (*path != '[' || value->kind != SONDE_VALUE_ARRAY)
		return nullptr;
	unsigned long index = strtoul(path + 1, &end, 10);
	return *end == ']' && index < value->length ? follow(&value->as.members[index], end + 1)
						    : nullptr;
}

static const struct sonde_value *number(struct sonde_value *spare, bool exists, int64_t integer)
{
	*spare = (struct sonde_value){ .kind = SONDE_VALUE_SIGNED,
				       .as.integer = integer,
				       .size = sizeof(integer) };
	return exists ? spare : nullptr;
}

static const struct sonde_value *string(struct sonde_value *spare, const char *text)
{
	if (!text)
		return nullptr;
	*spare = (struct sonde_value){ .kind = SONDE_VALUE_STRING,
				       .text = text,
				       .length = strlen(text) };
	return spare;
}

const struct sonde_value *hit_field_read(const struct hit_field *field, const struct sonde_hit *hit,
					 struct sonde_value *spare)
{
	enum builtin_field builtin = field->is_argument ? BUILTIN_NONE : field->builtin;

	switch (builtin) {
	case BUILTIN_COMM:
		return string(spare, hit->comm);
	case BUILTIN_PID:
		return number(spare, true, hit->pid);
	case BUILTIN_TID:
		return number(spare, true, hit->tid);
	case BUILTIN_CPU:
		return number(spare, hit->cpu >= 0, hit->cpu);
	case BUILTIN_DURATION:
		return number(spare, hit->kind == SONDE_HIT_CALL, (int64_t)hit->duration_ns);
	case BUILTIN_EVENT:
		return string(spare, hit->event);
	case BUILTIN_FUNCTION:
		return string(spare, hit->site ? hit->site->function : nullptr);
	case BUILTIN_LINE:
		return hit->site ? number(spare, hit->site->line != 0, hit->site->line) : nullptr;
	case BUILTIN_NONE:
		break;
	}
	return follow_member(hit->args, hit->arg_count, field->name);
}

bool value_as_number(const struct sonde_value *value, long double *number)
{
	switch (value->kind) {
	case SONDE_VALUE_POINTER:
		if (value->display == SONDE_DISPLAY_ERRNO && value->as.bits >= -(uint64_t)MAX_ERRNO)
			*number = (long double)value->as.integer;
		else
			*number = (long double)value->as.bits;
		return true;
	case SONDE_VALUE_UNSIGNED:
	case SONDE_VALUE_BOOL:
		*number = (long double)value->as.bits;
		return true;
	case SONDE_VALUE_SIGNED:
	case SONDE_VALUE_ENUM:
		*number = (long double)value->as.integer;
		return true;
	case SONDE_VALUE_FLOAT:
		*number = value->as.real;
		return true;
	default:
		return false;
	}
}

struct sonde_error *hit_field_no_duration(void)
{
	return sonde_error_with_hint(
		sonde_error_new(SONDE_ERROR_NO_VARIABLE, "no probe has a duration"),
		"only a FUNC%%call probe has one");
}
