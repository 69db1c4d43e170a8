/* The program that answers.md probes. Build it with: gcc -g shop.c -o shop */
#include <errno.h>
#include <stddef.h>
#include <string.h>

enum speed { STANDARD, EXPRESS };

static struct item {
	const char *name;
	int stock;
} items[] = { { "tea", 10 }, { "rice", 3 }, { "salt", 5000 } };

static struct item *find(const char *name)
{
	for (size_t i = 0; i < sizeof(items) / sizeof(*items); i++)
		if (strcmp(items[i].name, name) == 0)
			return &items[i];
	return NULL;
}

static int reserve(const char *name, int count, int *left)
{
	struct item *item = find(name);

	if (!item)
		return -ENOENT;
	int stock = item->stock;
	if (count > stock)
		return -EINVAL;
	item->stock = stock - count;
	*left = item->stock;
	return 0;
}

static int order(const char *name, int count, enum speed speed)
{
	int left = 0;
	int result = reserve(name, count, &left);

	return result ? result : (int)speed;
}

int main(void)
{
	order("tea", 2, STANDARD);
	order("rice", 4, EXPRESS);
	order("milk", 1, EXPRESS);
	for (int count = 1; count <= 60; count++)
		order("salt", count, STANDARD);
	return 0;
}
