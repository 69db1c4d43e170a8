#include "tracefs/running.h"

#include <elf.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"

enum { MAX_NOTES_SIZE = 1 << 20, MAX_MODULE_LIST_SIZE = 16 << 20 };
static constexpr size_t NOTE_ALIGNMENT = sizeof(Elf64_Word);

struct cursor build_id_in_notes(struct cursor notes)
{
	while (cursor_left(&notes)) {
		uint64_t name_size = cursor_u32(&notes);
		uint64_t size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		const char *name = cursor_bytes(&notes, roundup(name_size, NOTE_ALIGNMENT));
		const uint8_t *bytes = cursor_bytes(&notes, roundup(size, NOTE_ALIGNMENT));

		if (notes.overrun || type != NT_GNU_BUILD_ID || name_size != sizeof(ELF_NOTE_GNU) ||
		    memcmp(name, ELF_NOTE_GNU, name_size))
			continue;
		return cursor_over(bytes, size);
	}
	return cursor_over(nullptr, 0);
}

struct sonde_error *running_build_id(const char *module, struct arena *arena, const char **build_id)
{
	AUTO_TEXT struct text notes = {};
	AUTO_TEXT struct text hex = {};
	char path[PATH_MAX] = "/sys/kernel/notes";

	if (module)
		snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", module);
	TRY(error_tolerate(file_read(AT_FDCWD, path, MAX_NOTES_SIZE, &notes)));
	for (struct cursor id = build_id_in_notes(cursor_over(notes.bytes, notes.length));
	     cursor_left(&id);)
		text_printf(&hex, "%02x", cursor_u8(&id));
	*build_id = nullptr;
	if (hex.length)
		TRY_ALLOC(*build_id = text_keep(&hex, arena));
	return text_check(&hex);
}

struct sonde_error *running_modules(struct arena *arena, struct string_vec *names)
{
	AUTO_TEXT struct text list = {};

	/* A kernel built without modules has no such file. */
	TRY(error_tolerate(file_read(AT_FDCWD, "/proc/modules", MAX_MODULE_LIST_SIZE, &list)));
	for (char *rest = list.length ? list.bytes : nullptr, *line; (line = next_line(&rest));) {
		const char *name = arena_strndup(arena, line, strcspn(line, " "));

		TRY_ALLOC(name);
		TRY(VEC_PUSH(names, name));
	}
	return nullptr;
}

bool module_is_loaded(const char *name)
{
	char path[PATH_MAX];

	/* Code that is built into the kernel may have a folder too, but not this file. */
	snprintf(path, sizeof(path), "/sys/module/%s/initstate", name);
	return access(path, F_OK) == 0;
}

enum lockdown running_lockdown(void)
{
	AUTO_CLOSE int fd = open("/sys/kernel/security/lockdown", O_RDONLY | O_CLOEXEC);
	char levels[128] = "";

	if (fd < 0 || read(fd, levels, sizeof(levels) - 1) < 0)
		return LOCKDOWN_NONE;
	if (strstr(levels, "[confidentiality]"))
		return LOCKDOWN_CONFIDENTIALITY;
	return strstr(levels, "[integrity]") ? LOCKDOWN_INTEGRITY : LOCKDOWN_NONE;
}

struct sonde_error *lockdown_check(void)
{
	if (running_lockdown() != LOCKDOWN_CONFIDENTIALITY)
		return nullptr;
	return sonde_error_with_hint(
		sonde_error_new(
			SONDE_ERROR_PERMISSION,
			"kernel lockdown is at 'confidentiality', which forbids tracing even to root"),
		"reboot with lockdown=integrity on the kernel's command line");
}
