/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Names for the sites in an ELF file. */
#ifndef NAMING_FILE_H
#define NAMING_FILE_H

#include "naming/sites.h"

/* In a namer, which this takes all privileges from.  A debug file is looked for beside PATH, too. */
void name_file(site_list *sites, int fd, const char *path, FILE *answers);

#endif
