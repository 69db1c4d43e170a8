#include "base/mapping.h"

#include <stdlib.h>

static uint64_t take_number(char **text, int base)
{
	uint64_t number = strtoull(*text, text, base);

	*text += **text != '\0';
	return number;
}

/* START-END rwxp OFFSET MAJOR:MINOR INODE   NAME */
bool file_mapping_parse(char *line, struct file_mapping *mapping)
{
	line[strcspn(line, "\n")] = '\0';
	mapping->range.start = take_number(&line, 16);
	mapping->range.end = take_number(&line, 16);
	if (strlen(line) < sizeof("rwxp"))
		return false;
	mapping->is_readable = line[0] == 'r';
	mapping->is_writable = line[1] == 'w';
	mapping->is_code = line[2] == 'x';
	mapping->is_shared = line[3] == 's';
	line += sizeof("rwxp");
	mapping->offset = take_number(&line, 16);
	mapping->major = (uint32_t)take_number(&line, 16);
	mapping->minor = (uint32_t)take_number(&line, 16);
	mapping->inode = take_number(&line, 10);
	mapping->name = line + strspn(line, " ");
	return true;
}
