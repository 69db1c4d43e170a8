/* cmocka, and assertions on sonde's errors. Each of those frees the error. */
#ifndef TESTS_UNIT_SUPPORT_UNIT_H
#define TESTS_UNIT_SUPPORT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

void assert_success(struct sonde_error *error);

/* message is a part of the error's. */
void assert_error(struct sonde_error *error, enum sonde_error_code code, const char *message);

/* The caret is under exactly the text marked. */
void assert_error_under(struct sonde_error *error, enum sonde_error_code code, const char *marked,
			const char *message);

#endif
