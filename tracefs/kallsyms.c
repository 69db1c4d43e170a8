#include "tracefs/kallsyms.h"

#include <errno.h>
#include <stdio.h>

#include "base/file.h"

#define KALLSYMS_PATH "/proc/kallsyms"

enum { MAX_KALLSYMS_SIZE = 256 << 20, LONGEST_LINE = 1024 };

/* "ADDRESS TYPE NAME", and for a module's symbol "\t[MODULE]". */
static bool parse_line(char *line, struct kernel_symbol *symbol)
{
	char *rest;
	uint64_t address = strtoull(line, &rest, 16);

	if (rest == line || rest[0] != ' ' || !rest[1] || rest[2] != ' ' || !rest[3])
		return false;
	*symbol = (struct kernel_symbol){ .address = address, .type = rest[1] };
	rest += 3;
	symbol->name = strsep(&rest, "\t\n");
	if (rest && *rest++ == '[')
		symbol->module = strsep(&rest, "]");
	return true;
}

struct sonde_error *kallsyms_parse(struct kallsyms *kallsyms)
{
	(void)text_string(&kallsyms->text);
	TRY(text_check(&kallsyms->text));
	kallsyms->hides_addresses = true;
	for (char *rest = kallsyms->text.bytes, *line; (line = next_line(&rest));) {
		struct kernel_symbol symbol;

		if (!parse_line(line, &symbol))
			continue;
		if (symbol.address)
			kallsyms->hides_addresses = false;
		TRY(VEC_PUSH(&kallsyms->symbols, symbol));
	}
	return nullptr;
}

struct sonde_error *kallsyms_read(struct kallsyms *kallsyms)
{
	TRY(file_read(AT_FDCWD, KALLSYMS_PATH, MAX_KALLSYMS_SIZE, &kallsyms->text));
	return kallsyms_parse(kallsyms);
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	vec_free(&kallsyms->symbols);
	text_free(&kallsyms->text);
}

DEFINE_AUTO_POINTER(FILE, fclose)

static struct sonde_error *open_kallsyms(FILE **file)
{
	*file = fopen(KALLSYMS_PATH, "re");
	return *file ? nullptr : sonde_error_from_errno(errno, "cannot open " KALLSYMS_PATH);
}

struct sonde_error *kallsyms_read_modules(struct kallsyms *kallsyms)
{
	char line[LONGEST_LINE], buffer[BUFSIZ];
	AUTO_POINTER(fclose) FILE *file = nullptr;

	TRY(open_kallsyms(&file));
	/* stdio would go by /proc's block size, and make thousands of reads of 1 KiB. */
	(void)setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	while (fgets_unlocked(line, sizeof(line), file))
		if (strchr(line, '\t'))
			text_add(&kallsyms->text, line);
	if (ferror(file))
		return sonde_error_from_errno(errno, "cannot read " KALLSYMS_PATH);
	return kallsyms_parse(kallsyms);
}

struct sonde_error *kallsyms_address_of(const char *name, uint64_t *address)
{
	AUTO_POINTER(fclose) FILE *file = nullptr;
	char line[LONGEST_LINE];
	struct kernel_symbol symbol;

	TRY(open_kallsyms(&file));
	*address = 0;
	while (fgets(line, sizeof(line), file)) {
		if (parse_line(line, &symbol) && string_equals(symbol.name, name)) {
			*address = symbol.address;
			break;
		}
	}
	return nullptr;
}
