/* Making and deleting probe events, one line a write, with the kernel's reason for a refusal. */
#ifndef TRACEFS_CONTROL_H
#define TRACEFS_CONTROL_H

#include "tracefs/definition.h"

/* "kprobe_events" or "uprobe_events". */
const char *control_file_name(enum probe_kind kind);

/*
 * Makes the event, or appends a site to it: the kernel does not tell which, so the caller must know
 * that the name is its own. SONDE_ERROR_REJECTED if the kernel refuses this definition.
 */
struct sonde_error *control_define(int tracefs, const struct definition *definition,
				   const char *group, const char *event);

/* Deletes an event with all its sites. Else SONDE_ERROR_NOT_FOUND or SONDE_ERROR_BUSY. */
struct sonde_error *control_delete(int tracefs, enum probe_kind kind, const char *group,
				   const char *event);

/*
 * Deletes a group's events in one walk of the kernel's list, where each single deletion takes one.
 * It stops at an event that is in use, and does nothing on a kernel that lacks this form.
 * Returns whether there were some, and all are gone.
 */
bool control_delete_group(int tracefs, enum probe_kind kind, const char *group);

/* The text of the entry for line that is in the log after and was not before; else nothing. */
void error_log_reason(const char *before, const char *after, const char *line, struct text *reason);

#endif
