/* SPDX-License-Identifier: GPL-3.0-or-later */
/*
 * A site is a place in code at which some stack has a frame.  A namer is a process that finds
 * the names for the sites of one file, and writes them as answers.
 */
#ifndef NAMING_SITES_H
#define NAMING_SITES_H

#include <stdio.h>

#include "arch/arch.h"

struct site {
	u64 addr;		/* In a file, it begins as an offset. */
	u32 number;
	bool is_outermost;	/* Some stack ends here. */

	/* The namer's own. */
	u8 rank;		/* Of the name: a better one takes its place. */
	bool has_start;
	u64 start;		/* Of its function. */
	const char *name;
};

/* In order of address. */
typedef VECTOR(struct site) site_list;

/* An answer is a site's number as a u32, one of these as a byte, and a text that ends in a NUL. */
enum answer_kind {
	ANSWER_FUNCTION,
	ANSWER_NAMELESS,	/* The text is where the function starts. */
	ANSWER_INLINED,		/* Into the function of the site's last answer. */
	ANSWER_START,		/* A program or a thread begins here. */
	ANSWER_BUILD_ID,	/* Of the file. */
};

void answer(FILE *answers, u32 site, enum answer_kind kind, const char *text);

/* The same for a symbol, which is demangled. */
void answer_with_symbol(FILE *answers, u32 site, enum answer_kind kind, const char *symbol);

/* The first site at or above ADDR, or the end of the list. */
struct site *first_site_from(const site_list *sites, u64 addr);

#define for_each_site_in(site, sites, start, end)						\
	for (struct site *site = first_site_from(sites, start);					\
	     site < (sites)->items + (sites)->count && site->addr < (end); site++)

#endif
