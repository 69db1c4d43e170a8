/* Text that is formatted once and added to the output of many hits. */
#ifndef RECORD_LABEL_H
#define RECORD_LABEL_H

#include "base/text.h"

enum { LABEL_STRIDE = 32 };

/* Formatted and escaped. LABEL_STRIDE bytes past its end can be read. */
struct label {
	const char *bytes;
	size_t length;
};

/* Makes a label of text in arena, and empties text. */
static inline struct sonde_error *label_keep(struct text *text, struct arena *arena,
					     struct label *label)
{
	label->length = text->length;
	text_add_repeated(text, '\0', LABEL_STRIDE);
	TRY_ALLOC(label->bytes = text_keep(text, arena));
	text->length = 0;
	return NULL;
}

/* Most labels are short, and a copy of a fixed size needs no call. */
static inline void text_add_label(struct text *text, struct label label)
{
	char *end = text_reserve(text, label.length + LABEL_STRIDE);

	if (!end)
		return;
	text->length += label.length;
	memcpy(end, label.bytes, LABEL_STRIDE);
	for (size_t done = LABEL_STRIDE; done < label.length; done += LABEL_STRIDE)
		memcpy(end + done, label.bytes + done, LABEL_STRIDE);
}

#endif
