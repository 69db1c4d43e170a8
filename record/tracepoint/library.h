/* Format files as libtraceevent parses them. */
#ifndef RECORD_TRACEPOINT_LIBRARY_H
#define RECORD_TRACEPOINT_LIBRARY_H

#include <event-parse.h>

#include "base/error.h"

struct parsed_format {
	struct tep_handle *owner;
	struct tep_event *event; /* NULL if the library does not understand it */
};

/* Fills a zeroed parsed, which is to be freed whatever the outcome. */
struct sonde_error *library_parse(const char *format, struct parsed_format *parsed);
void parsed_format_free(struct parsed_format *parsed);

/* The library crashes on some damaged formats. This tries one in a child process. */
bool library_can_parse(const char *format);

#endif
