/* The decoders behind instruction_decode(), which has set the address and the defaults. */
#ifndef DWARF_INSTRUCTION_SETS_H
#define DWARF_INSTRUCTION_SETS_H

#include "dwarf/instruction.h"

bool decode_x86_64(const uint8_t *bytes, size_t size, struct instruction *instruction);
bool decode_arm64(const uint8_t *bytes, size_t size, struct instruction *instruction);

#endif
