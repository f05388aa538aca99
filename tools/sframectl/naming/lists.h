/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Names from lists of symbols in text form. */
#ifndef NAMING_LISTS_H
#define NAMING_LISTS_H

#include "naming/sites.h"

struct kernel_symbol {
	u64 start;
	const char *name;
};

typedef VECTOR(struct kernel_symbol) kernel_symbols;

/* This closes LIST.  Of two lines for one address, the later counts. */
void read_perf_map(site_list *sites, FILE *list);

/* The kernel takes long to print its functions, so they can be read before there are sites. */
kernel_symbols read_kallsyms(void);
void name_kernel_sites(site_list *sites, const kernel_symbols *symbols);

void answer_from_lists(const site_list *sites, bool are_symbols, FILE *answers);

#endif
