/* What the running kernel tells anybody about itself: its build, its modules and its lockdown. */
#ifndef TRACEFS_RUNNING_H
#define TRACEFS_RUNNING_H

#include "base/arena.h"
#include "base/cursor.h"
#include "base/vec.h"

/* The bytes of the build ID among ELF notes; empty if there is none. */
struct cursor build_id_in_notes(struct cursor notes);

/* In hex, of a loaded module or, with NULL, of the kernel. *build_id is NULL if it has none. */
struct sonde_error *running_build_id(const char *module, struct arena *arena,
				     const char **build_id);

/* Appends the names of the loaded modules. */
struct sonde_error *running_modules(struct arena *arena, struct string_vec *names);

bool module_is_loaded(const char *name);

enum lockdown { LOCKDOWN_NONE, LOCKDOWN_INTEGRITY, LOCKDOWN_CONFIDENTIALITY };

/* LOCKDOWN_NONE too where the kernel does not say. */
enum lockdown running_lockdown(void);

/* SONDE_ERROR_PERMISSION, with the remedy, if lockdown forbids tracing; else NULL. */
struct sonde_error *lockdown_check(void);

#endif
