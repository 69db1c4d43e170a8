/* Names that the kernel's source uses as variables, though they are macros. */
#ifndef DWARF_VALUES_KERNEL_NAMES_H
#define DWARF_VALUES_KERNEL_NAMES_H

#include "value/scope.h"

/* Leaves variable alone for any other name. */
struct sonde_error *kernel_find_macro(struct scope *scope, const char *name,
				      struct variable *variable);

#endif
