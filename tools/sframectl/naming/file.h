/* SPDX-License-Identifier: GPL-3.0-or-later */
/* Names for the sites in an ELF file. */
#ifndef NAMING_FILE_H
#define NAMING_FILE_H

#include <elfutils/libdwfl.h>

#include "naming/sites.h"

struct file_of_names {
	Dwfl_Module *module;	/* NULL if the file cannot be read. */
	Elf *untouched;		/* In its own image, libdw rewrites the headers of the sections that it unpacks. */
};

/* Open its debug file too, which is also looked for beside PATH.  Only this needs any rights. */
struct file_of_names open_for_names(int fd, const char *path);

void name_file(site_list *sites, const struct file_of_names *file, FILE *answers);

#endif
