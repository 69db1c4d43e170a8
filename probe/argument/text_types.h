/* Which types are shown as text. All of these take an underlying type. */
#ifndef PROBE_ARGUMENT_TEXT_TYPES_H
#define PROBE_ARGUMENT_TEXT_TYPES_H

#include "value/type.h"

/* char[] and char *. */
extern const struct type open_string;
extern const struct type string_pointer;

/* char itself, and not its signed and unsigned forms, which are small numbers. */
bool is_plain_char(const struct type *type);

/* char * and const unsigned char *, but not u8 *. */
bool is_text_pointer(const struct type *type);

/* A pointer and a length: std::string, std::string_view, Rust's &str and String, Go's string. */
bool is_counted_text(const struct type *type);

struct counted_text {
	uint64_t pointer_bit_offset;
	uint64_t length_bit_offset;
};

/* Fails if the type is not laid out as its name promises. */
struct sonde_error *counted_text_parts(const struct type *type, struct counted_text *parts);

#endif
