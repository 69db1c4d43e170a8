#ifndef TESTS_FUZZ_LOCATIONS_H
#define TESTS_FUZZ_LOCATIONS_H

#include "dwarf/debuginfo.h"

void read_location_list(struct binary *binary, Dwarf_Die *die);

#endif
