/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Names from lists of symbols in text form. */
#ifndef NAMING_LISTS_H
#define NAMING_LISTS_H

#include "naming/sites.h"

/* These close LIST.  Of two lines for one address, the later counts. */
void read_perf_map(site_list *sites, FILE *list);
void read_kallsyms(site_list *sites, FILE *list);

void answer_from_lists(const site_list *sites, bool are_symbols, FILE *answers);

#endif
