// SPDX-License-Identifier: GPL-3.0-or-later
/* A namer ends soon, so no name is freed. */
#include "naming/lists.h"
#include "util/allocate.h"

/* Return the next line without its end, or NULL. */
static char *next_line(FILE *list)
{
	static char *line;
	static size_t capacity;
	ssize_t length = getline(&line, &capacity, list);

	/* A runtime may be in the middle of writing the last. */
	if (length <= 0 || line[length - 1] != '\n')
		return NULL;
	line[length - 1] = '\0';
	return line;
}

void read_perf_map(site_list *sites, FILE *list)
{
	for (char *line; (line = next_line(list));) {
		const u64 start = strtoull(line, &line, 16), size = strtoull(line, &line, 16);
		const char *name = NULL;

		if (*line++ != ' ')
			continue;
		for_each_site_in(site, sites, start, start + size)
			site->name = name = name ?: allocated(strdup(line));
	}
	fclose(list);
}

kernel_symbols read_kallsyms(void)
{
	FILE *list = fopen("/proc/kallsyms", "r");
	kernel_symbols symbols = { 0 };

	if (!list)
		return symbols;
	for (char *line; (line = next_line(list));) {
		const u64 start = strtoull(line, &line, 16);

		if (strlen(line) >= 4 && strchr("tTwW", line[1]))
			*vector_add(&symbols) = (struct kernel_symbol){ start, allocated(strndup(line + 3, strcspn(line + 3, "\t"))) };
	}
	fclose(list);
	return symbols;
}

/* A symbol has no size, and those of modules come in any order. */
void name_kernel_sites(site_list *sites, const kernel_symbols *symbols)
{
	vector_for_each(symbol, symbols) {
		struct site *site = first_site_from(sites, symbol->start);

		if (site < sites->items + sites->count && symbol->start > site->start) {
			site->name = symbol->name;
			site->start = symbol->start;
		}
	}
	for (size_t i = 1; i < sites->count; i++)
		sites->items[i].name = sites->items[i].name ?: sites->items[i - 1].name;
}

void answer_from_lists(const site_list *sites, bool are_symbols, FILE *answers)
{
	vector_for_each(site, sites)
		if (site->name && *site->name)
			(are_symbols ? answer_with_symbol : answer)(answers, site->number, ANSWER_FUNCTION, site->name);
}
