/*
 * An excerpt is the index of only those units that mention one word. Finding them takes a search
 * through raw bytes, which is several times as quick as a walk over all DIEs.
 *
 * Where units do not refer to each other, a unit with a copy of a function holds its name, and
 * lists its file. So an excerpt has all that the whole index has of the functions and the files
 * that are called by its word. Of anything else it may have only a part.
 *
 * That is all there is to a kernel. But the units of a program may repeat a function, each with
 * other callees inlined, and the first of all units has the code. So there an excerpt is sure only
 * of functions that are nowhere inlined, and of there being no such file.
 *
 * An excerpt by address has no word. It is the index of the units that have the code of some of a
 * kernel's symbols, which takes no search at all, and is too quickly made to be stored.
 */
#ifndef DWARF_INDEX_EXCERPT_H
#define DWARF_INDEX_EXCERPT_H

#include "dwarf/index/build.h"

/* Whether the binary is of a kind and a size for one. Its debug files have been found. */
bool excerpt_suits(const struct binary *binary);
bool excerpt_can_seek(const char *word);

bool excerpt_has_function(const char *word, const char *name);
bool excerpt_has_file(const char *word, const char *file_name);

/* Of a function that was found in the binary's excerpt by its word. */
bool excerpt_is_sure_of(const struct binary *binary, const struct indexed_function *function);

/*
 * Takes out of scan's batch the units that do not mention scan->word. It clears that word instead
 * if too many do, or if the debuginfo has ways to hide a mention.
 */
struct sonde_error *excerpt_narrow(struct index_scan *scan);

#endif
