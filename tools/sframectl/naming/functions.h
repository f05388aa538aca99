/* SPDX-License-Identifier: GPL-3.0-or-later */
/* What the making of a table knows of an object's functions, which needs no symbols. */
#ifndef NAMING_FUNCTIONS_H
#define NAMING_FUNCTIONS_H

#include "elf/object.h"
#include "naming/sites.h"

/* Give each site without a name that from Go's table, or else its function's start.  Answer which are starts. */
void find_functions(site_list *sites, const struct object *object, FILE *answers);

#endif
