#include "dwarf/values/kernel_names.h"

/* The per-CPU variables that hold the running task. */
static const struct {
	const char *variable;
	const char *member;
} current_task_homes[] = {
	{ "pcpu_hot", "current_task" }, /* x86, Linux 6.2 to 6.14 */
	{ "current_task", nullptr },	/* x86 before and after */
	{ "__entry_task", nullptr },	/* arm64 */
};

struct sonde_error *kernel_find_macro(struct scope *scope, const char *name,
				      struct variable *variable)
{
	if (strcmp(name, "current"))
		return nullptr;
	for (size_t i = 0; i < ARRAY_SIZE(current_task_homes); i++) {
		struct type_member member = {};
		struct variable home;
		struct sonde_error *error =
			scope->ops->find_variable(scope, current_task_homes[i].variable, &home);

		if (!error && current_task_homes[i].member)
			error = type_find_member(home.type, current_task_homes[i].member, &member);
		if (error) {
			TRY(error_tolerate(error));
			continue;
		}
		*variable =
			(struct variable){ "current", member.type ?: home.type, .is_global = true };
		return location_slice(scope->arena, home.location, member.bit_offset, 64,
				      &variable->location);
	}
	return nullptr;
}
