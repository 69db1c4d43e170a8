/* Consumers that write hits as text, as JSON or in perf script's layout. */
#ifndef SONDE_PRINTER_H
#define SONDE_PRINTER_H

#include <sonde/hit.h>

struct sonde_printer;

enum sonde_layout {
	SONDE_LAYOUT_TEXT,
	SONDE_LAYOUT_JSON, /* one object a line, and the summary last */
	SONDE_LAYOUT_PERF,
	/* Text for sonde's own probes, and perf's layout for other events and `sonde probe`'s. */
	SONDE_LAYOUT_BY_EVENT,
};

/* Lists end with NULL. What the options point to must outlive the printer. */
struct sonde_printer_options {
	size_t size;
	enum sonde_layout layout;
	/* Gets whole lines, in large pieces, and all that is pending when the consumer is idle. */
	struct sonde_writer writer;
	bool colour;
	bool nanoseconds;
	bool hide_stacks;
	/* The values of perf script's -F, for perf's layout. */
	const char *const *fields;
	/* For the text of the lines of FUNC:*. Each is DIR, or FROM=TO to replace a path's start.
	 */
	const char *const *source_dirs;
	/* The writer may be called from a thread of the printer's, while it formats the next hits.
	 */
	bool writes_in_background;
};

SONDE_API struct sonde_error *sonde_printer_open(const struct sonde_printer_options *options,
						 struct sonde_printer **printer);

/* Valid as long as the printer. It takes only hits that the library has handed out. */
SONDE_API const struct sonde_consumer *sonde_printer_consumer(const struct sonde_printer *printer);

/* Accepts NULL. */
SONDE_API void sonde_printer_close(struct sonde_printer *printer);

#endif
