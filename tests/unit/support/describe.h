/* Expressions and locations as short text, for tests to compare. */
#ifndef TESTS_UNIT_SUPPORT_DESCRIBE_H
#define TESTS_UNIT_SUPPORT_DESCRIBE_H

#include "value/location.h"

/* r5, (r5+8), [r5]4 for a load of 4 bytes, <reason> */
void describe_expr(const struct expr *expr, struct text *text);

/* Each piece: * if it is memory, its expression, >>OFFSET and :BITS. */
void describe_location(struct location location, struct text *text);

#endif
