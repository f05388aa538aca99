/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Names for the sites in an ELF file. */
#ifndef NAMING_FILE_H
#define NAMING_FILE_H

#include <elfutils/libdwfl.h>

#include "naming/sites.h"

/* Open its debug file too, which is also looked for beside PATH.  Only this needs any rights.  Return NULL on failure. */
Dwfl_Module *open_for_names(int fd, const char *path);

void name_file(site_list *sites, Dwfl_Module *module, FILE *answers);

#endif
