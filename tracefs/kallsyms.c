#include "tracefs/kallsyms.h"

#include <errno.h>
#include <stdio.h>

#include "base/file.h"

#define KALLSYMS_PATH "/proc/kallsyms"

enum { MAX_KALLSYMS_SIZE = 256 << 20 };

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
	return NULL;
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

struct sonde_error *kallsyms_address_of(const char *name, uint64_t *address)
{
	FILE *file = fopen(KALLSYMS_PATH, "re");
	char line[1024];
	struct kernel_symbol symbol;

	if (!file)
		return sonde_error_from_errno(errno, "cannot open " KALLSYMS_PATH);
	*address = 0;
	while (fgets(line, sizeof(line), file)) {
		if (parse_line(line, &symbol) && string_equals(symbol.name, name)) {
			*address = symbol.address;
			break;
		}
	}
	fclose(file);
	return NULL;
}
