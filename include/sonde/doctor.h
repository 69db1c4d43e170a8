/* What this machine lets sonde do, and how to get the rest. */
#ifndef SONDE_DOCTOR_H
#define SONDE_DOCTOR_H

#include <sonde/target.h>

enum sonde_check_status {
	SONDE_CHECK_OK,
	SONDE_CHECK_WARNING, /* probing works, but with less, or something wants attention */
	SONDE_CHECK_FAILED,  /* some or all probes cannot be used */
	SONDE_CHECK_UNKNOWN, /* it takes privilege to tell */
};

struct sonde_check {
	/* privilege, tracefs, kprobes, uprobes, lockdown, btf, debuginfo or leftovers */
	const char *name;
	enum sonde_check_status status;
	const char *finding;
	const char *remedy; /* NULL if there is nothing to do; it may have several lines */
};

/* The check is valid only during the call. Returning an error stops the examination. */
typedef struct sonde_error *sonde_check_handler(void *context, const struct sonde_check *check);

/*
 * Hands over each check in turn, and changes nothing. options say where the kernel's debuginfo is
 * sought, and may be NULL.
 */
SONDE_API struct sonde_error *sonde_doctor(const struct sonde_target_options *options,
					   sonde_check_handler *handle, void *context);

#endif
