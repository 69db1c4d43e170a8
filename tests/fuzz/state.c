/* What sonde reads of the machine's state: its own files in /run/sonde, and the system's. */
#include "base/file.h"
#include "base/mapping.h"
#include "probe/program/linker_cache.h"
#include "record/selection.h"
#include "session/journal.h"
#include "tests/fuzz/fuzz.h"
#include "tracefs/control.h"
#include "tracefs/running.h"

static const enum probe_kind kinds[] = { PROBE_KERNEL, PROBE_USER };

/* A plain folder stands for both the store and tracefs, whose files keep what is written. */
static void undo_journal(int folder)
{
	REQUIRE(folder >= 0);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		close(openat(folder, control_file_name(kinds[i]), O_CREAT | O_WRONLY | O_TRUNC,
			     0600));
	must(journal_undo(folder, folder));
	REQUIRE(faccessat(folder, "journal", F_OK, 0));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		AUTO_TEXT struct text written = {};

		must(file_read(folder, control_file_name(kinds[i]), SIZE_MAX, &written));
		REQUIRE(!strpbrk(text_string(&written), "\n#"));
	}
	store_prune(folder, &(struct listing){});
}

static void read_as_journal(int folder, struct input input)
{
	AUTO_CLOSE int journal = -1;

	must(journal_begin(folder, &journal));
	must(file_write_all(journal, input.bytes, input.size, "the journal"));
	undo_journal(folder);
}

static void read_as_stored_probe(int folder, struct input input)
{
	AUTO(arena_free) struct arena arena = {};
	AUTO_TEXT struct text first = {}, second = {};
	AUTO_CLOSE int journal = -1;
	struct stored_probe stored = {}, again = {};
	struct sonde_probe view;

	if (!succeeds(stored_probe_parse(input.bytes, input.size, &arena, &stored)))
		return;
	must(installation_describe(&stored.installation, &arena, &view));
	must(stored_probe_format(&stored, &first));
	must(stored_probe_parse(first.bytes, first.length, &arena, &again));
	must(stored_probe_format(&again, &second));
	REQUIRE(string_equals(text_string(&first), text_string(&second)));
	must(journal_begin(folder, &journal));
	must(journal_note_replaced(journal, &stored));
	must(journal_note_added(journal, &stored.installation));
	undo_journal(folder);
}

static void read_as_linker_cache(struct input input)
{
	struct linker_cache cache = linker_cache_over(input.bytes, input.size);

	for (const char *soname, *path; linker_cache_next(&cache, &soname, &path);) {
		touch(soname);
		touch(path);
	}
}

static void read_as_maps(struct input input)
{
	AUTO_FREE char *lines = strdup(input.bytes);
	struct file_mapping mapping;

	for (char *rest = lines, *line; (line = next_line(&rest));)
		if (file_mapping_parse(line, &mapping))
			touch(mapping.name);
}

static void read_as_selection(struct input input)
{
	const struct sonde_selection lists[] = { { .cpus = input.bytes },
						 { .times = input.bytes } };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		AUTO(selection_free) struct selection selection = {};

		if (succeeds(selection_parse(&lists[i], &selection)))
			selection_has(&selection, &(struct origin){}, "cat");
	}
}

void fuzz_state(struct input input)
{
	AUTO_CLOSE int folder = open(scratch_folder(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct cursor id = build_id_in_notes(cursor_over(input.bytes, input.size));

	REQUIRE(cursor_left(&id) <= input.size);
	read_as_journal(folder, input);
	read_as_stored_probe(folder, input);
	read_as_linker_cache(input);
	read_as_maps(input);
	read_as_selection(input);
}
