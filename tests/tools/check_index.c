/*
 * Usage: check_index BINARY [FILE_FOR_LIBDW]
 * Compares the index with libdw's walk, and prints how much was compared as JSON.
 */
#include <stdio.h>

#include "tests/unit/support/index_oracle.h"

static struct sonde_error *check(const char *path, const char *dwarf_path)
{
	AUTO_POINTER(binary_close) struct binary *binary = nullptr;
	struct oracle_counts counts;

	TRY(binary_open(path, nullptr, &binary));
	TRY(compare_index_with_libdw(binary, dwarf_path, &counts));
	printf("{\"out_of_line\":%zu,\"inlined\":%zu,\"globals\":%zu,\"types\":%zu,\"rows\":%zu}\n",
	       counts.out_of_line, counts.inlined, counts.globals, counts.types, counts.rows);
	return nullptr;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	AUTO_POINTER(sonde_error_free) struct sonde_error *error = check(argv[1], argv[argc - 1]);
	if (error)
		fprintf(stderr, "%s\n", sonde_error_message(error));
	return error ? 1 : 0;
}
