/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Inlined functions, from DWARF. */
#ifndef NAMING_INLINES_H
#define NAMING_INLINES_H

#include <elfutils/libdw.h>

#include "naming/sites.h"

/* BIAS is what the sites' addresses have more than those in DWARF. */
void answer_with_inlines(const site_list *sites, Dwarf *dwarf, u64 bias, FILE *answers);

#endif
