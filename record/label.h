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
	return nullptr;
}

/* Most labels are short, and a copy of a fixed size needs no call. It spills by LABEL_STRIDE. */
static inline char *put_label(char *next, struct label label)
{
	memcpy(next, label.bytes, LABEL_STRIDE);
	for (size_t done = LABEL_STRIDE; done < label.length; done += LABEL_STRIDE)
		memcpy(next + done, label.bytes + done, LABEL_STRIDE);
	return next + label.length;
}

static inline void text_add_label(struct text *text, struct label label)
{
	char *next = text_reserve(text, label.length + LABEL_STRIDE);

	if (next)
		text_end_at(text, put_label(next, label));
}

#endif
