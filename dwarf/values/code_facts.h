/* What a function's instructions prove where its debuginfo is silent. */
#ifndef DWARF_VALUES_CODE_FACTS_H
#define DWARF_VALUES_CODE_FACTS_H

#include "dwarf/values/frame.h"

struct body;

/* With its rows. *body is NULL if subprogram is 0 or has no code. */
struct sonde_error *code_open_body(struct binary *binary, die_ref subprogram, struct body **body);
struct sonde_error *code_open_frame_body(const struct frame *frame, struct body **body);
/* The same with its flow. */
struct sonde_error *code_open_flow(const struct frame *frame, struct body **body);

/* The target of the direct call that ends at return_address; 0 if there is none. */
uint64_t call_target_before(struct binary *binary, uint64_t return_address);

/* The first address from an entry on, and at most limit, at which the function does something. */
uint64_t code_skip_idle(struct binary *binary, uint64_t address, uint64_t limit);

/* Whether only ENDBR, padding and the kernel's ftrace call lie between the two. */
bool code_is_idle(struct binary *binary, uint64_t entry_address, uint64_t address);

/* Whether the range only aligns the code that follows it. */
bool code_is_padding(struct binary *binary, struct address_range range);

/* How many rows of the line table lie at an address of the frame's function. */
struct sonde_error *code_count_views(const struct frame *frame, uint64_t address, size_t *count);

/* Whether the function cannot have stored anything in its frame on the way to address. */
bool code_stores_nothing(struct binary *binary, uint64_t entry_address, uint64_t address);

/* Whether the function jumps back to the frame's address, or to code before it. */
struct sonde_error *code_loops_back(const struct frame *frame, bool *loops);

enum result_use { RESULT_NO_CALLER, RESULT_UNUSED, RESULT_USED };

/* What the direct callers in its unit do with a register when the frame's function returns. */
struct sonde_error *code_result_use(const struct frame *frame, uint64_t number,
				    enum result_use *use);

#endif
