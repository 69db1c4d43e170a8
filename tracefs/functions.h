/* The running kernel's lists of the functions that kprobes may and may not go on. */
#ifndef TRACEFS_FUNCTIONS_H
#define TRACEFS_FUNCTIONS_H

#include "base/text.h"
#include "base/vec.h"

struct listed_function {
	const char *name;
	const char *module; /* NULL in the kernel itself */
};

/* Empty if the list cannot be read: both take privilege, and the blacklist takes debugfs. */
struct function_list {
	struct VEC_OF(struct listed_function) functions;
	struct text text; /* holds the names */
};

/* All fill a zeroed list, which is to be freed whatever the outcome. */
struct sonde_error *function_list_read_blacklist(struct function_list *list);
/* Those with an ftrace site. It is slow, and names one alias of each. */
struct sonde_error *function_list_read_traceable(struct function_list *list);
/* Cuts up list->text. */
struct sonde_error *function_list_parse(struct function_list *list);

void function_list_free(struct function_list *list);

#endif
