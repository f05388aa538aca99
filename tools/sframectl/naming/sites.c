// SPDX-License-Identifier: GPL-3.0-or-later
#include <ctype.h>

#include "naming/sites.h"
#include "util/allocate.h"

/* This comes last, as it defines ARRAY_SIZE() too. */
#include <libiberty/demangle.h>

/* Templates make names of many kilobytes, of which nobody reads the end. */
#define LONGEST_NAME 1024

void answer(FILE *answers, u32 site, enum answer_kind kind, const char *text)
{
	fwrite(&site, sizeof(site), 1, answers);
	putc(kind, answers);
	fwrite(text, 1, strnlen(text, LONGEST_NAME), answers);
	putc('\0', answers);
}

/* Where a version begins, or what a compiler has added for a part or a variant of the function. */
static size_t bare_length(const char *symbol)
{
	static const char *const marks[] = { "@@", "@GLIBC", ".cold.", ".constprop.", ".isra.", ".llvm.", ".lto_priv.", ".part." };
	size_t length = strlen(symbol);

	if (length > strlen(".cold") && !strcmp(symbol + length - strlen(".cold"), ".cold"))
		length -= strlen(".cold");
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		const char *mark = strstr(symbol, marks[i]);

		if (mark && mark > symbol && (*mark == '@' || isdigit((unsigned char)mark[strlen(marks[i])])))
			length = min(length, (size_t)(mark - symbol));
	}
	return length;
}

/* Neighbouring sites mostly have the same one. */
void answer_with_symbol(FILE *answers, u32 site, enum answer_kind kind, const char *symbol)
{
	static const char *last;
	static char *shown;

	if (symbol != last) {
		char *bare = allocated(strndup(symbol, bare_length(symbol)));

		free(shown);
		shown = cplus_demangle(bare, DMGL_AUTO);
		if (shown)
			free(bare);
		else
			shown = bare;
		last = symbol;
	}
	answer(answers, site, kind, shown);
}

struct site *first_site_from(const site_list *sites, u64 addr)
{
	size_t low = 0, high = sites->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (sites->items[middle].addr < addr)
			low = middle + 1;
		else
			high = middle;
	}
	return sites->items + low;
}
